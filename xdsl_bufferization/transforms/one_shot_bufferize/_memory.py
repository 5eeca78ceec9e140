"""Where tensors would lie in memory, before any buffer exists.

A `Root` is a buffer, and a `Place` is a part of one. Roots that may be the same memory at run
time are in one `Pool`. Within a pool, two roots are still apart if they are of one family.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from typing import Final

from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufferization.analysis.slices import Ranges, are_disjoint, contains, ranges_of
from xdsl_bufferization.interfaces import BufferType, Slice
from xdsl_bufferization.interfaces.slices import static
from xdsl_bufferization.interfaces.types import Numbers

SEPARATE: Final = object()
"""The family of allocations, arguments and constants."""

_DEEPEST = 32
"""Places below more views than this are taken to overlap, which keeps comparing them cheap."""


class Undefined:
    """The contents of an empty tensor."""


UNDEFINED: Final = Undefined()
Recipe = Undefined | SSAValue | Attribute
"""Contents that are cheaper to make again than to copy: none, or one scalar everywhere."""


@dataclass(eq=False, slots=True)
class Held:
    """How a tensor is held."""

    place: "Place"
    type: BufferType
    recipe: Recipe | None = None


@dataclass(eq=False, slots=True)
class Read:
    """Operand `index` of `op` needs the contents of `value`."""

    op: Operation
    index: int
    value: SSAValue
    held: Held
    can_remake: bool = False
    """The operand is a destination with a recipe, so it can do without the old memory."""
    pinned: bool = False
    """It needs the whole of this very memory, however its op accesses the operand."""


class Pool:
    """Roots that may share memory, and the reads that are still to come from any of them."""

    __slots__ = (
        "born",
        "is_borrowed",
        "last_pin",
        "last_read",
        "last_write",
        "leader",
        "read_only",
        "reads",
    )

    def __init__(self, born: int, read_only: str) -> None:
        self.leader: Pool | None = None
        self.born = born
        self.read_only = read_only
        self.is_borrowed = False
        """It may be a buffer that the input already had."""
        self.last_read = self.last_pin = self.last_write = 0
        self.reads: list[tuple[int, int, Read]] = []

    @property
    def last_use(self) -> int:
        return max(self.last_read, self.last_write)

    def expect(self, until: int, number: int, read: Read) -> None:
        """`number` is unique, and breaks ties."""
        heappush(self.reads, (until, number, read))
        self.last_read = max(self.last_read, until)
        if read.pinned:
            self.last_pin = max(self.last_pin, until)

    def reads_up_to(self, horizon: int) -> Iterator[Read]:
        """Takes no time for the later ones, since they are below these in the heap."""
        pending = [0]
        for i in pending:
            if i < len(self.reads) and self.reads[i][0] <= horizon:
                yield self.reads[i][2]
                pending += (2 * i + 1, 2 * i + 2)

    def forget_before(self, position: int) -> None:
        while self.reads and self.reads[0][0] < position:
            heappop(self.reads)

    def absorb(self, other: "Pool") -> None:
        if other is self:
            return
        other.leader = self
        if len(other.reads) > len(self.reads):
            self.reads, other.reads = other.reads, self.reads
        for entry in other.reads:
            heappush(self.reads, entry)
        other.reads = []
        self.born = min(self.born, other.born)
        self.last_read = max(self.last_read, other.last_read)
        self.last_pin = max(self.last_pin, other.last_pin)
        self.last_write = max(self.last_write, other.last_write)
        self.read_only = self.read_only or other.read_only
        self.is_borrowed |= other.is_borrowed


class Root:
    """A buffer of its own, or a stand-in for any one of `sources`."""

    __slots__ = ("_born", "_pool", "_read_only", "family", "sources", "visible", "written")

    def __init__(self, born: int, read_only: str = "") -> None:
        """`read_only` says why it may not be written, if so."""
        self._born, self._read_only, self._pool = born, read_only, Pool(born, read_only)
        self.family: object = SEPARATE
        self.sources: list[Root] = []
        self.written = False
        self.visible = False
        """Somebody else gave it, and can see what is written to it."""

    @property
    def pool(self) -> Pool:
        pool = self._pool
        while pool.leader is not None:
            pool.leader = pool.leader.leader or pool.leader
            pool = pool.leader
        self._pool = pool
        return pool

    @property
    def born(self) -> int:
        return self._born if self.family is SEPARATE else self.pool.born

    @property
    def read_only(self) -> str:
        return self._read_only if self.family is SEPARATE else self.pool.read_only

    def forbid_writes(self, why: str) -> None:
        self._read_only = self.pool.read_only = why

    def may_be(self, sources: Sequence["Root"], family: object = None) -> None:
        self.family = family or self
        self.sources += sources
        for source in sources:
            source.pool.absorb(self.pool)
            if self.written:
                source.mark_written()

    def mark_written(self) -> list["Root"]:
        """Marks it and all that it may be. Returns the roots that were not marked before."""
        marked: list[Root] = []
        pending = [self]
        while pending:
            if not (root := pending.pop()).written:
                root.written = True
                marked.append(root)
                pending += root.sources
        return marked


class Place:
    """A part of a root. The same part with the same indexing is the same object, if provable."""

    __slots__ = ("_children", "base", "depth", "parent", "ranges", "root", "shape")

    def __init__(
        self,
        root: Root,
        shape: Numbers,
        parent: "Place | None" = None,
        ranges: Ranges | None = None,
    ) -> None:
        self.root, self.shape, self.parent, self.ranges = root, shape, parent, ranges
        self.depth: int = 0 if parent is None else parent.depth + 1
        self.base: Place = self
        """The place with the same elements in the same order that is no reshape."""
        self._children: dict[Hashable, Place] = {}

    def sliced(self, part: Slice | None) -> "Place":
        if part is None:
            return self
        ranges = ranges_of(part)
        if (child := self._children.get(ranges)) is None:
            child = self._children[ranges] = Place(self.root, static(part.sizes), self, ranges)
        return child

    def reshaped(self, shape: Numbers, how: Hashable) -> "Place":
        """`how` tells reshapes of the base apart where the shape is dynamic."""
        # The number of elements settles one dynamic size.
        base, known = self.base, shape.count(None) <= (0 not in shape)
        if known and shape == base.shape:
            return base
        key = ("reshape", shape if known else how)
        if (child := base._children.get(key)) is None:
            child = base._children[key] = Place(self.root, shape, base)
            child.base = base
        return child

    def somewhere_in(self, shape: Numbers) -> "Place":
        return Place(self.root, shape, self)

    def overlaps(self, other: "Place") -> bool:
        mine, theirs = self.root, other.root
        if mine is not theirs:
            return mine.family is not theirs.family and mine.pool is theirs.pool
        a, b = self._part_ways(other)
        return (
            a is b or a.ranges is None or b.ranges is None or not are_disjoint(a.ranges, b.ranges)
        )

    def is_within(self, outer: "Place") -> bool:
        if self.root is not outer.root or self.depth > _DEEPEST:
            return False
        inner: Place | None = self
        while inner is not None and inner.depth > outer.depth:
            inner = inner.parent
        if inner is None or inner.parent is not outer.parent:
            return False
        return inner is outer or bool(
            inner.ranges and outer.ranges and contains(outer.ranges, inner.ranges)
        )

    def _part_ways(self, other: "Place") -> tuple["Place", "Place"]:
        """The ancestors of both that are siblings, or twice the same place."""
        a, b = self, other
        if max(a.depth, b.depth) > _DEEPEST:
            return a, a
        while a.parent is not b.parent:
            if a.depth >= b.depth and a.parent is not None:
                a = a.parent
            elif b.parent is not None:
                b = b.parent
        return a, b


class Crowd:
    """Some places, to ask in constant time whether one of them may overlap any other."""

    def __init__(self, places: Sequence[Place]) -> None:
        self._keys = [(p.root.pool, p.root.family, p.root) for p in places]
        self._counts = Counter[Hashable]()
        for i in range(len(places)):
            self._count(i, 1)

    def _count(self, i: int, step: int) -> None:
        pool, family, root = self._keys[i]
        for key in (pool, (pool, family), root):
            self._counts[key] += step

    def is_shared(self, i: int) -> bool:
        pool, family, root = self._keys[i]
        return self._counts[root] > 1 or self._counts[pool] > self._counts[pool, family]

    def remove(self, i: int) -> None:
        self._count(i, -1)


def separate(type_: BufferType, born: int, read_only: str = "") -> Held:
    """A whole buffer that shares memory with nothing so far."""
    return Held(Place(Root(born, read_only), type_.shape), type_)
