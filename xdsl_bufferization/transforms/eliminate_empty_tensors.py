"""`eliminate-empty-tensors`: computes a tensor in the slice that it is then inserted into.

The elements of an empty tensor are undefined, so any tensor of its shape can stand in for it. A
slice is taken only where its insertion is sure to follow, since only that keeps it within bounds.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Attribute, Block, BlockArgument, Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import IsTerminator, is_side_effect_free

from xdsl_bufferization.analysis.call_graph import CallGraph, has_body
from xdsl_bufferization.analysis.order import ProgramOrder
from xdsl_bufferization.analysis.sizes import never_fails
from xdsl_bufferization.analysis.slices import are_disjoint, ranges_of
from xdsl_bufferization.analysis.updates import Updates
from xdsl_bufferization.compat.ir_tree import ancestor_in
from xdsl_bufferization.compat.passes import BufferPass
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import arith, bufferization, tensor
from xdsl_bufferization.interfaces import (
    Access,
    BufferType,
    DestinationModel,
    RegionModel,
    Slice,
    ViewModel,
)
from xdsl_bufferization.interfaces.builder import segment_sizes
from xdsl_bufferization.interfaces.control import CallModel, exits
from xdsl_bufferization.interfaces.registry import model_of
from xdsl_bufferization.interfaces.types import is_buffer, is_tensor
from xdsl_bufferization.models.bufferization import is_writable
from xdsl_bufferization.models.tensor import InsertSliceModel
from xdsl_bufferization.transforms.module_pattern import Erase, ModulePattern, erase_unused

__all__ = ["EliminateEmptyTensors", "EliminateEmptyTensorsPass"]

_MOST_STEPS = 32
"""No search around one insertion looks at more ops than this."""
_MOVABLE = (arith.ConstantOp, tensor.DimOp, tensor.EmptyOp, tensor.ExtractSliceOp)


class _Eliminator:
    def __init__(self, scope: Operation, updates: Updates) -> None:
        self.order = ProgramOrder(scope, with_unreachable=False)
        self._scope, self._updates = scope, updates
        self._claimed: dict[SSAValue, Operation] = {}
        """The one insertion that each value may be computed for."""
        self.operands: dict[Operation, list[SSAValue]] = {}
        """The new operands of each op that used an empty tensor."""

    def _operands(self, op: Operation) -> Sequence[SSAValue]:
        return self.operands.get(op) or operands_of(op)

    def visit(self, insertion: Operation) -> None:
        """Plans to start the inserted value from its destination, and builds the views for that."""
        for user, index in self._starts(insertion):
            destination, *indices = self._operands(insertion)[1:]
            if is_tensor(destination):
                destination = self._empty_below(destination, insertion, user) or destination
                if self._would_be_copied(destination, insertion, user, index):
                    return
            elif not self._may_write_early(insertion, user):
                return
            old = self._operands(user)[index]
            if destination is old or not self._hoist([destination, *indices], user):
                return
            part = destination
            if (view := _destination_part(insertion, [destination, *indices])) is not None:
                part = self._insert(view, user)
            if part.type != old.type:
                cast_op = tensor.CastOp.create(operands=[part], result_types=[old.type])
                part = self._insert(cast_op, user)
            self.operands.setdefault(user, list(operands_of(user)))[index] = part

    def _starts(self, insertion: Operation) -> list[tuple[Operation, int]]:
        """The uses of empty tensors from which, on every path, the inserted value is computed."""
        parallel = type(insertion) is tensor.ParallelInsertSliceOp
        outer = (cast(Operation, insertion.parent_op()) if parallel else insertion).parent
        starts: list[tuple[Operation, int]] = []
        pending = [(insertion, 0, outer)]
        for user, index, home in pending:
            if not isinstance(value := self._operands(user)[index], OpResult):
                return []
            if type(op := value.op) is tensor.EmptyOp:
                before_branch = user.parent is outer and BufferType.of(value.type).is_static
                if user.parent is not home and not before_branch:
                    return []
                starts.append((user, index))
            elif value in self._claimed:
                if self._claimed[value] is not insertion:
                    return []
            elif (updated := self._updates.of(value)) is not None:
                self._claimed[value] = insertion
                pending.append((op, updated, home))
            elif type(model_of(op)) is RegionModel and op.parent is home:
                self._claimed[value] = insertion
                ends = [end for region in op.regions for end in exits(region)]
                reachable = [end for end in ends if end in self.order.position]
                pending += [(end, value.index, end.parent) for end in reachable]
            else:
                return []
        return starts

    def _empty_below(
        self, destination: SSAValue, insertion: Operation, user: Operation
    ) -> SSAValue | None:
        """The empty tensor that `destination` is, but for later insertions into other parts."""
        for _ in range(_MOST_STEPS if _is_partial(insertion) else 0):
            other = destination.owner
            if type(other) is not tensor.InsertSliceOp or self.order.is_available(
                destination, user
            ):
                break
            if not are_disjoint(*(ranges_of(Slice.of(op, 2)) for op in (other, insertion))):
                break
            destination = self._operands(other)[1]
        return destination if type(destination.owner) is tensor.EmptyOp else None

    def _would_be_copied(
        self, destination: SSAValue, insertion: Operation, user: Operation, index: int
    ) -> bool:
        """Whether `user` keeps old elements, and cannot work in `destination`."""
        model = model_of(user)
        overwrites = isinstance(model, DestinationModel) and model.overwrites(user, index)
        if model and overwrites and model.part(user, index) is None:
            return False
        if isinstance(destination, BlockArgument) and destination.block.parent_op() is self._scope:
            entry = destination.block.prev_block is None
            if entry and not is_writable(self._scope, destination.index):
                return True
        position = self.order.position
        return type(destination.owner) is arith.ConstantOp or any(
            position.get(use.operation, 0) > position[insertion]
            and type(use.operation) not in (tensor.DimOp, tensor.ParallelInsertSliceOp)
            for use in islice(destination.uses, _MOST_STEPS)
        )

    def _may_write_early(self, insertion: Operation, user: Operation) -> bool:
        """Whether nothing can look at the buffer of a materialization between the two."""
        if "restrict" not in insertion.properties or user.parent is not insertion.parent:
            return False
        positions, position = self._buffer_accesses, self.order.position
        return bisect_left(positions, position[user]) == bisect_left(positions, position[insertion])

    @cached_property
    def _buffer_accesses(self) -> list[int]:
        def may_access(op: Operation) -> bool:
            model = model_of(op)
            if model is None or isinstance(model, CallModel):
                return not (op.has_trait(IsTerminator) or is_side_effect_free(op))
            if isinstance(model, ViewModel) or "restrict" in op.properties:
                return False
            pairs = zip(operands_of(op), model.accesses(op), strict=True)
            return any(is_buffer(value) and access is not Access.NONE for value, access in pairs)

        return [self.order.position[op] for op in self.order.ops if may_access(op)]

    def _hoist(self, values: Sequence[SSAValue], user: Operation) -> bool:
        """Moves up the ops that `user` needs to have all of `values`, if all of them can move."""
        # Each op that moves, after those that it needs, with the op that it goes before.
        anchors: dict[Operation, Operation] = {}

        def missing(needed: Sequence[SSAValue]) -> list[Operation | Block]:
            late = (value.owner for value in needed if not self.order.is_available(value, user))
            return [owner for owner in late if owner not in anchors]

        pending = missing(values)[::-1]
        while pending:
            op = pending[-1]
            if not isinstance(op, Operation) or len(pending) + len(anchors) > _MOST_STEPS:
                return False
            anchor = ancestor_in(op.parent, user)
            if anchor is None or not (type(op) in _MOVABLE or never_fails(op)):
                return False
            if first := missing(operands_of(op)):
                pending += reversed(first)
            else:
                anchors[op] = anchor
                pending.pop()
        for op, anchor in anchors.items():
            op.detach()
            self._place(op, anchor)
        return True

    def _place(self, op: Operation, anchor: Operation) -> None:
        Rewriter.insert_op(op, InsertPoint.before(anchor))
        self.order.position[op] = self.order.position[anchor] - 1

    def _insert(self, op: Operation, user: Operation) -> SSAValue:
        op.location = user.location
        self._place(op, user)
        return op.results[0]


def _is_partial(insertion: Operation) -> bool:
    return "static_offsets" in insertion.properties


def _is_insertion(op: Operation) -> bool:
    if op.name == "linalg.copy":
        return bool(op.results) and operands_of(op)[0].type == op.results[0].type
    return isinstance(model_of(op), InsertSliceModel)


def _destination_part(insertion: Operation, operands: list[SSAValue]) -> Operation | None:
    """Gives the tensor that `insertion` replaces, unless that is its destination, `operands[0]`."""
    result: list[Attribute] = [operands_of(insertion)[0].type]
    if _is_partial(insertion):
        whole = cast(tensor.InsertSliceOp, insertion)
        counts = map(len, (whole.offsets, whole.sizes, whole.strides))
        properties = {**insertion.properties, "operandSegmentSizes": segment_sizes(1, *counts)}
        return tensor.ExtractSliceOp.create(
            operands=operands, result_types=result, properties=properties
        )
    if is_tensor(operands[0]):
        return None
    # Only one op may promise that no other tensor is made from this buffer.
    promises = {"restrict": insertion.properties.pop("restrict"), "writable": UnitAttr()}
    return bufferization.ToTensorOp.create(
        operands=operands, result_types=result, properties=promises
    )


class EliminateEmptyTensors(ModulePattern):
    """Replaces the empty tensor that an inserted value starts from by the slice it ends up in."""

    def rewrite_module(self, module: ModuleOp, erase: Erase = Rewriter.erase_op) -> bool:
        calls, changed = CallGraph(module), False
        updates = Updates(calls)
        for scope in filter(has_body, calls.scopes):
            eliminator = _Eliminator(scope, updates)
            # From the end, so that the destination of each insertion is final when it is used.
            for op in filter(_is_insertion, reversed(eliminator.order.ops)):
                eliminator.visit(op)
            replaced = [value for op in eliminator.operands for value in operands_of(op)]
            for op, operands in eliminator.operands.items():
                op.operands, changed = operands, True
            erase_unused([v for v in replaced if type(v.owner) is tensor.EmptyOp], erase)
        return changed


@dataclass(frozen=True)
class EliminateEmptyTensorsPass(BufferPass):
    """Run it before `one-shot-bufferize`, which then needs no buffer and no copy for the value."""

    name = "eliminate-empty-tensors"

    def run(self, ctx: Context, module: ModuleOp) -> None:
        EliminateEmptyTensors().rewrite_module(module)
