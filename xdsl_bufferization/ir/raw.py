"""Reads IR directly where xDSL's public way is slow."""

# pyright: reportPrivateUsage=false

from collections.abc import Callable, Sequence
from operator import attrgetter

from xdsl.ir import Block, Operation, SSAValue

# Plain tuples, and not live views.
operands_of: Callable[[Operation], Sequence[SSAValue]] = attrgetter("_operands")
successors_of: Callable[[Operation], tuple[Block, ...]] = attrgetter("_successors")


def ops_of(block: Block) -> list[Operation]:
    """The ops of `block` now: the list stays right while the block changes."""
    ops: list[Operation] = []
    op = block._first_op
    while op is not None:
        ops.append(op)
        op = op._next_op
    return ops
