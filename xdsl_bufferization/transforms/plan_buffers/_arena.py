"""Packs the temporaries of a function into arenas.

Each domain gets a static arena for each memory space. That of a parallel loop with a constant
number of iterations becomes, once for each iteration, a part of the arena around it. Buffers with
dynamic sizes stay out of the static arena, so that its size is known at compile time. They share
a second one wherever their sizes are known early enough.
"""

import sys
from bisect import bisect_right
from collections import Counter
from functools import cached_property
from math import prod
from typing import cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import Rewriter

from xdsl_bufferization.analysis.aliases import Group, ModuleAliases
from xdsl_bufferization.analysis.lifetimes import is_free
from xdsl_bufferization.analysis.sizes import Size, static_bytes
from xdsl_bufferization.analysis.slices import constant_of
from xdsl_bufferization.compat.errors import BufferizationError, source_position
from xdsl_bufferization.interfaces.allocator import Allocator
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.control import ParallelLoopModel, exits
from xdsl_bufferization.interfaces.data import Access
from xdsl_bufferization.interfaces.registry import model_of
from xdsl_bufferization.transforms.module_pattern import Erase
from xdsl_bufferization.transforms.plan_buffers._function import (
    FunctionBuffers,
    allocates,
    frees_of,
)
from xdsl_bufferization.transforms.plan_buffers._lending import lend_results
from xdsl_bufferization.transforms.plan_buffers._packing import Item, busiest_moment
from xdsl_bufferization.transforms.plan_buffers._requests import (
    PerIteration,
    Pool,
    Request,
    Temporary,
    TypedPool,
    byte_buffer,
)
from xdsl_bufferization.transforms.plan_buffers._run_time import EarlySizes, RunTimePool

# Few iterations of a parallel loop run at once. A part for each is worth it only while that is
# small, or at most so many times what the function holds when they run one by one.
_SMALL_BYTES = 4096
_MOST_GROWTH = 2
_MOST_LISTED = 20


def plan_arenas(
    module: ModuleOp,
    allocator: Allocator,
    max_bytes: int | None = None,
    erase: Erase = Rewriter.erase_op,
    use_results: bool = True,
) -> bool:
    """Says whether anything changed. Run it before hoisting, which hides when buffers are dead.

    With `use_results`, returned buffers may hold temporaries too.
    """
    if max_bytes is not None and max_bytes < 0:
        raise BufferizationError(
            f"error: option 'max-bytes' cannot be '{max_bytes}'; it takes: an integer from 0 up"
        )
    if not allocates(module):
        return False
    aliases = ModuleAliases(module)
    plans = [
        _Plan(FunctionBuffers(aliases.of(function), allocator), max_bytes, use_results)
        for function in aliases.calls.functions
    ]
    dead = [op for plan in plans for op in plan.apply()]
    for op in dead:
        erase(op)
    return bool(dead)


