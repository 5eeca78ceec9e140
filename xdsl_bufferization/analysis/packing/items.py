"""The problem of packing: items with a lifetime and a size, and measures of a plan for them."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Item(NamedTuple):
    """Live from `first` to `last`, both included. `size` is a multiple of `alignment`."""

    first: int
    last: int
    size: int
    alignment: int = 1


def extent(items: Sequence[Item], offsets: Sequence[int]) -> int:
    return max((offset + item.size for item, offset in zip(items, offsets, strict=True)), default=0)


def busiest_moment(items: Sequence[Item]) -> tuple[int, int]:
    """The most bytes that are live at once, and the first time at which they are."""
    live = most = when = 0
    for time, ends, index in events(items):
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


def events(items: Sequence[Item]) -> list[tuple[int, bool, int]]:
    """The time, whether it is an end, and the item. At one time, starts come first."""
    events = [(item.first, False, index) for index, item in enumerate(items)]
    events += [(item.last, True, index) for index, item in enumerate(items)]
    return sorted(events)
