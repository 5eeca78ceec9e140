"""Lets a function build a result in its out-parameter, in place of an allocation.

Invariant: the allocations that become one out-parameter run at most once in a call, and no path
runs two of them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import cast

from xdsl.ir import Block, Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.groups import Group
from xdsl_bufferization.analysis.layouts import can_cast
from xdsl_bufferization.analysis.scopes import is_public
from xdsl_bufferization.analysis.stand_ins import StandIns
from xdsl_bufferization.dialects import func, memref
from xdsl_bufferization.interfaces import (
    Access,
    AllocationModel,
    Allocator,
    BufferBuilder,
    BufferType,
    ViewModel,
)
from xdsl_bufferization.interfaces.types import product
from xdsl_bufferization.ir.control_flow import successors
from xdsl_bufferization.ir.graphs import components
from xdsl_bufferization.ir.raw import operands_of, successors_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.allocation import reinterpret_dense
from xdsl_bufferization.rewriting.rewriter import IRRewriter

# Many returns may share one chain of views, so the search along it is bounded.
_MOST_VIEWS = 64


@dataclass
class HoistedResult:
    """The allocations that become the out-parameter of one result."""

    allocations: list[OpResult] = field(default_factory=list[OpResult])
    returns: set[Operation] = field(default_factory=set[Operation])
    """Where the result then needs no copy."""
    frees: list[Operation] = field(default_factory=list[Operation])
    reshaped: bool = False
    """Whether the result may differ from them in shape, so that no cast will do."""

    @property
    def alignment(self) -> int:
        ops = [buffer.op for buffer in self.allocations]
        return max((_allocation_model(op).alignment(op) or 0 for op in ops), default=0)


def _allocation_model(op: Operation) -> AllocationModel:
    return cast(AllocationModel, model_of(op))


def _shows_all(view: SSAValue, root: SSAValue) -> bool:
    """Whether a view has all the elements of its root, in their order."""
    part, whole = BufferType.of(view.type), BufferType.of(root.type)
    if (part.element, part.space) != (whole.element, whole.space):
        return False
    return (
        part.is_static
        and whole.is_static
        and part.fits(part.with_identity_layout())
        and whole.is_identity
        and product(part.shape) == product(whole.shape)
    )


class HoistPlanner:
    """Chooses allocations for the results of one function. It gives none away twice."""

    def __init__(self, aliases: Aliases, allocator: Allocator, static: bool, dynamic: bool) -> None:
        self._aliases, self._static, self._dynamic = aliases, static, dynamic
        self._stand_ins = StandIns(aliases, allocator)
        self._taken: set[SSAValue] = set()
        self._met_reshape = False
        self._blocks = components(aliases.scope.regions[0].blocks, successors)

    def plan(self, index: int) -> HoistedResult:
        self._met_reshape = False
        returned = {op: self._whole(operands_of(op)[index]) for op in self._aliases.returns}
        certain, hoist = self._certain(returned), HoistedResult()
        found: dict[SSAValue, list[OpResult]] = {}
        for op, value in returned.items():
            if value not in found:
                is_certain = certain.get(block_of(value)) is value
                found[value] = self._allocations_behind(value) if is_certain else []
                hoist.allocations += found[value]
            if found[value]:
                hoist.returns.add(op)
        if not hoist.allocations:
            hoist = next(self._given_up_on_other_paths(returned), hoist)
        self._taken.update(hoist.allocations)
        hoist.reshaped = self._met_reshape
        return hoist

    def _whole(self, value: SSAValue) -> SSAValue:
        """What `value` is a reshape of, or else itself."""
        root = self._aliases.root(value)
        for _ in range(_MOST_VIEWS):
            if value is root:
                break
            op = cast(Operation, value.owner)
            if not (cast(ViewModel, model_of(op)).is_reshape(op) or _shows_all(value, root)):
                break
            self._met_reshape |= type(op) is not memref.CastOp
            value = operands_of(op)[0]
        return value

    def _certain(self, returned: dict[Operation, SSAValue]) -> dict[Block, SSAValue]:
        """For a block, the value that every return after it gives, if there is just one."""
        outcomes: dict[Block, set[SSAValue | None]] = {}
        for component in self._blocks:
            values = set[SSAValue | None]()
            for block in component:
                if type(end := block.last_op) is func.ReturnOp:
                    values.add(returned[end])
                values.update(*(outcomes.get(other, ()) for other in successors(block)))
            outcomes.update(dict.fromkeys(component, values if len(values) < 2 else {None}))
        return {block: v for block, values in outcomes.items() for v in values if v is not None}

    def _is_free_to_take(self, value: SSAValue) -> bool:
        """An allocation in a loop is not: the buffers of two iterations may be live at once."""
        if not isinstance(value, OpResult) or value in self._taken:
            return False
        model, buffer = model_of(value.op), BufferType.of(value.type)
        return (
            isinstance(model, AllocationModel)
            and not model.on_stack(value.op)
            and self._stand_ins.is_interchangeable(value)
            and (self._static if buffer.is_static else self._dynamic)
            and self._aliases.order.loop_around(value.op) is None
            # An outside caller may pass a buffer with any alignment.
            and not (is_public(self._aliases.scope) and self._aliases.group(value).alignment > 1)
        )

    def _allocations_behind(self, value: SSAValue) -> list[OpResult]:
        """The allocations, one on each path, that always become `value`. Empty if some cannot."""
        loop_of = self._aliases.order.loop_of
        found: list[OpResult] = []
        pending, seen = [value], {value}
        while pending:
            if self._is_free_to_take(value := pending.pop()):
                found.append(cast(OpResult, value))
                continue
            edges = self._aliases.flow.arriving.get(value)
            if not edges or edges[0].jump is None:
                return []
            for op, _, sent, _, _ in edges:
                source, block = self._whole(sent), cast(Block, op.parent)
                is_only_way = len(successors_of(op)) < 2 and loop_of[block] is None
                if not is_only_way or block_of(source) is not block or source in seen:
                    return []
                seen.add(source)
                pending.append(source)
        return found

    def _given_up_on_other_paths(
        self, returned: dict[Operation, SSAValue]
    ) -> Iterator[HoistedResult]:
        """Allocations that some returns give. The others copy over it, so they must not need it."""
        returns_of: dict[SSAValue, set[Operation]] = {}
        for op, value in returned.items():
            returns_of.setdefault(value, set()).add(op)
        for value, returns in returns_of.items():
            if self._is_free_to_take(value) and _is_private(group := self._aliases.group(value)):
                needed = {use.op for use in group.uses if type(use.op) is func.ReturnOp}
                if needed == returns:
                    frees = [use.op for use in group.uses if use.is_free]
                    yield HoistedResult([cast(OpResult, value)], returns, frees)


def _is_private(group: Group) -> bool:
    """Whether it is one buffer, which only its own function holds and frees."""
    return (
        len(group.roots) == 1
        and group.is_in_sight
        and all(use.is_free for use in group.uses if Access.FREE in use.access)
    )


def replace_allocations(hoist: HoistedResult, parameter: SSAValue, rewriter: IRRewriter) -> None:
    """`parameter` must be dense at run time, whatever its type says."""
    for op in hoist.frees:
        rewriter.erase(op)
    for buffer in hoist.allocations:
        builder = rewriter.builder(buffer.op)
        if hoist.reshaped or not can_cast(parameter.type, buffer.type):
            view = _reshaped_as(buffer, parameter, builder)
        else:
            view = builder.cast(parameter, buffer.type)
        view.name_hint = view.name_hint or buffer.name_hint
        rewriter.replace_all_uses(buffer, view)
        rewriter.erase(buffer.op)


def _reshaped_as(buffer: OpResult, parameter: SSAValue, builder: BufferBuilder) -> SSAValue:
    sizes = _allocation_model(buffer.op).dynamic_sizes(buffer.op)
    return reinterpret_dense(builder, parameter, BufferType.of(buffer.type), sizes)
