"""Upper bounds for dynamic sizes, from the range of values that each integer can have.

    %n = affine.min affine_map<(d0)[s0] -> (8, s0 - d0)>(%i)[%end]
    %tile = memref.alloc(%n) : memref<?xf32>          // at most 32 bytes

A whole dimension is never negative, but its factors may be: `min(y, 2) * min(y, 2)` has no bound.
"""

from collections.abc import Callable
from functools import cached_property, reduce
from typing import NamedTuple, cast

from xdsl.dialects.builtin import IntegerType, MemRefType
from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineConstantExpr

from xdsl_bufferization.analysis.extents import dimension_asked_by
from xdsl_bufferization.analysis.order import ProgramOrder
from xdsl_bufferization.analysis.sizes import MOST_BYTES, Size, Sizes, element_bytes, product
from xdsl_bufferization.dialects import affine, arith, scf
from xdsl_bufferization.interfaces.data import ViewModel
from xdsl_bufferization.interfaces.slices import constant_of
from xdsl_bufferization.interfaces.types import BufferType, is_buffer

_DEPTH = 8
"""How many ops of arithmetic are looked through."""
_LARGEST = (1 << 63) - 1


class Interval(NamedTuple):
    """The signed values from `low` to `high`, both included."""

    low: int
    high: int

    def times(self, other: "Interval") -> "Interval":
        corners = [a * b for a in self for b in other]
        return Interval(min(corners), max(corners))


_ANY = Interval(-_LARGEST - 1, _LARGEST)
_NOT_NEGATIVE = Interval(0, _LARGEST)


def _unsigned_minimum(a: Interval, b: Interval) -> Interval:
    limits = [one.high for one in (a, b) if one.low >= 0]
    return Interval(0, min(limits)) if limits else _ANY


