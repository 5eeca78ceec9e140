"""Makes the fixed buffers that `analysis/carried_buffers.py` has planned, and the choices."""

from collections.abc import Sequence
from functools import reduce
from typing import cast

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.analysis.carried_buffers import BufferSet
from xdsl_bufferization.analysis.order import Loop, ProgramOrder
from xdsl_bufferization.dialects import arith
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.ownership import Flag
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.rewriting.code_motion import compute_before, guard_sizes
from xdsl_bufferization.rewriting.entrances import entrance_of
from xdsl_bufferization.rewriting.free_builder import FreeBuilder
from xdsl_bufferization.rewriting.rewriter import IRRewriter


def make_buffer_sets(pools: Sequence[BufferSet], order: ProgramOrder, rewriter: IRRewriter) -> None:
    anchors: dict[Loop, Operation] = {}
    replacements: dict[SSAValue, SSAValue] = {}
    for pool in pools:
        if pool.loop not in anchors:
            anchors[pool.loop] = entrance_of(pool.loop, order, rewriter)
        members = _allocate(pool, anchors[pool.loop], order, rewriter)
        if pool.frees:
            _free_at_end_of_block(members, pool.frees, anchors[pool.loop], rewriter)
        for buffer, holders in pool.holders.items():
            builder = rewriter.builder(cast(Operation, buffer.owner))
            replacements[buffer] = _first_unused(members, holders, builder)
    rewriter.replace_uses(replacements)
    for buffer in replacements:
        rewriter.erase(cast(Operation, buffer.owner))


def _allocate(
    pool: BufferSet, anchor: Operation, order: ProgramOrder, rewriter: IRRewriter
) -> list[SSAValue]:
    like = cast(Operation, next(iter(pool.holders)).owner)
    compute_before(rewriter, order, operands_of(like), anchor)
    members = list(pool.initial)
    while len(members) < pool.size:
        made = rewriter.builder(anchor).remake(like, operands_of(like), like.result_types)
        made.location = like.location
        order.insert([made])
        guard_sizes(rewriter, order, made, pool.guards)
        members.append(made.results[0])
    return members


def _free_at_end_of_block(
    members: list[SSAValue], old_frees: list[Operation], loop: Operation, rewriter: IRRewriter
) -> None:
    builder = rewriter.builder(cast(Operation, block_of(loop).last_op))
    for member in members:
        builder.remake(old_frees[0], [member], ())
    for free in old_frees:
        rewriter.erase(free)


def _first_unused(
    members: list[SSAValue], holders: list[SSAValue], outer: BufferBuilder
) -> SSAValue:
    builder = FreeBuilder.like(outer)
    in_use = [builder.pointer(holder) for holder in holders]
    choice = members[len(holders)]
    for member in reversed(members[: len(holders)]):
        address = builder.pointer(member)
        is_taken = reduce(
            builder.either,
            [builder.compare("eq", address, other) for other in in_use],
            cast(Flag, False),
        )
        choice = builder.insert(arith.SelectOp(builder.value(is_taken), choice, member)).result
    return choice