class _Plan:
    """The arenas of one function. Making it changes nothing, and fails if one is too large."""

    def __init__(self, function: FunctionBuffers, max_bytes: int | None, use_results: bool) -> None:
        self._function, self._max_bytes, self._use_results = function, max_bytes, use_results
        self._results: list[TypedPool] = []
        self._static: list[Pool] = []
        self._dynamic: list[RunTimePool] = []
        self._open: dict[tuple[Block | None, Attribute], RunTimePool] = {}
        """The latest dynamic pool of each block."""
        static: dict[Region | None, list[Request]] = {}
        for temporary in self._temporaries():
            if not temporary.size.unknowns:
                static.setdefault(function.domain(temporary.anchor), []).append(temporary)
            else:
                self._add_dynamic(temporary)
        # Blocks are numbered from the outside in, so inner domains are packed first.
        for block in reversed(function.order.loop_of):
            if block.prev_block is None and block.parent in static:
                self._pack_domain(cast(Region, block.parent), static)

    def _temporaries(self) -> list[Temporary]:
        """Those that go into an arena. Of buffers that may alias, that is all or none.

        Otherwise a value could be a part of the arena on one path and need a free on another.
        """
        groups = {g for g in self._function.aliases.groups if _needs_no_free(g)}
        found = [
            temporary
            for lifetime in self._function.lifetimes
            if lifetime.group in groups
            and (temporary := self._function.temporary(lifetime))
            and self._has_place(temporary)
        ]
        counts = Counter(temporary.lifetime.group for temporary in found)
        return [t for t in found if counts[t.lifetime.group] == len(t.lifetime.group.allocations)]

    def _has_place(self, temporary: Temporary) -> bool:
        function = self._function
        if temporary.size.unknowns and function.is_in_loop(temporary.anchor):
            bound = function.bounds.bytes_at_most(temporary.size, temporary.lifetime.buffer.op)
            temporary.size = bound or temporary.size
        if not temporary.size.unknowns:
            return function.anchor_outside_loops(temporary.anchor, temporary.last) is not None
        places = self._unconditional_places(temporary)
        return any(EarlySizes(function, place).knows(temporary.size) for place in places)

    def _pack_domain(self, domain: Region, static: dict[Region | None, list[Request]]) -> None:
        by_space: dict[Attribute, list[Request]] = {}
        for request in sorted(static[domain], key=lambda request: request.first):
            by_space.setdefault(request.type.space, []).append(request)
        function, loop = self._function, cast(Operation, domain.parent)
        for members in by_space.values():
            if loop is function.aliases.scope and self._use_results:
                self._results += lend_results(function, members)
            pool = function.static_pool(members, "arena")
            shared = _per_iteration(pool, loop, function)
            if shared is not None and self._is_worth_it(shared):
                static.setdefault(function.domain(loop), []).append(shared)
            elif self._max_bytes is not None and pool.size.factor > self._max_bytes:
                problem = _does_not_fit(pool, self._max_bytes)
                raise BufferizationError.at(function.aliases.scope, problem)
            else:
                self._static.append(pool)

    def _is_worth_it(self, shared: PerIteration) -> bool:
        """A limit must count all the memory that can be counted."""
        if self._max_bytes is not None or shared.size.factor <= _SMALL_BYTES:
            return True
        return shared.size.factor <= _MOST_GROWTH * self._sequential_peak

    @cached_property
    def _sequential_peak(self) -> int:
        lifetimes = self._function.lifetimes
        items = [Item(one.first, one.last, static_bytes(one.buffer.type) or 0) for one in lifetimes]
        return busiest_moment(items)[0]

    def _add_dynamic(self, temporary: Temporary) -> None:
        """Adds it to the outermost pool that can know its size, or starts one."""
        function, space = self._function, temporary.type.space
        for place in reversed(self._unconditional_places(temporary)):
            pool = self._open.get((place.parent, space))
            if pool is None or not pool.early.knows(temporary.size):
                if not (early := EarlySizes(function, place)).knows(temporary.size):
                    continue
                first = function.order.position[place]
                pool = self._open[place.parent, space] = RunTimePool(
                    type=byte_buffer(None, space),
                    size=temporary.size,
                    alignment=1,
                    anchor=place,
                    first=first,
                    last=first,
                    members=[],
                    offsets=(),
                    name="arena",
                    early=early,
                )
                self._dynamic.append(pool)
            cast(list[Request], pool.members).append(temporary)
            pool.alignment = max(pool.alignment, temporary.alignment)
            until = function.order.needed_until(temporary.anchor, pool.first - 1)
            pool.last = max(pool.last, temporary.last, until)
            return

    def _unconditional_places(self, temporary: Temporary) -> list[Operation]:
        """Where it may be allocated. A condition around it may be what keeps its size sane."""
        function, places = self._function, list[Operation]()
        for place in function.outwards(temporary.anchor):
            if function.holds(cast(Block, place.parent), temporary.last):
                places.append(place)
            loop = function.order.loop_around(place)
            is_body = cast(Block, place.parent).prev_block is None
            if loop is None or loop.op is not place.parent_op() or not is_body:
                break
        return places

    def apply(self) -> list[Operation]:
        """Rewrites the function, and returns the ops that are left for the caller to erase."""
        dead: list[Operation] = []
        groups: dict[Group, None] = {}
        for pool in (*self._static, *self._dynamic):
            temporaries = list(pool.temporaries())
            own = temporaries[0].lifetime
            if pool.members == temporaries[:1] and pool.anchor is own.anchor and pool.is_alone():
                continue
            arena = pool.allocate(self._function.allocator)
            dead += [temporary.lifetime.buffer.op for temporary in temporaries]
            self._free(arena, pool)
            groups |= dict.fromkeys(temporary.lifetime.group for temporary in temporaries)
        for pool in self._results:
            pool.allocate(self._function.allocator)
            dead += [temporary.lifetime.buffer.op for temporary in pool.temporaries()]
        return [free for group in groups for free in frees_of(group)] + dead

    def _free(self, arena: SSAValue, pool: Pool) -> None:
        function, order = self._function, self._function.order
        block = cast(Block, pool.anchor.parent)
        if function.holds(block, pool.last):
            count = bisect_right(order.ops, pool.last, key=order.position.__getitem__)
            last_user = cast(Operation, block.find_ancestor_op_in_block(order.ops[count - 1]))
            places = [last_user.next_op or last_user]
        else:
            places = exits(cast(Region, block.parent))
        for place in places:
            BufferBuilder(place, function.allocator).insert(function.allocator.free(arena))


