"""Lets a cycle of branches be asked what a loop op is."""

from typing import cast

from xdsl.ir import Block, Operation, Region

from xdsl_bufferization.analysis.order import Loop, ProgramOrder
from xdsl_bufferization.ir.tree import block_of


def first_op_of(loop: Loop) -> Operation:
    """The loop op, or the first op of the cycle."""
    return loop.op or cast(Operation, cast(Block, loop.first_block).first_op)


def is_in_cycle(op: Operation, cycle: Loop, order: ProgramOrder) -> bool:
    """A block may lie among those of a cycle without being a part of it."""
    header = cast(Block, cycle.first_block)
    region, block = cast(Region, header.parent), block_of(op)
    while block.parent is not region:
        block = cast(Block, block.parent_block())
    return order.dominators(region).dominates(header, block)
