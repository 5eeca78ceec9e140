"""Where tensors would lie in memory, before any buffer exists.

A `RootBuffer` is an allocation, an argument or a constant, or else a *stand-in* for whichever of
several roots control flow picks. A `Subset` is a part of a root. Roots that may be the same memory
at run time are in one `AliasSet`:

    %a = tensor.empty() : tensor<8xf32>             // root A
    %b = tensor.empty() : tensor<8xf32>             // root B
    %s = tensor.extract_slice %a[0] [4] [1] ...     // the subset [0, 4) of A
    %c = arith.select %p, %a, %b : tensor<8xf32>    // a stand-in C. The alias set is {A, B, C}

Within an alias set, two roots are still apart if they are in one *disjoint group*. All that are no
stand-ins form one such group, so A and B overlap C but not each other.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from math import inf
from typing import Final

from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufferization.analysis.slices import Ranges, are_disjoint, contains, ranges_of
from xdsl_bufferization.interfaces import BufferType, Slice
from xdsl_bufferization.interfaces.slices import static
from xdsl_bufferization.interfaces.types import Numbers

_NO_STAND_INS: Final = object()
"""The disjoint group of allocations, arguments and constants."""

_DEEPEST = 32
"""Subsets below more views than this are taken to overlap, which keeps comparing them cheap."""

_MOST_ORIGINS = 64

REPEATS_ELEMENTS = "several of its elements may share an address"


class Undefined:
    """The contents of an empty tensor."""


UNDEFINED: Final = Undefined()
Fill = Undefined | SSAValue | Attribute
"""Contents that are cheaper to make again than to copy: none, or one scalar everywhere."""


@dataclass(eq=False, slots=True)
class BufferAssignment:
    """The memory that a tensor is given."""

    subset: "Subset"
    type: BufferType
    fill: Fill | None = None
    ranked_type: BufferType | None = None
    """For an unranked tensor, the type that it was cast from, where that is known."""

    @property
    def root(self) -> "RootBuffer":
        return self.subset.root

    @property
    def alias_set(self) -> "AliasSet":
        return self.subset.root.alias_set


@dataclass(eq=False, slots=True)
class Read:
    """Operand `index` of `op` needs the contents of `value`."""

    op: Operation
    index: int
    value: SSAValue
    assignment: BufferAssignment
    can_refill: bool = False
    """The operand is a destination with a known fill, so it can do without the old memory."""
    is_pin: bool = False
    """It needs the whole of this very memory, however its op accesses the operand."""
    in_task: bool = False
    """It may go on after its op has ended."""


class AliasSet:
    """Roots that may share memory, and the reads that are still to come from any of them."""

    __slots__ = (
        "first_write",
        "is_borrowed",
        "last_pin",
        "last_read",
        "last_write",
        "leader",
        "made_at",
        "reads",
        "retained_until",
        "why_read_only",
    )

    def __init__(self, made_at: int, why_read_only: str) -> None:
        self.leader: AliasSet | None = None
        self.made_at = made_at
        self.why_read_only = why_read_only
        """Why its stand-ins may not be written, if so."""
        self.is_borrowed = False
        """It may be a buffer or a global that the input already had."""
        self.first_write: float = inf
        self.last_read = self.last_pin = self.last_write = 0
        self.retained_until = 0
        """How long something that is no tensor, such as a task, may hold on to the memory."""
        self.reads: list[tuple[int, int, Read]] = []
        """A heap, by the last position at which each can happen."""

    @property
    def last_use(self) -> int:
        return max(self.last_read, self.last_write)

    def add_read(self, until: int, number: int, read: Read) -> None:
        """`number` is unique, and breaks ties."""
        heappush(self.reads, (until, number, read))
        self.last_read = max(self.last_read, until)
        if read.is_pin or read.in_task:
            self.last_pin = max(self.last_pin, until)

    def reads_up_to(self, horizon: int) -> Iterator[Read]:
        """Takes no time for the later ones, since they are below these in the heap."""
        pending = [0]
        for i in pending:
            if i < len(self.reads) and self.reads[i][0] <= horizon:
                yield self.reads[i][2]
                pending += (2 * i + 1, 2 * i + 2)

    def forget_reads_before(self, position: int) -> None:
        while self.reads and self.reads[0][0] < position:
            heappop(self.reads)

    def absorb(self, other: "AliasSet") -> None:
        if other is self:
            return
        other.leader = self
        if len(other.reads) > len(self.reads):
            self.reads, other.reads = other.reads, self.reads
        for entry in other.reads:
            heappush(self.reads, entry)
        other.reads = []
        self.made_at = min(self.made_at, other.made_at)
        self.first_write = min(self.first_write, other.first_write)
        self.last_read = max(self.last_read, other.last_read)
        self.last_pin = max(self.last_pin, other.last_pin)
        self.last_write = max(self.last_write, other.last_write)
        self.retained_until = max(self.retained_until, other.retained_until)
        self.why_read_only = self.why_read_only or other.why_read_only
        self.is_borrowed |= other.is_borrowed


class RootBuffer:
    """A buffer of its own, or a stand-in for any one of `sources`."""

    __slots__ = (
        "_alias_set",
        "_made_at",
        "_why_read_only",
        "disjoint_group",
        "is_all_of_a_source",
        "is_external",
        "is_written",
        "sources",
    )

    def __init__(self, made_at: int, why_read_only: str = "") -> None:
        self._made_at, self._why_read_only = made_at, why_read_only
        self._alias_set = AliasSet(made_at, why_read_only)
        self.disjoint_group: object = _NO_STAND_INS
        self.sources: list[RootBuffer] = []
        self.is_all_of_a_source = False
        """For a stand-in: whichever source it is, it has all its elements, in their order."""
        self.is_written = False
        self.is_external = False
        """Somebody else gave it, and can see what is written to it."""

    @property
    def alias_set(self) -> AliasSet:
        found = self._alias_set
        while found.leader is not None:
            found.leader = found.leader.leader or found.leader
            found = found.leader
        self._alias_set = found
        return found

    @property
    def is_stand_in(self) -> bool:
        return self.disjoint_group is not _NO_STAND_INS

    @property
    def made_at(self) -> int:
        return self.alias_set.made_at if self.is_stand_in else self._made_at

    @property
    def why_read_only(self) -> str:
        """Empty if it may be written."""
        return self.alias_set.why_read_only if self.is_stand_in else self._why_read_only

    def forbid_writes(self, why: str) -> None:
        self._why_read_only = self.alias_set.why_read_only = why

    def stand_in_for(self, sources: Sequence["Subset"], disjoint_group: object = None) -> None:
        """From now on it may be any of `sources`. Without a group, it overlaps all of its set."""
        self.disjoint_group = disjoint_group or self
        for source in sources:
            self.sources.append(source.root)
            source.root.alias_set.absorb(self.alias_set)
            if source.repeats_elements:
                self.forbid_writes(REPEATS_ELEMENTS)
            if self.is_written:
                source.root.mark_written()

    def stand_in_for_one_of(self, sources: Sequence["Subset"], disjoint_group: object) -> None:
        """As `stand_in_for`, where control flow hands on the very `sources` and no parts."""
        self.stand_in_for(sources, disjoint_group)
        self.is_all_of_a_source = all(source.is_whole for source in sources)

    def whole_origins(self) -> list["RootBuffer"] | None:
        """The buffers that it may be all of. `None` if it may be a part, or they are too many."""
        found: dict[RootBuffer, None] = {self: None}
        for root in (pending := list(found)):
            if root.is_stand_in and not root.is_all_of_a_source:
                return None
            if len(pending) + len(root.sources) > _MOST_ORIGINS:
                return None
            for source in root.sources:
                if source not in found:
                    found[source] = None
                    pending.append(source)
        return [root for root in found if not root.is_stand_in]

    def mark_written(self) -> list["RootBuffer"]:
        """Marks it and all that it may be. Returns the roots that were not marked before."""
        marked: list[RootBuffer] = []
        pending = [self]
        while pending:
            root = pending.pop()
            if not root.is_written:
                root.is_written = True
                marked.append(root)
                pending += root.sources
        return marked


class Subset:
    """A part of a root. The same part with the same indexing is the same object, if provable."""

    __slots__ = (
        "_children",
        "base",
        "depth",
        "parent",
        "ranges",
        "repeats_elements",
        "root",
        "shape",
    )

    def __init__(
        self,
        root: RootBuffer,
        shape: Numbers,
        parent: "Subset | None" = None,
        ranges: Ranges | None = None,
    ) -> None:
        self.root, self.shape, self.parent, self.ranges = root, shape, parent, ranges
        self.depth: int = 0 if parent is None else parent.depth + 1
        self.base: Subset = self
        """The subset with the same elements in the same order that is no reshape."""
        self.repeats_elements = False
        """Several of its indices may have one address, as with a stride of 0."""
        self._children: dict[Hashable, Subset] = {}

    @property
    def why_read_only(self) -> str:
        return self.root.why_read_only or (REPEATS_ELEMENTS if self.repeats_elements else "")

    @property
    def is_whole(self) -> bool:
        """Whether it has all the elements of its root."""
        return self.base.parent is None

    def sliced(self, part: Slice | None) -> "Subset":
        if part is None:
            return self
        ranges = ranges_of(part)
        if ranges not in self._children:
            self._children[ranges] = Subset(self.root, static(part.sizes), self, ranges)
        return self._children[ranges]

    def reshaped(self, shape: Numbers, how: Hashable) -> "Subset":
        """`how` tells reshapes of the base apart where the shape does not."""
        base = self.base
        # The number of elements settles one dynamic size, unless that number is 0.
        is_settled = shape.count(None) <= (0 if 0 in shape else 1)
        if is_settled and shape == base.shape:
            return base
        key = ("reshape", shape if is_settled else how)
        if key not in base._children:
            base._children[key] = Subset(self.root, shape, base)
            base._children[key].base = base
        return base._children[key]

    def unknown_part(self, shape: Numbers) -> "Subset":
        return Subset(self.root, shape, self)

    def overlaps(self, other: "Subset") -> bool:
        mine, theirs = self.root, other.root
        if mine is not theirs:
            are_apart = mine.disjoint_group is theirs.disjoint_group
            return not are_apart and mine.alias_set is theirs.alias_set
        a, b = self._sibling_ancestors(other)
        if a is b or a.ranges is None or b.ranges is None:
            return True
        # Different indices are different addresses only where the parent repeats none.
        return not are_disjoint(a.ranges, b.ranges) or bool(a.parent and a.parent.repeats_elements)

    def is_within(self, outer: "Subset") -> bool:
        if self.root is not outer.root or self.depth > _DEEPEST:
            return False
        inner: Subset | None = self
        while inner is not None and inner.depth > outer.depth:
            inner = inner.parent
        if inner is None or inner.parent is not outer.parent:
            return False
        if inner is outer:
            return True
        return bool(inner.ranges and outer.ranges and contains(outer.ranges, inner.ranges))

    def _sibling_ancestors(self, other: "Subset") -> tuple["Subset", "Subset"]:
        """The ancestors of both that have one parent, or twice the same subset."""
        a, b = self, other
        if max(a.depth, b.depth) > _DEEPEST:
            return a, a
        while a.parent is not b.parent:
            if a.depth >= b.depth and a.parent is not None:
                a = a.parent
            elif b.parent is not None:
                b = b.parent
        return a, b


class OverlapCounter:
    """Some subsets, to ask in constant time whether one of them may overlap any other."""

    def __init__(self, subsets: Sequence[Subset]) -> None:
        roots = [subset.root for subset in subsets]
        self._keys = [(root.alias_set, root.disjoint_group, root) for root in roots]
        self._counts = Counter[Hashable]()
        for i in range(len(subsets)):
            self._count(i, 1)

    def _count(self, i: int, step: int) -> None:
        alias_set, group, root = self._keys[i]
        for key in (alias_set, (alias_set, group), root):
            self._counts[key] += step

    def overlaps_another(self, i: int) -> bool:
        alias_set, group, root = self._keys[i]
        return self._counts[root] > 1 or self._counts[alias_set] > self._counts[alias_set, group]

    def remove(self, i: int) -> None:
        self._count(i, -1)


def new_root(type_: BufferType, made_at: int, why_read_only: str = "") -> BufferAssignment:
    """A whole buffer that shares memory with nothing so far."""
    return BufferAssignment(Subset(RootBuffer(made_at, why_read_only), type_.shape), type_)
