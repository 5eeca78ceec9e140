"""The stage of `bufferize` that allocates late, and lets a new buffer take the place of a dead one.

First the temporaries of each sequential loop move into one pool before it. Then a sweep gives each
request the cheapest dead slot of its block, which may have to grow. Invariant: the bytes of all
slots, each held from its first tenant to its last, never exceed the peak that the function had
with a separate allocation for each request.
"""

from bisect import bisect_left, insort
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from typing import cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Block, Operation
from xdsl.rewriter import Rewriter

from xdsl_bufferization.analysis.aliases import ModuleAliases
from xdsl_bufferization.analysis.call_graph import is_public
from xdsl_bufferization.analysis.lifetimes import Lifetime
from xdsl_bufferization.analysis.sizes import Size
from xdsl_bufferization.compat.ir_tree import move_before
from xdsl_bufferization.interfaces.allocator import Allocator
from xdsl_bufferization.interfaces.data import Access, AllocationModel
from xdsl_bufferization.interfaces.registry import model_of
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.transforms.plan_buffers._function import FunctionBuffers, allocates
from xdsl_bufferization.transforms.plan_buffers._profile import (
    Bytes,
    Profile,
    Span,
    StandIns,
    minus,
)
from xdsl_bufferization.transforms.plan_buffers._requests import (
    Pool,
    Request,
    Temporary,
    TypedPool,
    byte_buffer,
)
from xdsl_bufferization.transforms.plan_buffers._run_time import EarlySizes, RunTimeSlot

_NEAREST_SIZES = 4
"""How many sizes of dead slots are tried above the wanted one, and how many below."""


def reuse_buffers(module: ModuleOp, allocator: Allocator) -> None:
    """Run it before hoisting, which hides when the buffers of a loop are dead."""
    if not allocates(module):
        return
    aliases = ModuleAliases(module)
    peaks: dict[Operation, Bytes] = {}
    for scope in (scope for component in aliases.calls.components for scope in component):
        if isinstance(scope, ModuleOp):
            continue
        function = FunctionBuffers(aliases.of(scope), allocator)
        order, calls = function.order, aliases.calls
        in_callees = [
            (order.position[call], order.position[call], peaks[calls.callee[call]])
            for call in calls.calls_in[scope]
            if calls.callee[call] in peaks
        ]
        if function.lifetimes or in_callees:
            reuse = _Reuse(function, in_callees, whole_slices=True)
            if reuse.has_bounded_sizes:
                # A slice may stay far shorter than its source, unlike a tile.
                exact = _Reuse(function, in_callees, whole_slices=False)
                reuse = min(reuse, exact, key=lambda one: one.profile.peak[0])
            peaks[scope] = reuse.profile.peak
            reuse.apply()


@dataclass(eq=False, slots=True)
class _Slot:
    """One allocation, and the requests that use it one after the other."""

    tenants: list[Request]
    largest: Request
    alignment: int
    plain: bool
    """Whether all tenants are alone. Only then may it be bytes: deallocation cannot tell whose a
    `memref.view` is, once that is mixed with other buffers."""
    typed: bool = True
    """Whether each tenant can be made from the type of `largest`, with no buffer of bytes."""


class _DeadSlots:
    """Slots by their size. Of one size, the last to die is the cheapest to hold."""

    def __init__(self) -> None:
        self._sizes: list[int] = []
        self._slots: dict[int, list[_Slot]] = {}

    def add(self, slot: _Slot) -> None:
        if (size := slot.largest.size.factor) not in self._slots:
            insort(self._sizes, size)
        self._slots.setdefault(size, []).append(slot)

    def near(self, size: int) -> list[_Slot]:
        place = bisect_left(self._sizes, size)
        sizes = self._sizes[max(0, place - _NEAREST_SIZES) : place + _NEAREST_SIZES]
        return [self._slots[size][-1] for size in sizes]

    def remove(self, slot: _Slot) -> None:
        self._slots[size := slot.largest.size.factor].pop()
        if not self._slots[size]:
            del self._slots[size], self._sizes[bisect_left(self._sizes, size)]


