"""Gives offsets to items with lifetimes, so that no two that are live together overlap.

No plan is smaller than the most bytes that are live at once. Three methods try to reach that
bound, each only where those before it fell short:

1. `best_fit` takes n log n, and is enough for most programs.
2. `first_fit` comes close where each item is live together with few others.
3. `search` backtracks, for hard problems in which nearly every moment is as full as the fullest.

Work is counted and never timed, so the same items always get the same plan.
"""

from collections.abc import Iterator, Sequence

from xdsl_bufferization.analysis.packing.best_fit import best_fit
from xdsl_bufferization.analysis.packing.first_fit import first_fit_plans
from xdsl_bufferization.analysis.packing.items import Item as Item
from xdsl_bufferization.analysis.packing.items import busiest_moment as busiest_moment
from xdsl_bufferization.analysis.packing.items import extent as extent
from xdsl_bufferization.analysis.packing.items import supports as supports
from xdsl_bufferization.analysis.packing.search import searched_plans

# First fit looks at this many pairs of items, plus so many for each item: it stays linear.
_BASE_PAIRS = 20_000
_PAIRS_PER_ITEM = 60
# The first items of a plan buy more, since small plans gain the most from it. The search takes
# about a second with all that they buy.
_FIRST_ITEMS = 450
_PAIRS_PER_FIRST_ITEM = 1_400
_SEARCH_WORK_PER_FIRST_ITEM = 5_500


def pack(items: Sequence[Item], effort: int = 1) -> list[int]:
    """An aligned offset for each item.

    The most work that it does grows in proportion to `effort`. At 1, it is content with a plan
    that is within 1% of the bound. Above 1, only the bound itself ends it early.
    """
    bound, _ = busiest_moment(items)
    best = best_fit(items)
    best_extent = extent(items, best)
    if best_extent == bound:
        return best
    good_enough = bound + bound // 100 if effort == 1 else bound

    def better_plans() -> Iterator[list[int]]:
        first_items = min(len(items), _FIRST_ITEMS)
        pairs = _BASE_PAIRS + _PAIRS_PER_ITEM * len(items) + _PAIRS_PER_FIRST_ITEM * first_items
        yield from first_fit_plans(items, bound, effort * pairs)
        work = _SEARCH_WORK_PER_FIRST_ITEM * first_items
        yield from searched_plans(items, best_extent, effort * work)

    for offsets in better_plans():
        if (size := extent(items, offsets)) < best_extent:
            best, best_extent = offsets, size
        if best_extent <= good_enough:
            break
    return best
