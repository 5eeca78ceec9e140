"""Keeps arenas from raising a function's peak.

An arena is held whole from its first member's birth to its last one's death, so at most moments a
part of it is idle. That does harm only where much else is live, such as results near the end:

    live in the arena    ######    ###
    live outside it                ######      an arena of 6 makes the peak 12, where it was 9

Invariant: the live bytes, and the idle bytes of all arenas so far, never exceed the peak that
separate allocations would have. An arena that would break this is cut into several.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from xdsl_bufferization.analysis.live_bytes import (
    LARGE_SAMPLE,
    Bytes,
    Profile,
    Span,
    at_sample,
    live_bytes,
    minus,
    most_live,
    relieving_layer,
)
from xdsl_bufferization.stages.planning.requests import Request

_MOST_CUTS = 8
"""How often the parts of an arena are cut again, before each bundle goes alone."""
_MOST_LAYER_SIZES = 4
# Merging looks at this many bundles, plus so many for each: it stays linear.
_BASE_WORK = 2000
_WORK_PER_BUNDLE = 4
_PERCENT_FOR_SAMPLES = 2
"""Samples are guesses, so a small excess at one of them is not worth an allocation."""


class Bundle(NamedTuple):
    """Requests that no cut parts: one request, or all those that one loop repeats."""

    members: list[Request]
    span: Span


Part = Sequence[Bundle]


class Budget:
    def __init__(self, live: Sequence[Span], barriers: Sequence[int], slack: int) -> None:
        """Nothing may be idle at the sorted positions `barriers`. `slack` bytes do not count."""
        self._profile, self._barriers = Profile(live), barriers
        self.peak = peak = self._profile.peak
        """With separate allocations."""
        percent = _PERCENT_FOR_SAMPLES if len(peak) > 1 else 0
        self._profile.peak = tuple(n + n * percent // 100 + slack for n in peak)

    def keep_to(self, other: "Budget") -> bool:
        """Takes over the limit of `other`, and tells whether it is met so far."""
        self._profile.peak = limit = other._profile.peak
        return all(n <= at_sample(limit, k) for k, n in enumerate(self.peak))

    def hold(self, bundles: Sequence[Bundle], first: int, last: int) -> bool:
        """Books one arena for all `bundles` from `first` to `last`, if there is room."""
        return self._book_idle(_idle([(first, last, (0,)), *(one.span for one in bundles)]))

    def divide(self, bundles: Part) -> list[Part]:
        """Books as few arenas as it finds room for. The bundles of each are in order."""
        if self._book(bundles):
            return [bundles]
        attempts: list[list[Part]] = []
        for splits_off in (0, 1, _MOST_CUTS):
            attempts.append(self._merged(self._booked_parts(bundles, splits_off)))
            for part in attempts[-1]:
                self._cancel(part)
            if len(attempts[-1]) == 2:
                break
        best = min(attempts, key=len)
        for part in best:
            self._profile.add(_idle_of(part))
        return best

    def _booked_parts(self, bundles: Part, splits_off: int) -> list[Part]:
        """The first `splits_off` cuts take a layer off where they can. The others cut in time."""
        booked: list[Part] = []
        pending = [(bundles, 0)]
        while pending:
            part, cuts = pending.pop()
            if self._book(part):
                booked.append(part)
            elif cuts == _MOST_CUTS:
                booked += [[bundle] for bundle in part]
            else:
                crowded = self._crowded(part)
                pieces = self._split_off_layer(part, crowded) if cuts < splits_off else None
                # The piece with the most members gets the room first.
                pieces = sorted(pieces or _cut_in_time(part, crowded), key=len)
                pending += [(piece, cuts + 1) for piece in pieces]
        return booked

    def _split_off_layer(self, part: Part, crowded: Sequence[Span]) -> list[Part] | None:
        """A second arena beside the first where that is fullest, and gone where room is short."""
        spans = [(a, b, (_weight(amount),)) for a, b, amount in (bundle.span for bundle in part)]
        profile, times = Profile(spans), _times_between(part, crowded)
        movable = [i for i, time in enumerate(times) if time is not None]
        at_peak = [i for i in movable if profile.highest(*spans[i][:2]) == profile.peak[0]]
        pieces: list[Part] | None = None
        for size in sorted({spans[i][2][0] for i in at_peak})[:_MOST_LAYER_SIZES]:
            fitting = {i: spans[i] for i in movable if spans[i][2][0] <= size}
            layer = set(relieving_layer(profile, fitting, size))
            rest = [bundle for i, bundle in enumerate(part) if i not in layer]
            if layer and rest:
                pieces = [[part[i] for i in sorted(layer)], rest]
                if not self._crowded(rest):
                    break
        return pieces

    def _merged(self, parts: list[Part]) -> list[Part]:
        """Joins booked parts where there is room after all."""
        merged: list[Part] = []
        work = _BASE_WORK + _WORK_PER_BUNDLE * sum(map(len, parts))
        for part in sorted(parts, key=len, reverse=True):
            for index, other in enumerate(merged):
                work -= len(part) + len(other)
                if work < 0:
                    merged.append(part)
                    break
                if (both := self._joined(other, part)) is not None:
                    merged[index] = both
                    break
            else:
                merged.append(part)
        return merged

    def _joined(self, one: Part, other: Part) -> Part | None:
        both = sorted([*one, *other], key=lambda bundle: bundle.members[0].first)
        self._cancel(one)
        self._cancel(other)
        if self._book(both):
            return both
        self._profile.add([*_idle_of(one), *_idle_of(other)])
        return None

    def _crowded(self, part: Part) -> list[Span]:
        return [span for span in _idle_of(part) if not self._has_room_for(span)]

    def _book(self, part: Part) -> bool:
        return self._book_idle(_idle_of(part))

    def _book_idle(self, idle: Sequence[Span]) -> bool:
        if not all(map(self._has_room_for, idle)):
            return False
        self._profile.add(idle)
        return True

    def _cancel(self, part: Part) -> None:
        self._profile.add((a, b, minus((0,), amount)) for a, b, amount in _idle_of(part))

    def _has_room_for(self, span: Span) -> bool:
        first, last, _ = span
        if bisect_left(self._barriers, first) < bisect_right(self._barriers, last):
            return False
        return self._profile.has_room_for(span)


def _idle(spans: Sequence[Span]) -> list[Span]:
    size = most_live(spans)
    idle = [(first, last, minus(size, live)) for first, last, live in live_bytes(spans)]
    return [span for span in idle if any(span[2])]


def _idle_of(part: Part) -> list[Span]:
    return _idle([bundle.span for bundle in part])


def _times_between(part: Part, crowded: Sequence[Span]) -> list[int | None]:
    """For each bundle, how many crowded spans are over before it. `None` if it is live in one."""
    starts, ends = [span[0] for span in crowded], [span[1] for span in crowded]
    times: list[int | None] = []
    for first, last, _ in (bundle.span for bundle in part):
        passed = bisect_left(ends, first)
        times.append(passed if passed == bisect_right(starts, last) else None)
    return times


def _cut_in_time(bundles: Part, crowded: Sequence[Span]) -> list[Part]:
    """Those between two crowded spans stay together, and so do all that are live in any."""
    pieces: dict[int | None, list[Bundle]] = {}
    for bundle, time in zip(bundles, _times_between(bundles, crowded), strict=True):
        pieces.setdefault(time, []).append(bundle)
    if len(pieces) > 1:
        return list(pieces.values())
    # All are live in a crowded span. The largest is the likeliest to leave its bytes idle.
    largest = max(bundles, key=lambda bundle: _weight(bundle.span[2]))
    return [[largest], [bundle for bundle in bundles if bundle is not largest]]


def _weight(amount: Bytes) -> int:
    return at_sample(amount, LARGE_SAMPLE)
