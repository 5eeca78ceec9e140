"""Ops that move elements about, and have no form on buffers: pack, unpack, gather and scatter."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import DenseArrayBase, IndexType, IntegerType
from xdsl.ir import Block, Operation, Region, SSAValue

from xdsl_bufferization.dialects import arith, linalg, memref, scf, tensor
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.data import DestinationModel, NewTensorModel
from xdsl_bufferization.interfaces.registry import register_stock
from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.interfaces.types import BufferType
from xdsl_bufferization.models.element_loops import generate, if_below, load
from xdsl_bufferization.models.tensor import InsertModel


def _numbers(op: Operation, name: str) -> Sequence[int]:
    array = op.properties.get(name)
    return () if array is None else cast(DenseArrayBase[IntegerType], array).get_values()


def _rank(value: SSAValue) -> int:
    return len(BufferType.of(value.type).shape)


class PackModel(InsertModel):
    def bufferize(
        self, op: Operation, operands: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[SSAValue]:
        pack, (source, target) = cast(linalg.PackOp, op), operands[:2]
        rank, tiled = _rank(source), _numbers(op, "inner_dims_pos")

        def element(inner: BufferBuilder, at: Sequence[SSAValue]) -> SSAValue:
            plain = dict(zip(_numbers(op, "outer_dims_perm") or range(rank), at, strict=False))
            for dimension, tile, within in zip(tiled, pack.tiles(), at[rank:], strict=True):
                start = inner.insert(arith.MuliOp(plain[dimension], inner.index(tile)))
                plain[dimension] = inner.insert(arith.AddiOp(start, within)).result
            indices = [plain[dimension] for dimension in range(rank)]
            if (padding := pack.padding_value) is None:
                return load(inner, source, indices)
            bounds = [(plain[i], inner.index(inner.size(source, i))) for i in tiled]
            return if_below(inner, bounds, lambda b: load(b, source, indices), lambda _: padding)

        generate(builder, target, element)
        return [target]


class UnPackModel(InsertModel):
    def bufferize(
        self, op: Operation, operands: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[SSAValue]:
        source, target = operands[:2]
        tiles = cast(linalg.UnPackOp, op).tiles()

        def element(inner: BufferBuilder, at: Sequence[SSAValue]) -> SSAValue:
            outer, within = list(at), list[SSAValue]()
            for dimension, tile in zip(_numbers(op, "inner_dims_pos"), tiles, strict=True):
                size = inner.index(tile)
                outer[dimension] = inner.insert(arith.DivUIOp(at[dimension], size)).result
                within.append(inner.insert(arith.RemUIOp(at[dimension], size)).result)
            order = _numbers(op, "outer_dims_perm") or range(len(at))
            return load(inner, source, [*(outer[i] for i in order), *within])

        generate(builder, target, element)
        return [target]


def _addressed(
    builder: BufferBuilder,
    at: Sequence[SSAValue],
    coordinates: SSAValue,
    chosen: Sequence[int],
    rank: int,
) -> list[SSAValue]:
    """Where element `at` of the gathered or scattered slices lies in the whole tensor."""
    batch, rest = at[: _rank(coordinates) - 1], at[_rank(coordinates) - 1 :]
    present = [i for i in range(rank) if len(rest) == rank or i not in chosen]
    indices = dict(zip(present, rest, strict=True))
    for number, dimension in enumerate(chosen):
        index = load(builder, coordinates, [*batch, builder.index(number)])
        if not isinstance(index.type, IndexType):
            index = builder.insert(arith.IndexCastOp(index, IndexType())).result
        indices[dimension] = index
    return [indices[dimension] for dimension in range(rank)]


class GatherModel(NewTensorModel):
    def sizes(
        self, op: Operation, operands: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[Index]:
        batch, chosen = builder.sizes(operands[1])[:-1], _numbers(op, "gather_dims")
        keeps_units = len(batch) + _rank(operands[0]) == _rank(op.results[0])
        sizes = enumerate(builder.sizes(operands[0]))
        return batch + [1 if i in chosen else n for i, n in sizes if keeps_units or i not in chosen]

    def write(
        self, op: Operation, operands: Sequence[SSAValue], buffer: SSAValue, builder: BufferBuilder
    ) -> None:
        (source, coordinates), chosen = operands, _numbers(op, "gather_dims")

        def element(inner: BufferBuilder, at: Sequence[SSAValue]) -> SSAValue:
            return load(inner, source, _addressed(inner, at, coordinates, chosen, _rank(source)))

        generate(builder, buffer, element)


class ScatterModel(DestinationModel):
    def destinations(self, op: Operation) -> Sequence[int]:
        return (1,)

    def bufferize(
        self, op: Operation, operands: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[SSAValue]:
        source, target, coordinates = operands
        zero, one, at = builder.index(0), builder.index(1), list[SSAValue]()
        for size in [builder.index(size) for size in builder.sizes(source)]:
            body = Block([end := scf.YieldOp()], arg_types=[IndexType()])
            end.location = op.location
            builder.insert(scf.ForOp(zero, size, one, (), Region(body)))
            builder = builder.before(end)
            at.append(body.args[0])
        where = _addressed(builder, at, coordinates, _numbers(op, "scatter_dims"), _rank(target))
        builder.insert(memref.StoreOp.create(operands=[load(builder, source, at), target, *where]))
        return [target]


register_stock(PackModel(), linalg.PackOp)
register_stock(UnPackModel(), linalg.UnPackOp)
register_stock(GatherModel(), tensor.GatherOp)
register_stock(ScatterModel(), tensor.ScatterOp)
