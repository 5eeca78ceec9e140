"""Computes a tensor in the slice that it is then inserted into.

The elements of an empty tensor are undefined, so any tensor of its shape can stand in for it. A
slice is taken only where its insertion is sure to follow, since only that keeps it within bounds.
"""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from typing import cast

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue
from xdsl.traits import IsTerminator, is_side_effect_free

from xdsl_bufferization.analysis.availability import is_speculatable, ops_to_move
from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.calling_convention import is_writable
from xdsl_bufferization.analysis.order import ProgramOrder
from xdsl_bufferization.analysis.scopes import has_body
from xdsl_bufferization.analysis.slices import are_disjoint, ranges_of
from xdsl_bufferization.analysis.updates import Updates
from xdsl_bufferization.dialects import bufferization, tensor
from xdsl_bufferization.interfaces import (
    Access,
    BufferType,
    ConstantModel,
    DestinationModel,
    InsertSliceModel,
    LoopModel,
    MaterializeModel,
    RegionModel,
    SharedOutputsModel,
    Slice,
    ToTensorModel,
    ViewModel,
)
from xdsl_bufferization.interfaces.builder import slice_properties
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.interfaces.types import is_buffer, is_tensor
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import block_of, is_isolated
from xdsl_bufferization.models.lookup import is_placeholder, model_of
from xdsl_bufferization.rewriting.code_motion import make_available
from xdsl_bufferization.rewriting.rewriter import IRRewriter

_MOST_STEPS = 32
"""No search around one insertion looks at more ops than this."""


def eliminate_empty_tensors(calls: CallGraph, rewriter: IRRewriter) -> None:
    updates = Updates(calls)
    for scope in filter(has_body, calls.scopes):
        _EmptyTensorElimination(scope, updates, rewriter).run()


