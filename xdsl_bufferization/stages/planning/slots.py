"""Gives each request the cheapest dead *slot* of its block: one allocation, with its tenants.

The slot may have to grow. Invariant: the bytes of all slots, each held from its first tenant to its
last, never exceed the peak that the function had with a separate allocation for each request.
"""

from bisect import bisect_left, insort
from collections.abc import Sequence
from dataclasses import dataclass
from heapq import heappop, heappush

from xdsl.ir import Attribute, Block

from xdsl_bufferization.analysis.live_bytes import Profile, SampleSizes, Span, minus
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.stages.planning.function import FunctionBuffers
from xdsl_bufferization.stages.planning.requests import (
    Pool,
    Request,
    Temporary,
    TypedPool,
    byte_buffer,
)
from xdsl_bufferization.stages.planning.run_time import RunTimeSlot

_NEAREST_SIZES = 4
"""How many sizes of dead slots are tried above the wanted one, and how many below."""


@dataclass(eq=False, slots=True)
class Slot:
    """One allocation, and the requests that use it one after the other."""

    tenants: list[Request]
    largest: Request
    alignment: int
    may_be_bytes: bool
    """Whether all tenants are alone. Deallocation cannot tell whose a `memref.view` is, once that
    is mixed with other buffers."""
    is_typed: bool = True
    """Whether each tenant can be made from the type of `largest`, with no buffer of bytes."""

    @staticmethod
    def of(request: Request) -> "Slot":
        return Slot([request], request, request.alignment, request.is_alone())

    def stays_typed(self, request: Request, function: FunctionBuffers) -> bool:
        largest = self.largest
        if not self.is_typed or largest.type.element != request.type.element:
            return False
        if largest.type.is_static and request.type.is_static:
            # An empty shape has no static strides to reinterpret with.
            neither_is_empty = largest.size.factor > 0 and request.size.factor > 0
            return neither_is_empty or largest.type == request.type
        one, other = (next(r.temporaries()).lifetime.buffer for r in (largest, request))
        is_same_shape = function.sizes.shape(one) == function.sizes.shape(other)
        return largest.type == request.type and is_same_shape

    def add(self, request: Request, function: FunctionBuffers) -> None:
        self.is_typed = self.stays_typed(request, function)
        self.may_be_bytes = self.may_be_bytes and request.is_alone()
        self.tenants.append(request)
        self.alignment = max(self.alignment, request.alignment)
        if request.size.covers(self.largest.size):
            self.largest = request

    def pool(self, function: FunctionBuffers) -> Pool:
        first, size = self.tenants[0], self.largest.size
        pool = Pool(
            type=byte_buffer(None if size.unknowns else size.factor, first.type.space),
            size=size,
            alignment=self.alignment,
            anchor=first.anchor,
            first=first.first,
            last=self.tenants[-1].last,
            members=self.tenants,
            offsets=[0] * len(self.tenants),
            name="reused",
        )
        if self.is_typed:
            return typed_pool(pool, self.largest)
        if size.unknowns:
            return RunTimeSlot(**vars(pool), early=function.early_sizes(first.anchor))
        return pool


def typed_pool(pool: Pool, largest: Request) -> TypedPool:
    first = pool.members[0]
    typed = TypedPool(**vars(pool), sizes=first.sizes if isinstance(first, Temporary) else ())
    typed.type, typed.size = largest.type, largest.size
    return typed


class _DeadSlots:
    """Slots by their size. Of one size, the last to die is the cheapest to hold."""

    def __init__(self) -> None:
        self._sizes: list[int] = []
        self._slots: dict[int, list[Slot]] = {}

    def add(self, slot: Slot) -> None:
        size = slot.largest.size.factor
        if size not in self._slots:
            insort(self._sizes, size)
        self._slots.setdefault(size, []).append(slot)

    def near(self, size: int) -> list[Slot]:
        place = bisect_left(self._sizes, size)
        sizes = self._sizes[max(0, place - _NEAREST_SIZES) : place + _NEAREST_SIZES]
        return [self._slots[size][-1] for size in sizes]

    def remove(self, slot: Slot) -> None:
        size = slot.largest.size.factor
        self._slots[size].pop()
        if not self._slots[size]:
            del self._slots[size]
            del self._sizes[bisect_left(self._sizes, size)]


class SlotAssignment:
    def __init__(self, function: FunctionBuffers, profile: Profile, samples: SampleSizes) -> None:
        self._function, self._profile, self._samples = function, profile, samples

    def assign(self, requests: Sequence[Request]) -> list[Slot]:
        """`requests` come in the order of `first`."""
        slots: list[Slot] = []
        # Sizes can be compared only where their unknowns are the same.
        dead: dict[tuple[Block, Attribute, tuple[int, ...]], _DeadSlots] = {}
        live: list[tuple[int, int, Slot, _DeadSlots]] = []
        for number, request in enumerate(requests):
            while live and live[0][0] < request.first:
                _, _, slot, alike = heappop(live)
                alike.add(slot)
            key = (block_of(request.anchor), request.type.space, request.size.unknowns)
            alike = dead.setdefault(key, _DeadSlots())
            slot = self._take(alike, request)
            if slot is None:
                slot = Slot.of(request)
                slots.append(slot)
            if not self._must_stay_whole(request):
                heappush(live, (request.last, number, slot, alike))
        return slots

    def _take(self, dead: _DeadSlots, request: Request) -> Slot | None:
        """Moves `request` into the dead slot that costs least, of those that keep the peak."""
        slots = [slot for slot in dead.near(request.size.factor) if self._can_hold(slot, request)]
        options = [(slot, self._extra_bytes(slot, request)) for slot in slots]
        if len(options) > 1:
            options.sort(key=lambda option: self._profile.cost(option[1]))
        for slot, extra in options:
            if self._profile.add_if_under_peak(extra):
                dead.remove(slot)
                slot.add(request, self._function)
                return slot
        return None

    def _can_hold(self, slot: Slot, request: Request) -> bool:
        stays_typed = slot.stays_typed(request, self._function)
        if self._must_stay_whole(request):
            return stays_typed and request.size.covers(slot.largest.size)
        if stays_typed:
            return True
        if not (slot.may_be_bytes and request.is_alone()):
            return False
        # The number of bytes is computed where the slot is allocated.
        return request.is_known(self._function.early_sizes(slot.tenants[0].anchor))

    def _must_stay_whole(self, request: Request) -> bool:
        """Whether code outside its block may come to free it, so that it can be no view."""
        if not isinstance(request, Temporary):
            return False
        leaves = not self._function.holds(block_of(request.anchor), request.last)
        return leaves or bool(request.lifetime.group.results)

    def _extra_bytes(self, slot: Slot, request: Request) -> Sequence[Span]:
        """What it costs to grow the slot, to hold it while it is dead, and to half fill it."""
        alignment = max(slot.alignment, request.alignment)
        before = self._samples.bytes(slot.largest.size, slot.alignment)
        after = self._samples.bytes(max(slot.largest.size, request.size), alignment)
        died = slot.tenants[-1].last
        return (
            (slot.tenants[0].first, died, minus(after, before)),
            (died + 1, request.first - 1, after),
            (request.first, request.last, minus(after, request.sampled(self._samples))),
        )
