"""Steps through the tree of ops and blocks that xDSL lacks, or takes slowly."""

from collections.abc import Iterable, Iterator
from typing import cast

from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufferization.compat.raw_ir import ops_of


def block_of(value: SSAValue) -> Block:
    owner = value.owner
    return cast(Block, owner.parent if isinstance(owner, Operation) else owner)


def ancestor_in(block: Block | None, op: Operation | None) -> Operation | None:
    """The op of `block` that is or holds `op`."""
    while op is not None and op.parent is not block:
        op = op.parent_op()
    return op


def ops_by_block(root: Operation) -> Iterator[list[Operation]]:
    """The ops of each block under `root`, outer blocks first."""
    parents = [root]
    for parent in parents:
        for region in parent.regions:
            for block in region.blocks:
                ops = ops_of(block)
                parents += [op for op in ops if op.regions]
                yield ops


def move_before(anchor: Operation, ops: Iterable[Operation]) -> None:
    for op in ops:
        op.detach()
        cast(Block, anchor.parent).insert_op_before(op, anchor)
