"""When each allocation of a function needs its bytes.

Invariant: outside the positions from `first` to `last`, nothing reads or writes the buffer, unless
it escapes. The range ends with the last use of anything that may alias it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from xdsl.ir import Block, Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases, BufferUse, Group
from xdsl_bufferization.compat.ir_tree import ancestor_in
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.interfaces.data import Access, FreeModel, ViewModel
from xdsl_bufferization.interfaces.registry import model_of
from xdsl_bufferization.interfaces.types import is_buffer


@dataclass(eq=False, slots=True)
class Lifetime:
    buffer: OpResult
    group: Group
    anchor: Operation
    """The first op in the allocation's block that needs more than a view of it."""
    early_views: list[Operation]
    """The views of it that come before `anchor`, in order."""
    first: int
    last: int
    """Frees do not count."""
    outlives_iteration: bool
    """Whether it may still be needed when its op runs again."""


def lifetimes(aliases: Aliases) -> list[Lifetime]:
    """One for each new buffer, on the heap or the stack, in the order of `first`."""
    found = [one for g in aliases.groups if g.allocations for one in _of_group(g, aliases)]
    return sorted(found, key=lambda lifetime: lifetime.first)


def is_free(use: BufferUse) -> bool:
    """Whether `use` only frees. A callee that frees, or a reallocation, does more."""
    return use.access is Access.FREE and isinstance(model_of(use.op), FreeModel)


def _of_group(group: Group, aliases: Aliases) -> Iterator[Lifetime]:
    order = aliases.order
    uses_of: dict[SSAValue, list[BufferUse]] = {buffer: [] for buffer in group.allocations}
    last = order.defined_at(group.roots[-1])
    for use in group.uses:
        if (root := aliases.root(use.value)) in uses_of:
            uses_of[root].append(use)
        if not is_free(use):
            last = max(last, order.needed_until(use.op, group.start), order.end(use.op))

    # Only a block argument higher up in the same loop can keep it for the next iteration.
    latest_argument = -1
    for root in group.roots:
        if not isinstance(root, OpResult):
            latest_argument = order.defined_at(root)
        elif root in uses_of:
            loop = order.outermost_loop(root.op, 0) if group.carried else None
            anchor, views = _first_need(root.op, uses_of[root])
            first = order.position[anchor]
            outlives = loop is not None and latest_argument > loop.start
            yield Lifetime(root, group, anchor, views, first, max(first, last), outlives)


def _only_views(use: BufferUse) -> bool:
    """Whether the op may run later: it reads no memory, and gives nothing but a view."""
    if use.access is not Access.NONE or not isinstance(model_of(use.op), ViewModel):
        return False
    return len(use.op.results) == 1 and not any(map(is_buffer, operands_of(use.op)[1:]))


def _first_need(allocation: Operation, uses: list[BufferUse]) -> tuple[Operation, list[Operation]]:
    block, views = cast(Block, allocation.parent), list[Operation]()
    for use in uses:
        if use.op.parent is block and _only_views(use):
            views.append(use.op)
            continue
        if (op := ancestor_in(block, use.op)) is not None:
            return op, views
        break
    return cast(Operation, block.last_op), views
