"""The bytes that are live at each moment of a function, and changes that keep under its peak.

Dynamic sizes have no order, so everything is counted at several *samples* of the unknown sizes: all
small, all large, and mixed. A change must keep under the peak at each of them.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate
from math import isqrt, prod
from typing import TypeVar

from xdsl_bufferization.analysis.sizes import Size, round_up

_Key = TypeVar("_Key")

Bytes = tuple[int, ...]
"""A number of bytes for each sample, or one for all where it is static."""
Span = tuple[int, int, Bytes]
"""Bytes that are live from one position to another, both included."""

Sample = tuple[int, int, int, int]
"""The values of a function's unknowns: the fifth is as the first, and so on."""
FEW_SAMPLES: Sequence[Sample] = (
    (4, 4, 4, 4),
    (256, 256, 256, 256),
    (256, 4, 256, 4),
    (4, 256, 4, 256),
    (256, 256, 4, 4),
    (4, 4, 256, 256),
)
LARGE_SAMPLE = 1
"""The index of the one in which all sizes are large."""
_HUGE = 1 << 32
"""At this size, no static buffer counts."""
_USUAL_SIZES = (1, 16, 32, 48, 64, 96, 128, 192, 384, 512, 768, 1024, 2048, 4096, 1 << 16, _HUGE)
_MOST_TURNS = 12
_MOST_PROBES = 256

SizedSpan = tuple[int, int, Size]


def many_samples(functions: Iterable[Sequence[SizedSpan]]) -> Sequence[Sample]:
    """The usual ones, and the sizes at which the peak of a function moves to another moment.

    Between two of those the peak grows evenly, so what keeps under it at both does so in between.
    """
    turns = dict.fromkeys(size for spans in functions for size in _turns(spans))
    sizes = [size for size in turns if size not in _USUAL_SIZES][-_MOST_TURNS:]
    return (*FEW_SAMPLES, *((n, n, n, n) for n in (*_USUAL_SIZES, *sizes)))


def _turns(spans: Sequence[SizedSpan]) -> Iterator[int]:
    """To within 2%, where all unknowns are equal."""
    powers = range(1 + max((len(size.unknowns) for _, _, size in spans), default=0))
    if len(powers) == 1:
        return
    # The live bytes of a moment are a polynomial, with a factor for each power.
    terms = [
        (first, last, tuple(size.factor * (power == len(size.unknowns)) for power in powers))
        for first, last, size in spans
    ]
    moments = list(dict.fromkeys(factors for _, _, factors in live_bytes(terms)))

    @cache
    def busiest(n: int) -> Bytes:
        return max(moments, key=lambda factors: sum(f * n**k for k, f in enumerate(factors)))

    pending = [(1, _HUGE)]
    while pending and busiest.cache_info().currsize < _MOST_PROBES:
        low, high = pending.pop()
        if busiest(low) == busiest(high):
            continue
        if high - low <= max(1, low // 50):
            yield from (low, high) if low < 50 else (high,)
        else:
            middle = max(isqrt(low * high), low + 1)
            pending += [(low, middle), (middle, high)]


class SampleSizes:
    """Turns the sizes of one function into `Bytes`."""

    def __init__(self, samples: Sequence[Sample] = FEW_SAMPLES) -> None:
        self._samples = samples
        self._columns: dict[int, int] = {}
        self._known: dict[tuple[Size, int], Bytes] = {}

    def bytes(self, size: Size, alignment: int) -> Bytes:
        if not size.unknowns:
            return (round_up(size.factor, alignment),)
        if (size, alignment) not in self._known:
            columns = [self._columns.setdefault(u, len(self._columns) % 4) for u in size.unknowns]
            counts = (prod(sample[column] for column in columns) for sample in self._samples)
            amounts = (round_up(size.factor * count, alignment) for count in counts)
            self._known[size, alignment] = tuple(amounts)
        return self._known[size, alignment]


def at_sample(amount: Bytes, sample: int) -> int:
    return amount[sample if len(amount) > 1 else 0]


def minus(a: Bytes, b: Bytes) -> Bytes:
    return tuple([at_sample(a, k) - at_sample(b, k) for k in range(max(len(a), len(b)))])


def live_bytes(spans: Sequence[Span]) -> list[Span]:
    """The sum of `spans`, in pieces that follow one another with no gap."""
    changes = [(first, minus((0,), amount)) for first, _, amount in spans]
    changes += [(last + 1, amount) for _, last, amount in spans]
    pieces: list[Span] = []
    since, live = None, (0,)
    for position, freed in sorted(changes, key=lambda change: change[0]):
        if since is not None and since < position:
            pieces.append((since, position - 1, live))
        since, live = position, minus(live, freed)
    return pieces


def most_live(spans: Sequence[Span]) -> Bytes:
    amounts = [amount for _, _, amount in live_bytes(spans)]
    samples = range(max(map(len, amounts), default=1))
    return tuple([max((at_sample(amount, k) for amount in amounts), default=0) for k in samples])


class Profile:
    """Only the positions where something starts count as moments: a peak is always at one."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._moments = sorted({first for first, _, _ in spans})
        samples = max((len(amount) for _, _, amount in spans), default=1)
        changes = [[0] * (len(self._moments) + 1) for _ in range(samples)]
        for low, high, amount in self._in_moments(spans):
            for k, change in enumerate(changes):
                change[low] += at_sample(amount, k)
                change[high] -= at_sample(amount, k)
        live = [list(accumulate(change)) for change in changes]
        self.peak: Bytes = tuple(map(max, live))
        """What changes must keep under. It may be set."""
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

    def add_if_under_peak(self, spans: Sequence[Span]) -> bool:
        """Adds all of `spans`, which do not overlap, or none."""
        if not all(map(self.has_room_for, spans)):
            return False
        self.add(spans)
        return True

    def has_room_for(self, span: Span) -> bool:
        return all(
            tree.highest(low, high) + at_sample(amount, k) <= at_sample(self.peak, k)
            for low, high, amount in self._in_moments([span])
            for k, tree in enumerate(self._trees)
        )

    def add(self, spans: Iterable[Span]) -> None:
        for low, high, amount in self._in_moments(spans):
            for k, tree in enumerate(self._trees):
                tree.add(low, high, at_sample(amount, k))


def relieving_layer(profile: Profile, spans: Mapping[_Key, Span], size: int) -> list[_Key]:
    """Some of the static `spans` that follow one another, in order, to lower the peak by `size`."""
    fullest = {key: profile.highest(first, last) for key, (first, last, _) in spans.items()}

    def urgency(key: _Key) -> tuple[int, int, int]:
        first, last, (amount,) = spans[key]
        return fullest[key], amount, last - first

    layer: list[_Key] = []
    for key in sorted(spans, key=urgency, reverse=True):
        if fullest[key] <= profile.peak[0] - size:
            break
        first, last, _ = spans[key]
        place = bisect_left(layer, first, key=lambda other: spans[other][1])
        if place == len(layer) or spans[layer[place]][0] > last:
            layer.insert(place, key)
    return layer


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
        # Both neighbours climb until they are siblings, and collect the subtrees between them.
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
