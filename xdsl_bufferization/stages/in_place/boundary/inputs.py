"""Tensors over memory from outside: arguments, results of `to_tensor`, and loads of globals.

We assume that such an *input* can be used where it lies. Where the finished sweep shows that the
memory changes while the tensor is needed, the sweep is done again, with a copy of the input.
"""

from collections.abc import Iterable

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.stages.in_place.memory import BufferAssignment, new_root
from xdsl_bufferization.stages.in_place.state import InPlaceState

_MOST_ATTEMPTS = 6
"""One copy may call for the next. After so many attempts all inputs are copied, to stay linear."""


class ExternalInputs:
    def __init__(self, state: InPlaceState) -> None:
        self._state = state
        self.memory: dict[SSAValue, BufferAssignment] = {}
        """The memory from outside that each input has at first, whether or not it is copied."""

    def define(self, tensor: SSAValue, memory: BufferAssignment) -> None:
        state = self._state
        self.memory[tensor], memory.root.is_external = memory, True
        state.plan.types[tensor] = memory.type
        if self.is_copied(tensor):
            dense = state.plan.copied_inputs[tensor] = memory.type.with_identity_layout()
            memory = new_root(dense, state.position)
        state.define(tensor, memory)

    def is_copied(self, tensor: SSAValue) -> bool:
        return tensor in self._state.retry.copied_inputs

    def copy_next_time(self, tensor: SSAValue) -> None:
        retry = self._state.retry
        if self.is_copied(tensor):
            return
        self._state.must_retry = True
        retry.copied_inputs.add(tensor)
        if retry.attempts >= _MOST_ATTEMPTS:
            retry.copied_inputs.update(self.memory)

    def live_from(self, definition: Operation) -> int:
        """Where an input's memory is first in use: before its op, if a loop carries it there."""
        order = self._state.order
        position, loop = order.position[definition], order.outermost_loop(definition, after=0)
        if loop is None:
            return position
        made_at = self.memory[definition.results[0]].alias_set.made_at
        return min(position, max(made_at, loop.start))

    def copy_where_returned(self, tensors: Iterable[SSAValue], rule: str) -> None:
        """For inputs whose memory may change, or go away, after the function has returned."""
        state = self._state
        roots = {self.memory[tensor].root for tensor in tensors}
        alias_sets = {root.alias_set for root in roots}
        if not roots or not state.program.converts_signature:
            return
        for op in state.program.returns:
            for index, value in enumerate(operands_of(op)):
                root = state.operand(op, index).root if is_tensor(value) else None
                if root and (root in roots or (root.is_stand_in and root.alias_set in alias_sets)):
                    state.copy_because((op, index), rule)
