"""The allocations that feed the state of a loop or the result of a branch, and how long each lives.

Call it an event when one of them is first written, and let the age of a value be the number of
events since that of its own buffer. Invariant: if no value is used at an age of N or more, N
buffers taken in turn can stand in for all the allocations. Ages here are upper bounds.
"""

from bisect import bisect_right
from collections.abc import Container, Iterator, Mapping
from itertools import takewhile
from operator import itemgetter
from typing import NamedTuple, cast

from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.flow import FlowEdge
from xdsl_bufferization.analysis.groups import BufferUse
from xdsl_bufferization.interfaces import Access, ChoiceModel, LoopModel, ViewModel
from xdsl_bufferization.interfaces.control import ControlModel
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.ir.raw import successors_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import allocation_model, model_of
from xdsl_bufferization.stages.coalescing.elementwise import Elementwise
from xdsl_bufferization.stages.coalescing.memory import is_pinned
from xdsl_bufferization.stages.coalescing.places import Places

MOST_BUFFERS = 4
"""This age stands for all greater ones."""


def _may_be_taken(edge: FlowEdge) -> bool:
    """A loop that always runs never gives its initial values as its results."""
    model = model_of(edge.op)
    skips_loop = edge.jump is not None and edge.jump.target is None and isinstance(model, LoopModel)
    return not (skips_loop and cast(LoopModel, model).always_runs(edge.op))


class StateFlows:
    """How the buffers of a function are handed on, as it was before any change."""

    def __init__(self, aliases: Aliases) -> None:
        self.aliases, self.order, self.places = aliases, aliases.order, Places()
        graph = aliases.flow.restricted_to(_may_be_taken)
        self.arriving, self.leaving = graph.arriving, graph.leaving
        self.receivers: dict[Operation, dict[SSAValue, None]] = {}
        """The buffer arguments and results of each op with regions."""
        for op, _, _, receiver, jump in graph.edges:
            if jump is not None and not successors_of(op):
                owner = op if op.regions else cast(Operation, op.parent_op())
                self.receivers.setdefault(owner, {})[receiver] = None
        self.uses: dict[SSAValue, list[BufferUse]] = {}
        """Of each root and its views."""
        for use in aliases.uses:
            if len(aliases.group(use.value).roots) > 1:
                self.uses.setdefault(aliases.root(use.value), []).append(use)

    def source(self, edge: FlowEdge) -> SSAValue:
        return self.aliases.root(edge.value)

    def is_within(self, value: SSAValue, op: Operation) -> bool:
        """The results of `op` count too."""
        return self.order.position[op] < self.order.defined_at(value) <= self.order.end(op)

    def is_followed(self, root: SSAValue) -> bool:
        """Whether views and edges are the only ways from `root` to another value."""
        group = self.aliases.group(root)
        return (
            group.is_in_sight
            and not is_pinned(group)
            and all(
                isinstance(model_of(use.op), ViewModel | ChoiceModel | ControlModel)
                or not any(is_buffer(r) and self.aliases.group(r) is group for r in use.op.results)
                for use in self.uses.get(root, ())
            )
        )

    def feeding(self, op: Operation) -> Iterator[list[SSAValue]]:
        """The connected sets of values within `op` that reach its arguments or results."""
        reaching = dict(self.receivers[op])
        for value in (pending := list(reaching)):
            for edge in self.arriving.get(value, ()):
                if self.source(edge) not in reaching and self.is_within(self.source(edge), op):
                    reaching[self.source(edge)] = None
                    pending.append(self.source(edge))
        for first in self.receivers[op]:
            if first in reaching:
                del reaching[first]
                for value in (members := [first]):
                    for edge in (*self.arriving.get(value, ()), *self.leaving.get(value, ())):
                        for other in (self.source(edge), edge.receiver):
                            if other in reaching:
                                del reaching[other]
                                members.append(other)
                yield members


class FirstWrite(NamedTuple):
    """`op` is the first in the allocation's block to need its memory or, where `buffer` is
    `None`, has events in its regions.
    """

    op: Operation
    buffer: SSAValue | None


