"""The parts of a function as deallocation sees it: roots, their flows, and the ops using them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, cast

from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufferization.analysis.number_sets import EMPTY, NumberSet
from xdsl_bufferization.interfaces.ownership import OwnAllocatorModel

NO_LIMIT = 1 << 62
"""As a limit on the numbers of roots: all are below it."""


class RootKind(Enum):
    NEW = auto()
    """An allocation, or the result of a call that is surely one."""
    MAYBE_NEW = auto()
    """A result or region argument whose flag comes from its call or from its op's model."""
    MERGE = auto()
    """It is one of the values that flow into it."""
    BORROWED = auto()
    """It never owns: an argument, a global, a stack buffer."""


OWNERS = (RootKind.NEW, RootKind.MAYBE_NEW)


@dataclass(eq=False, slots=True)
class FlowGroup:
    """Roots that flows connect."""

    roots: list["OwnershipRoot"]
    manual: bool = False
    """The program gives up its buffers in ways that must stay, so all its own frees stay too."""
    done: bool = False
    """An earlier run has seen to it."""
    returned: bool = False
    has_views: bool = False
    shifted: bool = False
    """Two of its buffers may show one allocation and yet have different pointers."""
    needs_identities: bool = False
    """Its pointers cannot tell its allocations apart. See `identities`."""
    freed_by: OwnAllocatorModel | None = None
    """The model that builds its frees, if the allocator does not."""


@dataclass(eq=False, slots=True)
class OwnershipRoot:
    """A buffer that is no view. A root has a higher number than those that dominate it."""

    value: SSAValue
    number: int
    kind: RootKind
    body: "BlockBody"
    foreign: bool
    """It may be memory that this function must not free."""
    sources: list["RootFlow"] = field(default_factory=list["RootFlow"])
    flows: list["RootFlow"] = field(default_factory=list["RootFlow"])
    same_as: "OwnershipRoot | None" = None
    """The root that it always shows, and that stands for it."""
    contents: "OwnershipRoot | None" = None
    """For a buffer of buffers, a root for all that is stored in it."""
    tracked: bool = False
    """It may show, or hold, memory that this function must free."""
    lender: bool = False
    borrows_from: NumberSet = EMPTY
    """The lenders that may own its allocation."""
    left_to_program: bool = False
    """The program sees to it on every path, so we never count it as an owner."""
    has_drop_flag: bool = False
    """The program may give up its allocation while it lives. See `drop_flags`."""
    may_own: bool = False
    may_not_own: bool = False
    group: FlowGroup = field(init=False)

    @property
    def resolved(self) -> "OwnershipRoot":
        return self.same_as or self

    @property
    def maker(self) -> Operation:
        """The op of which it is a result or a region's argument."""
        owner = self.value.owner
        return owner if isinstance(owner, Operation) else cast(Operation, owner.parent_op())

    @property
    def flag(self) -> bool | None:
        """Whether it owns, or `None` if that is known only at run time."""
        return None if self.may_own and self.may_not_own else self.may_own

    @property
    def may_be_ours(self) -> bool:
        return self.tracked and self.may_own


@dataclass(eq=False, slots=True)
class RootFlow:
    """`value`, a view of `source`, becomes the value of a target. Without an edge it is lent."""

    source: OwnershipRoot
    value: SSAValue
    targets: Sequence[OwnershipRoot]
    """Several where one operand goes either into a loop or to its results."""
    limit: int
    """The roots that are still in scope at the targets have numbers below this."""
    edge: "ControlEdge | None" = None
    index: int = 0
    """Its place among the receivers of the edge, or the operands of the choice."""
    surely_owned: bool = False
    """Its targets become owners, though it is known only at run time who hands that over."""

    @property
    def is_first(self) -> bool:
        """Whether no earlier operand of its edge forwards the same root."""
        return self.edge is not None and self.edge.first_flow[self.source] is self

    @property
    def moves(self) -> bool:
        """Whether its source's ownership goes with it. A lender's does as it goes out of scope."""
        if self.edge is None:
            return False
        return not self.source.lender or (self.source.number >= self.limit and self.is_first)


_Borrowers = dict[OwnershipRoot, dict[RootFlow, None]]


