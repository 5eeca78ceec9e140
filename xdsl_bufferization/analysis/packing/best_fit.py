"""Packs as a heap allocator would: in time order, each item into the smallest gap that holds it."""

from bisect import bisect_left, insort
from collections.abc import Sequence

from xdsl_bufferization.analysis.packing.items import Item, events
from xdsl_bufferization.analysis.sizes import round_up


def best_fit(items: Sequence[Item]) -> list[int]:
    heap, offsets = _Heap(), [0] * len(items)
    for _, ends, index in events(items):
        item = items[index]
        if ends:
            heap.release(offsets[index], offsets[index] + item.size)
        elif item.size:
            offsets[index] = heap.take(item.size, item.alignment)
    return offsets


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
