"""What the planner is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir import Attribute

from xdsl_bufferization.interfaces.allocator import Allocator
from xdsl_bufferization.interfaces.types import DEFAULT_SPACE
from xdsl_bufferization.ir.errors import BufferizationError


class ByteLimit(NamedTuple):
    bytes: int
    option: str
    """As a message names it."""


@dataclass(frozen=True)
class ByteLimits:
    """`max-bytes`, and `max-bytes-in` by the name of each memory space."""

    usual: int | None
    by_space: dict[str, int]

    def of(self, space: Attribute) -> ByteLimit | None:
        name = space_name(space)
        if name in self.by_space:
            return ByteLimit(self.by_space[name], f"max-bytes-in for memory space {name}")
        return None if self.usual is None else ByteLimit(self.usual, "max-bytes")


def read_limits(max_bytes: int | None, max_bytes_in: Sequence[str]) -> ByteLimits:
    by_space: dict[str, int] = {}
    for entry in max_bytes_in:
        space, _, count = entry.rpartition(":")
        if not space.strip() or not count.strip().isdecimal():
            problem = f"option 'max-bytes-in' cannot be '{entry}'"
            expected = 'a memory space and its bytes, in quotes, such as "1:4096"'
            raise BufferizationError(f"error: {problem}; it takes: {expected}")
        by_space[space.strip()] = int(count)
    return ByteLimits(max_bytes, by_space)


def space_name(space: Attribute) -> str:
    """As a memref type spells it, but for the type of a number. The default space is 0."""
    return "0" if space == DEFAULT_SPACE else str(space).split(" : ")[0]


@dataclass(frozen=True)
class PlanOptions:
    allocator: Allocator
    limits: ByteLimits
    effort: int
    as_argument: bool
    """Public functions take their arenas from their callers."""
    keep_peak: bool
    """Results may hold temporaries, and an arena that would raise the peak is cut."""
