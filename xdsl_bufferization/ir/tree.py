"""Steps through the tree of ops and blocks that xDSL lacks, or takes slowly."""

from collections.abc import Iterator
from typing import cast

from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsolatedFromAbove


def block_of(node: SSAValue | Operation) -> Block:
    """The block that defines a value, or that holds an op."""
    owner = node if isinstance(node, Operation) else node.owner
    return cast(Block, owner.parent if isinstance(owner, Operation) else owner)


def ancestors(op: Operation) -> Iterator[Operation]:
    """The ops around `op`, from the inside out."""
    while (parent := op.parent_op()) is not None:
        yield parent
        op = parent


def is_isolated(op: Operation) -> bool:
    """Whether its regions are known to use no value from outside."""
    return op.has_trait(IsolatedFromAbove, value_if_unregistered=False)


def last_op_in(op: Operation) -> Operation:
    """The op at which a forward walk of `op` ends: `op` itself if it holds none."""
    while True:
        blocks = (region.last_block for region in reversed(op.regions))
        inner = next((block.last_op for block in blocks if block and block.last_op), None)
        if inner is None:
            return op
        op = inner


def ops_ended_by(op: Operation) -> Iterator[Operation]:
    """The ops whose `last_op_in` is `op`, from the inside out."""
    if op.regions and last_op_in(op) is not op:
        return
    yield op
    inner = op
    while inner.next_op is None and (owner := inner.parent_op()) is not None:
        if last_op_in(owner) is not op:
            return
        yield owner
        inner = owner