@dataclass(eq=False, slots=True)
class ControlEdge:
    """A way out of `op` along which ownership can move: a jump, a choice or a return."""

    op: Operation
    is_jump: bool = False
    successor: int | None = None
    """For a branch, which of its successors it goes to."""
    after: bool = False
    """`op` is no terminator, but the last op of a block that has none."""
    flows: list[RootFlow] = field(default_factory=list[RootFlow])
    dying: NumberSet = EMPTY
    """The roots that are live before it and not after it."""
    first_flow: dict[OwnershipRoot, RootFlow] = field(default_factory=dict[OwnershipRoot, RootFlow])
    """For each root, the first flow that comes from it."""
    borrowers: _Borrowers = field(default_factory=_Borrowers)
    """For each lender that goes out of scope here, the other flows that may show its buffer."""


class Release(NamedTuple):
    """The program itself gives up the buffer of `root`, in a way that no free of ours replaces."""

    root: OwnershipRoot
    frees: bool
    """If not, it leaves the buffer to others, as by a store into a global."""
    sometimes: bool = False
    """It may not do so, and nothing tells whether it has."""
    condition: SSAValue | None = None
    """It does so only if this `i1` holds."""

    @property
    def is_sure(self) -> bool:
        return not self.sometimes and self.condition is None


@dataclass(eq=False, slots=True)
class OpStep:
    """An op that uses or defines roots."""

    op: Operation
    first: int
    """The lowest number of a root that is defined in it or after it."""
    position: int
    """Steps are numbered in the order of the text, but for blocks that jump backwards."""
    uses: list[OwnershipRoot] = field(default_factory=list[OwnershipRoot])
    """Roots that must outlive it."""
    entering: list[OwnershipRoot] = field(default_factory=list[OwnershipRoot])
    """Roots from outside that flow, or are freed, in its regions."""
    freed: OwnershipRoot | None = None
    """The root that it frees, if it does nothing else and so can give way to a free of ours."""
    releases: Sequence[Release] = ()
    taken: Sequence[tuple[int, OwnershipRoot]] = ()
    """The operands that its model can take over."""
    results: list[OwnershipRoot] = field(default_factory=list[OwnershipRoot])
    edge: ControlEdge | None = None
    """Its choice, or the way into its regions."""
    regions: Sequence[list["BlockBody"]] = ()
    exclusive: bool = False
    """Exactly one region runs, once. So ownership can move in from outside."""
    is_last: bool = False
    """It is a terminator, so nothing can be freed after it."""
    completion: "TaskEnd | None" = None
    dying: list[OwnershipRoot] = field(default_factory=list[OwnershipRoot])
    """The roots whose ownership is still here when it has run, and that are needed no more."""

    @property
    def given_up(self) -> list[OwnershipRoot]:
        return [self.freed] if self.freed else [release.root for release in self.releases]


@dataclass(eq=False, slots=True)
class TaskEnd:
    """Where the work of an op is done, if that is not at its end."""

    limit: int
    """The roots that are still in scope there have numbers below this."""
    keeps_alive: list[OwnershipRoot] | None
    """Where to list the roots that it uses. `None` if it outlasts the function."""


_Exits = list[tuple[ControlEdge, "BlockBody | None"]]


@dataclass(eq=False, slots=True)
class BlockBody:
    """A block that can run. Its roots, nested ones too, have the numbers from `first` to `end`."""

    block: Block
    first: int = 0
    end: int = 0
    arguments: list[OwnershipRoot] = field(default_factory=list[OwnershipRoot])
    steps: list[OpStep] = field(default_factory=list[OpStep])
    edges: _Exits = field(default_factory=_Exits)
    """The ways out. Those to `None` leave the region."""
    predecessors: list["BlockBody"] = field(default_factory=list["BlockBody"])
    dominator: "BlockBody | None" = None
    held: list[OwnershipRoot] = field(default_factory=list[OwnershipRoot])
    """Roots that must live to its end."""
    held_onward: list[OwnershipRoot] = field(default_factory=list[OwnershipRoot])
    """Roots that must live to its end, and through the blocks that it dominates."""
    dying: list[OwnershipRoot] = field(default_factory=list[OwnershipRoot])
    """The roots that die as it starts."""


def targets_of(root: OwnershipRoot) -> list[OwnershipRoot]:
    return [target for flow in root.flows for target in flow.targets]


def sources_of(root: OwnershipRoot) -> list[OwnershipRoot]:
    return [flow.source for flow in root.sources]
