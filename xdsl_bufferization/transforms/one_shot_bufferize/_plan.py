"""What the analysis decides, and the rewrite carries out."""

from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.interfaces import BufferType
from xdsl_bufferization.transforms.one_shot_bufferize._memory import Held, Read, Recipe

Slot = tuple[Operation, int]
"""An operand of an op."""


class Cause(NamedTuple):
    """Why memory could not be used as it is."""

    writer: Slot
    """The operand that needed memory of its own."""
    rule: str = ""
    read: Read | None = None
    """The read that a write in place would have spoiled, where no rule is the cause."""
    read_only: bool = False


class Move(NamedTuple):
    """A tensor gets a new buffer, by its recipe if it has one and else by a copy."""

    type: BufferType
    recipe: Recipe | None
    cause: Cause


@dataclass
class Plan:
    """The decisions for one function. An operand that is not named here is used in place."""

    moves: dict[Slot, Move] = field(default_factory=dict[Slot, Move])
    """Operands that their op sees in a new buffer."""
    rescues: dict[Operation, dict[SSAValue, Move]] = field(
        default_factory=dict[Operation, dict[SSAValue, Move]]
    )
    """Tensors that get a new buffer for good before the op, which then overwrites the old one."""
    copy_backs: dict[Slot, SSAValue] = field(default_factory=dict[Slot, SSAValue])
    """Yielded operands that are copied into the buffer of the given loop argument."""
    stationary: dict[SSAValue, Slot] = field(default_factory=dict[SSAValue, Slot])
    """Loop arguments that always are the buffer of their initial value."""
    idle: set[Operation] = field(default_factory=set[Operation])
    """Ops with nothing left to do, such as an insertion of what was computed in its place."""
    types: dict[SSAValue, BufferType] = field(default_factory=dict[SSAValue, BufferType])
    """For each tensor but views, a type that its buffer fits when it is defined."""
    held: dict[SSAValue, Held] = field(default_factory=dict[SSAValue, Held])


class Sharing(NamedTuple):
    """Results of a function that may share memory with each other and with some arguments."""

    results: tuple[int, ...]
    arguments: tuple[int, ...]
    read_only: bool


@dataclass(frozen=True)
class Summary:
    """What callers need to know of a function. A result that is not named is a new buffer."""

    parameters: tuple[BufferType | None, ...]
    results: tuple[BufferType | None, ...]
    reads: frozenset[int] = frozenset()
    writes: frozenset[int] = frozenset()
    same: dict[int, int] = field(default_factory=dict[int, int])
    """Results that are exactly the buffer of an argument."""
    sharing: tuple[Sharing, ...] = ()
    guessed: bool = False
    """The body is not known, so this is the worst case."""

    def joined(self, other: "Summary") -> "Summary":
        """A coarse summary that covers both. Joining again and again comes to an end."""
        groups = [*self.sharing, *other.sharing]
        groups += [Sharing((i,), (k,), False) for s in (self, other) for i, k in s.same.items()]
        shared = Sharing(
            tuple(sorted({i for group in groups for i in group.results})),
            tuple(sorted({k for group in groups for k in group.arguments})),
            any(group.read_only for group in groups),
        )
        reads, writes = self.reads | other.reads, self.writes | other.writes
        return Summary(self.parameters, self.results, reads, writes, {}, (shared,) * bool(groups))
