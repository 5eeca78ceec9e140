"""Offsets never let two live items overlap, and the plan stays near the live bytes."""

import random
from itertools import combinations

import pytest

from xdsl_bufferization.analysis.sizes import round_up
from xdsl_bufferization.transforms.plan_buffers._packing import (
    Item,
    busiest_moment,
    extent,
    pack,
    supports,
)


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
