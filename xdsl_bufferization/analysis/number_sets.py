"""Immutable sets of numbers that share what they have in common.

A set is a binary tree of fixed height with bit masks at its leaves, and 0 for any empty part. An
operation skips the parts that its operands share, so it costs about as much as they differ. That
lets each of many blocks have its own set of many live buffers.
"""

from typing import TypeAlias, cast

NumberSet: TypeAlias = "int | tuple[NumberSet, NumberSet]"
_Pair: TypeAlias = "tuple[NumberSet, NumberSet]"

EMPTY: NumberSet = 0
_LEAF = 1024


def union(a: NumberSet, b: NumberSet) -> NumberSet:
    """It is `a` itself if `b` adds nothing."""
    if a is b or not b:
        return a
    if not a:
        return b
    if isinstance(a, int):
        both = a | cast(int, b)
        return a if both == a else b if both == b else both
    other = cast(_Pair, b)
    low, high = union(a[0], other[0]), union(a[1], other[1])
    if low is a[0] and high is a[1]:
        return a
    return b if low is other[0] and high is other[1] else (low, high)


def difference(a: NumberSet, b: NumberSet) -> NumberSet:
    if a is b or not a:
        return EMPTY
    if not b:
        return a
    if isinstance(a, int):
        return a ^ common if (common := a & cast(int, b)) else a
    other = cast(_Pair, b)
    return _pair(a, difference(a[0], other[0]), difference(a[1], other[1]))


def count(numbers: NumberSet) -> int:
    if isinstance(numbers, int):
        return numbers.bit_count()
    return count(numbers[0]) + count(numbers[1])


def _pair(old: _Pair, low: NumberSet, high: NumberSet) -> NumberSet:
    if low is old[0] and high is old[1]:
        return old
    return (low, high) if low or high else EMPTY


class NumberSets:
    """The operations that depend on the height of the trees, for numbers below `limit`."""

    def __init__(self, limit: int) -> None:
        self._width = max(_LEAF, 1 << limit.bit_length())

    def only(self, number: int) -> NumberSet:
        found: NumberSet = 1 << (number % _LEAF)
        half = _LEAF
        while half < self._width:
            found = (EMPTY, found) if number & half else (found, EMPTY)
            half <<= 1
        return found

    def has(self, numbers: NumberSet, number: int) -> bool:
        half = self._width
        while not isinstance(numbers, int):
            half >>= 1
            numbers = numbers[1 if number & half else 0]
        return bool(numbers >> (number % _LEAF) & 1)

    def below(self, numbers: NumberSet, limit: int, width: int = 0) -> NumberSet:
        if isinstance(numbers, int):
            return numbers & ((1 << limit) - 1) if numbers >> limit else numbers
        half = (width or self._width) >> 1
        if limit < half:
            return _pair(numbers, self.below(numbers[0], limit, half), EMPTY)
        return _pair(numbers, numbers[0], self.below(numbers[1], limit - half, half))

    def members(self, numbers: NumberSet) -> list[int]:
        """In rising order."""
        found: list[int] = []
        pending = [(numbers, 0, self._width)]
        while pending:
            part, start, width = pending.pop()
            if not isinstance(part, int):
                half = width >> 1
                pending += ((part[1], start + half, half), (part[0], start, half))
                continue
            while part:
                lowest = part & -part
                found.append(start + lowest.bit_length() - 1)
                part ^= lowest
        return found
