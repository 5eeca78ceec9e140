"""The bytes that are live at each moment of a function, kept under its peak.

Dynamic sizes have no order, so the profile is kept for several sets of stand-in values: all small,
all large, and mixed. A change must stay under the peak in each of them.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from math import prod

from xdsl_bufferization.analysis.sizes import Size, round_up

Bytes = tuple[int, ...]
"""A number of bytes for each set of stand-in values, or one for all where it is static."""
Span = tuple[int, int, Bytes]
"""Bytes that are live from one position to another, both included."""

_SMALL, _LARGE = 4, 256
# The k-th unknown of a function is large in a set where bit k % 4 of the mask is on.
_MASKS = (0b0000, 0b1111, 0b0101, 0b1010, 0b0011, 0b1100)


class StandIns:
    """Turns the sizes of one function into `Bytes`."""

    def __init__(self) -> None:
        self._bits: dict[int, int] = {}

    def bytes(self, size: Size, alignment: int) -> Bytes:
        if not size.unknowns:
            return (round_up(size.factor, alignment),)
        bits = [self._bits.setdefault(u, 1 << len(self._bits) % 4) for u in size.unknowns]
        counts = (prod(_LARGE if mask & bit else _SMALL for bit in bits) for mask in _MASKS)
        return tuple(round_up(size.factor * count, alignment) for count in counts)


def minus(a: Bytes, b: Bytes) -> Bytes:
    return tuple([x - y for x, y in zip(a, b, strict=True)])


class Profile:
    """Only the positions where something starts count as moments: a peak is always at one."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._moments = sorted({first for first, _, _ in spans})
        width = max((len(amount) for _, _, amount in spans), default=1)
        changes = [[0] * (len(self._moments) + 1) for _ in range(width)]
        for low, high, amount in self._in_moments(spans):
            for k, change in enumerate(changes):
                change[low] += amount[k % len(amount)]
                change[high] -= amount[k % len(amount)]
        live = [list(accumulate(change)) for change in changes]
        self.peak: Bytes = tuple(map(max, live))
        self._trees = [_MaxTree(numbers) for numbers in live]

    def _in_moments(self, spans: Iterable[Span]) -> list[Span]:
        moments = self._moments
        found = [(bisect_left(moments, a), bisect_right(moments, b), n) for a, b, n in spans]
        return [(low, high, amount) for low, high, amount in found if low < high and any(amount)]

    def highest(self, first: int, last: int) -> int:
        """The most that is live between two positions. Something must start at the first."""
        [(low, high, _)] = self._in_moments([(first, last, (1,))])
        return self._trees[0].highest(low, high)

    def cost(self, spans: Iterable[Span]) -> int:
        """Bytes times moments."""
        return sum((high - low) * amount[0] for low, high, amount in self._in_moments(spans))

    def add_if_under_peak(self, spans: Iterable[Span]) -> bool:
        """Adds all of `spans`, which do not overlap, or none."""
        changes = [
            (tree, peak, low, high, amount[k % len(amount)])
            for low, high, amount in self._in_moments(spans)
            for k, (tree, peak) in enumerate(zip(self._trees, self.peak, strict=True))
        ]
        if any(tree.highest(low, high) + more > peak for tree, peak, low, high, more in changes):
            return False
        for tree, _, low, high, more in changes:
            tree.add(low, high, more)
        return True


class _MaxTree:
    """Adds to, and finds the maximum of, a range of numbers in logarithmic time.

    Invariant: `_top[node]` is the maximum below `node`, less what is `_added` to its ancestors.
    """

    def __init__(self, numbers: list[int]) -> None:
        self._leaves = leaves = 1 << (len(numbers) + 1).bit_length()
        # A spare leaf at each end lets a range be named by its two neighbours.
        self._top = top = [0] * (leaves + 1) + numbers + [0] * (leaves - 1 - len(numbers))
        self._added = [0] * (2 * leaves)
        for node in range(leaves - 1, 0, -1):
            top[node] = max(top[2 * node], top[2 * node + 1])

    def highest(self, low: int, high: int) -> int:
        top, added = self._top, self._added
        left, right = self._leaves + low, self._leaves + high + 1
        on_left = on_right = -(1 << 1024)
        while left ^ right != 1:
            if not left & 1:
                on_left = max(on_left, top[left + 1])
            if right & 1:
                on_right = max(on_right, top[right - 1])
            left, right = left >> 1, right >> 1
            on_left, on_right = on_left + added[left], on_right + added[right]
        result = max(on_left, on_right)
        while left := left >> 1:
            result += added[left]
        return result

    def add(self, low: int, high: int, amount: int) -> None:
        top, added = self._top, self._added
        left, right = self._leaves + low, self._leaves + high + 1
        while left > 1:
            if left >> 1 != right >> 1:
                for sibling, inside in ((left + 1, not left & 1), (right - 1, right & 1)):
                    if inside:
                        top[sibling] += amount
                        added[sibling] += amount
            left, right = left >> 1, right >> 1
            top[left] = max(top[2 * left], top[2 * left + 1]) + added[left]
            top[right] = max(top[2 * right], top[2 * right + 1]) + added[right]
