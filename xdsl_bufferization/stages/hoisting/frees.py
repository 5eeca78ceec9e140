"""Moves each free up its block, to right after the last op there that may use the buffer."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import cast

from xdsl.ir import Operation

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.lifetimes import Lifetimes
from xdsl_bufferization.interfaces import FreeModel
from xdsl_bufferization.ir.raw import operands_of, ops_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter


def free_after_last_use(aliases: Aliases, rewriter: IRRewriter) -> None:
    for free, last_use in reversed(list(_moves(aliases))):
        rewriter.move_before(cast(Operation, last_use.next_op), [free])


def _moves(aliases: Aliases) -> Iterator[tuple[Operation, Operation]]:
    """Each free that can move, and the op that it should follow."""
    order, lifetimes = aliases.order, Lifetimes(aliases)
    for block in order.loop_of:
        others: list[Operation] = []
        for op in ops_of(block):
            if not isinstance(model_of(op), FreeModel):
                others.append(op)
                continue
            group = aliases.group(operands_of(op)[0])
            # Memory that others know of may be used in ways that are not listed.
            if others and group.is_in_sight and not group.foreign:
                needed = max(map(order.defined_at, operands_of(op)))
                needed = max(needed, lifetimes.last_use_before(group, order.position[op]))
                last = bisect_left(others, needed, key=order.end)
                if last < len(others) - 1:
                    yield op, others[last]
