"""The ops of vector that touch tensors or buffers."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import AffineMapAttr, VectorType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr

from xdsl_bufferization.dialects import arith, vector
from xdsl_bufferization.interfaces.control import RegionModel
from xdsl_bufferization.interfaces.data import DestinationModel, Model
from xdsl_bufferization.interfaces.registry import register_stock
from xdsl_bufferization.interfaces.slices import Slice, constant_of
from xdsl_bufferization.interfaces.types import BufferType
from xdsl_bufferization.ir.constants import splat_element
from xdsl_bufferization.ir.raw import operands_of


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

    def reads_destination(self, op: Operation, destination: int) -> bool:
        return False


class TransferWriteModel(WriteModel):
    def part(self, op: Operation, index: int) -> Slice | None:
        box = _transferred(op, 1, operands_of(op)[0])
        if box is None or box.sizes != BufferType.of(operands_of(op)[1].type).shape:
            return box
        return None if all(constant_of(offset) == 0 for offset in box.offsets) else box

    def overwrites(self, op: Operation, destination: int) -> bool:
        masked = cast(vector.TransferWriteOp, op).mask or isinstance(op.parent_op(), vector.MaskOp)
        return not masked and _transferred(op, 1, operands_of(op)[0]) is not None

    def uniform_value(self, op: Operation) -> SSAValue | Attribute | None:
        """A vectorized fill is a transfer of equal lanes over the whole destination."""
        if not self.overwrites(op, 1) or self.part(op, 1) is not None:
            return None
        lanes = operands_of(op)[0].owner
        if type(lanes) is vector.BroadcastOp and not isinstance(lanes.source.type, VectorType):
            return lanes.source
        return splat_element(lanes.value) if type(lanes) is arith.ConstantOp else None


class LinearAccessModel(Model):
    """A gather or scatter adds its lanes' indices to an address, whatever the strides are."""

    def dense_operands(self, op: Operation) -> Sequence[int]:
        return (0,)


class VectorScatterModel(LinearAccessModel, WriteModel):
    pass


class MaskModel(RegionModel):
    """Its region holds one op and no other, and it gives that op's results."""

    def takes_new_ops(self, op: Operation) -> bool:
        return False


register_stock(TransferReadModel(), vector.TransferReadOp)
register_stock(TransferWriteModel(1), vector.TransferWriteOp)
register_stock(Model(), vector.LoadOp, vector.MaskedLoadOp, vector.ExpandLoadOp)
register_stock(LinearAccessModel(), vector.GatherOp)
register_stock(VectorScatterModel(0), vector.ScatterOp)
register_stock(WriteModel(1), vector.StoreOp)
register_stock(WriteModel(0), vector.MaskedStoreOp, vector.CompressStoreOp)
register_stock(MaskModel(), vector.MaskOp)
