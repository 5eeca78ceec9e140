"""What the passes that move allocations upwards have in common."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import IsolatedFromAbove

from xdsl_bufferization.analysis.aliases import ModuleAliases
from xdsl_bufferization.analysis.buffer_flow import BufferFlow
from xdsl_bufferization.analysis.call_graph import nested_ops, scopes_in
from xdsl_bufferization.analysis.control_flow import successors
from xdsl_bufferization.analysis.order import ProgramOrder
from xdsl_bufferization.analysis.sizes import never_fails
from xdsl_bufferization.analysis.slices import constant_of
from xdsl_bufferization.compat.ir_tree import move_before
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import arith, func, memref
from xdsl_bufferization.interfaces import AllocationModel, Allocator, BufferBuilder, BufferType
from xdsl_bufferization.interfaces.registry import model_of

_SIGN_DEPTH = 4
"""How many ops of arithmetic are looked through to prove a sign."""
_KEEP_SIGN = frozenset(
    f"arith.{name}"
    for name in ("addi", "muli", "minsi", "minui", "divsi", "divui", "ceildivsi", "ceildivui")
)

Candidates = Callable[[Operation], bool]
"""Tells at little cost whether a function is worth analyzing."""


def allocates_past_entry(scope: Operation) -> bool:
    """Whether any allocation stands outside the first block, and so could move up."""
    entry = scope.regions[0].first_block
    return any(
        op.parent is not entry and op.results and isinstance(model_of(op), AllocationModel)
        for op in nested_ops(scope)
    )


def flows_in(root: Operation, is_candidate: Candidates) -> Iterator[BufferFlow]:
    """The flow of each such function in `root`, which is a function or a module."""
    if not (scopes := [scope for scope in scopes_in(root) if is_candidate(scope)]):
        return
    # The functions around `root` matter only where it calls one.
    top = root
    if root.parent and any(type(op) is func.CallOp for s in scopes for op in nested_ops(s)):
        while isinstance(parent := top.parent_op(), ModuleOp):
            top = parent
    module = ModuleAliases(top)
    for scope in scopes:
        yield BufferFlow(scope, module)


def allocations_in(order: ProgramOrder) -> list[tuple[Operation, AllocationModel]]:
    pairs = zip(order.ops, order.models, strict=True)
    return [(op, model) for op, model in pairs if isinstance(model, AllocationModel)]


class Mover:
    """Moves allocations up, each with the computation of its sizes. Positions stay the old ones."""

    def __init__(self, order: ProgramOrder) -> None:
        self._order = order
        self._moved: set[Operation] = set()
        self._reducible: dict[Region, bool] = {}
        self._isolated: dict[type, bool] = {}

    def may_leave(self, op: Operation, region: Region | None) -> bool:
        """Whether `op` may go up to a block of `region`, as far as the regions between go."""
        while (home := op.parent_region()) is not None and self._is_reducible(home):
            if home is region:
                return True
            op = cast(Operation, home.parent)
            if type(op) not in self._isolated:
                isolated = op.has_trait(IsolatedFromAbove, value_if_unregistered=False)
                self._isolated[type(op)] = isolated
            if self._isolated[type(op)]:
                break
        return False

    def _is_reducible(self, region: Region) -> bool:
        """Whether each cycle has one way in. Otherwise no block stands for "before the loop"."""
        if region.first_block is region.last_block:
            return True
        if region not in self._reducible:
            dominators, position = self._order.dominators(region), self._order.position
            self._reducible[region] = all(
                position[target] > position[block] or dominators.dominates(target, block)
                for block in dominators.blocks
                for target in successors(block)
            )
        return self._reducible[region]

    def ready_at(self, allocation: Operation) -> int:
        """The position after which its sizes can be computed."""
        return max(
            (self._ready_at(size, self._ready) for size in operands_of(allocation)), default=0
        )

    def _ready_at(self, value: SSAValue, ready: dict[Operation | Block, int]) -> int:
        return ready[value.owner] if value.owner in ready else self._order.defined_at(value)

    @cached_property
    def _ready(self) -> dict[Operation | Block, int]:
        ready: dict[Operation | Block, int] = {}
        for op in self._order.ops:
            if _is_harmless(op):
                ready[op] = max((self._ready_at(v, ready) for v in operands_of(op)), default=0)
        return ready

    def move(self, allocation: Operation, anchor: Operation, position: int) -> None:
        """Puts it before `anchor`, with what it needs from after `position`.

        Call it for the lowest position first: a computation is moved only once.
        """
        order, needed = self._order, [allocation]
        for op in needed:
            for value in operands_of(op):
                owner = cast(Operation, value.owner)
                if order.defined_at(value) > position and owner not in self._moved:
                    self._moved.add(owner)
                    needed.append(owner)
        move_before(anchor, sorted(needed, key=order.position.__getitem__))


def clamp_sizes(allocation: Operation, trust_arguments: bool) -> None:
    """Keeps sizes from being negative, now that the allocation runs where it did not before."""
    model = cast(AllocationModel, model_of(allocation))
    builder, sizes = BufferBuilder(allocation, Allocator()), model.dynamic_sizes(allocation)
    for i, size in enumerate(operands_of(allocation)):
        if size in sizes and _may_be_negative(size, trust_arguments, _SIGN_DEPTH):
            allocation.operands[i] = builder.insert(arith.MaxSIOp(size, builder.index(0))).result


def _may_be_negative(size: SSAValue, trust_arguments: bool, depth: int) -> bool:
    if not isinstance(op := size.owner, Operation):
        return not trust_arguments
    if (constant := constant_of(size)) is not None:
        return constant < 0
    if depth and (op.name in _KEEP_SIGN or type(op) is arith.MaxSIOp):
        signs = [_may_be_negative(v, trust_arguments, depth - 1) for v in operands_of(op)]
        return all(signs) if type(op) is arith.MaxSIOp else any(signs)
    return type(op) not in (memref.DimOp, memref.RankOp)


def _is_harmless(op: Operation) -> bool:
    """Whether `op` depends on its operands alone, and cannot fail whatever they are."""
    if type(op) in (arith.ConstantOp, memref.RankOp):
        return True
    if type(op) is memref.DimOp:
        buffer, axis = operands_of(op)
        return constant_of(axis) in range(len(BufferType.of(buffer.type).shape))
    return type(op) is memref.CollapseShapeOp or never_fails(op)
