"""The affine and vector ops that read or write memory."""

from typing import Any

from xdsl.ir import Operation

from xdsl_bufferization.dialects import affine, vector
from xdsl_bufferization.dialects._checks import AnyTensor, require, value_shape
from xdsl_bufferization.dialects.validation._table import rule


@rule(affine.LoadOp, affine.StoreOp, affine.VectorLoadOp, affine.VectorStoreOp)
def _affine_access(op: Any) -> None:
    count = len(op.map.data.results)
    require(count == len(value_shape(op.memref)), "expected an index for each dimension")


@rule(vector.MaskedLoadOp)
def _masked_load(op: vector.MaskedLoadOp) -> None:
    require(op.pass_thru.type == op.result.type, "pass_thru must have the type of the result")
    require(value_shape(op.mask) == value_shape(op.result), "the mask must have the result's shape")


@rule(vector.MaskedStoreOp)
def _masked_store(op: vector.MaskedStoreOp) -> None:
    shape = value_shape(op.value_to_store)
    require(value_shape(op.mask) == shape, "the mask must have the shape of the value")


@rule(vector.TransferWriteOp)
def _transfer_write(op: Operation) -> None:
    target = op.operands[1].type
    require(
        op.result_types == ((target,) if isinstance(target, AnyTensor) else ()),
        "a tensor gives a result of its type, and a buffer gives none",
    )
