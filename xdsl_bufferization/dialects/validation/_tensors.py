"""The sizes and elements of tensor ops."""

from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType
from xdsl.ir import Operation
from xdsl.utils.hints import isa

from xdsl_bufferization.dialects import arith, bufferization, tensor
from xdsl_bufferization.dialects._checks import (
    AnyTensor,
    check_indices,
    check_same_elements,
    element_count,
    element_of,
    require,
    shape_of,
    shapes_agree,
    value_shape,
)
from xdsl_bufferization.dialects.validation._table import rule

_SIZES = "expected an operand for each dynamic size of the result"


@rule(tensor.CastOp)
def _cast(op: tensor.CastOp) -> None:
    check_same_elements(op.source.type, op.dest.type)


@rule(arith.BitcastOp, arith.ExtFOp, arith.TruncFOp)
def _element_cast(op: Operation) -> None:
    """The other casts of arith check this in their own `verify_`."""
    source, result = op.operands[0].type, op.results[0].type
    if any(isinstance(type_, AnyTensor) for type_ in (source, result)):
        is_same = source.name == result.name and shape_of(source) == shape_of(result)
        require(is_same, "the result must have the shape of the operand")


@rule(tensor.EmptyOp)
def _empty(op: tensor.EmptyOp) -> None:
    require(value_shape(op.tensor).count(DYNAMIC_INDEX) == len(op.dynamic_sizes), _SIZES)


@rule(bufferization.AllocTensorOp)
def _alloc_tensor(op: bufferization.AllocTensorOp) -> None:
    if op.copy is None:
        require(value_shape(op.tensor).count(DYNAMIC_INDEX) == len(op.dynamic_sizes), _SIZES)
    else:
        require(not op.dynamic_sizes, "a copy takes no sizes")


@rule(tensor.ExtractOp)
def _extract(op: tensor.ExtractOp) -> None:
    check_indices(op.tensor, op.indices)


@rule(tensor.InsertOp)
def _insert(op: tensor.InsertOp) -> None:
    check_indices(op.dest, op.indices)


@rule(tensor.FromElementsOp)
def _from_elements(op: tensor.FromElementsOp) -> None:
    count = element_count(op.result.type)
    require(count == len(op.elements), "expected an operand for each element of a static result")


@rule(tensor.PadOp)
def _pad(op: tensor.PadOp) -> None:
    check_same_elements(op.source.type, op.result.type)
    low, high = op.static_low.get_values(), op.static_high.get_values()
    parts = zip(low, value_shape(op.source), high, strict=True)
    padded = [DYNAMIC_INDEX if DYNAMIC_INDEX in part else sum(part) for part in parts]
    require(
        shapes_agree(padded, value_shape(op.result)),
        "each size of the result must be the source's and its padding",
    )
    body = op.region.block
    require(all(type == IndexType() for type in body.arg_types), "the body must take indices")
    require(
        isinstance(body.last_op, tensor.YieldOp)
        and body.last_op.operand_types == (element_of(op.result.type),),
        "the body must yield one element of the result",
    )


@rule(bufferization.MaterializeInDestinationOp)
def _materialize(op: bufferization.MaterializeInDestinationOp) -> None:
    if isa(op.dest.type, AnyTensor):
        require(op.result_types == (op.dest.type,), "expected a result of the destination's type")
        require(
            op.writable is None and op.restrict is None,
            "only a buffer can be marked 'writable' or 'restrict'",
        )
    else:
        require(not op.results, "a destination that is a buffer gives no result")
        require(op.writable is not None, "a destination that is a buffer must be marked 'writable'")