def _quotient(a: Interval, b: Interval) -> Interval:
    return Interval(0, -(-a.high // b.low)) if a.low >= 0 and b.low > 0 else _ANY


_RULES: dict[type, Callable[[Interval, Interval], Interval]] = {
    arith.AddiOp: lambda a, b: Interval(a.low + b.low, a.high + b.high),
    arith.SubiOp: lambda a, b: Interval(a.low - b.high, a.high - b.low),
    arith.MuliOp: Interval.times,
    arith.MinSIOp: lambda a, b: Interval(min(a.low, b.low), min(a.high, b.high)),
    arith.MaxSIOp: lambda a, b: Interval(max(a.low, b.low), max(a.high, b.high)),
    arith.MinUIOp: _unsigned_minimum,
    arith.RemUIOp: lambda _, b: Interval(0, b.high - 1) if b.low > 0 else _ANY,
    arith.RemSIOp: lambda _, b: Interval(1 - b.high, b.high - 1) if b.low > 0 else _ANY,
    arith.SelectOp: lambda a, b: Interval(min(a.low, b.low), max(a.high, b.high)),
    arith.DivSIOp: _quotient,
    arith.DivUIOp: _quotient,
    arith.CeilDivSIOp: _quotient,
    arith.CeilDivUIOp: _quotient,
    arith.FloorDivSIOp: _quotient,
}
"""The range of a result, from those of the op's last two operands, if it does not overflow."""


class SizeBounds:
    """Answers for the buffers of one function."""

    def __init__(self, order: ProgramOrder, sizes: Sizes) -> None:
        self._order, self._sizes = order, sizes
        self._ranges: dict[SSAValue, Interval] = {}

    def bytes_at_most(self, size: Size, op: Operation, slices: bool = True) -> Size | None:
        """A static size that is enough whenever `op`, whose result has `size`, runs.

        With `slices`, the length of a slice is at most that of its source.
        """
        shapes = [self._sizes.shape(v) for v in op.results if type(v.type) is MemRefType]
        dimensions = [d for shape in shapes for d in shape if d.factor > 0]
        whole = {d.unknowns[0] for d in dimensions if len(d.unknowns) == 1}
        ranges: list[Interval] = []
        for unknown in size.unknowns:
            low, high = self._of_unknown(unknown, _DEPTH)
            if slices and (extent := self._source_length(unknown, op)) is not None:
                low, high = 0, min(high, extent)
            if unknown in whole:
                low, high = max(low, 0), max(high, 0)
            ranges.append(Interval(low, high))
        elements = reduce(Interval.times, ranges, Interval(1, 1)).high
        most = size.factor * max(elements, 0)
        return Size(most) if most <= MOST_BYTES else None

    def bytes_in_last_trip(self, buffer: OpResult) -> Size | None:
        """Enough for each trip of the loop whose counter gives its size, and about what one needs.

        A size may be the counter, or one more or less. All such sizes are greatest at once.
        """
        loop = buffer.op.parent_op()
        if type(loop) is not scf.ForOp or constant_of(loop.step) != 1:
            return None
        if loop.get_attr_or_prop("unsignedCmp") or constant_of(loop.lb) not in (0, 1):
            return None
        counter = self._sizes.of(loop.body.block.args[0])

        def greatest(size: Size) -> Size | None:
            origin = self._sizes.origins[size.unknowns[0]]
            op = origin.op if isinstance(origin, OpResult) else None
            terms = [self._sizes.of(value) for value in op.operands] if op else []
            is_next = type(op) is arith.AddiOp and sorted(terms) == sorted([counter, Size(1)])
            is_previous = type(op) is arith.SubiOp and terms == [counter, Size(1)]
            if size == counter or is_next or is_previous:
                return self._sizes.of(loop.ub)
            return None

        return self._with_dimensions(buffer, greatest)

    def bytes_of_whole_source(self, buffer: OpResult) -> Size | None:
        """Enough where each size that is the length of a slice is that of the slice's source."""

        def greatest(size: Size) -> Size | None:
            view, extent = self._first_slices.get(size.unknowns[0], (None, None))
            is_made = view is not None and self._order.is_available(view, buffer.op)
            return extent if is_made else None

        return self._with_dimensions(buffer, greatest)

    def _with_dimensions(
        self, buffer: OpResult, greatest: Callable[[Size], Size | None]
    ) -> Size | None:
        """`greatest` may bound each unknown that alone gives a dimension."""
        shape, element = (
            self._sizes.shape(buffer),
            element_bytes(BufferType.of(buffer.type).element),
        )
        bounds = [
            product([Size(size.factor), bound])
            if len(size.unknowns) == 1 and (bound := greatest(Size(1, size.unknowns))) is not None
            else size
            for size in shape
        ]
        if element is None or tuple(bounds) == shape:
            return None
        total = product([Size(element), *bounds])
        return total if 0 <= total.factor <= MOST_BYTES else None

    def _of_unknown(self, unknown: int, depth: int) -> Interval:
        origin = self._sizes.origins[unknown]
        return self._range(origin, depth) if isinstance(origin, SSAValue) else _NOT_NEGATIVE

    def _range(self, value: SSAValue, depth: int) -> Interval:
        if value not in self._ranges:
            possible = _range_of_type(value.type)
            if depth == 0:
                return possible
            found = self._derive(value, depth - 1)
            may_wrap = found.low < possible.low or found.high > possible.high
            self._ranges[value] = possible if may_wrap else found
        return self._ranges[value]

    def _derive(self, value: SSAValue, depth: int) -> Interval:
        if (constant := constant_of(value)) is not None:
            return Interval(constant, constant)
        if isinstance(value, BlockArgument):
            return self._of_counter(value, depth)
        op = cast(Operation, value.owner)
        if type(op) in _RULES:
            return _RULES[type(op)](*(self._range(v, depth) for v in op.operands[-2:]))
        if type(op) in (arith.IndexCastOp, arith.ExtSIOp, arith.TruncIOp):
            return self._range(op.operands[0], depth)
        if type(op) in (arith.IndexCastUIOp, arith.ExtUIOp):
            source = self._range(op.operands[0], depth)
            unsigned = Interval(0, 2 * _range_of_type(op.operands[0].type).high + 1)
            return source if source.low >= 0 else unsigned
        if isinstance(op, affine.MinOp):
            limits = [e.value for e in op.map.data.results if isinstance(e, AffineConstantExpr)]
            return Interval(_ANY.low, min(limits, default=_LARGEST))
        if dimension_asked_by(op) is not None:
            size = self._sizes.of(value)
            factors = [self._of_unknown(unknown, depth) for unknown in size.unknowns]
            high = reduce(Interval.times, factors, Interval(size.factor, size.factor)).high
            return Interval(0, min(max(high, 0), _LARGEST))
        return _ANY

    def _of_counter(self, value: BlockArgument, depth: int) -> Interval:
        loop = value.block.parent_op()
        if type(loop) is not scf.ForOp or value.index != 0:
            return _ANY
        start, end = (self._range(bound, depth) for bound in loop.operands[:2])
        # A negative bound is a large one to a loop that compares without sign.
        if start.low < 0 or end.low < 0:
            return _ANY
        return Interval(start.low, max(start.low, end.high - 1))

    def _source_length(self, unknown: int, op: Operation) -> int | None:
        view, extent = self._first_slices.get(unknown, (None, Size(0)))
        is_made = view is not None and self._order.is_available(view, op)
        return extent.factor if is_made and not extent.unknowns else None

    @cached_property
    def _first_slices(self) -> dict[int, tuple[SSAValue, Size]]:
        """For an unknown, the first slice of that length and its source's. A static one wins."""
        found: dict[int, tuple[SSAValue, Size]] = {}
        for op, model in zip(self._order.ops, self._order.models, strict=True):
            if not isinstance(model, ViewModel) or not is_buffer(op.results[0]):
                continue
            if (part := model.slice(op)) is None:
                continue
            shape = self._sizes.shape(op.operands[0])
            for length, stride, extent in zip(part.sizes, part.strides, shape, strict=True):
                size = self._sizes.of(length)
                is_one_unknown = size.factor == 1 and len(size.unknowns) == 1
                if extent.factor and extent != size and constant_of(stride) and is_one_unknown:
                    _, known = found.setdefault(size.unknowns[0], (op.results[0], extent))
                    if known.unknowns and not extent.unknowns:
                        found[size.unknowns[0]] = op.results[0], extent
        return found


def _range_of_type(type_: Attribute) -> Interval:
    if not isinstance(type_, IntegerType):
        return _ANY
    half = 1 << max(type_.bitwidth - 1, 0)
    return Interval(-half, half - 1)