class _Reuse:
    def __init__(
        self, function: FunctionBuffers, in_callees: list[Span], whole_slices: bool
    ) -> None:
        self._whole_slices, self.has_bounded_sizes = whole_slices, False
        self._function, self._stand_ins = function, StandIns()
        self._others: list[Lifetime] = []
        """Those that keep their own allocation."""
        self._requests = sorted(self._collect(), key=lambda request: request.first)
        spans = [(r.first, r.last, self._bytes(r.size, r.alignment)) for r in self._requests]
        spans += map(self._span_of, self._others)
        self.profile = Profile([*spans, *in_callees, *self._copied_results()])

    def _bytes(self, size: Size, alignment: int) -> Bytes:
        return self._stand_ins.bytes(size, alignment)

    def _span_of(self, lifetime: Lifetime) -> Span:
        size = self._function.sizes.bytes(lifetime.buffer) or Size(0)
        if isinstance(model := model_of(op := lifetime.buffer.op), AllocationModel):
            return lifetime.first, lifetime.last, self._bytes(size, model.alignment(op) or 1)
        # While a call runs, its result is a part of the callee's peak.
        return self._function.order.end(op) + 1, lifetime.last, self._bytes(size, 1)

    def _copied_results(self) -> Iterator[Span]:
        """Deallocation will copy what a public function returns and does not own."""
        aliases = self._function.aliases
        for op in aliases.returns if is_public(aliases.scope) else ():
            for value in filter(is_buffer, op.operands):
                if not aliases.group(value).allocations:
                    size, at = self._function.sizes.bytes(value), aliases.order.position[op]
                    yield at, at, self._bytes(size or Size(0), 1)

    def _collect(self) -> Iterator[Request]:
        function = self._function
        in_loops: dict[tuple[Operation, Attribute, Lifetime | None], list[Request]] = {}
        for lifetime in function.lifetimes:
            temporary = function.temporary(lifetime)
            if temporary is None or Access.FREE in lifetime.group.access:
                self._others.append(lifetime)
            elif before_loop := self._place_before_loop(temporary):
                apart = None if temporary.is_alone() else lifetime
                key = (before_loop, temporary.type.space, apart)
                in_loops.setdefault(key, []).append(temporary)
            else:
                yield temporary
        for members in in_loops.values():
            pool = function.static_pool(members, "scratch")
            slot = _Slot([], members[0], pool.alignment, pool.is_alone())
            for member in members:
                slot.typed = member.type.is_static and self._stays_typed(slot, member)
                slot.largest = max(slot.largest, member, key=lambda one: one.size.factor)
            yield _typed_pool(slot, pool) if slot.typed and not any(pool.offsets) else pool

    def _place_before_loop(self, temporary: Temporary) -> Operation | None:
        """Where to allocate it once for all iterations. This fixes its size at an upper bound."""
        function, lifetime = self._function, temporary.lifetime
        if lifetime.group.results or not function.is_in_loop(temporary.anchor):
            return None
        if not (temporary.type.is_static or temporary.is_alone()):
            return None
        place = function.anchor_outside_loops(temporary.anchor, temporary.last)
        if place is not None and temporary.size.unknowns:
            bound = function.bounds.bytes_at_most(
                temporary.size, lifetime.buffer.op, self._whole_slices
            )
            if bound is None or EarlySizes(function, place).knows(temporary.size):
                return None
            temporary.size, self.has_bounded_sizes = bound, True
        return place

    def _stays_typed(self, slot: _Slot, request: Request) -> bool:
        one, other = slot.largest, request
        if not slot.typed or one.type.element != other.type.element:
            return False
        if one.type.is_static and other.type.is_static:
            return bool(one.size.factor and other.size.factor) or one.type == other.type
        shapes = [
            self._function.sizes.shape(next(r.temporaries()).lifetime.buffer) for r in (one, other)
        ]
        return one.type == other.type and shapes[0] == shapes[1]

    def _must_stay_whole(self, request: Request) -> bool:
        """Whether code outside its block may come to free it."""
        if not isinstance(request, Temporary):
            return False
        block = cast(Block, request.anchor.parent)
        leaves = not self._function.holds(block, request.last)
        return leaves or bool(request.lifetime.group.results)

    def _assign(self) -> list[_Slot]:
        slots: list[_Slot] = []
        dead: dict[tuple[Block | None, Attribute, tuple[int, ...]], _DeadSlots] = {}
        live: list[tuple[int, int, _Slot, _DeadSlots]] = []
        for number, request in enumerate(self._requests):
            while live and live[0][0] < request.first:
                _, _, slot, kind = heappop(live)
                kind.add(slot)
            key = (request.anchor.parent, request.type.space, request.size.unknowns)
            kind = dead.get(key) or dead.setdefault(key, _DeadSlots())
            if (slot := self._take(kind, request)) is None:
                slots.append(
                    slot := _Slot([request], request, request.alignment, request.is_alone())
                )
            if not self._must_stay_whole(request):
                heappush(live, (request.last, number, slot, kind))
        return slots

    def _take(self, dead: _DeadSlots, request: Request) -> _Slot | None:
        """Moves `request` into the dead slot that costs least, of those that keep the peak."""
        slots = dead.near(request.size.factor)
        if slots and self._must_stay_whole(request):
            slots = [slot for slot in slots if request.size.covers(slot.largest.size)]
            slots = [slot for slot in slots if self._stays_typed(slot, request)]
        alone = request.is_alone()
        slots = [s for s in slots if (alone and s.plain) or self._stays_typed(s, request)]
        if request.size.unknowns:
            slots = [slot for slot in slots if self._can_size(slot, request)]
        options = [(slot, self._extra_bytes(slot, request)) for slot in slots]
        if len(options) > 1:
            options.sort(key=lambda option: self.profile.cost(option[1]))
        for slot, extra in options:
            if self.profile.add_if_under_peak(extra):
                dead.remove(slot)
                slot.typed = self._stays_typed(slot, request)
                slot.plain = slot.plain and alone
                slot.tenants.append(request)
                slot.alignment = max(slot.alignment, request.alignment)
                if request.size.covers(slot.largest.size):
                    slot.largest = request
                return slot
        return None

    def _can_size(self, slot: _Slot, request: Request) -> bool:
        """Whether the slot's dynamic size can be computed where it is allocated."""
        if self._stays_typed(slot, request):
            return True
        return EarlySizes(self._function, slot.tenants[0].anchor).knows(request.size)

    def _extra_bytes(self, slot: _Slot, request: Request) -> Sequence[Span]:
        alignment = max(slot.alignment, request.alignment)
        before = self._bytes(slot.largest.size, slot.alignment)
        after = self._bytes(max(slot.largest.size, request.size), alignment)
        died = slot.tenants[-1].last
        return (
            (slot.tenants[0].first, died, minus(after, before)),
            (died + 1, request.first - 1, after),
            (
                request.first,
                request.last,
                minus(after, self._bytes(request.size, request.alignment)),
            ),
        )

    def apply(self) -> None:
        function = self._function
        shared: list[Request] = []
        for slot in self._assign():
            if len(slot.tenants) > 1:
                shared.append(self._pool_of(slot))
            elif isinstance(only := slot.largest, Temporary):
                self._others.append(only.lifetime)
            else:
                shared.append(only)
        for lifetime in self._others:
            _allocate_late(lifetime)
        for pool in shared:
            pool.allocate(function.allocator)
            for temporary in pool.temporaries():
                Rewriter.erase_op(temporary.lifetime.buffer.op)

    def _pool_of(self, slot: _Slot) -> Pool:
        first, size = slot.tenants[0], slot.largest.size
        pool = Pool(
            type=byte_buffer(None if size.unknowns else size.factor, first.type.space),
            size=size,
            alignment=slot.alignment,
            anchor=first.anchor,
            first=first.first,
            last=slot.tenants[-1].last,
            members=slot.tenants,
            offsets=[0] * len(slot.tenants),
            name="reused",
        )
        if slot.typed:
            return _typed_pool(slot, pool)
        if size.unknowns:
            return RunTimeSlot(**vars(pool), early=EarlySizes(self._function, first.anchor))
        return pool


def _typed_pool(slot: _Slot, pool: Pool) -> TypedPool:
    first = pool.members[0]
    typed = TypedPool(**vars(pool), sizes=first.sizes if isinstance(first, Temporary) else ())
    typed.type, typed.size = slot.largest.type, slot.largest.size
    return typed


def _allocate_late(lifetime: Lifetime) -> None:
    op = lifetime.buffer.op
    model = model_of(op)
    if op.next_op is not lifetime.anchor and isinstance(model, AllocationModel):
        move_before(lifetime.anchor, [] if model.on_stack(op) else [op, *lifetime.early_views])
