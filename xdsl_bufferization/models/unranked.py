"""Builds buffers whose rank only the running program knows."""

from typing import NamedTuple

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Block, SSAValue

from xdsl_bufferization.dialects import arith, memref, scf
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.types import BufferType

_INDEX = IndexType()


class RunTimeShape(NamedTuple):
    sizes: SSAValue
    """A new `memref<?xindex>` with the size of each dimension."""
    elements: SSAValue

    @staticmethod
    def of(buffer: SSAValue, builder: BufferBuilder) -> "RunTimeShape":
        rank = builder.insert(memref.RankOp.create(operands=[buffer], result_types=[_INDEX]))
        sizes = builder.allocate(BufferType(_INDEX, (None,)), rank.results)
        block = Block([end := scf.YieldOp()], arg_types=[_INDEX, _INDEX])
        end.location = builder.anchor.location
        body, (axis, count) = builder.before(end), block.args
        size = body.insert(memref.DimOp.create(operands=[buffer, axis], result_types=[_INDEX]))
        body.insert(memref.StoreOp.create(operands=[size.result, sizes, axis]))
        end.operands = [body.insert(arith.MuliOp(count, size)).result]
        zero, one = builder.index(0), builder.index(1)
        return RunTimeShape(sizes, builder.insert(scf.ForOp(zero, rank, one, [one], block)).res[0])

    def allocate_flat(self, like: BufferType, builder: BufferBuilder) -> SSAValue:
        """A new buffer of one dimension with as many elements."""
        return builder.allocate(
            BufferType(like.element, (None,), space=like.space), [self.elements]
        )

    def reshape(self, flat: SSAValue, builder: BufferBuilder) -> SSAValue:
        """An unranked view of `flat` with this shape."""
        unranked = BufferType.of(flat.type)._replace(shape=(), ranked=False).memref()
        view = memref.ReshapeOp.create(operands=[flat, self.sizes], result_types=[unranked])
        return builder.insert(view).results[0]

    def flat_copy(self, buffer: SSAValue, builder: BufferBuilder) -> SSAValue:
        flat = self.allocate_flat(BufferType.of(buffer.type), builder)
        builder.copy(buffer, self.reshape(flat, builder), "an unranked buffer may have gaps")
        return flat
