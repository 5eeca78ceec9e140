"""Pools with dynamic sizes, whose offsets the program computes as it runs.

A *stacking* says which members lie directly below which. Each member starts where the highest of
those ends, so that nothing overlaps whatever the sizes are. A stacking that is tight for small
sizes may have large gaps for large ones, so a pool may have several, and takes the lowest.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.ir import SSAValue

from xdsl_bufferization.analysis.live_bytes import (
    LARGE_SAMPLE,
    Bytes,
    SampleSizes,
    at_sample,
    most_live,
)
from xdsl_bufferization.analysis.packing import Item, supports
from xdsl_bufferization.analysis.sizes import round_up
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.stages.planning.early_sizes import EarlySizes
from xdsl_bufferization.stages.planning.requests import Pool, Request

TYPICAL_SIZE = 16
"""What a picture takes an unknown size to be."""

_MOST_STACKINGS = 6
_TOLERATED_GAPS = 1.02

Stacking = list[tuple[int, list[int]]]
"""The number of each member, from the bottom up, with those directly below it."""


class Stackings(NamedTuple):
    choices: list[Stacking]
    height: Bytes
    """That of the lowest, at each sample."""


def find_stackings(
    members: Sequence[Request],
    sizes: Sequence[Bytes],
    pack: Callable[[Sequence[Item]], list[int]],
) -> Stackings:
    """Adds a stacking for the sample with the widest gaps, until none has many."""
    alignment = max(member.alignment for member in members)
    padded = [tuple(round_up(n, alignment) for n in size) for size in sizes]
    needed = most_live([(m.first, m.last, size) for m, size in zip(members, padded, strict=True)])
    samples = range(len(needed))
    columns = [[at_sample(size, k) for size in padded] for k in samples]
    choices: list[Stacking] = []
    heights: list[list[int]] = []
    untried, sample = list(samples), LARGE_SAMPLE
    while True:
        untried.remove(sample)
        pairs = zip(members, columns[sample], strict=True)
        items = [Item(member.first, member.last, size) for member, size in pairs]
        choices.append(list(supports(items, pack(items))))
        heights.append([_height(choices[-1], column) for column in columns])
        lowest = tuple(min(height[k] for height in heights) for k in samples)
        gaps = {k: lowest[k] / max(needed[k], 1) for k in untried}
        sample = max(gaps, key=gaps.__getitem__, default=LARGE_SAMPLE)
        if gaps.get(sample, 0) <= _TOLERATED_GAPS or len(choices) == _MOST_STACKINGS:
            winners = {[height[k] for height in heights].index(lowest[k]) for k in samples}
            return Stackings([choices[number] for number in sorted(winners)], lowest)


def _height(stacking: Stacking, sizes: Sequence[int]) -> int:
    ends = [0] * len(sizes)
    for index, below in stacking:
        ends[index] = sizes[index] + max([ends[other] for other in below], default=0)
    return max(ends)


@dataclass(eq=False, kw_only=True)
class RunTimePool(Pool):
    """Its members lie as the lowest of its stackings says. Its `size` means nothing."""

    stackings: Stackings = field(repr=False)
    early: EarlySizes = field(repr=False)

    @property
    def is_static(self) -> bool:
        return False

    def sampled(self, samples: SampleSizes) -> Bytes:
        return self.stackings.height

    def dynamic_sizes(self, builder: BufferBuilder) -> Sequence[SSAValue]:
        self.offsets, size = self.lay_out(self.early)
        return [self.early.index(size)]

    def lay_out(self, early: EarlySizes) -> tuple[list[Index], Index]:
        """Builds the offsets and the size."""
        sizes = [
            early.where_needed(member.padded_bytes(early, self.alignment), member.anchor)
            for member in self.members
        ]
        (offsets, size), *others = (_stack(early, one, sizes) for one in self.stackings.choices)
        for other_offsets, other_size in others:
            is_lower = early.compare("ult", other_size, size)
            pairs = zip(other_offsets, offsets, strict=True)
            offsets = [early.select(is_lower, new, old) for new, old in pairs]
            size = early.select(is_lower, other_size, size)
        return offsets, size


def _stack(
    early: EarlySizes, stacking: Stacking, sizes: Sequence[Index]
) -> tuple[list[Index], Index]:
    offsets: list[Index] = [0] * len(sizes)
    ends: dict[int, Index] = {}
    covered: set[int] = set()
    for index, below in stacking:
        offsets[index] = early.highest(ends[other] for other in below)
        ends[index] = early.add(offsets[index], sizes[index])
        covered.update(below)
    return offsets, early.highest(end for index, end in ends.items() if index not in covered)


@dataclass(eq=False, kw_only=True)
class RunTimeSlot(Pool):
    """Bytes of the dynamic size `size`, which the members use one after the other."""

    early: EarlySizes = field(repr=False)

    def dynamic_sizes(self, builder: BufferBuilder) -> Sequence[SSAValue]:
        return [self.early.index(self.early.bytes(self.size))]
