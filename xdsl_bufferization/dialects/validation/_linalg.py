"""The results, bodies and sizes of structured ops."""

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, TensorType, VectorType
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir import Operation
from xdsl.ir.affine import AffineDimExpr
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from xdsl_bufferization.dialects import linalg
from xdsl_bufferization.dialects._checks import require, shape_of
from xdsl_bufferization.dialects.linalg.structured import STRUCTURED_OPS, Structure, structure
from xdsl_bufferization.dialects.validation._table import rule


@rule(linalg.FillOp, linalg.BroadcastOp, linalg.TransposeOp)
def _operands(op: LinalgStructuredOperation) -> None:
    """The verifiers of these stock ops leave out the check that the others share."""
    require(len(op.operands) == 2, "expected one input and one output")
    # xDSL takes a vector for a shaped operand. To MLIR it is one element, to fill with.
    if not isinstance(op.operands[0].type, VectorType):
        LinalgStructuredOperation.verify_(op)


@rule(*STRUCTURED_OPS)
def _structured(op: Operation) -> None:
    parts = structure(op)
    outputs = [output.type for output in parts.outputs]
    require(
        all(isinstance(type, TensorType | MemRefType) for type in outputs),
        "each output must be a ranked tensor or memref",
    )
    require(
        list(op.result_types) == [type for type in outputs if isa(type, TensorType)],
        "expected a result of the type of each tensor output",
    )
    last = parts.body.last_op
    require(
        isinstance(last, linalg.YieldOp)
        and list(last.operand_types) == [arg.type for arg in parts.arguments[len(parts.inputs) :]],
        "the body must yield one element of each output",
    )
    _check_sizes(op, parts)


def _check_sizes(op: Operation, parts: Structure) -> None:
    """xDSL checks no size once one is dynamic. MLIR goes on if it knows each loop's range."""
    shapes = [shape_of(type) or () for type in op.operand_types]
    if not any(DYNAMIC_INDEX in shape for shape in shapes):
        return
    ranges: dict[int, int] = {}
    for shape, indexing in zip(shapes, parts.indexing_maps, strict=True):
        for size, index in zip(shape, indexing.results, strict=False):
            if isinstance(index, AffineDimExpr):
                ranges.setdefault(index.position, size)
    if DYNAMIC_INDEX in ranges.values() or len(ranges) != len(parts.iterator_types):
        return
    first, last = [0] * len(ranges), [ranges[loop] - 1 for loop in range(len(ranges))]
    for number, (shape, indexing) in enumerate(zip(shapes, parts.indexing_maps, strict=True)):
        for dim, (size, index) in enumerate(zip(shape, indexing.results, strict=False)):
            reach = max(index.eval(first, []), index.eval(last, [])) + 1
            fits = reach == size if isinstance(index, AffineDimExpr) else reach <= size
            if size > 0 and not fits:
                raise VerifyException(
                    f"size {dim} of operand {number} is {size}, but the loops need {reach}"
                )


@rule(linalg.IndexOp)
def _index(op: linalg.IndexOp) -> None:
    if isinstance(parent := op.parent_op(), LinalgStructuredOperation):
        loops = len(parent.get_iterator_types())
        require(0 <= op.dim.value.data < loops, "expected the number of a loop")
