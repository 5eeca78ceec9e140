"""One view of every structured op, for the layers above."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.attrs import IteratorType
from xdsl.ir import Block, BlockArgument, Operation, SSAValue
from xdsl.ir.affine import AffineMap

from xdsl_bufferization.dialects.linalg._dimensional import (
    BroadcastOp,
    MapOp,
    ReduceOp,
    TransposeOp,
)
from xdsl_bufferization.dialects.linalg._generic import GenericOp
from xdsl_bufferization.dialects.linalg._named import NAMED_OPS

STRUCTURED_OPS: tuple[type[Operation], ...] = (
    GenericOp,
    MapOp,
    ReduceOp,
    BroadcastOp,
    TransposeOp,
    *NAMED_OPS.values(),
)
"""Every op that `structure` takes. The tuple is long: look `type(op)` up in a set made of it."""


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
