"""The ops of vector that touch tensors or buffers."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import AffineMapAttr, VectorType
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr

from xdsl_bufferization.analysis.slices import constant_of
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import vector
from xdsl_bufferization.interfaces.control import RegionModel
from xdsl_bufferization.interfaces.data import DestinationModel, Model
from xdsl_bufferization.interfaces.registry import register_stock
from xdsl_bufferization.interfaces.slices import Slice
from xdsl_bufferization.interfaces.types import BufferType


def _transferred(op: Operation, source: int, lanes: SSAValue) -> Slice | None:
    """The box that a transfer covers, or `None` where that is the whole or is not known."""
    operands, vector_type = operands_of(op), cast(VectorType, lanes.type)
    buffer = BufferType.of(operands[source].type)
    if vector_type.get_num_scalable_dims() or isinstance(buffer.element, VectorType):
        return None
    sizes = [1] * len(buffer.shape)
    results = cast(AffineMapAttr, op.properties["permutation_map"]).data.results
    for result, size in zip(results, vector_type.get_shape(), strict=False):
        if isinstance(result, AffineDimExpr):
            sizes[result.position] = size
    return Slice.box(operands[source + 1 : source + 1 + len(sizes)], sizes)


class TransferReadModel(Model):
    def part(self, op: Operation, index: int) -> Slice | None:
        return _transferred(op, 0, op.results[0])


class WriteModel(DestinationModel):
    def __init__(self, destination: int) -> None:
        self._destinations = (destination,)

    def destinations(self, op: Operation) -> Sequence[int]:
        return self._destinations


class TransferWriteModel(WriteModel):
    def part(self, op: Operation, index: int) -> Slice | None:
        box = _transferred(op, 1, operands_of(op)[0])
        if box is None or box.sizes != BufferType.of(operands_of(op)[1].type).shape:
            return box
        return None if all(constant_of(offset) == 0 for offset in box.offsets) else box

    def overwrites(self, op: Operation, destination: int) -> bool:
        masked = cast(vector.TransferWriteOp, op).mask or isinstance(op.parent_op(), vector.MaskOp)
        return not masked and _transferred(op, 1, operands_of(op)[0]) is not None


class MaskModel(RegionModel):
    """Its region holds one op and no other, and it gives that op's results."""


register_stock(TransferReadModel(), vector.TransferReadOp)
register_stock(TransferWriteModel(1), vector.TransferWriteOp)
register_stock(Model(), vector.LoadOp, vector.MaskedLoadOp, vector.GatherOp, vector.ExpandLoadOp)
register_stock(WriteModel(1), vector.StoreOp)
register_stock(WriteModel(0), vector.MaskedStoreOp, vector.ScatterOp, vector.CompressStoreOp)
register_stock(MaskModel(), vector.MaskOp)
