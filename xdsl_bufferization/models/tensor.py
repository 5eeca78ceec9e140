"""tensor, but for its views, gathers and scatters."""

from collections.abc import Sequence
from itertools import product
from typing import cast

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufferization.dialects import arith, memref, tensor
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.data import (
    Access,
    AccessModel,
    DestinationModel,
    NewTensorModel,
)
from xdsl_bufferization.interfaces.extents import Dimension, Extent
from xdsl_bufferization.interfaces.insertion import InsertSliceModel
from xdsl_bufferization.interfaces.registry import register_stock
from xdsl_bufferization.interfaces.slices import Index, Slice, mixed
from xdsl_bufferization.interfaces.types import BufferType
from xdsl_bufferization.ir.raw import operands_of, ops_of
from xdsl_bufferization.models.element_loops import generate, if_below, inline
from xdsl_bufferization.models.memref import element_at


class QueryModel(AccessModel):
    """An op that gives a scalar, and has a twin on buffers with the same operands."""

    def __init__(self, access: Access, on_buffers: type[Operation]) -> None:
        super().__init__(access)
        self._on_buffers = on_buffers

    def bufferize(
        self, op: Operation, operands: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[SSAValue]:
        twin = self._on_buffers.create(operands=operands, result_types=op.result_types)
        return builder.insert(twin).results


class ExtractModel(QueryModel):
    def part(self, op: Operation, index: int) -> Slice:
        return element_at(op, 0)


class InsertModel(DestinationModel):
    """An op that puts its first operand into a part of its second."""

    def destinations(self, op: Operation) -> Sequence[int]:
        return (1,)

    def overwrites(self, op: Operation, destination: int) -> bool:
        return True


class InsertElementModel(InsertModel):
    def part(self, op: Operation, index: int) -> Slice | None:
        is_only_element = all(size == 1 for size in BufferType.of(op.results[0].type).shape)
        return None if is_only_element else element_at(op, 1)

    def bufferize(
        self, op: Operation, operands: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[SSAValue]:
        builder.insert(memref.StoreOp.create(operands=operands))
        return [operands[1]]


class StockInsertSliceModel(InsertSliceModel):
    def slice(self, op: Operation) -> Slice:
        return Slice.of(op, 2)


class SplatModel(NewTensorModel):
    def fill_value(self, op: Operation) -> SSAValue:
        return operands_of(op)[0]

    def write(
        self, op: Operation, operands: Sequence[SSAValue], buffer: SSAValue, builder: BufferBuilder
    ) -> None:
        builder.fill(operands[0], buffer)


class FromElementsModel(NewTensorModel):
    def write(
        self, op: Operation, operands: Sequence[SSAValue], buffer: SSAValue, builder: BufferBuilder
    ) -> None:
        if not operands:
            return
        shape = cast(tuple[int, ...], BufferType.of(buffer.type).shape)
        indices = [builder.index(i) for i in range(max(shape, default=0))]
        for element, where in zip(operands, product(*(indices[:n] for n in shape)), strict=True):
            builder.insert(memref.StoreOp.create(operands=[element, buffer, *where]))


class GenerateModel(NewTensorModel):
    def write(
        self, op: Operation, operands: Sequence[SSAValue], buffer: SSAValue, builder: BufferBuilder
    ) -> None:
        generate(builder, buffer, lambda inner, at: inline(inner, op.regions[0].block, at))


class PadModel(NewTensorModel):
    def _margins(self, op: Operation) -> tuple[Sequence[Index], Sequence[Index]]:
        pad = cast(tensor.PadOp, op)
        return mixed(pad.static_low, pad.low), mixed(pad.static_high, pad.high)

    def sizes(
        self, op: Operation, operands: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[Index]:
        low, high = self._margins(op)
        return [
            builder.add(builder.size(operands[0], i), builder.add(low[i], high[i]))
            if size is None
            else size
            for i, size in enumerate(BufferType.of(op.results[0].type).shape)
        ]

    def write(
        self, op: Operation, operands: Sequence[SSAValue], buffer: SSAValue, builder: BufferBuilder
    ) -> None:
        source, body = operands[0], op.regions[0].block
        inside = Slice.box(self._margins(op)[0], builder.sizes(source))
        constant = all(type(inner) is arith.ConstantOp for inner in ops_of(body)[:-1])
        if constant and all(argument.first_use is None for argument in body.args):
            builder.fill(inline(builder, body, body.args), buffer)
        else:
            # The body is defined on the margins alone. The copy replaces whatever is inside.
            def element(inner: BufferBuilder, at: Sequence[SSAValue]) -> SSAValue:
                bounds = [
                    (inner.insert(arith.SubiOp(i, inner.index(low))).result, inner.index(size))
                    for i, low, size in zip(at, inside.offsets, inside.sizes, strict=True)
                ]
                block = cast(Block, inner.anchor.parent)
                return if_below(
                    inner, bounds, lambda _: block.args[0], lambda edge: inline(edge, body, at)
                )

            generate(builder, buffer, element)
        _copy_into(builder, source, buffer, inside)

    def result_sizes(self, op: Operation, index: int) -> Sequence[Extent | None]:
        margins = zip(*self._margins(op), strict=True)
        source = operands_of(op)[0]
        return [Dimension(source, i) if both == (0, 0) else None for i, both in enumerate(margins)]


class ConcatModel(NewTensorModel):
    def _axis(self, op: Operation) -> int:
        return cast(IntegerAttr, op.properties["dim"]).value.data

    def sizes(
        self, op: Operation, operands: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[Index]:
        sizes: list[Index] = []
        for i, size in enumerate(BufferType.of(op.results[0].type).shape):
            total: Index = size or 0
            if size is None:
                for piece in operands if i == self._axis(op) else operands[:1]:
                    total = builder.add(total, builder.size(piece, i))
            sizes.append(total)
        return sizes

    def write(
        self, op: Operation, operands: Sequence[SSAValue], buffer: SSAValue, builder: BufferBuilder
    ) -> None:
        axis = self._axis(op)
        offsets: list[Index] = [0] * len(BufferType.of(buffer.type).shape)
        for piece in operands:
            part = Slice.box(offsets, builder.sizes(piece))
            _copy_into(builder, piece, buffer, part)
            offsets[axis] = builder.add(offsets[axis], part.sizes[axis])

    def result_sizes(self, op: Operation, index: int) -> Sequence[Extent | None]:
        axes = range(len(BufferType.of(op.results[0].type).shape))
        return [None if i == self._axis(op) else Dimension(operands_of(op)[0], i) for i in axes]

    def pieces(self, op: Operation) -> Sequence[Slice] | None:
        axis, pieces = self._axis(op), list[Slice]()
        offsets = [0] * len(BufferType.of(op.results[0].type).shape)
        for operand in operands_of(op):
            if None in (shape := BufferType.of(operand.type).shape):
                return None
            pieces.append(Slice.box(offsets, cast(tuple[int, ...], shape)))
            offsets[axis] += cast(int, shape[axis])
        return pieces if BufferType.of(op.results[0].type).is_static else None


def _copy_into(builder: BufferBuilder, source: SSAValue, buffer: SSAValue, part: Slice) -> None:
    shape = BufferType.of(source.type).shape
    if 0 not in shape and 0 not in BufferType.of(buffer.type).shape:
        builder.copy(source, builder.subview(buffer, part, shape))


register_stock(QueryModel(Access.NONE, memref.DimOp), tensor.DimOp)
register_stock(QueryModel(Access.NONE, memref.RankOp), tensor.RankOp)
register_stock(ExtractModel(Access.READ, memref.LoadOp), tensor.ExtractOp)
register_stock(InsertElementModel(), tensor.InsertOp)
register_stock(StockInsertSliceModel(), tensor.InsertSliceOp, tensor.ParallelInsertSliceOp)
register_stock(NewTensorModel(), tensor.EmptyOp)
register_stock(SplatModel(), tensor.SplatOp)
register_stock(FromElementsModel(), tensor.FromElementsOp)
register_stock(GenerateModel(), tensor.GenerateOp)
register_stock(PadModel(), tensor.PadOp)
register_stock(ConcatModel(), tensor.ConcatOp)
