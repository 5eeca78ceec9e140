"""Packs requests into a pool, and finds the places for its allocation and its free."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import cast

from xdsl.ir import Block, Operation, Region, SSAValue

from xdsl_bufferization.analysis.live_bytes import SampleSizes
from xdsl_bufferization.analysis.packing import extent
from xdsl_bufferization.analysis.sizes import Size
from xdsl_bufferization.interfaces.control import exits
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.stages.planning.early_sizes import guards_between
from xdsl_bufferization.stages.planning.function import FunctionBuffers
from xdsl_bufferization.stages.planning.requests import Pool, Request, Temporary, byte_buffer
from xdsl_bufferization.stages.planning.run_time import RunTimePool, find_stackings


def pack_pool(
    function: FunctionBuffers,
    members: Sequence[Request],
    anchor: Operation,
    samples: SampleSizes,
    name: str,
) -> Pool:
    """For requests of one domain and memory space, whose sizes are known before `anchor`."""
    order, space = function.order, members[0].type.space
    first = order.position[anchor]
    # A member in a loop needs the pool until the loop ends.
    last = max(max(one.last, order.needed_until(one.anchor, first - 1)) for one in members)
    pool = Pool(
        type=byte_buffer(None, space),
        size=Size(0),
        alignment=max(member.alignment for member in members),
        anchor=anchor,
        first=first,
        last=last,
        members=members,
        offsets=(),
        name=name,
    )
    if not all(member.is_static for member in members):
        sizes = [member.sampled(samples) for member in members]
        stackings = find_stackings(members, sizes, function.pack)
        return RunTimePool(**vars(pool), stackings=stackings, early=function.early_sizes(anchor))
    items = [member.item() for member in members]
    pool.offsets = offsets = function.pack(items)
    pool.size = Size(extent(items, offsets))
    pool.type = byte_buffer(pool.size.factor, space)
    return pool


def places_for_dynamic(function: FunctionBuffers, request: Request) -> list[Operation]:
    """Where a pool with this request may stand, outermost first.

    It may leave loops. It stays under a condition, so that it costs nothing where that is false.
    """
    places: list[Operation] = []
    for place in function.outwards(request.anchor):
        if function.reaches(place, request.last):
            places.append(place)
        loop = function.order.loop_around(place)
        is_in_body = block_of(place).prev_block is None
        if loop is None or loop.op is not place.parent_op() or not is_in_body:
            break
    return places[::-1]


def can_size(function: FunctionBuffers, request: Request, place: Operation) -> bool:
    """Whether the size is known before `place`, and either sane there or known not to be needed."""
    early = function.early_sizes(place)
    if not request.is_known(early):
        return False
    if all(map(early.knows_guard, guards_between(place, request.anchor))):
        return True
    if not isinstance(request, Temporary):
        return False
    return function.size_guards.is_sane_at(request.lifetime.buffer.op, place)


def free_pool(function: FunctionBuffers, pool: Pool, buffer: SSAValue) -> None:
    """Frees `buffer` right after the pool's last use, or else wherever its region ends."""
    order, block = function.order, cast(Block, pool.anchor.parent)
    if function.holds(block, pool.last):
        count = bisect_right(order.ops, pool.last, key=order.position.__getitem__)
        last_user = cast(Operation, block.find_ancestor_op_in_block(order.ops[count - 1]))
        places = [last_user.next_op or last_user]
    else:
        places = exits(cast(Region, block.parent))
    for place in places:
        function.rewriter.builder(place).insert(function.allocator.free(buffer))
