"""Direct access to IR where xDSL's public way is slow, or quadratic on an op with many values."""

# pyright: reportPrivateUsage=false

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Attribute, Block, Operation, SSAValue


def operands_of(op: Operation) -> Sequence[SSAValue]:
    """The operands as a plain tuple, and not as a live view."""
    return cast(Sequence[SSAValue], op._operands)


def successors_of(op: Operation) -> tuple[Block, ...]:
    return op._successors


def ops_of(block: Block) -> list[Operation]:
    """The ops of `block` now: the list stays right while the block changes."""
    ops: list[Operation] = []
    op = block._first_op
    while op is not None:
        ops.append(op)
        op = op._next_op
    return ops


def retype(value: SSAValue, new_type: Attribute) -> None:
    """Changes a type in place, so that the value keeps its uses, name and location."""
    value._type = new_type
