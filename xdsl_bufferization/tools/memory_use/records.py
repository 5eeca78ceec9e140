"""The figures of one function, with no reference to the IR."""

from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl_bufferization.analysis.packing import Item, busiest_moment, extent, pack
from xdsl_bufferization.stages.planning.run_time import TYPICAL_SIZE


class Amount(NamedTuple):
    """A number of bytes, such as `16*%n`: `factor` times the values that `unknowns` name."""

    factor: int
    unknowns: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "*".join((str(self.factor), *self.unknowns)).removeprefix("1*")


@dataclass
class Buffer:
    """It is held from step `first` to step `last`. `place` is where the source makes it."""

    name: str
    type: str
    size: Amount
    first: int
    last: int
    storage: str
    """`heap`, `returned`, `stack`, `global`, `argument` for an arena that the caller gives, or
    `arena` for a part of another buffer."""
    place: str
    offset: int | None = None
    """Within its arena, where that is a constant."""
    parts: list["Buffer"] = field(default_factory=list["Buffer"])
    """Only an arena has any."""
    most_live: int | None = None
    """Of a static arena: the most bytes of its parts that are live at once, with padding."""

    @property
    def item(self) -> Item:
        """Its lifetime and size, with a typical number for each unknown. A dynamic arena is as
        large as its parts then need.
        """
        if self.parts and self.size.unknowns:
            size = extent([part.item for part in self.parts], self.offsets())
        else:
            size = self.size.factor * TYPICAL_SIZE ** len(self.size.unknowns)
        return Item(self.first, self.last, size)

    def offsets(self) -> list[int]:
        """Those of its parts, or a plausible plan where the program computes them as it runs."""
        known = [part.offset for part in self.parts if part.offset is not None]
        return known if len(known) == len(self.parts) else pack([part.item for part in self.parts])


class Copy(NamedTuple):
    step: int
    source: str
    target: str
    size: Amount
    in_loop: bool
    place: str


@dataclass
class MemoryUse:
    """The buffers that a function makes or names. Those within its callees are theirs."""

    name: str
    steps: list[str]
    """The name of the op at each step."""
    buffers: list[Buffer]
    copies: list[Copy]
    loops: list[tuple[int, int]]
    """The first and the last step of each."""
    written_arguments: dict[int, str]
    """The name of each argument that the function or its callees may write, by its number."""

    def peak(self) -> tuple[str, int]:
        """The most bytes held at once, and the step."""
        _, step = busiest_moment([buffer.item for buffer in self.buffers])
        return total([b.size for b in self.buffers if b.first <= step <= b.last]), step


def total(amounts: list[Amount]) -> str:
    """Their sum, such as `8 + 16*%n`."""
    factors: dict[tuple[str, ...], int] = {}
    for factor, unknowns in amounts:
        factors[unknowns] = factors.get(unknowns, 0) + factor
    return " + ".join(str(Amount(factors[key], key)) for key in sorted(factors, key=len)) or "0"
