"""Offsets never let two live items overlap, and the plan stays near the live bytes."""

import random
from itertools import combinations, permutations

import pytest

from xdsl_bufferization.analysis.packing import (
    Item,
    busiest_moment,
    extent,
    pack,
    supports,
)
from xdsl_bufferization.analysis.packing.search import searched_plans
from xdsl_bufferization.analysis.sizes import round_up


def random_items(seed: int, count: int, alignments: list[int]) -> list[Item]:
    rng, items = random.Random(seed), []
    for first in range(count):
        alignment = rng.choice(alignments)
        size = round_up(rng.choice([0, 24, 96, 256, 512, 768, 1024, 3072]), alignment)
        items.append(Item(first, first + rng.choice([0, 1, 1, 2, 3, 5, 12]), size, alignment))
    return items


def overlaps(items: list[Item], offsets: list[int]) -> bool:
    return any(
        max(a.first, b.first) <= min(a.last, b.last) and max(x, y) < min(x + a.size, y + b.size)
        for (a, x), (b, y) in combinations(zip(items, offsets, strict=True), 2)
    )


@pytest.mark.parametrize("seed", range(8))
def test_mixed_alignments_are_kept_and_nothing_overlaps(seed: int):
    items = random_items(seed, 30, [1, 4, 64, 256])
    offsets = pack(items)
    assert not overlaps(items, offsets)
    assert all(offset % item.alignment == 0 for item, offset in zip(items, offsets, strict=True))


@pytest.mark.parametrize("seed", range(8))
def test_plan_is_within_five_percent_of_the_live_bytes(seed: int):
    items = random_items(seed, 100, [64])
    assert extent(items, pack(items)) <= 1.05 * busiest_moment(items)[0]


def test_too_many_live_items_for_the_search_are_still_placed_apart():
    rng = random.Random(0)
    items = [Item(i, i + rng.randrange(2000), 8 * rng.randrange(1, 9), 8) for i in range(1500)]
    assert not overlaps(items, pack(items))


def test_an_item_that_ends_where_another_starts_is_live_with_it():
    assert busiest_moment([Item(0, 3, 8), Item(3, 5, 16), Item(6, 7, 20)]) == (24, 3)


@pytest.mark.parametrize("seed", range(8))
def test_stacking_order_is_safe_for_any_other_sizes(seed: int):
    items, rng = random_items(seed, 40, [1]), random.Random(seed)
    actual = [item._replace(size=rng.randrange(100)) for item in items]
    offsets = [0] * len(items)
    for index, below in supports(items, pack(items)):
        offsets[index] = max((offsets[other] + actual[other].size for other in below), default=0)
    assert not overlaps(actual, offsets)


def cut_rectangle(seed: int, count: int, height: int) -> list[Item]:
    """Items that fill `height` bytes at every moment, so a plan that loses no byte exists."""
    rng, pieces = random.Random(seed), [Item(0, 999, height)]
    while len(pieces) < count:
        piece = pieces.pop(rng.randrange(len(pieces)))
        if rng.random() < 0.5 and piece.first < piece.last:
            cut = rng.randrange(piece.first, piece.last)
            pieces += [piece._replace(last=cut), piece._replace(first=cut + 1)]
        elif piece.size > 1:
            cut = rng.randrange(1, piece.size)
            pieces += [piece._replace(size=cut), piece._replace(size=piece.size - cut)]
        else:
            pieces.append(piece)
    rng.shuffle(pieces)
    return pieces


@pytest.mark.parametrize("seed", range(4))
def test_search_puts_a_cut_rectangle_together_again(seed: int):
    items = cut_rectangle(seed, 80, 4096)
    *_, offsets = searched_plans(items, 8192, 2_000_000)
    assert not overlaps(items, offsets)
    assert extent(items, offsets) == 4096


@pytest.mark.parametrize("seed", range(8))
def test_each_searched_plan_is_aligned_and_smaller_than_the_last(seed: int):
    items = random_items(seed, 40, [1, 4, 64, 256])
    plans = list(searched_plans(items, 10**6, 50_000))
    for offsets in plans:
        assert not overlaps(items, offsets)
        assert all(at % item.alignment == 0 for item, at in zip(items, offsets, strict=True))
    sizes = [extent(items, offsets) for offsets in plans]
    assert sizes
    assert sizes == sorted(set(sizes), reverse=True)


def smallest_extent(items: list[Item]) -> int:
    """Drops the items on each other in every order."""
    extents = []
    for order in permutations(items):
        heights = [0] * (max(item.last for item in items) + 1)
        for first, last, size, _ in order:
            heights[first : last + 1] = [max(heights[first : last + 1]) + size] * (last + 1 - first)
        extents.append(max(heights))
    return min(extents)


def test_search_ends_where_the_live_bytes_cannot_be_reached():
    spans = [(0, 0, 2), (0, 1, 2), (1, 2, 1), (1, 3, 1), (2, 2, 1), (2, 3, 1), (3, 4, 2), (4, 4, 2)]
    items = [Item(*span) for span in spans]
    assert (busiest_moment(items)[0], smallest_extent(items)) == (4, 5)
    assert extent(items, pack(items)) == 5


def test_more_effort_finds_a_smaller_plan():
    rng = random.Random(2)
    items = [Item(i, i + rng.randrange(12), rng.randrange(100, 999)) for i in range(40)]
    assert extent(items, pack(items, effort=2)) == busiest_moment(items)[0]
    assert extent(items, pack(items)) > busiest_moment(items)[0]
    assert pack(items) == pack(items)
