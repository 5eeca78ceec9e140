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
    VectorType,
)
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.utils.hints import isa

from xdsl_bufferization.analysis.slices import constant_of
from xdsl_bufferization.dialects import affine, arith, memref
from xdsl_bufferization.interfaces.data import AllocationModel, ViewModel
from xdsl_bufferization.interfaces.registry import model_of

# A longer product counts as one unknown, or repeated squaring would double it at each step.
_MOST_UNKNOWNS = 8
_ARITHMETIC = frozenset(
    {
        affine.ApplyOp, affine.MaxOp, affine.MinOp, arith.AddiOp, arith.CeilDivSIOp,
        arith.CeilDivUIOp, arith.DivSIOp, arith.DivUIOp, arith.FloorDivSIOp, arith.IndexCastOp,
        arith.MaxSIOp, arith.MaxUIOp, arith.MinSIOp, arith.MinUIOp, arith.MuliOp, arith.RemSIOp,
        arith.RemUIOp, arith.SubiOp,
    }
)  # fmt: skip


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


Origin = SSAValue | tuple[SSAValue, int]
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
        self.origins: list[Origin] = []
        """Where each unknown was first seen."""

    def of(self, integer: SSAValue | int) -> Size:
        return Size(integer) if isinstance(integer, int) else self._solve(integer)[0]

    def shape(self, buffer: SSAValue) -> tuple[Size, ...]:
        """The dimensions of a ranked buffer. Two equal tuples prove the same shape."""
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

    def _unknown(self, origin: Origin, key: Hashable = None) -> Size:
        key = origin if key is None else key
        if key not in self._unknowns:
            self._unknowns[key] = Size(1, (len(self.origins),))
            self.origins.append(origin)
        return self._unknowns[key]

    def _opaque(self, value: SSAValue) -> tuple[Size, ...]:
        if not isa(value.type, MemRefType):
            return (self._unknown(value),)
        return tuple(
            self._unknown((value, axis)) if extent == DYNAMIC_INDEX else Size(extent)
            for axis, extent in enumerate(value.type.get_shape())
        )

    def _derive(self, value: SSAValue) -> tuple[Size, ...]:
        if not isinstance(value, OpResult):
            return self._opaque(value)
        if not isa(value.type, MemRefType):
            return (self._derive_integer(value),)
        shape = value.type.get_shape()
        derived = self._derive_shape(value, shape) if DYNAMIC_INDEX in shape else None
        if derived is None:
            return self._opaque(value)
        return tuple(
            size if extent == DYNAMIC_INDEX else Size(extent)
            for extent, size in zip(shape, derived, strict=True)
        )

    def _derive_shape(self, buffer: OpResult, shape: Sequence[int]) -> Sequence[Size] | None:
        op = buffer.op
        if (given := dynamic_sizes(buffer)) is not None:
            sizes = (self._known[size][0] for size in given)
            return [next(sizes) if extent == DYNAMIC_INDEX else Size(extent) for extent in shape]
        if not _inputs(buffer):
            return None
        source = self._known[op.operands[0]]
        if type(op) is memref.CollapseShapeOp:
            groups = [[axis.value.data for axis in group] for group in op.reassociation]
            return [
                self._product((buffer, i), [source[axis] for axis in group])
                for i, group in enumerate(groups)
            ]
        return source

    def _derive_integer(self, value: OpResult) -> Size:
        if (constant := constant_of(value)) is not None:
            return Size(constant)
        if not (inputs := [self._known[operand] for operand in _inputs(value)]):
            return self._unknown(value)
        op = value.op
        if type(op) is memref.DimOp:
            shape, (axis,) = inputs
            if not axis.unknowns and 0 <= axis.factor < len(shape):
                return shape[axis.factor]
            return self._unknown(value)
        if type(op) is arith.MuliOp and isinstance(value.type, IndexType):
            return self._product(value, [size for (size,) in inputs])
        if type(op) is arith.AddiOp:
            inputs.sort()
        return self._unknown(value, (type(op), value.type, *op.properties.values(), *inputs))

    def _product(self, origin: Origin, sizes: list[Size]) -> Size:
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


def dynamic_sizes(buffer: OpResult) -> Sequence[SSAValue] | None:
    """The operands that give each `?` in the shape of `buffer`, where its op has them."""
    model = model_of(op := buffer.op)
    if isinstance(model, AllocationModel):
        sizes = model.dynamic_sizes(op)
    elif isinstance(op, memref.ViewOp | memref.ReinterpretCastOp):
        sizes = op.sizes
    elif isinstance(op, memref.ExpandShapeOp):
        sizes = op.output_shape
    elif isinstance(model, ViewModel) and (part := model.slice(op)) is not None:
        sizes = [size for size in part.sizes if not isinstance(size, int)]
    else:
        return None
    shape = buffer.type.get_shape() if isa(buffer.type, MemRefType) else ()
    return sizes if len(sizes) == shape.count(DYNAMIC_INDEX) else None


def _inputs(value: SSAValue) -> Sequence[SSAValue]:
    """The values from which the size or shape of `value` follows."""
    if not isinstance(value, OpResult):
        return ()
    op = value.op
    if not isa(value.type, MemRefType):
        ranked_dim = type(op) is memref.DimOp and isa(op.operands[0].type, MemRefType)
        return op.operands if ranked_dim or type(op) in _ARITHMETIC else ()
    if DYNAMIC_INDEX not in value.type.get_shape():
        return ()
    if (sizes := dynamic_sizes(value)) is not None:
        return sizes
    if type(op) in (memref.CastOp, memref.MemorySpaceCastOp, memref.CollapseShapeOp):
        return op.operands if isa(op.operands[0].type, MemRefType) else ()
    return ()