class _EmptyTensorElimination:
    def __init__(self, scope: Operation, updates: Updates, rewriter: IRRewriter) -> None:
        self._scope, self._updates, self._rewriter = scope, updates, rewriter
        self._order = ProgramOrder(scope, with_unreachable=False)
        self._claimed: dict[SSAValue, Operation] = {}
        """The one insertion that each value may be computed for."""
        self._new_operands: dict[Operation, list[SSAValue]] = {}
        """For each op that used an empty tensor. They are set at the end, once for each op."""
        self._loop_of_insertion: dict[Operation, Operation] = {}
        for op, model in zip(self._order.ops, self._order.models, strict=True):
            if isinstance(model, SharedOutputsModel) and op.results:
                self._loop_of_insertion.update(dict.fromkeys(model.insertions(op), op))

    def run(self) -> None:
        # From the end, so that the destination of each insertion is final when it is used.
        for op in filter(_is_insertion, reversed(self._order.ops)):
            self._visit(op)
        replaced = [value for op in self._new_operands for value in operands_of(op)]
        for op, operands in self._new_operands.items():
            self._rewriter.set_operands(op, operands)
        self._rewriter.erase_unused(filter(is_placeholder, replaced))

    def _operands(self, op: Operation) -> Sequence[SSAValue]:
        return self._new_operands.get(op) or operands_of(op)

    def _visit(self, insertion: Operation) -> None:
        """Plans to start the inserted value from its destination, and builds the views for that."""
        for user, index in self._uses_of_empty_tensors(insertion):
            destination, *indices = self._operands(insertion)[1:]
            if is_tensor(destination):
                destination = self._empty_below(destination, insertion, user) or destination
                if self._would_be_copied(destination, insertion, user, index):
                    return
            elif not self._may_write_early(insertion, user):
                return
            empty = self._operands(user)[index]
            moving = self._ops_to_move([destination, *indices], user)
            if destination is empty or moving is None:
                return
            views = self._views_of(destination, insertion, empty)
            for view in views:
                view.location = user.location
            make_available(self._rewriter, self._order, moving, user)
            make_available(self._rewriter, self._order, views, user)
            operands = self._new_operands.setdefault(user, list(operands_of(user)))
            operands[index] = views[-1].results[0] if views else destination

    def _uses_of_empty_tensors(self, insertion: Operation) -> list[tuple[Operation, int]]:
        """Those from which, on every path, the inserted value is computed. Else none."""
        loop = self._loop_of_insertion.get(insertion)
        outer = insertion.parent if loop is None else loop.regions[0].block
        found: list[tuple[Operation, int]] = []
        pending = [(insertion, 0, outer)]
        for user, index, home in pending:
            if not isinstance(value := self._operands(user)[index], OpResult):
                return []
            op, model = value.op, model_of(value.op)
            if is_placeholder(value):
                # Before a branch, the slice must be within bounds for every arm.
                before_branch = user.parent is outer and BufferType.of(value.type).is_static
                if user.parent is not home and not before_branch:
                    return []
                found.append((user, index))
            elif value in self._claimed:
                if self._claimed[value] is not insertion:
                    return []
            elif (updated := self._updates.of(value)) is not None:
                self._claimed[value] = insertion
                pending.append((op, updated, home))
            elif isinstance(model, RegionModel) and op.parent is home:
                if isinstance(model, LoopModel) or not model.takes_new_ops(op) or is_isolated(op):
                    return []
                self._claimed[value] = insertion
                for jump in model.jumps(op):
                    if jump.target is None and jump.op in self._order.position:
                        pending.append((jump.op, jump.first + value.index, jump.op.parent))
            else:
                return []
        return found

    def _empty_below(
        self, destination: SSAValue, insertion: Operation, user: Operation
    ) -> SSAValue | None:
        """The empty tensor that `destination` is, but for later insertions into other parts.

        %a = linalg.fill outs(%e0)
        %b = linalg.fill outs(%e1)                        // can start from a slice of %empty
        %t = tensor.insert_slice %a into %empty[0] [4] [1]
        %u = tensor.insert_slice %b into %t[4] [4] [1]
        """
        own = _slice_of(insertion)
        for _ in range(_MOST_STEPS):
            other = destination.owner
            if own is None or not isinstance(other, Operation):
                break
            if (part := _slice_of(other)) is None or self._order.is_available(destination, user):
                break
            if not are_disjoint(ranges_of(part), ranges_of(own)):
                break
            destination = self._operands(other)[1]
        return destination if is_placeholder(destination) else None

    def _would_be_copied(
        self, destination: SSAValue, insertion: Operation, user: Operation, index: int
    ) -> bool:
        """Whether `user` keeps old elements, and cannot work in `destination`."""
        model = model_of(user)
        overwrites = isinstance(model, DestinationModel) and model.overwrites(user, index)
        if model and overwrites and model.part(user, index) is None:
            return False
        if isinstance(destination, BlockArgument):
            is_argument = destination.block is self._scope.regions[0].first_block
            if is_argument and not is_writable(self._scope, destination.index):
                return True
        elif isinstance(model_of(cast(Operation, destination.owner)), ConstantModel):
            return True
        position = self._order.position
        return any(
            position.get(use.operation, 0) > position[insertion]
            and use.operation not in self._loop_of_insertion
            and not _needs_only_the_shape(use.operation)
            for use in islice(destination.uses, _MOST_STEPS)
        )

    def _may_write_early(self, insertion: Operation, user: Operation) -> bool:
        """Whether nothing can look at the buffer of a materialization between the two."""
        model = model_of(insertion)
        is_restrict = isinstance(model, MaterializeModel) and model.is_restrict(insertion)
        if not is_restrict or user.parent is not insertion.parent:
            return False
        positions, position = self._buffer_accesses, self._order.position
        return bisect_left(positions, position[user]) == bisect_left(positions, position[insertion])

    @cached_property
    def _buffer_accesses(self) -> list[int]:
        return sorted(self._order.position[op] for op in self._order.ops if _may_access_buffer(op))

    def _ops_to_move(self, values: Sequence[SSAValue], user: Operation) -> list[Operation] | None:
        """The ops that must move up for `user` to have `values`, if all of them can."""

        def may_move(op: Operation) -> bool:
            is_around_user = block_of(op).find_ancestor_op_in_block(user) is not None
            return is_around_user and (is_speculatable(op) or _only_names_a_tensor(op))

        moving = ops_to_move(self._order, values, user, may_move, _MOST_STEPS)
        if moving is None or not self._order.has_room_before(user):
            return None
        # The insertion may stand in a block that `user` does not, and use what that defines.
        needed = [*values, *(value for op in moving for value in operands_of(op))]
        stay = (value for value in needed if value.owner not in moving)
        return moving if all(self._order.is_available(value, user) for value in stay) else None

    def _views_of(
        self, destination: SSAValue, insertion: Operation, empty: SSAValue
    ) -> list[Operation]:
        """New ops, of which the last gives what `insertion` replaces, with the type of `empty`."""
        views: list[Operation] = []
        inserted = operands_of(insertion)[0].type
        if (part := _slice_of(insertion)) is not None:
            properties, indices = slice_properties(part)
            views.append(
                tensor.ExtractSliceOp.create(
                    operands=[destination, *indices], result_types=[inserted], properties=properties
                )
            )
        elif not is_tensor(destination):
            # Only one op may promise that no other tensor is made from this buffer.
            self._rewriter.set_property(insertion, "restrict", None)
            promises = {"restrict": UnitAttr(), "writable": UnitAttr()}
            views.append(
                bufferization.ToTensorOp.create(
                    operands=[destination], result_types=[inserted], properties=promises
                )
            )
        last = views[-1].results[0] if views else destination
        if last.type != empty.type:
            views.append(tensor.CastOp.create(operands=[last], result_types=[empty.type]))
        return views


def _is_insertion(op: Operation) -> bool:
    model = model_of(op)
    if isinstance(model, InsertSliceModel):
        return is_tensor(operands_of(op)[0])
    return isinstance(model, DestinationModel) and bool(op.results) and model.is_copy(op)


def _slice_of(insertion: Operation) -> Slice | None:
    model = model_of(insertion)
    return model.slice(insertion) if isinstance(model, InsertSliceModel) else None


def _needs_only_the_shape(op: Operation) -> bool:
    model = model_of(op)
    if model is None or isinstance(model, ViewModel) or any(map(is_tensor, op.results)):
        return False
    pairs = zip(operands_of(op), model.accesses(op), strict=True)
    return bool(op.results) and all(access is Access.NONE for v, access in pairs if is_tensor(v))


def _only_names_a_tensor(op: Operation) -> bool:
    """Whether it is a constant, an empty tensor, a slice or a size, and so does no work."""
    if not op.results or any(map(is_buffer, operands_of(op))):
        return False
    model = model_of(op)
    is_slice = isinstance(model, ViewModel) and model.slice(op) is not None
    is_constant = isinstance(model, ConstantModel)
    return is_slice or is_constant or is_placeholder(op.results[0]) or _needs_only_the_shape(op)


def _may_access_buffer(op: Operation) -> bool:
    model = model_of(op)
    if model is None or isinstance(model, CallModel):
        return not (op.has_trait(IsTerminator) or is_side_effect_free(op))
    if isinstance(model, ViewModel):
        return False
    if isinstance(model, ToTensorModel | MaterializeModel) and model.is_restrict(op):
        return False
    pairs = zip(operands_of(op), model.accesses(op), strict=True)
    return any(is_buffer(value) and access is not Access.NONE for value, access in pairs)
