"""`buffer-hoisting`: moves allocations up to where they dominate every value that they may become.

Invariant: an allocation goes to a place that dominates it, within the same iteration of the same
loops. So it is still made anew for each time that it was, and no two buffers become one.
"""

from dataclasses import dataclass
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, Region, SSAValue
from xdsl.rewriter import Rewriter

from xdsl_bufferization.analysis.aliases import BufferUse
from xdsl_bufferization.analysis.buffer_flow import BufferFlow
from xdsl_bufferization.analysis.order import Loop, ProgramOrder
from xdsl_bufferization.compat.ir_tree import block_of, move_before
from xdsl_bufferization.compat.passes import BufferPass
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import Access
from xdsl_bufferization.transforms.module_pattern import Erase, ModulePattern
from xdsl_bufferization.transforms.moving_allocations import (
    Mover,
    allocates_past_entry,
    allocations_in,
    clamp_sizes,
    flows_in,
)

__all__ = ["BufferHoistingPass", "HoistAllocationsToDominators"]


def _fork_before(merged: SSAValue, order: ProgramOrder) -> Operation | None:
    """The op at which the paths part that meet again in `merged`."""
    if isinstance(owner := merged.owner, Operation):
        return owner if owner.regions else None
    region = cast(Region, owner.parent)
    if owner is region.first_block:
        return None
    dominator = order.dominators(region).parent.get(owner)
    return dominator and dominator.last_op


def _earliest_forks(flow: BufferFlow) -> dict[SSAValue, Operation]:
    """For each root, the first fork in its own loop at whose end it may still be there."""
    order, unreachable = flow.order, set(flow.order.unreachable)
    forks = [(fork, v) for v in flow.aliases.incoming if (fork := _fork_before(v, order))]
    earliest: dict[SSAValue, Operation] = {}
    seen: dict[Loop | None, set[SSAValue]] = {}
    for fork, merged in sorted(forks, key=lambda pair: order.position[pair[0]]):
        loop, start = order.loop_around(fork), order.position[fork]
        for root in flow.upstream(
            [merged],
            seen.setdefault(loop, set()),
            lambda v, start=start: order.defined_at(v) > start and block_of(v) not in unreachable,
        ):
            if order.loop_of[block_of(root)] is loop:
                earliest[root] = fork
    return earliest


def _after_sizes(allocation: Operation, fork: Operation, order: ProgramOrder) -> Operation | None:
    """`fork`, or the first place after it on the way to `allocation` where the sizes are known."""
    last_size = max(operands_of(allocation), key=order.defined_at, default=None)
    if last_size is None or order.defined_at(last_size) < order.position[fork]:
        return fork
    home, holder = block_of(last_size), allocation
    if home is allocation.parent or order.loop_of[home] is not order.loop_around(allocation):
        return None
    while holder.parent_region() is not home.parent:
        holder = cast(Operation, holder.parent_op())
    return holder if holder.parent is home else home.last_op


def _gives_up(use: BufferUse) -> bool:
    """A buffer that is freed or returned on its own path would leak on the others."""
    return type(use.op) is func.ReturnOp or (Access.FREE in use.access and use.access != Access.ANY)


def _hoist(flow: BufferFlow) -> bool:
    order, mover, forks = flow.order, Mover(flow.order), _earliest_forks(flow)
    freed = flow.reaching(_gives_up)
    moves: list[tuple[Operation, Operation]] = []
    for op, model in allocations_in(order):
        if (fork := forks.get(op.results[0])) and not model.on_stack(op):
            anchor = None if op.results[0] in freed else _after_sizes(op, fork, order)
            if anchor is not None and mover.may_leave(op, anchor.parent_region()):
                moves.append((op, anchor))
    for op, anchor in moves:
        move_before(anchor, [op])
        clamp_sizes(op, trust_arguments=False)
    return bool(moves)


class HoistAllocationsToDominators(ModulePattern):
    """Moves each allocation out of the branches that hand it on."""

    def rewrite_module(self, module: ModuleOp, erase: Erase = Rewriter.erase_op) -> bool:
        return sum(map(_hoist, flows_in(module, allocates_past_entry))) > 0


@dataclass(frozen=True)
class BufferHoistingPass(BufferPass):
    """Moves allocations out of branches, to where they dominate all their aliases."""

    name = "buffer-hoisting"

    def run(self, ctx: Context, module: ModuleOp) -> None:
        HoistAllocationsToDominators().rewrite_module(module)
