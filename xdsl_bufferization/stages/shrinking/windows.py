"""The rows of a tensor that each iteration of a loop over strips has in hand.

A *row* is one index of the dimension that is cut, whichever that is. A window has the same size in
each iteration, so that strips have static shapes. At an edge it stops moving instead of shrinking:
7 rows in strips of 3 start at 0, 3 and 4.
"""

from typing import NamedTuple


class Reach(NamedTuple):
    """Row `r` of a result needs `span` rows of an operand, from `r * scale + shift` on.

    All three are divided by `divisor`: a reshape may turn several rows into one.
    """

    dimension: int
    scale: int = 1
    span: int = 1
    shift: int = 0
    divisor: int = 1


class RowRange(NamedTuple):
    """In iteration `t`, `size` rows from `start + t * step` on, kept within `low` and `high`."""

    size: int
    step: int
    start: int
    low: int
    high: int

    @staticmethod
    def tiling(extent: int, count: int) -> "RowRange":
        """Goes through `extent` rows in `count` iterations."""
        size = -(-extent // count)
        return RowRange(size, size, 0, 0, extent - size)

    def through(self, reach: Reach) -> "RowRange | None":
        """The rows of an operand that these rows of a result need. None if it cuts through one."""
        size = (self.size - 1) * reach.scale + reach.span
        places = [place * reach.scale + reach.shift for place in (self.start, self.low, self.high)]
        numbers = (size, self.step * reach.scale, *places)
        if reach.divisor == 1:
            return RowRange(*numbers)
        if any(number % reach.divisor for number in numbers):
            return None
        return RowRange(*(number // reach.divisor for number in numbers))

    def within(self, extent: int) -> "RowRange":
        """Pushed back into a tensor of `extent` rows. It keeps those of its rows that exist."""
        size = min(self.size, extent)
        low, high = (min(max(place, 0), extent - size) for place in (self.low, self.high))
        return RowRange(size, self.step, self.start, low, high)

    def joined(self, other: "RowRange") -> "RowRange | None":
        """A window that holds both. None where they move at different speeds."""
        if self.step != other.step:
            return None
        pairs = ((self.start, other.start), (self.low, other.low), (self.high, other.high))
        size = max(max(a + self.size, b + other.size) - min(a, b) for a, b in pairs)
        return RowRange(size, self.step, *(min(pair) for pair in pairs))

    def offset(self, iteration: int) -> int:
        return min(max(self.start + iteration * self.step, self.low), self.high)

    def covers(self, extent: int, count: int) -> bool:
        """Whether `count` iterations see each of `extent` rows."""
        ends = self.offset(0) == 0 and self.offset(count - 1) + self.size == extent
        return ends and self.step <= self.size

    def partitions(self, extent: int, count: int) -> bool:
        """Whether they see each row exactly once."""
        return self.size * count == extent and self == RowRange.tiling(extent, count)
