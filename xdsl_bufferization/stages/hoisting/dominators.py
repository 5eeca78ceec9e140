"""Moves allocations up to where they dominate every value that they may become.

Invariant: an allocation goes to a place that dominates it, within the same iteration of the same
loops. So it is still made anew for each time that it was, and no two buffers become one.
"""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Operation, Region, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.availability import CodeMotion
from xdsl_bufferization.analysis.escape import FREES, Escape
from xdsl_bufferization.analysis.groups import BufferUse
from xdsl_bufferization.analysis.order import Loop, ProgramOrder, allocations_in
from xdsl_bufferization.analysis.size_guards import SizeGuards
from xdsl_bufferization.interfaces.guards import Guard
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.rewriting.code_motion import guard_sizes, move_up
from xdsl_bufferization.rewriting.rewriter import IRRewriter


def _fork_before(merged: SSAValue, order: ProgramOrder) -> Operation | None:
    """The op at which the paths part that meet again in `merged`."""
    if isinstance(owner := merged.owner, Operation):
        return owner if owner.regions else None
    region = cast(Region, owner.parent)
    if owner is region.first_block:
        return None
    dominator = order.dominators(region).parent.get(owner)
    return dominator and dominator.last_op


def _earliest_forks(aliases: Aliases) -> dict[SSAValue, Operation]:
    """For each root, the first fork in its own loop at whose end it may still be there."""
    order, unreachable = aliases.order, set(aliases.order.unreachable)
    forks = [(fork, v) for v in aliases.flow.arriving if (fork := _fork_before(v, order))]
    earliest: dict[SSAValue, Operation] = {}
    seen: dict[Loop | None, set[SSAValue]] = {}
    for fork, merged in sorted(forks, key=lambda pair: order.position[pair[0]]):
        loop, start = order.loop_around(fork), order.position[fork]
        for root in aliases.flow.upstream(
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
    return not use.escapes.isdisjoint(FREES | {Escape.RETURNED})


def hoist_to_dominators(aliases: Aliases, rewriter: IRRewriter) -> None:
    order, forks = aliases.order, _earliest_forks(aliases)
    motion = CodeMotion(order)
    size_guards, given_up = SizeGuards(order, motion), aliases.reaching(_gives_up)
    moves: list[tuple[Operation, Operation, Sequence[Guard]]] = []
    for op, model in allocations_in(order):
        fork = forks.get(op.results[0])
        if fork is None or model.on_stack(op) or op.results[0] in given_up:
            continue
        anchor = _after_sizes(op, fork, order)
        if anchor is None or not motion.may_leave(op, anchor.parent_region()):
            continue
        if (guards := size_guards.needed(op, anchor)) is not None:
            moves.append((op, anchor, guards))
    for op, anchor, guards in moves:
        move_up(rewriter, order, op, anchor)
        guard_sizes(rewriter, order, op, guards)
