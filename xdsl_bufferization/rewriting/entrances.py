"""The place before a loop, be it an op or a cycle of branches."""

from typing import cast

from xdsl.ir import Block, Operation
from xdsl.rewriter import BlockInsertPoint

from xdsl_bufferization.analysis.order import Loop, ProgramOrder
from xdsl_bufferization.dialects import cf
from xdsl_bufferization.rewriting.rewriter import IRRewriter


def entrance_of(loop: Loop, order: ProgramOrder, rewriter: IRRewriter) -> Operation:
    """The loop op, or a branch that is the only way into the cycle, made where there is none."""
    if loop.op is not None:
        return loop.op
    header = cast(Block, loop.first_block)
    entries = [use for use in header.uses if order.position[use.operation] < order.position[header]]
    if len(entries) == 1 and type(entries[0].operation) is cf.BranchOp:
        return entries[0].operation
    block = Block(arg_types=header.arg_types)
    block.add_op(branch := cf.BranchOp(header, *block.args))
    branch.location = entries[0].operation.location
    rewriter.insert_block(block, BlockInsertPoint.before(header))
    order.insert_preheader(block, header)
    for use in entries:
        rewriter.set_successor(use.operation, use.index, block)
    return branch
