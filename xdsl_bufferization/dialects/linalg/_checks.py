"""The checks that the structured ops share."""

from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.ops import YieldOp

from xdsl_bufferization.dialects._checks import expect
from xdsl_bufferization.dialects.linalg._syntax import element_type, tensor_types


def verify_structure(op: LinalgStructuredOperation) -> None:
    """xDSL's check of maps and shapes, and ours of the results and the terminator."""
    outputs = op.outputs
    expect(op, outputs, "an output")
    expect(op, list(op.result_types) == tensor_types(outputs), "a result for each tensor output")
    LinalgStructuredOperation.verify_(op)
    last = op.body.block.last_op
    yields = isinstance(last, YieldOp) and list(last.operand_types)
    expect(
        op,
        yields == [element_type(output) for output in outputs],
        "its body to yield one element of each output",
    )
