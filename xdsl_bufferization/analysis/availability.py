"""Can this be computed earlier?

Within its block, an op may move up if it gives the same whatever memory holds. To leave a condition
or a loop, it must also be *speculatable*: unable to fail, since it may now run where it did not.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import cast

from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import is_side_effect_free

from xdsl_bufferization.analysis.extents import dimension_asked_by
from xdsl_bufferization.analysis.order import ProgramOrder
from xdsl_bufferization.analysis.sizes import never_fails
from xdsl_bufferization.dialects import arith, memref
from xdsl_bufferization.interfaces.data import AllocationModel, GlobalModel, ViewModel
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.ir.control_flow import successors
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import is_isolated
from xdsl_bufferization.models.lookup import model_of

_NEVER_FAIL = frozenset[type](
    (
        arith.AndIOp, arith.CmpiOp, arith.ConstantOp, arith.OrIOp, arith.XOrIOp,
        memref.CollapseShapeOp, memref.RankOp,
    )
)  # fmt: skip
_MOST_MOVED = 64
"""How many ops may move up to make some values available."""


def is_speculatable(op: Operation) -> bool:
    """Whether `op` depends on its operands alone, and cannot fail whatever they are."""
    if type(op) in _NEVER_FAIL:
        return True
    if type(op) is memref.DimOp:
        return dimension_asked_by(op) is not None
    return never_fails(op)


def is_independent_of_memory(op: Operation) -> bool:
    """Whether `op` gives the same earlier in its block."""
    if op.regions:
        return False
    if isinstance(model := model_of(op), AllocationModel | GlobalModel):
        return True
    if model is None:
        return not any(map(is_buffer, operands_of(op))) and is_side_effect_free(op)
    pairs = zip(operands_of(op), model.accesses(op), strict=True)
    if any(is_buffer(value) and access for value, access in pairs):
        return False
    return isinstance(model, ViewModel) or is_side_effect_free(op)


def ops_to_move(
    order: ProgramOrder,
    values: Iterable[SSAValue],
    anchor: Operation,
    may_move: Callable[[Operation], bool],
    most: int | None = _MOST_MOVED,
) -> list[Operation] | None:
    """In order, the ops that must move up for `anchor` to have `values`. `None` if one cannot."""
    moving: dict[Operation, None] = {}
    needed = list(values)
    for value in needed:
        op = value.owner
        # A value that is defined further up is in scope, since its user lies below `anchor`.
        if op in moving or order.defined_at(value) < order.position[anchor]:
            continue
        if not isinstance(op, Operation) or op.is_ancestor(anchor) or not may_move(op):
            return None
        if len(moving) == most:
            return None
        moving[op] = None
        needed += operands_of(op)
    if moving and most is not None and not order.has_room_before(anchor):
        return None
    return sorted(moving, key=order.position.__getitem__)


class CodeMotion:
    """How far ops may move out of the regions of one function."""

    def __init__(self, order: ProgramOrder) -> None:
        self._order = order
        self._reducible: dict[Region, bool] = {}
        self._isolated: dict[type, bool] = {}

    def may_leave(self, op: Operation, region: Region | None) -> bool:
        """Whether `op` may go up to a block of `region`, as far as the regions between go."""
        while (home := op.parent_region()) is not None and self._is_reducible(home):
            if home is region:
                return True
            op = cast(Operation, home.parent)
            if type(op) not in self._isolated:
                self._isolated[type(op)] = is_isolated(op)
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

    def ready_at(self, values: Iterable[SSAValue]) -> int:
        """The position after which speculatable ops can compute all of `values`."""
        return self._latest(values, self._ready)

    def _latest(self, values: Iterable[SSAValue], ready: dict[Operation | Block, int]) -> int:
        defined_at = self._order.defined_at
        return max((ready.get(value.owner, defined_at(value)) for value in values), default=0)

    @cached_property
    def _ready(self) -> dict[Operation | Block, int]:
        ready: dict[Operation | Block, int] = {}
        for op in filter(is_speculatable, self._order.ops):
            ready[op] = self._latest(operands_of(op), ready)
        return ready
