"""Tidies up after ops that have been replaced."""

from collections.abc import Iterable

from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufferization.dialects import arith, tensor
from xdsl_bufferization.interfaces.data import ViewModel
from xdsl_bufferization.ir.raw import operands_of, ops_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import fill_value, model_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.shrinking.indexing import tensor_structure


def _is_fill(op: Operation) -> bool:
    return fill_value(op) is not None and tensor_structure(op) is not None


def erase_with_operands(op: Operation, rewriter: IRRewriter) -> None:
    """Erases `op`, and the empty tensors, fills and views that only it used."""
    pending = [op]
    while pending:
        if (dead := pending.pop()).parent is None:
            continue
        operands = operands_of(dead)
        rewriter.erase(dead)
        pending += [value.op for value in operands if isinstance(value, OpResult) and _idle(value)]


def _idle(value: OpResult) -> bool:
    op = value.op
    if any(result.first_use for result in op.results):
        return False
    is_view = op.dialect_name() == "tensor" and isinstance(model_of(op), ViewModel)
    return is_view or isinstance(op, tensor.EmptyOp | arith.ConstantOp) or _is_fill(op)


def sink_fills(values: Iterable[SSAValue], rewriter: IRRewriter) -> None:
    """Moves the fills among `values`, which have lost users, down to the first that is left."""
    makers = dict.fromkeys(value.op for value in values if isinstance(value, OpResult))
    fills = dict.fromkeys(op for op in makers if op.parent is not None and _is_fill(op))
    for block in dict.fromkeys(map(block_of, fills)):
        waiting: dict[SSAValue, Operation] = {}
        for op in ops_of(block):
            if waiting:
                used = (value for inner in op.walk() for value in operands_of(inner))
                rewriter.move_before(op, [waiting.pop(value) for value in used if value in waiting])
            if op in fills and isinstance(op.operands[-1].owner, tensor.EmptyOp):
                waiting[op.results[0]] = op
