"""A function as deallocation sees it: roots, the flows between them, and the ops that use them."""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, cast

from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufferization.analysis.number_sets import EMPTY, NumberSet
from xdsl_bufferization.interfaces.control import Jump
from xdsl_bufferization.interfaces.data import Access

MARK = "ownership"
"""The attribute on the ops that act on a flag. It tells a second run that their work is done.

On a function, it says that the last results are flags, one for each buffer result.
"""


class Kind(Enum):
    NEW = auto()
    """An allocation, or the result of a call that is surely one."""
    MAYBE_NEW = auto()
    """A result or region argument whose flag comes from its call or from its op's model."""
    MERGE = auto()
    """It is one of the values that flow into it."""
    BORROWED = auto()
    """It never holds a token."""


OWNERS = (Kind.NEW, Kind.MAYBE_NEW)


@dataclass(eq=False, slots=True)
class Group:
    """Roots that flows connect. They are freed by us, or left alone, together."""

    roots: list["Root"]
    escape: Operation | None = None
    """An op after which others may reach it. Nothing in it is freed, or owned."""
    manual: bool = False
    """The program frees it in ways that we cannot follow, so its frees stay as they are."""
    done: bool = False
    """An earlier run has seen to it."""
    returned: bool = False
    has_views: bool = False
    shifted: bool = False
    """Two of its buffers may show one allocation and yet have different pointers."""


@dataclass(eq=False, slots=True)
class Root:
    """A buffer that is no view. A root has a higher number than those that dominate it."""

    value: SSAValue
    number: int
    kind: Kind
    body: "Body"
    foreign: bool
    """It may be memory that this function must not free."""
    sources: list["Flow"] = field(default_factory=list["Flow"])
    flows: list["Flow"] = field(default_factory=list["Flow"])
    same: "Root | None" = None
    """The root that it always shows, and that stands for it."""
    contents: "Root | None" = None
    """For a buffer of buffers, a root for all that is stored in it."""
    tracked: bool = False
    """It may show, or hold, memory that this function must free."""
    lender: bool = False
    keeps: NumberSet = EMPTY
    """The lenders that may hold the token of its allocation."""
    may_own: bool = False
    may_not_own: bool = False
    group: Group = field(init=False)

    @property
    def resolved(self) -> "Root":
        return self.same or self

    @property
    def maker(self) -> Operation:
        """The op of which it is a result or a region's argument."""
        owner = self.value.owner
        return owner if isinstance(owner, Operation) else cast(Operation, owner.parent_op())

    @property
    def flag(self) -> bool | None:
        """Whether it holds a token, or `None` if that is known only at run time."""
        return None if self.may_own and self.may_not_own else self.may_own


@dataclass(eq=False, slots=True)
class Flow:
    """`value`, a view of `source`, becomes the value of a target. Without an edge it is lent."""

    source: Root
    value: SSAValue
    targets: Sequence[Root]
    """Several where one operand goes either into a loop or to its results."""
    limit: int
    """The roots that are still in scope at the targets have numbers below this."""
    edge: "Edge | None" = None
    index: int = 0
    """Its place among the receivers of the edge, or the operands of the choice."""
    surely_owned: bool = False
    """It gets a token, though it is known only at run time from whom."""


@dataclass(eq=False, slots=True)
class Edge:
    """A way out of `op` along which tokens can move: a jump, a choice or a return."""

    op: Operation
    jump: Jump | None = None
    successor: int | None = None
    """For a branch, which of its successors it goes to."""
    after: bool = False
    """`op` is no terminator, but the last op of a block that has none."""
    flows: list[Flow] = field(default_factory=list[Flow])
    dying: NumberSet = EMPTY
    """The roots that are live before it and not after it."""
    holder: dict[Root, Flow] = field(default_factory=dict[Root, Flow])
    """For each root, the first flow that comes from it."""
    heirs: dict[Root, dict[Flow, None]] = field(default_factory=dict[Root, dict[Flow, None]])
    """For each lender that goes out of scope here, the other flows that may show its buffer."""

    def moves(self, flow: Flow) -> bool:
        """Whether the token of the flow's source goes with it."""
        source = flow.source
        return not source.lender or (source.number >= flow.limit and self.holder[source] is flow)


@dataclass(eq=False, slots=True)
class Step:
    """An op that uses or defines roots."""

    op: Operation
    first: int
    """The lowest number of a root that is defined in it or after it."""
    uses: list[Root] = field(default_factory=list[Root])
    """Roots that must outlive it."""
    entering: list[Root] = field(default_factory=list[Root])
    """Roots from outside that flow, or are freed, in its regions."""
    freed: Root | None = None
    """The root that it frees, if it does nothing else."""
    consumed: Sequence[Root] = ()
    """Roots that it may free, among other things."""
    taken: Sequence[tuple[int, Root]] = ()
    """The operands that its model can take over."""
    results: list[Root] = field(default_factory=list[Root])
    edge: Edge | None = None
    """Its choice, or the way into its regions."""
    regions: Sequence[list["Body"]] = ()
    exclusive: bool = False
    """Exactly one region runs, once. So a token from outside can move in."""
    is_last: bool = False
    """It is a terminator with regions, so nothing can be freed after it."""
    dying: list[Root] = field(default_factory=list[Root])
    """The roots whose tokens are still here when it has run, and are needed no more."""


@dataclass(eq=False, slots=True)
class Body:
    """A block that can run. Its roots, nested ones too, have the numbers from `first` to `end`."""

    block: Block
    first: int = 0
    end: int = 0
    arguments: list[Root] = field(default_factory=list[Root])
    steps: list[Step] = field(default_factory=list[Step])
    edges: list[tuple[Edge, "Body | None"]] = field(
        default_factory=list[tuple[Edge, "Body | None"]]
    )
    """The ways out. Those to `None` leave the region."""
    predecessors: list["Body"] = field(default_factory=list["Body"])
    held: list[Root] = field(default_factory=list[Root])
    """Roots that must live to its end."""
    dying: list[Root] = field(default_factory=list[Root])
    """The roots that die as it starts."""


class Result(NamedTuple):
    """What a caller knows of one buffer result."""

    owned: bool | None = True
    """`None` if the result's flag says so or, without a flag, if no sibling has its pointer."""
    flag: int | None = None
    """The `i1` result that says whether the caller owns it."""
    arguments: tuple[int, ...] = ()
    siblings: tuple[int, ...] = ()
    """The arguments and the other results that it may borrow from."""
    exact: bool = False
    """It always shows the one argument or sibling that is named."""
    foreign: bool = False
    """It may be memory that is neither new nor an argument's."""
    shifted: bool = False


class Convention(NamedTuple):
    """What a call does to its arguments, and who owns its results."""

    accesses: Sequence[Access]
    results: dict[int, Result]
    changed: bool = False
    """The callee is about to return its results differently."""
    opens: Container[int] = ()
    """The buffers of buffers, among its operands, whose contents it may do more with than use."""


def spread(seeds: Iterable[Root], following: Callable[[Root], Iterable[Root]]) -> list[Root]:
    """The seeds and all that they reach."""
    seen = dict.fromkeys(seeds)
    found = list(seen)
    for root in found:
        for other in following(root):
            if other not in seen:
                seen[other] = None
                found.append(other)
    return found


def targets_of(root: Root) -> list[Root]:
    return [target for flow in root.flows for target in flow.targets]