class Web:
    """The allocations within `op` that feed one connected set of its arguments and results."""

    def __init__(
        self, flows: StateFlows, op: Operation, members: list[SSAValue], done: Container[SSAValue]
    ):
        self.flows, self.op, self.members = flows, op, members
        self.buffers = [
            value
            for value in members
            if (model := allocation_model(value))
            and not model.on_stack(cast(Operation, value.owner))
            and value not in done
        ]
        self.events: dict[Block, list[FirstWrite]] = {}
        """Those of each block, in order."""
        self._marks: list[tuple[int, int]] = [(0, 0)]
        """From each position on, the most events on any way there from the start of `op`."""
        self._born: dict[SSAValue, int] = {}
        self._written_by: dict[Operation, list[SSAValue]] = {}

    def find_events(self) -> bool:
        """Fails where a buffer cannot be passed down to its allocation."""
        position, holders = self.flows.order.position, {self.op}
        for buffer in self.buffers:
            op = cast(Operation, buffer.owner)
            uses = [use.op for use in self.flows.uses[buffer] if use.access is not Access.NONE]
            uses += [edge.op for edge in self.flows.leaving[buffer]]
            if (
                first := block_of(op).find_ancestor_op_in_block(min(uses, key=position.__getitem__))
            ) is None:
                return False
            self._written_by.setdefault(first, []).append(buffer)
            self.events.setdefault(cast(Block, op.parent), []).append(FirstWrite(first, buffer))
            while (op := cast(Operation, op.parent_op())) not in holders:
                holders.add(op)
                self.events.setdefault(cast(Block, op.parent), []).append(FirstWrite(op, None))
        for events in self.events.values():
            events.sort(key=lambda event: (position[event.op], event.buffer is None))
        return self._count(self.op, 0) is not None

    def _count(self, op: Operation, level: int) -> int | None:
        order, model = self.flows.order, model_of(op)
        if not isinstance(model, ControlModel):
            return None
        # An inner loop may have any number of events, so whatever is older is too old.
        if isinstance(model, LoopModel):
            level += MOST_BUFFERS
        after = level
        for region in op.regions:
            if (block := region.first_block) is None or block is not region.last_block:
                return None
            inner, ready_at = level, 0
            self._marks.append((order.position[block], inner))
            for first, buffer in self.events.get(block, ()):
                if buffer is not None:
                    if order.defined_at(buffer) < ready_at:
                        return None
                    self._born[buffer] = inner = inner + 1
                    self._marks.append((order.position[first], inner))
                elif (counted := self._count(first, inner)) is None:
                    return None
                else:
                    inner, ready_at = counted, order.end(first)
            after = max(after, inner)
        self._marks.append((order.end(op), after))
        return after

    def _level(self, position: int) -> int:
        return self._marks[bisect_right(self._marks, position, key=itemgetter(0)) - 1][1]

    def _age_at(self, position: int, value: SSAValue, age: int) -> int:
        born = self._born.get(value) or self._level(self.flows.order.defined_at(value))
        return min(age + self._level(position) - born, MOST_BUFFERS)

    def ages(
        self, earlier: Mapping[SSAValue, int], claimed: dict[SSAValue, "Web"]
    ) -> dict[SSAValue, int] | None:
        """The age at its definition of each value that may be one of the buffers, or one of
        the `earlier` ones from before `op`. Each value is followed for one web at most.
        """
        ages = {**dict.fromkeys(self.buffers, 0), **earlier}
        for value in (pending := list(ages)):
            if claimed.setdefault(value, self) is not self:
                return None
            if value.owner is self.op:
                continue
            for edge in self.flows.leaving.get(value, ()):
                age = self._age_at(self.flows.order.position[edge.op], value, ages[value])
                if age > ages.get(edge.receiver, -1):
                    ages[edge.receiver] = age
                    pending.append(edge.receiver)
        return ages

    def buffers_needed(self, ages: Mapping[SSAValue, int], elementwise: Elementwise) -> int:
        flows, oldest = self.flows, 0
        inner = [value for value in ages if value.owner is not self.op]
        edges = [edge for value in inner for edge in flows.leaving.get(value, ())]
        are_whole = all(flows.places.of(edge.value).is_whole for edge in edges)
        for value, age in ages.items():
            if value.owner is self.op:
                oldest = max(oldest, age if value.first_use else 0)
                continue
            if not flows.is_followed(value):
                return MOST_BUFFERS + 1
            for use in flows.uses.get(value, ()):
                # Only a lent argument is used after the op, and by then it has new contents.
                if use.access is not Access.NONE and use.position <= flows.order.end(self.op):
                    then = self._age_at(use.position, value, age)
                    if oldest < then < MOST_BUFFERS and are_whole:
                        then -= 1 if self._is_read_in_place(use, elementwise) else 0
                    oldest = max(oldest, then)
        return oldest + 1

    def _is_read_in_place(self, read: BufferUse, elementwise: Elementwise) -> bool:
        """Whether `read` is as good as over by the event of its op."""
        flows, buffers = self.flows, self._written_by.get(read.op, ())
        if len(buffers) != 1 or read.access is not Access.READ:
            return False
        end = flows.order.end(read.op)
        uses = takewhile(lambda use: use.position <= end, flows.uses[buffers[0]])
        if len(writes := [use for use in uses if use.access]) != 1:
            return False
        write = writes[0]
        return (
            write.op is read.op
            and all(flows.places.of(use.value).is_whole for use in (read, write))
            and write.index in elementwise.outputs(read.op)
            and elementwise.may_share(read.op, read.index, write.index)
        )
