"""One view of every structured op, and the checks that they share."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.attrs import IteratorType
from xdsl.dialects.linalg.ops import YieldOp
from xdsl.ir import Block, BlockArgument, Operation, SSAValue
from xdsl.ir.affine import AffineMap

from xdsl_bufferization.dialects._op_parts import require
from xdsl_bufferization.dialects.linalg._syntax import element_type, tensor_types


class Structure(NamedTuple):
    """A structured op as the `linalg.generic` that it stands for.

    The operands are the inputs and then the outputs. Each has one map and one body argument.
    """

    inputs: Sequence[SSAValue]
    outputs: Sequence[SSAValue]
    indexing_maps: tuple[AffineMap, ...]
    iterator_types: tuple[IteratorType, ...]
    body: Block
    arguments: tuple[BlockArgument, ...]


def structure(op: Operation) -> Structure:
    """The structure of `op`, which is an instance of one of `STRUCTURED_OPS`."""
    op = cast(LinalgStructuredOperation, op)
    inputs, body = op.inputs, op.regions[0].block
    return Structure(
        inputs,
        op.operands[len(inputs) :],
        tuple([entry.data for entry in op.get_indexing_maps().data]),
        tuple([entry.data for entry in op.get_iterator_types().data]),
        body,
        body.args,
    )


def verify_structure(op: LinalgStructuredOperation) -> None:
    """xDSL's check of maps and shapes, and ours of the results and the terminator."""
    outputs = op.outputs
    require(op, outputs, "an output")
    require(op, list(op.result_types) == tensor_types(outputs), "a result for each tensor output")
    LinalgStructuredOperation.verify_(op)
    last = op.body.block.last_op
    yields = isinstance(last, YieldOp) and list(last.operand_types)
    require(
        op,
        yields == [element_type(output) for output in outputs],
        "its body to yield one element of each output",
    )
