"""What size a value has, one definition back. Models say it, and all analyses ask here."""

from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufferization.dialects import memref, tensor
from xdsl_bufferization.interfaces.extents import Dimension, Extent, Product
from xdsl_bufferization.interfaces.slices import constant_of
from xdsl_bufferization.interfaces.types import BufferType
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import model_of


def extents_of(value: SSAValue) -> list[Extent | None]:
    """For each dimension of a ranked tensor or buffer: a number, what gives it, or `None`."""
    shape = BufferType.of(value.type).shape
    if None not in shape or not isinstance(value, OpResult):
        return list(shape)
    model = model_of(value.op)
    told = model and model.result_sizes(value.op, value.index)
    if not told or len(told) != len(shape):
        return list(shape)
    return [extent if size is None else size for size, extent in zip(shape, told, strict=True)]


def dimension_asked_by(op: Operation) -> Dimension | None:
    """For a `memref.dim` or `tensor.dim` of a constant axis that its source has."""
    if type(op) not in (memref.DimOp, tensor.DimOp):
        return None
    source, index = operands_of(op)
    axis = constant_of(index)
    if axis is None or not 0 <= axis < len(BufferType.of(source.type).shape):
        return None
    return Dimension(source, axis)


def values_in(extent: Extent | None) -> list[SSAValue]:
    if isinstance(extent, Product):
        return [factor.value for factor in extent.factors]
    if isinstance(extent, Dimension):
        return [extent.value]
    return [extent] if isinstance(extent, SSAValue) else []
