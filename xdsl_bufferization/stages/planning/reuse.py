"""The stage of `bufferize` that allocates late, and lets a new buffer take the place of a dead one.

First the temporaries of each sequential loop move into one pool before it, also those that the
loop frees itself. Then `slots` shares allocations among what is left, and among those pools.
Run it before hoisting, which hides when the buffers of a loop are dead.
"""

from collections.abc import Iterator

from xdsl.ir import Attribute, Operation

from xdsl_bufferization.analysis.aliases import ModuleAliases
from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.lifetimes import Lifetime
from xdsl_bufferization.analysis.live_bytes import Bytes, Profile, SampleSizes, Span
from xdsl_bufferization.analysis.scopes import MODULES
from xdsl_bufferization.interfaces.allocator import Allocator
from xdsl_bufferization.interfaces.data import Access
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.planning.function import (
    FunctionBuffers,
    allocates,
    can_do_without_frees,
    frees_of,
)
from xdsl_bufferization.stages.planning.outside import copied_results, own_allocation
from xdsl_bufferization.stages.planning.pools import (
    can_size,
    free_pool,
    pack_pool,
    places_for_dynamic,
)
from xdsl_bufferization.stages.planning.requests import Pool, Request, Temporary
from xdsl_bufferization.stages.planning.slots import Slot, SlotAssignment, typed_pool


def reuse_buffers(calls: CallGraph, rewriter: IRRewriter, allocator: Allocator) -> None:
    if not allocates(calls):
        return
    aliases = ModuleAliases(calls)
    peaks: dict[Operation, Bytes] = {}
    for scope in calls.callees_first:
        if type(scope) in MODULES:
            continue
        # Once the pools of loops stand before them, more may fit together.
        while plan := _plan(FunctionBuffers(aliases.of(scope), rewriter, allocator), calls, peaks):
            peaks.setdefault(scope, plan.profile.peak)
            if not plan.apply():
                break
            aliases.forget(scope)


def _plan(
    function: FunctionBuffers, calls: CallGraph, peaks: dict[Operation, Bytes]
) -> "_ReusePlan | None":
    scope, position = function.aliases.scope, function.order.position
    in_callees = [
        (position[call], position[call], peaks[callee])
        for call in calls.calls_in[scope]
        if (callee := calls.callee[call]) in peaks and callee is not scope
    ]
    if not function.lifetimes and not in_callees:
        return None
    plan = _ReusePlan(function, in_callees, whole_slices=True)
    if not plan.has_bounded_sizes:
        return plan
    # A slice may stay far shorter than its source, unlike a tile.
    exact = _ReusePlan(function, in_callees, whole_slices=False)
    return min(plan, exact, key=lambda one: one.profile.peak[0])


class _ReusePlan:
    def __init__(
        self, function: FunctionBuffers, in_callees: list[Span], whole_slices: bool
    ) -> None:
        """With `whole_slices`, the copy of a slice in a loop gets room for the slice's source."""
        self._function, self._whole_slices = function, whole_slices
        self._samples = samples = SampleSizes()
        self.has_bounded_sizes = False
        self._own: list[Lifetime] = []
        """Those that keep their own allocation."""
        self._freed: list[Pool] = []
        """The pools of loops with frees or dynamic sizes. Each gets a free, and is not shared."""
        self._requests = sorted(self._collect(), key=lambda request: request.first)
        spans = [(r.first, r.last, r.sampled(samples)) for r in (*self._requests, *self._freed)]
        spans += [own_allocation(function, lifetime, samples) for lifetime in self._own]
        spans += [span for _, span in copied_results(function, samples)]
        self.profile = Profile([*spans, *in_callees])

    def _collect(self) -> Iterator[Request]:
        """The requests for slots."""
        in_loops: dict[tuple[Operation, Attribute, bool, Lifetime | None], list[Request]] = {}
        for lifetime in self._function.lifetimes:
            temporary = self._function.temporary(lifetime)
            if temporary is not None and (place := self._place_before_loop(temporary)):
                apart = None if temporary.is_alone() else lifetime
                key = (place, temporary.type.space, temporary.is_static, apart)
                in_loops.setdefault(key, []).append(temporary)
            elif temporary is None or _is_freed(temporary):
                self._own.append(lifetime)
            else:
                yield temporary
        for (place, *_), members in in_loops.items():
            pool = self._loop_pool(members, place)
            if not pool.is_static or any(map(_is_freed, pool.temporaries())):
                self._freed.append(pool)
            else:
                yield pool

    def _place_before_loop(self, temporary: Temporary) -> Operation | None:
        """Where to allocate it once for all iterations. This may fix its size at an upper bound."""
        function, group = self._function, temporary.lifetime.group
        if not function.is_in_loop(temporary.anchor) or not can_do_without_frees(group):
            return None
        # One that is mixed with other buffers can be no view of bytes, and its free is theirs too.
        if not temporary.is_alone() and (_is_freed(temporary) or not temporary.type.is_static):
            return None
        if (bound := function.bound_for_loop(temporary, self._whole_slices)) is not None:
            temporary.size, self.has_bounded_sizes = bound, True
        if temporary.is_static:
            return function.place_outside_loops(temporary.anchor, temporary.last)
        # Hoisting moves the others, but no frees, and knows no bounds.
        if bound is not None or _is_freed(temporary):
            for place in places_for_dynamic(function, temporary):
                leaves_loop = place is not temporary.anchor
                if leaves_loop and can_size(function, temporary, place):
                    return place
        return None

    def _loop_pool(self, members: list[Request], place: Operation) -> Pool:
        """It keeps the type of its largest member where all start at its first byte."""
        pool = pack_pool(self._function, members, place, self._samples, "scratch")
        if any(pool.offsets) or not all(member.type.is_static for member in members):
            return pool
        largest = max(members, key=lambda member: member.size.factor)
        if all(Slot.of(largest).stays_typed(member, self._function) for member in members):
            return typed_pool(pool, largest)
        return pool

    def apply(self) -> bool:
        """Tells whether another round may find more."""
        function, rewriter = self._function, self._function.rewriter
        shared: list[Request] = []
        slots = SlotAssignment(function, self.profile, self._samples).assign(self._requests)
        for slot in slots:
            if len(slot.tenants) > 1:
                shared.append(slot.pool(function))
            elif isinstance(slot.largest, Temporary):
                self._own.append(slot.largest.lifetime)
            else:
                shared.append(slot.largest)
        function.allocate_late(self._own)
        for pool in shared:
            pool.allocate(rewriter, function.allocator)
        for pool in self._freed:
            free_pool(function, pool, pool.allocate(rewriter, function.allocator))
        for temporary in [one for pool in (*shared, *self._freed) for one in pool.temporaries()]:
            for op in (*frees_of(temporary.lifetime.group), temporary.lifetime.buffer.op):
                rewriter.erase(op)
        return len(slots) > 1 and any(isinstance(one, Pool) for one in self._requests)


def _is_freed(temporary: Temporary) -> bool:
    return Access.FREE in temporary.lifetime.group.access
