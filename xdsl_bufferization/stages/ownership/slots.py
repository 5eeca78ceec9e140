"""Names the elements of containers, their *slots*, and says which may be the same."""

from collections.abc import Callable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from xdsl.dialects.builtin import AffineMapAttr
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineExpr

from xdsl_bufferization.dialects import arith, memref
from xdsl_bufferization.interfaces.slices import constant_of
from xdsl_bufferization.interfaces.types import BufferType, is_buffer
from xdsl_bufferization.ir.raw import operands_of

_Entry = TypeVar("_Entry")

LONGEST_CHAIN = 16
"""How many ops are searched for what a number is computed from."""


class SlotIndex(NamedTuple):
    """`base + offset`, or just `offset`."""

    base: SSAValue | None
    offset: int = 0

    @staticmethod
    def of(value: SSAValue, offset: int = 0) -> "SlotIndex":
        for _ in range(LONGEST_CHAIN):
            if (number := constant_of(value)) is not None:
                return SlotIndex(None, number + offset)
            if not isinstance(op := value.owner, arith.AddiOp | arith.SubiOp):
                break
            is_sum = isinstance(op, arith.AddiOp)
            if (number := constant_of(op.rhs)) is not None:
                value, offset = op.lhs, offset + (number if is_sum else -number)
            elif is_sum and (number := constant_of(op.lhs)) is not None:
                value, offset = op.rhs, offset + number
            else:
                break
        return SlotIndex(value, offset)


SlotIndices = tuple[SlotIndex | None, ...]
"""`None` may be any index."""

SlotHome = SSAValue | Operation | None
"""An allocation, an argument or the definition of a global. `None` may be any container."""


class ContainerSlot(NamedTuple):
    element: object
    """The type of the buffers that it holds."""
    home: SlotHome
    indices: SlotIndices

    @property
    def is_exact(self) -> bool:
        return self.home is not None and None not in self.indices

    def blurred(self, varies: Callable[[SSAValue], bool]) -> "ContainerSlot":
        """With any index in the place of those that depend on a value that `varies`."""
        kept = (None if i and i.base and varies(i.base) else i for i in self.indices)
        return self._replace(indices=tuple(kept))

    def may_be(self, other: "ContainerSlot") -> bool:
        """For a slot whose home may be the same."""
        if self.home is None or other.home is None:
            return True
        pairs = zip(self.indices, other.indices, strict=False)
        return not any(a and b and a.base is b.base and a.offset != b.offset for a, b in pairs)


def any_indices(container: SSAValue) -> SlotIndices:
    return (None,) * max(len(BufferType.of(container.type).shape), 1)


def without_casts(container: SSAValue) -> SSAValue:
    for _ in range(LONGEST_CHAIN):
        if not isinstance(op := container.owner, memref.CastOp):
            break
        container = op.source
    return container


def indices_of(access: Operation, container: SSAValue) -> SlotIndices:
    """Those at which the op loads from `container`, or stores to it."""
    numbers = [value for value in operands_of(access) if not is_buffer(value)]
    if isinstance(access, memref.LoadOp | memref.StoreOp):
        return tuple(map(SlotIndex.of, numbers))
    map_ = access.properties.get("map")
    if access.dialect_name() != "affine" or not isinstance(map_, AffineMapAttr):
        return any_indices(container)
    return tuple(_affine_index(result, numbers) for result in map_.data.results)


def _affine_index(expression: AffineExpr, dimensions: Sequence[SSAValue]) -> SlotIndex | None:
    if isinstance(expression, AffineDimExpr):
        return SlotIndex.of(dimensions[expression.position])
    return SlotIndex(None, expression.value) if isinstance(expression, AffineConstantExpr) else None


def _bases(slot: ContainerSlot) -> tuple[object, ...]:
    return tuple(index and (index.base,) for index in slot.indices)


class SlotMap(Generic[_Entry]):
    """Slots whose indices differ only in their offsets are apart, so a search skips them."""

    def __init__(self) -> None:
        self.entries: dict[ContainerSlot, _Entry] = {}
        self._sorted: dict[object, dict[SlotHome, dict[object, dict[ContainerSlot, None]]]] = {}

    def __setitem__(self, slot: ContainerSlot, entry: _Entry) -> None:
        self.entries[slot] = entry
        kinds = self._sorted.setdefault(slot.element, {}).setdefault(slot.home, {})
        kinds.setdefault(_bases(slot), {})[slot] = None

    def pop(self, slot: ContainerSlot) -> _Entry:
        kinds, bases = self._sorted[slot.element][slot.home], _bases(slot)
        del kinds[bases][slot]
        if not kinds[bases]:
            del kinds[bases]
        return self.entries.pop(slot)

    def that_may_be(self, slot: ContainerSlot) -> Iterator[ContainerSlot]:
        homes, bases = self._sorted.get(slot.element, {}), _bases(slot)
        for home in homes if slot.home is None else (slot.home, None):
            for kind, slots in homes.get(home, {}).items():
                if home is None or slot.home is None or kind != bases:
                    yield from filter(slot.may_be, slots)
                elif slot in slots:
                    yield slot
