"""Chooses the stretches of each block that become loops over strips.

The worst moment comes first: how far it can come down sets a limit, below which no other moment
needs to go. Then one sweep divides the block into stretches and untouched ops, so that the highest
of them is as low as can be. Each moment offers a bounded number of stretches of bounded length, and
a stretch is planned only if it could help.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product

from xdsl.ir import Block, Operation

from xdsl_bufferization.analysis.function_tensors import FunctionTensors
from xdsl_bufferization.analysis.scopes import SCOPES
from xdsl_bufferization.stages.shrinking.axes import axes_of
from xdsl_bufferization.stages.shrinking.groups import (
    StripGroup,
    StripPlan,
    group_around,
    plan_strips,
)

SPARE_WORK = 0.1
"""The share of its own arithmetic that a loop may do twice, where strips overlap."""

_MOST_OPS = 64
"""How far a stretch reaches on each side of its moment."""
_NEAREST_ENDS = 3


def choose_strips(tensors: FunctionTensors, limit: int) -> tuple[list[StripPlan], int]:
    """The loops that bring the peak down to `limit`, or as near as they can, and that peak."""
    searches = [_BlockSearch(block, tensors) for block in tensors.blocks]
    for search in sorted(searches, key=lambda search: -max(search.heights)):
        limit, _ = search.divide(search.lowest_for_worst_moment(limit))
    plans = [search.widest(plan, limit) for search in searches for plan in search.divide(limit)[1]]
    return plans, limit


class _BlockSearch:
    """Its heights and limits include what the blocks around this one hold."""

    def __init__(self, block: Block, tensors: FunctionTensors) -> None:
        self._live = live = tensors.blocks[block]
        self._around = around = tensors.around[block]
        nested = [
            any(inner in tensors.blocks for region in step.op.regions for inner in region.blocks)
            for step in live.steps
        ]
        self.heights = [0 if n else around + h for n, h in zip(nested, live.during, strict=True)]
        """0 for an op whose moments are those of the blocks within it."""
        self._may_join = [s.pure and not n for s, n in zip(live.steps, nested, strict=True)]
        self._may_join[-1] = False
        # A loop around this block may have used up the spare work already.
        self._spare_work = SPARE_WORK if type(block.parent_op()) in SCOPES else 0
        self._axes_of = cache(axes_of)
        self._stretches = cache(self._stretches_around)
        self._finest = cache(self._finest_plans)

    def lowest_for_worst_moment(self, limit: int) -> int:
        lowest = max(self.heights)
        for start, end in self._stretches(self.heights.index(lowest)):
            if lowest > limit and (plan := self._best(start, end, limit, lowest)) is not None:
                lowest = self._around + plan.peak
        return max(lowest, limit)

    def divide(self, limit: int) -> tuple[int, list[StripPlan]]:
        """The lowest peak from `limit` up, and plans that reach it, short ones by preference."""
        starts: dict[int, set[int]] = {}
        for position, height in enumerate(self.heights):
            if height > limit:
                for start, end in self._stretches(position):
                    starts.setdefault(end, set()).add(start)
        # For the ops before each position: their lowest peak, and the plan that ends there.
        lowest: list[int] = [limit]
        last_plan: list[StripPlan | None] = [None]
        for end, height in enumerate(self.heights, 1):
            lowest.append(max(lowest[-1], height))
            last_plan.append(None)
            for start in sorted(starts.get(end, ()), reverse=True):
                if lowest[start] >= lowest[end]:
                    continue
                if (plan := self._best(start, end, lowest[start], lowest[end])) is not None:
                    lowest[end], last_plan[end] = max(lowest[start], self._around + plan.peak), plan
        plans, end = list[StripPlan](), len(self.heights)
        while end:
            plan = last_plan[end]
            plans += [plan] if plan else []
            end = plan.group.start if plan else end - 1
        return lowest[-1], plans[::-1]

    def widest(self, plan: StripPlan, limit: int) -> StripPlan:
        """The same loop with the fewest strips that meet `limit`."""
        wider = self._plans(plan.group, plan.group.counts())
        return next((other for other in wider if self._around + other.peak <= limit), plan)

    def _best(self, start: int, end: int, enough: int, to_beat: int) -> StripPlan | None:
        if self._around + max(self._live.between[start], self._live.between[end]) >= to_beat:
            return None
        plans = [plan for plan in self._finest(start, end) if self._around + plan.peak < to_beat]
        return min(plans, key=lambda plan: max(self._around + plan.peak, enough), default=None)

    def _finest_plans(self, start: int, end: int) -> list[StripPlan]:
        """For each way to cut the stretch, outer dimensions first, the plan with most strips."""
        groups: list[StripGroup] = []
        for seed in self._seeds(start, end):
            for axis in self._axes_of(seed):
                if any(group.axes.get(seed) == axis for group in groups):
                    continue
                if group := group_around(self._live, start, end, seed, axis, self._axes_of):
                    groups.append(group)
        finest = (next(self._plans(group, reversed(group.counts())), None) for group in groups)
        return [plan for plan in finest if plan is not None]

    def _plans(self, group: StripGroup, counts: Iterable[int]) -> Iterator[StripPlan]:
        return filter(None, (plan_strips(group, count, self._spare_work) for count in counts))

    def _seeds(self, start: int, end: int) -> list[Operation]:
        """At the worst moment of a stretch: the maker of the largest tensor, and the op itself."""
        live, worst = self._live, max(range(start, end), key=self.heights.__getitem__)
        made = [
            (memory.bytes, position)
            for position in range(start, worst + 1)
            for new in live.steps[position].new
            if (memory := live.storage[new.value]).last >= worst
        ]
        _, largest = max(made, default=(0, worst))
        seeds = (live.steps[position] for position in dict.fromkeys((largest, worst)))
        return [step.op for step in seeds if step.new]

    def _stretches_around(self, position: int) -> list[tuple[int, int]]:
        """The short ones first."""
        if not self._live.steps[position].new:
            return []
        stretches = product(self._ends(position, -1), self._ends(position, 1))
        return sorted(stretches, key=lambda stretch: stretch[1] - stretch[0])

    def _ends(self, position: int, direction: int) -> list[int]:
        """Where a stretch may end on one side: in valleys of the live bytes, each one deeper."""
        between, ends = self._live.between, list[int]()
        descending = False
        for included in range(position, position + direction * _MOST_OPS, direction):
            if included < 0 or not self._may_join[included]:
                break
            end = included + (direction > 0)
            if not ends or between[end] < between[ends[-1]]:
                if descending:
                    ends.pop()
                ends.append(end)
                descending = True
            elif between[end] > between[ends[-1]]:
                descending = False
        return list(dict.fromkeys((*ends[:_NEAREST_ENDS], *ends[-1:])))
