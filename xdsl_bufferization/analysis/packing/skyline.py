"""A plan that is built from the bottom up, in steps that can be undone.

Time is cut into sections, in each of which the same items are live. A section's floor is the
height below which nothing more will be placed. A valley is a run of sections with the same floor
and higher ones beside it:

    offset
      |        +-----+
      +---+    |  c  |        The valley is sections 1 and 2. Either an item that lives only
      | a +----+-----+        there goes on its floor, or the floor is raised to the top of a,
      |   |    b     |        and the space below that is lost.
      +---+----+-----+
        0  1  2  3  4  section

Invariant: in each section, floor + sizes of the unplaced items + slack = capacity.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from xdsl_bufferization.analysis.packing.items import Item, events
from xdsl_bufferization.analysis.sizes import round_up

_NONE = -1


class Sections:
    """The lifetimes of items, in sections. Item `i` covers `range(starts[i], ends[i])`."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.items = items
        self.starts, self.ends = [0] * len(items), [0] * len(items)
        self.starting_in: list[list[int]] = []
        """For each section, the items that start in it. Those of size 0 need no place."""
        after_an_end = True
        for _, is_end, index in events(items):
            if items[index].size == 0:
                continue
            if is_end:
                self.ends[index] = len(self.starting_in)
            else:
                # Only a start that follows an end opens a section: any other moment has a
                # subset of the items of a section beside it.
                if after_an_end:
                    self.starting_in.append([])
                self.starts[index] = len(self.starting_in) - 1
                self.starting_in[-1].append(index)
            after_an_end = is_end

        self.count = len(self.starting_in)
        load_changes, crossing_changes = [0] * (self.count + 1), [0] * (self.count + 1)
        for start, starting in enumerate(self.starting_in):
            for index in starting:
                load_changes[start] += items[index].size
                load_changes[self.ends[index]] -= items[index].size
                crossing_changes[start + 1] += 1
                crossing_changes[self.ends[index]] -= 1
        self.loads = list(accumulate(load_changes))[:-1]
        """The bytes that are live in each section."""
        self.crossing = list(accumulate(crossing_changes))
        """For each section, how many of its items are live in the section before it too."""


class Valley(NamedTuple):
    start: int
    end: int
    floor: int
    rim: int | None
    """The lower of the floors beside it. `None` where no unplaced item reaches out of it."""
    unplaced: list[int]
    """The items that live only in these sections and have no offset yet."""


class Skyline:
    def __init__(self, sections: Sections, capacity: int) -> None:
        self.sections = sections
        self.slack = [capacity - load for load in sections.loads]
        """How many more bytes each section can afford to lose."""
        self._closed = capacity + 1
        """The floor of a section whose items are all placed."""
        self._floors = [0] * sections.count + [self._closed]
        self._crossing = list(sections.crossing)
        self._offsets = [_NONE] * len(sections.items)
        self._barred_from = [_NONE] * len(sections.items)
        self._undo_log: list[tuple[list[int], int, list[int]]] = []

    def lowest_valley(self) -> Valley | None:
        """`None` once all items are placed."""
        floors, crossing = self._floors, self._crossing
        floor = min(floors)
        if floor == self._closed:
            return None
        start = floors.index(floor)
        end = start + 1
        # Where no unplaced item crosses, the two sides no longer affect each other.
        while crossing[end] and floors[end] == floor:
            end += 1
        beside = [floors[start - 1]] if crossing[start] else []
        if crossing[end]:
            beside.append(floors[end])
        ends, offsets = self.sections.ends, self._offsets
        unplaced = [
            index
            for starting in self.sections.starting_in[start:end]
            for index in starting
            if offsets[index] == _NONE and ends[index] <= end
        ]
        return Valley(start, end, floor, min(beside, default=None), unplaced)

    def candidates(self, valley: Valley) -> list[int]:
        """The items that may go on the floor of `valley`."""
        return [index for index in valley.unplaced if self._barred_from[index] != valley.floor]

    def place(self, index: int, valley: Valley) -> bool:
        """Puts an item on the floor, unless the padding for its alignment cannot be afforded."""
        item, floor = self.sections.items[index], valley.floor
        starts, ends = self.sections.starts, self.sections.ends
        start, end = starts[index], ends[index]
        offset = round_up(floor, item.alignment)
        if offset > floor:
            if min(self.slack[start:end]) < offset - floor:
                return False
            self._subtract(self.slack, start, end, offset - floor)
        self._set(self._offsets, index, [offset])
        self._set(self._floors, start, [offset + item.size] * (end - start))
        self._subtract(self._crossing, start + 1, end, 1)
        # Two items with one lifetime stack alike in either order, and one order was tried.
        for other in valley.unplaced:
            if self._barred_from[other] == floor and (starts[other], ends[other]) == (start, end):
                self.bar(other, offset + item.size)
        return True

    def bar(self, index: int, floor: int) -> None:
        """Notes that an item is not to go on `floor`."""
        self._set(self._barred_from, index, [floor])

    def fill(self, valley: Valley) -> None:
        """Gives up the space in `valley`, by raising its floor to the rim."""
        start, end, floor, rim, _ = valley
        if rim is None:
            self._set(self._floors, start, [self._closed] * (end - start))
        else:
            self._set(self._floors, start, [rim] * (end - start))
            self._subtract(self.slack, start, end, rim - floor)

    def offsets(self) -> list[int]:
        return [0 if offset == _NONE else offset for offset in self._offsets]

    def checkpoint(self) -> int:
        return len(self._undo_log)

    def undo_to(self, checkpoint: int) -> None:
        while len(self._undo_log) > checkpoint:
            values, start, old = self._undo_log.pop()
            values[start : start + len(old)] = old

    def _subtract(self, values: list[int], start: int, end: int, amount: int) -> None:
        self._set(values, start, [value - amount for value in values[start:end]])

    def _set(self, values: list[int], start: int, new: list[int]) -> None:
        end = start + len(new)
        self._undo_log.append((values, start, values[start:end]))
        values[start:end] = new