def _per_iteration(pool: Pool, loop: Operation, function: FunctionBuffers) -> PerIteration | None:
    """The request for one `pool` in each iteration, if `loop` has a constant number."""
    model = model_of(loop)
    if not isinstance(model, ParallelLoopModel) or (bounds := model.ranges(loop)) is None:
        return None
    ranges: list[range] = []
    for start, end, step in (map(constant_of, axis) for axis in bounds):
        if start is None or end is None or step is None or step <= 0:
            return None
        if end - start > sys.maxsize:
            return None
        ranges.append(range(start, end, step))
    each = pool.members[0] if len(pool.members) == 1 else pool
    size = prod(map(len, ranges)) * each.item().size
    return PerIteration(
        type=byte_buffer(size, pool.type.space),
        size=Size(size),
        alignment=pool.alignment,
        anchor=loop,
        first=function.order.position[loop],
        last=function.order.end(loop),
        each=each,
        ranges=ranges,
    )


def _needs_no_free(group: Group) -> bool:
    """Whether its allocations can do without a free, and its frees serve nothing else."""
    if group.results or Access.FREE not in group.access:
        return not group.results
    only_frees = all(is_free(use) for use in group.uses if Access.FREE in use.access)
    return only_frees and not group.foreign


def _does_not_fit(pool: Pool, max_bytes: int) -> str:
    most, when = busiest_moment([member.item() for member in pool.members])
    live = [member for member in pool.members if member.first <= when <= member.last]
    live.sort(key=lambda member: -member.item().size)
    lines = [
        f"needs an arena of {pool.size.factor} bytes, but max-bytes is {max_bytes}. "
        f"Raise it, or make less live at the peak, where {most} bytes are:"
    ]
    lines += [
        f"  {member.item().size:>10} bytes  {_name(member)}" for member in live[:_MOST_LISTED]
    ]
    if rest := live[_MOST_LISTED:]:
        lines.append(f"  {sum(m.item().size for m in rest):>10} bytes  {len(rest)} smaller buffers")
    return "\n".join(lines)


def _name(request: Request) -> str:
    if isinstance(request, PerIteration):
        names = ", ".join(map(_name, request.temporaries()))
        return f"{prod(map(len, request.ranges))} iterations of '{request.anchor.name}': {names}"
    buffer = cast(Temporary, request).lifetime.buffer
    name = f"%{buffer.name_hint} : " if buffer.name_hint else ""
    place = source_position(buffer.op)
    used = f", first used by '{request.anchor.name}'" + (f" ({place})" if place else "")
    return f"{name}{buffer.type}{used}"
