"""Gives offsets to items with lifetimes, so that no two that are live together overlap.

No plan is smaller than the most bytes live at once. A sweep in time order takes n log n and often
reaches that bound. Where it does not, and the items meet few others, first fit from the largest
item down comes close (Pisarchyk and Lee, arXiv 2001.03288), and a few more rounds, each placing
earlier what stuck out in the round before, close most of the gap.
"""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl_bufferization.analysis.sizes import round_up

# The search looks at this many pairs of items, plus so many for each item: it stays linear.
_BASE_EFFORT = 20_000
_EFFORT_PER_ITEM = 60
# A small plan may take more for each item, since rounds on it are cheap.
_SMALL_PLAN = 300
_EFFORT_PER_ITEM_OF_SMALL_PLAN = 2_000


class Item(NamedTuple):
    """Live from `first` to `last`, both included. `size` is a multiple of `alignment`."""

    first: int
    last: int
    size: int
    alignment: int = 1


def pack(items: Sequence[Item]) -> list[int]:
    """An aligned offset for each item."""
    bound, _ = busiest_moment(items)
    best = _sweep(items)
    if extent(items, best) == bound:
        return best
    effort = _BASE_EFFORT + _EFFORT_PER_ITEM * len(items)
    effort += _EFFORT_PER_ITEM_OF_SMALL_PLAN * min(len(items), _SMALL_PLAN)
    for offsets in _search(items, bound, effort):
        if extent(items, offsets) < extent(items, best):
            best = offsets
        if extent(items, best) * 100 <= bound * 101:
            break
    return best


def extent(items: Sequence[Item], offsets: Sequence[int]) -> int:
    return max((offset + item.size for item, offset in zip(items, offsets, strict=True)), default=0)


def busiest_moment(items: Sequence[Item]) -> tuple[int, int]:
    """The most bytes that are live at once, and the first time at which they are."""
    live = most = when = 0
    for time, ends, index in _events(items):
        live += -items[index].size if ends else items[index].size
        if live > most:
            most, when = live, time
    return most, when


def supports(items: Sequence[Item], offsets: Sequence[int]) -> Iterator[tuple[int, list[int]]]:
    """Each item from the bottom up, with the items that it lies directly above.

    Whatever the sizes turn out to be, nothing overlaps if each item starts where the highest of
    those ends. The lists have a linear length in all.
    """
    # The skyline: from `times[k]` on, the topmost item so far is `tops[k]`.
    times: list[int] = [min((item.first for item in items), default=0)]
    tops: list[int | None] = [None]
    for index in sorted(range(len(items)), key=offsets.__getitem__):
        item = items[index]
        low, high = bisect_right(times, item.first) - 1, bisect_right(times, item.last)
        yield index, [top for top in dict.fromkeys(tops[low:high]) if top is not None]
        new_times, new_tops = [item.first], list[int | None]([index])
        if high == len(times) or times[high] > item.last + 1:
            new_times.append(item.last + 1)
            new_tops.append(tops[high - 1])
        low += times[low] < item.first
        times[low:high], tops[low:high] = new_times, new_tops


def _events(items: Sequence[Item]) -> list[tuple[int, bool, int]]:
    """The time, whether it is an end, and the item. At one time, starts come first."""
    events = [(item.first, False, index) for index, item in enumerate(items)]
    events += [(item.last, True, index) for index, item in enumerate(items)]
    return sorted(events)


class _Heap:
    """A best-fit allocator. No two gaps touch, and no gap touches `top`."""

    def __init__(self) -> None:
        self.top = 0
        self._by_size: list[tuple[int, int]] = []
        self._end_of: dict[int, int] = {}
        self._start_of: dict[int, int] = {}

    def take(self, size: int, alignment: int) -> int:
        for wanted in (size, size + alignment - 1):
            if (place := bisect_left(self._by_size, (wanted, 0))) == len(self._by_size):
                break
            start = self._by_size[place][1]
            offset, end = round_up(start, alignment), self._end_of[start]
            if offset + size <= end:
                self._remove_gap(start, end)
                self.release(start, offset)
                self.release(offset + size, end)
                return offset
        start, offset = self.top, round_up(self.top, alignment)
        self.top = offset + size
        self.release(start, offset)
        return offset

    def release(self, start: int, end: int) -> None:
        if start == end:
            return
        if (before := self._start_of.get(start)) is not None:
            self._remove_gap(before, start)
            start = before
        if (after := self._end_of.get(end)) is not None:
            self._remove_gap(end, after)
            end = after
        if end == self.top:
            self.top = start
        else:
            self._end_of[start], self._start_of[end] = end, start
            insort(self._by_size, (end - start, start))

    def _remove_gap(self, start: int, end: int) -> None:
        del self._end_of[start], self._start_of[end]
        del self._by_size[bisect_left(self._by_size, (end - start, start))]


def _sweep(items: Sequence[Item]) -> list[int]:
    heap, offsets = _Heap(), [0] * len(items)
    for _, ends, index in _events(items):
        item = items[index]
        if ends:
            heap.release(offsets[index], offsets[index] + item.size)
        elif item.size:
            offsets[index] = heap.take(item.size, item.alignment)
    return offsets


def _search(items: Sequence[Item], bound: int, effort: int) -> Iterator[list[int]]:
    """First-fit plans in ever better orders, until `effort` is spent."""
    if (neighbours := _neighbours(items, effort)) is None:
        return
    rounds = effort // sum(len(others) + 4 for others in neighbours)
    urgency = [float(item.size) for item in items]
    for round_ in range(max(1, rounds)):
        order = sorted(range(len(items)), key=lambda i: (-urgency[i], -items[i].last))
        offsets = _first_fit(items, neighbours, order)
        yield offsets
        for index, item in enumerate(items):
            if offsets[index] + item.size > bound:
                # Uneven steps keep two items from overtaking each other in turn for ever.
                urgency[index] *= 1.25 + (index * 7 + round_ * 3) % 11 / 8


def _neighbours(items: Sequence[Item], most_pairs: int) -> list[list[int]] | None:
    """For each item, those that are live together with it. None where there are too many."""
    neighbours: list[list[int]] = [[] for _ in items]
    live: dict[int, None] = {}
    for _, ends, index in _events(items):
        if ends:
            del live[index]
            continue
        if (most_pairs := most_pairs - 2 * len(live)) < 0:
            return None
        neighbours[index] += live
        for other in live:
            neighbours[other].append(index)
        live[index] = None
    return neighbours


def _first_fit(items: Sequence[Item], neighbours: list[list[int]], order: list[int]) -> list[int]:
    spans = [(0, 0)] * len(items)
    for index in order:
        _, _, size, alignment = items[index]
        offset = 0
        for start, end in sorted([spans[other] for other in neighbours[index]]):
            if offset + size <= start:
                break
            if end > offset:
                offset = round_up(end, alignment)
        spans[index] = (offset, offset + size)
    return [start for start, _ in spans]
