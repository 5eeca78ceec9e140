"""When each buffer of a function is last needed, and whether it outlives an iteration.

Invariant: a root is needed for as long as any value that it may become, in loops and in tasks too.
After that nothing reads or writes its memory, unless it escapes. Each question is one sweep against
the flow, with the strongest answer first.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import cast

from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.flow import edges_of_jump
from xdsl_bufferization.analysis.groups import BufferUse, Group
from xdsl_bufferization.analysis.order import Loop
from xdsl_bufferization.interfaces.control import Jump
from xdsl_bufferization.interfaces.data import Access, ViewModel
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.ir.raw import operands_of, successors_of
from xdsl_bufferization.models.lookup import allocation_model, model_of


@dataclass(eq=False, slots=True)
class Lifetime:
    """When a new buffer needs its bytes: from position `first` to `last`."""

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


class Lifetimes:
    def __init__(self, aliases: Aliases) -> None:
        self.aliases, self._order, self._flow = aliases, aliases.order, aliases.flow
        self._handed_on: dict[tuple[Loop, bool], set[SSAValue]] = {}
        self._latest_use: dict[Group, tuple[list[int], list[int]]] = {}

    def last_needed(self, root: SSAValue) -> int:
        """The position after which nothing uses or frees it."""
        return self._last_needed.get(root) or self._order.defined_at(root)

    def last_used(self, root: SSAValue) -> int:
        """The position after which nothing but a free uses it."""
        return self._last_used.get(root) or self._order.defined_at(root)

    @cached_property
    def _last_needed(self) -> dict[SSAValue, int]:
        return self._ends(self.aliases.uses)

    @cached_property
    def _last_used(self) -> dict[SSAValue, int]:
        return self._ends(use for use in self.aliases.uses if not use.is_free)

    def _ends(self, uses: Iterable[BufferUse]) -> dict[SSAValue, int]:
        order, flow = self._order, self._flow
        own = {root: order.defined_at(root) for root in (*flow.arriving, *flow.through_calls)}
        for use in uses:
            root = flow.root(use.value)
            own[root] = max(own.get(root, 0), self._end_of(use, order.defined_at(root)))
        if not flow.arriving and not flow.through_calls:
            return own
        ends: dict[SSAValue, int] = {}
        seen: set[SSAValue] = set()
        for root in sorted(own, key=own.__getitem__, reverse=True):
            ends.update(dict.fromkeys(flow.upstream([root], seen), own[root]))
        return ends

    def _end_of(self, use: BufferUse, defined_at: int) -> int:
        order = self._order
        end = max(order.needed_until(use.op, defined_at), order.end(use.op))
        if use.access is Access.ADDRESS:
            # An address tells buffers apart only while they live.
            users = (other.operation for result in use.op.results for other in result.uses)
            for op in (op for op in users if op in order.position):
                end = max(end, order.needed_until(op, defined_at), order.end(op))
        return min(end, order.last)

    def last_use_before(self, group: Group, position: int) -> int:
        """Where those uses of `group` end that start before `position`. Frees do not count."""
        if group not in self._latest_use:
            order, uses = self._order, [use for use in group.uses if not use.is_free]
            ends = [use.position for use in uses]
            if group.in_task:
                ends = [max(use.position, order.task_end(use.op, 0)) for use in uses]
            starts = [use.position for use in uses]
            self._latest_use[group] = starts, list(accumulate(ends, max, initial=0))
        starts, latest = self._latest_use[group]
        return latest[bisect_left(starts, position)]

    @cached_property
    def carried(self) -> set[SSAValue]:
        """The roots that may still be needed when their op runs again.

        They reach a block argument that stands above them.
        """
        order, seen, found = self._order, set[SSAValue](), set[SSAValue]()
        arguments = [value for value in self._flow.arriving if isinstance(value, BlockArgument)]
        for argument in sorted(arguments, key=order.defined_at):
            start = order.defined_at(argument)
            roots = self._flow.upstream([argument], seen)
            found.update(root for root in roots if order.defined_at(root) > start)
        return found

    def handed_on_by(self, loop: Loop, backwards: bool) -> set[SSAValue]:
        """The roots in `loop` that its jumps hand backwards, or else that they hand on at all."""
        if (loop, backwards) not in self._handed_on:
            order, jumps = self._order, self.jumps_of(loop)
            if backwards:
                jumps = [jump for jump in jumps if order.is_backward(jump)]
            values = [edge.value for jump in jumps for edge in edges_of_jump(jump)]
            inside = range(loop.start + 1, loop.end)
            found = self._flow.upstream(values, admits=lambda v: order.defined_at(v) in inside)
            self._handed_on[loop, backwards] = set(found)
        return self._handed_on[loop, backwards]

    def jumps_of(self, loop: Loop) -> Sequence[Jump]:
        """Those of its op, or for a cycle of branches those to its first block."""
        return self._jumps.get(loop.op or loop.first_block, ())

    @cached_property
    def _jumps(self) -> dict[Operation | Block | None, list[Jump]]:
        jumps: dict[Operation | Block | None, list[Jump]] = {}
        for jump in self._flow.jumps:
            if successors_of(jump.op):
                key = jump.target
            else:
                key = jump.op if jump.op.regions else jump.op.parent_op()
            jumps.setdefault(key, []).append(jump)
        return jumps

    def of_new_buffers(self) -> list[Lifetime]:
        """One for each new buffer, on the heap or the stack, in the order of `first`."""
        found = [one for group in self.aliases.groups for one in self._of_group(group)]
        return sorted(found, key=lambda lifetime: lifetime.first)

    def _of_group(self, group: Group) -> Iterator[Lifetime]:
        uses_of: dict[SSAValue, list[BufferUse]] = {buffer: [] for buffer in group.allocations}
        if not uses_of:
            return
        for use in group.uses:
            if (root := self._flow.root(use.value)) in uses_of:
                uses_of[root].append(use)
        # A call may give one new buffer as several results, and no edge connects those.
        is_followed = all(
            root in self._flow.arriving or allocation_model(root) for root in group.roots
        )
        shared_end = 0 if is_followed else max(map(self.last_used, group.roots))
        for root in group.roots:
            if isinstance(root, OpResult) and root in uses_of:
                anchor, views = _first_need(root.op, uses_of[root])
                first = self._order.position[anchor]
                last = max(first, self.last_used(root), shared_end)
                yield Lifetime(root, group, anchor, views, first, last, root in self.carried)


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
        if (op := block.find_ancestor_op_in_block(use.op)) is not None:
            return op, views
        break
    return cast(Operation, block.last_op), views
