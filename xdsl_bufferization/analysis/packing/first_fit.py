"""Packs from the largest item down, each at the lowest offset that is free for its lifetime.

This is "greedy by size" (Pisarchyk and Lee, arXiv 2001.03288). Each further round places earlier
the items that stuck out in the round before.
"""

from collections.abc import Iterator, Sequence

from xdsl_bufferization.analysis.packing.items import Item, events
from xdsl_bufferization.analysis.sizes import round_up


def first_fit_plans(items: Sequence[Item], bound: int, most_pairs: int) -> Iterator[list[int]]:
    """A plan for each round, until it has looked at `most_pairs` pairs of items."""
    if (neighbours := _neighbours(items, most_pairs)) is None:
        return
    rounds = most_pairs // sum(len(others) + 4 for others in neighbours)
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
    for _, ends, index in events(items):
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
