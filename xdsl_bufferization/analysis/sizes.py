"""How many bytes a buffer takes, and which dynamic sizes are provably equal."""

from collections.abc import Hashable, Iterable, Sequence
from math import prod
from typing import NamedTuple

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    ComplexType,
    FixedBitwidthType,
    IndexType,
    MemRefType,
    TensorType,
    VectorType,
    i64,
)
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.utils.hints import isa

from xdsl_bufferization.analysis.extents import dimension_asked_by, extents_of, values_in
from xdsl_bufferization.dialects import affine, arith
from xdsl_bufferization.interfaces.extents import Dimension, Extent, Product
from xdsl_bufferization.interfaces.slices import constant_of
from xdsl_bufferization.interfaces.types import BufferType

MOST_BYTES = 1 << 48
"""More than any memory. A larger buffer is never planned, so that sums stay within 63 bits."""

# A longer product counts as one unknown, or repeated squaring would double it at each step.
_MOST_UNKNOWNS = 8
_SIGNED_LESS_THAN = 2
_ARITHMETIC = frozenset(
    {
        affine.ApplyOp, affine.MaxOp, affine.MinOp, arith.AddiOp, arith.CeilDivSIOp,
        arith.CeilDivUIOp, arith.DivSIOp, arith.DivUIOp, arith.FloorDivSIOp, arith.IndexCastOp,
        arith.MaxSIOp, arith.MaxUIOp, arith.MinSIOp, arith.MinUIOp, arith.MuliOp, arith.RemSIOp,
        arith.RemUIOp, arith.SubiOp,
    }
)  # fmt: skip

OTHER_INTEGER_OPS = frozenset(
    {
        arith.AndIOp, arith.CmpiOp, arith.ConstantOp, arith.ExtSIOp, arith.ExtUIOp,
        arith.IndexCastUIOp, arith.OrIOp, arith.SelectOp, arith.ShLIOp, arith.ShRSIOp,
        arith.ShRUIOp, arith.TruncIOp, arith.XOrIOp,
    }
)  # fmt: skip
"""These too may be repeated elsewhere to compute a size, but get no number of their own."""


def round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit


def element_bytes(element: Attribute) -> int | None:
    """The distance between neighbours in a buffer, on a 64-bit target. None where unknown."""
    if isinstance(element, IndexType):
        return 8
    if isa(element, ComplexType):
        part = element_bytes(element.element_type)
        return part and 2 * part
    if isa(element, VectorType):
        part = element_bytes(element.element_type)
        if part is None or element.get_num_scalable_dims():
            return None
        *rows, lanes = element.get_shape() or (1,)
        return prod(rows) * _power_of_two(lanes * part)
    if isinstance(element, FixedBitwidthType):
        return _power_of_two((element.bitwidth + 7) // 8)
    return None


def natural_alignment(element: Attribute) -> int:
    """An alignment that is enough for any load or store of `element`."""
    size = element_bytes(element) or 8
    return size & -size


def static_bytes(type_: Attribute) -> int | None:
    """The bytes of the elements of a memref type. None where that is no known constant."""
    if not isa(type_, MemRefType) or DYNAMIC_INDEX in (shape := type_.get_shape()):
        return None
    element = element_bytes(type_.element_type)
    return element and element * prod(shape)


def _power_of_two(at_least: int) -> int:
    return 1 << max(at_least - 1, 0).bit_length()


SizeOrigin = SSAValue | tuple[SSAValue, int]
"""An integer, or a buffer and one of its dimensions."""


class Size(NamedTuple):
    """`factor` times some numbers that only the running program knows, each named by an index."""

    factor: int
    unknowns: tuple[int, ...] = ()

    def covers(self, other: "Size") -> bool:
        """Whether this is provably at least `other`."""
        return self.unknowns == other.unknowns and self.factor >= other.factor


def product(sizes: Iterable[Size]) -> Size:
    factor, unknowns = 1, list[int]()
    for size in sizes:
        factor *= size.factor
        unknowns += size.unknowns
    return Size(factor, tuple(sorted(unknowns)))


class Sizes:
    """Value numbering for sizes, computed on demand.

    Two values with the same `Size` are equal wherever both are in scope. Different `Size`s prove
    nothing.
    """

    def __init__(self) -> None:
        # An integer has one entry, a ranked buffer one for each dimension.
        self._known: dict[SSAValue, tuple[Size, ...]] = {}
        self._unknowns: dict[Hashable, Size] = {}
        self.origins: list[SizeOrigin] = []
        """Where each unknown was first seen."""

    def of(self, integer: SSAValue | int) -> Size:
        return Size(integer) if isinstance(integer, int) else self._solve(integer)[0]

    def shape(self, buffer: SSAValue) -> tuple[Size, ...]:
        """The dimensions of a ranked buffer or tensor. Two equal tuples prove the same shape."""
        return self._solve(buffer)

    def bytes(self, buffer: SSAValue) -> Size | None:
        """The bytes of the elements of `buffer`. None where it is unranked or they are opaque."""
        if not isa(buffer.type, MemRefType):
            return None
        element = element_bytes(buffer.type.element_type)
        return None if element is None else product([Size(element), *self._solve(buffer)])

    def _solve(self, wanted: SSAValue) -> tuple[Size, ...]:
        known, stack, entered = self._known, [wanted], set[SSAValue]()
        while stack:
            if (value := stack[-1]) in known:
                stack.pop()
                continue
            missing = [other for other in _inputs(value) if other not in known]
            if missing and value not in entered:
                entered.add(value)
                stack += missing
            else:
                # Still missing: an unreachable block defines the value in terms of itself.
                known[value] = self._opaque(value) if missing else self._derive(value)
        return known[wanted]

    def _unknown(self, origin: SizeOrigin, key: Hashable = None) -> Size:
        key = origin if key is None else key
        if key not in self._unknowns:
            self._unknowns[key] = Size(1, (len(self.origins),))
            self.origins.append(origin)
        return self._unknowns[key]

    def _opaque(self, value: SSAValue) -> tuple[Size, ...]:
        if not _has_shape(value):
            return (self._unknown(value),)
        shape = enumerate(BufferType.of(value.type).shape)
        return tuple(self._unknown((value, i)) if n is None else Size(n) for i, n in shape)

    def _derive(self, value: SSAValue) -> tuple[Size, ...]:
        if not isinstance(value, OpResult):
            return self._opaque(value)
        if not _has_shape(value):
            return (self._derive_integer(value),)
        extents = enumerate(extents_of(value))
        return tuple(self._of_extent(extent, (value, axis)) for axis, extent in extents)

    def _of_extent(self, extent: Extent | None, origin: SizeOrigin) -> Size:
        if extent is None:
            return self._unknown(origin)
        if isinstance(extent, Product):
            return self._product(origin, [self._of_extent(f, origin) for f in extent.factors])
        if isinstance(extent, Dimension):
            return self._known[extent.value][extent.axis]
        return Size(extent) if isinstance(extent, int) else self._known[extent][0]

    def _derive_integer(self, value: OpResult) -> Size:
        if (constant := constant_of(value)) is not None:
            return Size(constant)
        if not (inputs := [self._known[operand] for operand in _inputs(value)]):
            return self._unknown(value)
        op = value.op
        if (dimension := dimension_asked_by(op)) is not None:
            return inputs[0][dimension.axis]
        if type(op) is arith.MuliOp and isinstance(value.type, IndexType):
            return self._product(value, [size for (size,) in inputs])
        if type(op) is arith.SelectOp:
            compared, otherwise = (size for (size,) in inputs)
            return otherwise if self._is_dimension(compared) else self._unknown(value)
        is_back_to_index = type(op) is arith.IndexCastOp and isinstance(value.type, IndexType)
        if is_back_to_index and (source := self._before_widening(inputs[0][0])) is not None:
            return source
        if type(op) is arith.AddiOp:
            inputs.sort()
        return self._unknown(value, (type(op), value.type, *op.properties.values(), *inputs))

    def _origin_of(self, size: Size) -> SizeOrigin | None:
        is_one_unknown = size.factor == 1 and len(size.unknowns) == 1
        return self.origins[size.unknowns[0]] if is_one_unknown else None

    def _before_widening(self, size: Size) -> Size | None:
        """For an `i64` that was cast from an index, that index. PyTorch casts there and back."""
        origin = self._origin_of(size)
        if not isinstance(origin, OpResult) or type(origin.op) is not arith.IndexCastOp:
            return None
        known = self._known.get(origin.op.operands[0])
        return known[0] if known and origin.type == i64 else None

    def _is_dimension(self, size: Size) -> bool:
        return isinstance(self._origin_of(self._before_widening(size) or size), tuple)

    def _product(self, origin: SizeOrigin, sizes: list[Size]) -> Size:
        size = product(sizes)
        # With a negative factor, a greater one would not mean a greater size.
        if len(size.unknowns) > _MOST_UNKNOWNS or not 0 <= size.factor < 1 << 63:
            return self._unknown(origin)
        return size


def is_arithmetic(op: Operation) -> bool:
    """Whether `op` computes an integer from its operands alone."""
    return type(op) in _ARITHMETIC


def never_fails(op: Operation) -> bool:
    """Whether `op` is arithmetic that may run whatever its operands are."""
    if not is_arithmetic(op):
        return False
    if isinstance(map_ := op.properties.get("map"), AffineMapAttr):
        return all(result.is_pure_affine() for result in map_.data.results)
    divides = "div" in op.name or "rem" in op.name
    return not divides or (constant_of(op.operands[1]) or 0) > 0


def _has_shape(value: SSAValue) -> bool:
    return type(value.type) in (MemRefType, TensorType)


def _inputs(value: SSAValue) -> Sequence[SSAValue]:
    """The values from which the size or shape of `value` follows."""
    if not isinstance(value, OpResult):
        return ()
    if _has_shape(value):
        return [source for extent in extents_of(value) for source in values_in(extent)]
    if (dimension := dimension_asked_by(value.op)) is not None:
        return [dimension.value]
    if type(value.op) is arith.SelectOp:
        condition, _, otherwise = value.op.operands
        compared = _tested_for_negative(condition)
        return () if compared is None else [compared, otherwise]
    return value.op.operands if is_arithmetic(value.op) else ()


def _tested_for_negative(condition: SSAValue) -> SSAValue | None:
    """`%n` of `arith.cmpi slt, %n, %zero`, with which a reshape looks for a size of -1."""
    op = condition.owner
    if not isinstance(op, arith.CmpiOp) or op.predicate.value.data != _SIGNED_LESS_THAN:
        return None
    return op.lhs if constant_of(op.rhs) == 0 else None
