"""`to_tensor` and `to_buffer`, which tie a tensor to memory that others can reach."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, cast

from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.escape import IN_SIGHT, Escape
from xdsl_bufferization.analysis.groups import Group
from xdsl_bufferization.analysis.layouts import has_distinct_elements
from xdsl_bufferization.interfaces import (
    Access,
    BufferType,
    ToBufferModel,
    ToTensorModel,
    ViewModel,
)
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import is_stack_allocation, model_of
from xdsl_bufferization.stages.in_place.boundary.buffer_changes import (
    CHANGES,
    BufferChanges,
    is_shared,
    promises_restrict,
)
from xdsl_bufferization.stages.in_place.boundary.inputs import ExternalInputs
from xdsl_bufferization.stages.in_place.memory import REPEATS_ELEMENTS, RootBuffer, new_root
from xdsl_bufferization.stages.in_place.state import InPlaceState
from xdsl_bufferization.stages.in_place.views import surely_repeats_elements
from xdsl_bufferization.stages.in_place.writes import InPlaceWrites

_MOST_VIEWS = 32

_MAY_NOT_WRITE = IN_SIGHT - {Escape.RETURNED} | {Escape.AS_TENSOR, Escape.ADDRESS_COMPARED}
"""After any other escape, a buffer may be written where we do not see it."""
_ENDS_WITH_ITS_USES = IN_SIGHT - {Escape.RETURNED}
_ENDS_WITH_THE_ITERATION = _ENDS_WITH_ITS_USES | {Escape.UNKNOWN_CODE, Escape.ADDRESS_COMPARED}
_ENDS_WITH_THE_CALL = _ENDS_WITH_THE_ITERATION | {Escape.AS_TENSOR}


class _GroupFacts(NamedTuple):
    last_user: Operation | None
    last_end: int
    """Where all its users have ended, with their regions."""
    task_end: int
    is_carried: bool
    is_restrict: bool
    stack_lifetime: tuple[int, int] | None
    """The positions within which all its stack allocations are alive."""


class TensorBufferBoundary:
    def __init__(
        self,
        state: InPlaceState,
        writes: InPlaceWrites,
        inputs: ExternalInputs,
        aliases: Callable[[], Aliases],
    ) -> None:
        self._state, self._writes, self._inputs = state, writes, inputs
        self._program, self._order, self._get_aliases = state.program, state.order, aliases
        self._to_tensors: dict[RootBuffer, Operation] = {}
        self._copies_to_buffers: list[Operation] = []
        self._facts: dict[Group, _GroupFacts] = {}

    @cached_property
    def _aliases(self) -> Aliases:
        return self._get_aliases()

    @cached_property
    def _changes(self) -> BufferChanges:
        return BufferChanges(self._program, self._aliases, self._state.plan.no_ops)

    def _group(self, op: Operation, index: int = 0) -> Group:
        return self._aliases.group(operands_of(op)[index])

    # to_tensor

    def visit_to_tensor(self, op: Operation, model: ToTensorModel) -> None:
        buffer = operands_of(op)[0]
        if not (model.is_restrict(op) and model.is_writable(op)):
            why_read_only = "its to_tensor is not restrict and writable"
        else:
            why_read_only = "" if self._has_distinct_elements(buffer) else REPEATS_ELEMENTS
        memory = new_root(BufferType.of(buffer.type), self._state.position, why_read_only)
        memory.alias_set.is_borrowed = True
        self._inputs.define(op.results[0], memory)
        if not self._inputs.is_copied(op.results[0]):
            self._to_tensors[memory.root] = op

    def _has_distinct_elements(self, buffer: SSAValue) -> bool:
        """A caller outside the module promises that of an argument which it lets us write."""
        for _ in range(_MOST_VIEWS):
            buffer_type = BufferType.of(buffer.type)
            if has_distinct_elements(buffer_type):
                return True
            if surely_repeats_elements(buffer_type):
                return False
            if not isinstance(buffer, OpResult):
                return buffer.owner is self._program.entry and not self._program.is_called
            model = model_of(buffer.op)
            if not isinstance(model, ViewModel) or model.repeats_elements(buffer.op):
                return False
            buffer = operands_of(buffer.op)[0]
        return False

    def finish(self) -> None:
        """Checks that each tensor over a buffer has kept its value."""
        for op in self._copies_to_buffers:
            self._separate_source_from_destination(op)
        for root, op in self._to_tensors.items():
            if self._changes_while_needed(op, root):
                self._inputs.copy_next_time(op.results[0])
        changing = [op for op in self._to_tensors.values() if self._may_change_after_return(op)]
        rule = "its buffer may change or go away after the return"
        self._inputs.copy_where_returned([op.results[0] for op in changing], rule)

    def _changes_while_needed(self, op: Operation, root: RootBuffer) -> bool:
        """A tensor keeps the contents that its buffer had:

        %t = bufferization.to_tensor %m
        memref.store %x, %m[%i]
        %y = tensor.extract %t[%i]    // must not see %x
        """
        group, alias_set = self._group(op), root.alias_set
        start = self._inputs.live_from(op)
        end = alias_set.last_use if Access.FREE in group.access else alias_set.last_read
        alive = self._facts_of(group).stack_lifetime
        if alive is not None and end and (start < alive[0] or end > alive[1]):
            return True
        if alias_set.retained_until > self._order.last and self._may_change_after_return(op):
            return True
        return self._changes.may_change(op, start, end)

    def _may_change_after_return(self, op: Operation) -> bool:
        """By a caller that knows the buffer, by the next call, or with the end of the stack."""
        group = self._group(op)
        if group.results or self._facts_of(group).stack_lifetime:
            return True
        may_be_variable = group.opaque and bool(self._program.calls.symbols.variables)
        return may_be_variable or (is_shared(group) and self._program.is_called)

    # materialize_in_destination, where the destination is a buffer

    def visit_copy_to_buffer(self, op: Operation) -> None:
        self._copies_to_buffers.append(op)

    def _separate_source_from_destination(self, op: Operation) -> None:
        """A copy must not overlap its source, so that may need a temporary:

        %t = bufferization.to_tensor %transposed_view_of_m
        bufferization.materialize_in_destination %t in writable %m
        """
        state = self._state
        source, destination = state.operand(op, 0), operands_of(op)[1]
        if not source.alias_set.is_borrowed or state.is_local(source.root):
            return
        if (to_tensor := self._to_tensors.get(source.root)) is None:
            may_overlap = source.root.is_stand_in and self._may_be_some_input(op)
        else:
            is_whole = source.subset is self._inputs.memory[to_tensor.results[0]].subset
            if is_whole and operands_of(to_tensor)[0] is destination:
                state.plan.no_ops.add(op)
                return
            may_overlap = self._may_overlap(to_tensor, op)
        if may_overlap:
            state.copy_because((op, 0), "it may overlap the destination")

    def _may_overlap(self, to_tensor: Operation, copy: Operation) -> bool:
        source, destination = self._group(to_tensor), self._group(copy, 1)
        if source is destination:
            return True
        if promises_restrict(copy):
            return False
        are_promised_apart = self._changes.is_trusted(to_tensor) or (
            promises_restrict(to_tensor) and self._facts_of(destination).is_restrict
        )
        return is_shared(source) and is_shared(destination) and not are_promised_apart

    def _may_be_some_input(self, copy: Operation) -> bool:
        destination, (groups, has_untrusted) = self._group(copy, 1), self._all_inputs
        is_exposed = is_shared(destination) and not promises_restrict(copy)
        return destination in groups or (is_exposed and has_untrusted)

    @cached_property
    def _all_inputs(self) -> tuple[set[Group], bool]:
        """Their groups, and whether any may be memory that has another name."""
        ops = self._to_tensors.values()
        untrusted = (is_shared(self._group(op)) and not self._changes.is_trusted(op) for op in ops)
        return set(map(self._group, ops)), any(untrusted)

    # to_buffer

    def visit_to_buffer(self, op: Operation, model: ToBufferModel) -> None:
        """The tensor's memory must stay as the buffer's users leave it, for as long as they run.

        %m = bufferization.to_buffer %t read_only
        %u = tensor.insert %x into %t[%i]
        %y = memref.load %m[%i]    // must not see %x
        """
        state, operand = self._state, (op, 0)
        if self._program.stays_tensor(operands_of(op)[0]):
            return
        group, wanted = self._aliases.group(op.results[0]), BufferType.of(op.results[0].type)
        outlives_call = not group.escapes <= _ENDS_WITH_THE_CALL
        given = state.operand(*operand)
        if not given.type.fits(wanted):
            state.copy_because(operand, f"it is asked for as {wanted.memref()}", wanted)
        elif given.ranked_type is not None and not given.ranked_type.is_identity:
            # Its type cannot show a layout, so its users may well cast it to the identity.
            state.copy_because(operand, "an unranked buffer must be contiguous", wanted)
        elif self._facts_of(group).is_carried or (group.results and self._program.is_called):
            state.copy_because(operand, "the buffer outlives the tensor", wanted)
        elif outlives_call and self._program.scope in self._program.calls.address_taken:
            # No summary tells an indirect caller that its argument is retained.
            state.copy_because(operand, "the buffer outlives the call", wanted)
        elif not model.is_read_only(op) and _may_be_written(group):
            self._writes.write(operand)
            if (decision := state.plan.out_of_place.get(operand)) is not None:
                state.put_out_of_place(operand, decision.reason, wanted)
        if outlives_call:
            state.retain(operand, self._order.last + 1)
        elif not group.escapes <= _ENDS_WITH_THE_ITERATION:
            state.retain(operand, self._order.last)
        else:
            self._pin_for_the_uses(op, group)

    def _pin_for_the_uses(self, op: Operation, group: Group) -> None:
        order, facts = self._order, self._facts_of(group)
        if not group.escapes <= _ENDS_WITH_ITS_USES:
            self._state.pin((op, 0), order.last)
        elif facts.last_user is not None:
            until = order.needed_until(facts.last_user, order.position[op])
            self._state.pin((op, 0), max(until, facts.last_end))
        if facts.task_end:
            self._state.retain((op, 0), facts.task_end)

    # Facts about groups, each found once however many tensors share the group

    def _facts_of(self, group: Group) -> _GroupFacts:
        if group not in self._facts:
            order = self._order
            users = [use.op for use in group.uses if use.op in order.position]
            task_ends = [order.task_end(op, 0) for op in users] if group.in_task else []
            self._facts[group] = _GroupFacts(
                last_user=max(users, key=order.position.__getitem__, default=None),
                last_end=max(map(order.end, users), default=0),
                task_end=max(task_ends, default=0),
                is_carried=group in self._carried_groups,
                is_restrict=any(map(promises_restrict, users)),
                stack_lifetime=self._stack_lifetime(group),
            )
        return self._facts[group]

    @cached_property
    def _carried_groups(self) -> set[Group]:
        aliases = self._aliases
        edges = [e for e in aliases.flow.edges if e.jump and aliases.order.is_backward(e.jump)]
        return {aliases.group(edge.value) for edge in edges}

    def _stack_lifetime(self, group: Group) -> tuple[int, int] | None:
        order, lifetimes = self._order, list[tuple[int, int]]()
        for value in group.allocations:
            if is_stack_allocation(cast(Operation, value.owner)):
                owner = cast(Operation, block_of(value).parent_op())
                is_nested = owner in order.position
                lifetimes.append(
                    (order.position[value.owner], order.end(owner) - 1)
                    if is_nested
                    else (0, order.last)
                )
        if not lifetimes:
            return None
        return max(start for start, _ in lifetimes), min(end for _, end in lifetimes)


def _may_be_written(group: Group) -> bool:
    return bool(group.access & CHANGES) or not group.escapes <= _MAY_NOT_WRITE
