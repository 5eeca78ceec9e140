"""Ops that stay on tensors. They only read, but once bufferized they may give back any operand."""

from collections.abc import Iterable
from typing import cast

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.ir.raw import operands_of, successors_of
from xdsl_bufferization.stages.in_place.memory import RootBuffer, Subset, new_root
from xdsl_bufferization.stages.in_place.state import InPlaceState


class UnknownOps:
    def __init__(self, state: InPlaceState) -> None:
        self._state = state
        self._stand_ins: dict[Operation, RootBuffer] = {}

    def _any_tensor_of(self, op: Operation) -> RootBuffer:
        if op not in self._stand_ins:
            root = RootBuffer(self._state.position, "it comes from an op that stays on tensors")
            root.stand_in_for([])
            self._stand_ins[op] = root
        return self._stand_ins[op]

    def define(self, values: Iterable[SSAValue], op: Operation) -> None:
        """For the results of `op`, or the arguments of one of its blocks."""
        state, options = self._state, self._state.options
        for value in filter(is_tensor, values):
            buffer_type = options.outside_type(value.type, op, options.unknown_layout)
            assignment = new_root(buffer_type, state.position)
            assignment.root.stand_in_for([Subset(self._any_tensor_of(op), ())])
            state.define(value, assignment)

    def refuse_conversion(self, op: Operation, index: int) -> None:
        """For an operand of a user's tensor type, which `to_tensor` and `to_buffer` do not take."""
        program, value = self._state.program, operands_of(op)[index]
        if program.stays_tensor(value) == (op in program.models):
            raise BufferizationError.at(
                op,
                f"gets a {value.type} across the edge of what is bufferized, and no op converts "
                "that type. Give models to all ops on it, and use bufferize-function-boundaries.",
            )

    def visit(self, op: Operation) -> None:
        state, parent = self._state, cast(Operation, op.parent_op())
        given = [state.operand(op, i).subset for i, v in enumerate(operands_of(op)) if is_tensor(v)]
        if op.regions or any(map(is_tensor, op.results)):
            self._any_tensor_of(op).stand_in_for(given)
        # A terminator may hand its operands to the blocks or the results of the op around it.
        if successors_of(op) or (op.next_op is None and parent is not state.program.scope):
            self._any_tensor_of(parent).stand_in_for(given)
        self.define(op.results, op)
