"""Packs hard problems by backtracking on a skyline, in many short attempts.

An attempt aims at one capacity. It takes the lowest valley, and either puts an item on its floor
or, when all have been tried, fills the valley. It is at a dead end when a section would lose more
than its slack. Two ideas from constraint solvers make that fast:

- Backjumping. A dead end depends on a few sections, its conflict. The search goes straight back
  to the last choice that changed one of those.
- Restarts that learn. Each section counts the dead ends that it caused. The next attempt decides
  such sections first, and prefers the items that cover them.

Invariant: no way to complete the skyline keeps the present state of a conflict's sections.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, count
from math import gcd, sqrt
from random import Random
from typing import NamedTuple

from xdsl_bufferization.analysis.packing.items import Item, extent
from xdsl_bufferization.analysis.packing.skyline import Sections, Skyline, Valley

# A run with no dead end takes up to three steps for each item.
_STEPS_PER_ITEM = 4
# A unit of work is one section or item of a valley. This is what the rest of a step costs.
_WORK_PER_STEP = 25
_SECTIONS_SCANNED_PER_UNIT = 12
# Where attempts aim in turn, in tenths of the way from the bound to the best plan so far. A tight
# aim is often the easier one, since it meets its dead ends early.
_AIMS = (8, 5, 0)


def searched_plans(items: Sequence[Item], to_beat: int, work: int) -> Iterator[list[int]]:
    """Ever smaller plans below `to_beat` bytes, until `work` is spent or none is left to find."""
    sections = Sections(items)
    if len(items) * _STEPS_PER_ITEM * _step_cost(sections) > work:
        return
    granule = gcd(*(item.size for item in items))
    bound, rng = max(sections.loads), Random(0)
    dead_ends = [1] * sections.count
    for number in count():
        if work <= 0 or bound >= to_beat:
            return
        granules_between = (to_beat - 1 - bound) // granule
        capacity = bound + granules_between * _AIMS[number % len(_AIMS)] // 10 * granule
        attempt = _Attempt(sections, capacity, _priorities(sections, dead_ends, rng), dead_ends)
        offsets = attempt.run(work)
        work -= attempt.work
        if offsets is not None:
            to_beat = extent(items, offsets)
            yield offsets
        elif attempt.tried_everything:
            bound = capacity + granule


def _step_cost(sections: Sections) -> int:
    return _WORK_PER_STEP + sections.count // _SECTIONS_SCANNED_PER_UNIT


def _priorities(sections: Sections, dead_ends: list[int], rng: Random) -> list[float]:
    """Long items over troublesome sections come first. Size and chance vary the attempts."""
    trouble_before = [0, *accumulate(dead_ends)]
    size_matters = rng.random()
    priorities: list[float] = []
    for item, start, end in zip(sections.items, sections.starts, sections.ends, strict=True):
        priority = (trouble_before[end] - trouble_before[start]) * (1 + 2 * rng.random())
        if size_matters > 2 / 3:
            priority *= item.size
        elif size_matters > 1 / 3:
            priority *= sqrt(item.size)
        priorities.append(priority)
    return priorities


def _bits(start: int, end: int) -> int:
    """A run of sections as a bit set."""
    return (1 << end) - (1 << start)


class _Move(NamedTuple):
    checkpoint: int
    changed: int
    """The sections that it changed, as a bit set."""
    reason: int
    """The sections whose state led to it, as a bit set."""
    choice: tuple[int, int] | None = None
    """The item that it placed, and the floor. `None` for a step that had no alternative."""


class _Attempt:
    def __init__(
        self, sections: Sections, capacity: int, priorities: list[float], dead_ends: list[int]
    ) -> None:
        self.work = len(sections.items)
        self.tried_everything = False
        self._sections, self._priorities, self._dead_ends = sections, priorities, dead_ends
        self._skyline = Skyline(sections, capacity)
        self._steps: list[_Move] = []

    def run(self, most_work: int) -> list[int] | None:
        """The offsets, if it finds some within the capacity before it gives up."""
        step_cost = _step_cost(self._sections)
        for _ in range(_STEPS_PER_ITEM * len(self._sections.items)):
            valley = self._skyline.lowest_valley()
            if valley is None:
                return self._skyline.offsets()
            self.work += step_cost + valley.end - valley.start + len(valley.unplaced)
            # What can be done in a valley depends on its two neighbours as well.
            around = _bits(max(valley.start - 1, 0), valley.end + 1)
            if not self._advance(valley, around):
                self._backjump(around)
            if self.tried_everything or self.work > most_work:
                break
        return None

    def _advance(self, valley: Valley, reason: int) -> bool:
        """Takes one step in `valley`, or returns false at a dead end."""
        skyline, items = self._skyline, self._sections.items
        candidates = skyline.candidates(valley)
        coverage = self._coverage(valley, candidates)
        # A section that stays empty loses the space up to the rim or to a candidate's top.
        losses = [items[index].size for index in candidates]
        if valley.rim is not None:
            losses.append(valley.rim - valley.floor)
        least_loss = min(losses, default=0)
        if 0 in coverage and not self._can_afford_gaps(valley, coverage, least_loss):
            return False
        if not candidates:
            return self._fill(valley, reason)

        index = self._choose(valley, candidates, coverage, least_loss)
        checkpoint = skyline.checkpoint()
        if skyline.place(index, valley):
            self._steps.append(_Move(checkpoint, self._span(index), reason, (index, valley.floor)))
        else:
            self._bar(index, valley.floor, reason)
        return True

    def _can_afford_gaps(self, valley: Valley, coverage: list[int], least_loss: int) -> bool:
        """Whether the sections that no candidate covers have the slack to stay empty."""
        covered_higher_up = self._coverage(valley, valley.unplaced)
        depth = 0 if valley.rim is None else valley.rim - valley.floor
        for position, section in enumerate(range(valley.start, valley.end)):
            if coverage[position]:
                continue
            loss = least_loss if covered_higher_up[position] else depth
            if self._skyline.slack[section] < loss:
                self._dead_ends[section] += 1
                return False
        return True

    def _coverage(self, valley: Valley, indices: list[int]) -> list[int]:
        """For each section of `valley`, how many of these items are live in it."""
        starts, ends = self._sections.starts, self._sections.ends
        changes = [0] * (valley.end - valley.start + 1)
        for index in indices:
            changes[starts[index] - valley.start] += 1
            changes[ends[index] - valley.start] -= 1
        return list(accumulate(changes[:-1]))

    def _choose(
        self, valley: Valley, candidates: list[int], coverage: list[int], least_loss: int
    ) -> int:
        """The first candidate of the section with the fewest options for its dead ends so far."""
        slack, dead_ends = self._skyline.slack, self._dead_ends
        tightest, fewest = valley.start, float("inf")
        for section, covering in enumerate(coverage, valley.start):
            if covering:
                # To stay empty is an option too, and one with many ways to go on.
                options = covering + 3 if slack[section] >= least_loss else covering
                if options / dead_ends[section] < fewest:
                    tightest, fewest = section, options / dead_ends[section]
        starts, ends = self._sections.starts, self._sections.ends

        def priority(index: int) -> float:
            """An item that touches a side of the valley leaves it in fewer pieces."""
            sides = (starts[index] == valley.start) + (ends[index] == valley.end)
            return self._priorities[index] * 3**sides

        live = [index for index in candidates if starts[index] <= tightest < ends[index]]
        return max(live, key=priority)

    def _fill(self, valley: Valley, reason: int) -> bool:
        # An item that fits in the space to be lost is no worse off there, and that was tried.
        for index in valley.unplaced:
            if valley.rim is None or valley.floor + self._sections.items[index].size <= valley.rim:
                return False
        changed = _bits(valley.start, valley.end)
        self._steps.append(_Move(self._skyline.checkpoint(), changed, reason))
        self._skyline.fill(valley)
        return True

    def _backjump(self, conflict: int) -> None:
        """Undoes the steps back to the last choice that had a part in `conflict`, and bars it."""
        while self._steps:
            step = self._steps.pop()
            if not step.changed & conflict:
                continue
            conflict |= step.reason
            if step.choice is not None:
                self._skyline.undo_to(step.checkpoint)
                self._bar(*step.choice, conflict)
                return
        self.tried_everything = True

    def _bar(self, index: int, floor: int, reason: int) -> None:
        self._steps.append(_Move(self._skyline.checkpoint(), self._span(index), reason))
        self._skyline.bar(index, floor)

    def _span(self, index: int) -> int:
        return _bits(self._sections.starts[index], self._sections.ends[index])
