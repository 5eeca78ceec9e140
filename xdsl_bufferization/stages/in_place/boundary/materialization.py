"""`materialize_in_destination` into a tensor: it must write the memory that the tensor names.

Where possible it is a write in place, and whatever still needs the old contents is copied first.
Otherwise it is *written through*: the source is copied to that memory, and stands for the result.

    %d = bufferization.to_tensor %m restrict writable
    scf.for %i = ... {
      %r = bufferization.materialize_in_destination %s in %d    // memref.copy %s, %m; %r is %s
    }

The tensors that lie in that memory then must be dead, or else the input is copied at its start.
"""

from typing import cast

from xdsl.ir import BlockArgument, Operation, SSAValue

from xdsl_bufferization.interfaces import ViewModel
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.stages.in_place.boundary.destinations import (
    MaterializationTargets,
    NamedMemory,
)
from xdsl_bufferization.stages.in_place.boundary.inputs import ExternalInputs
from xdsl_bufferization.stages.in_place.memory import (
    REPEATS_ELEMENTS,
    BufferAssignment,
    RootBuffer,
    Subset,
)
from xdsl_bufferization.stages.in_place.plan import MemoryPath
from xdsl_bufferization.stages.in_place.state import InPlaceState
from xdsl_bufferization.stages.in_place.views import assignment_of_view
from xdsl_bufferization.stages.in_place.writes import InPlaceWrites


class Materializations:
    def __init__(
        self,
        state: InPlaceState,
        writes: InPlaceWrites,
        inputs: ExternalInputs,
        targets: MaterializationTargets,
    ) -> None:
        self._state, self._writes, self._inputs, self._targets = state, writes, inputs, targets
        self._into_carried: list[tuple[RootBuffer, RootBuffer]] = []
        """Loop arguments that were written in place, each with the memory that it must be."""
        self._written_through: list[tuple[Operation, SSAValue]] = []

    def visit(self, op: Operation) -> None:
        """Grants the write, makes it a no-op or writes it through. Else it is a plain insertion."""
        state = self._state
        destination = state.operand(op, 1)
        named = self._targets.memory_named_by(operands_of(op)[1])
        if named is not None and (why := self._why_read_only(named)):
            if named.is_direct and not self._is_in_place_already(op):
                raise _refusal(op, why)
            named = None
        if named is None:
            self._into_unnamed_memory(op)
            return
        root = self._inputs.memory[named.input].root
        is_carried = destination.root in state.carried_roots
        may_be_there = destination.root is root or (
            is_carried and not state.retry.loops_leave_destinations
        )
        if not (may_be_there and self._try_in_place(op)):
            self._write_through(op, named)
        elif is_carried:
            self._into_carried.append((destination.root, root))

    def _why_read_only(self, named: NamedMemory) -> str:
        if named.input not in self._inputs.memory:
            return "without bufferize-function-boundaries, an argument stays a tensor"
        why = self._inputs.memory[named.input].root.why_read_only
        return "" if why == REPEATS_ELEMENTS else why

    def _is_in_place_already(self, op: Operation) -> bool:
        source, destination = (self._state.operand(op, index).subset for index in (0, 1))
        return source.base is destination.base

    def _try_in_place(self, op: Operation) -> bool:
        if self._is_in_place_already(op):
            self._state.plan.no_ops.add(op)
        elif self._writes.obstacle((op, 1), at_any_cost=True) is None:
            self._writes.granted.add((op, 1))
        else:
            return False
        return True

    def _into_unnamed_memory(self, op: Operation) -> None:
        """Nobody can tell whether a local buffer is written. A choice among inputs must be."""
        state, value = self._state, operands_of(op)[1]
        destination = state.operand(op, 1)
        if self._try_in_place(op) or state.is_local(destination.root):
            return
        if destination.root in state.carried_roots or not self._targets.may_name_an_input(value):
            return
        if why := destination.root.why_read_only:
            raise _refusal(op, why)
        loop = state.order.outermost_loop(op, after=destination.root.made_at)
        if loop is None or destination.alias_set.last_read >= loop.start:
            raise _refusal(op, "control flow chooses it, and its old contents are read later")
        state.plan.written_through[op] = MemoryPath(value)
        destination.root.mark_written()

    def _write_through(self, op: Operation, named: NamedMemory) -> None:
        _, views = named.path.steps()
        memory: BufferAssignment | None = self._inputs.memory[named.input]
        memory.root.mark_written()
        for view in views:
            model = cast(ViewModel, self._state.program.models[view])
            if (memory := assignment_of_view(view, model, memory)) is None:
                raise _refusal(op, "no view of a buffer with its layout shows that tensor")
        self._state.plan.written_through[op] = named.path
        self._written_through.append((op, named.input))

    def finish(self, initial_of: dict[Subset, Subset]) -> None:
        """`initial_of` tells which loop arguments have stayed in their initial buffer."""
        state = self._state
        outer = {carried.root: initial.root for carried, initial in initial_of.items()}
        for root, wanted in self._into_carried:
            while root in outer:
                root = outer[root]
            if root is not wanted:
                state.retry.loops_leave_destinations = state.must_retry = True
        for op, input_ in self._written_through:
            if self._inputs.memory[input_].alias_set.last_use >= state.order.position[op]:
                self._inputs.copy_next_time(input_)


def _refusal(op: Operation, why: str) -> BufferizationError:
    is_argument = isinstance(operands_of(op)[1], BlockArgument)
    way_out = "Let the argument be written" if is_argument else "Make that memory writable"
    return BufferizationError.at(
        op, f"cannot write its destination in place: {why}. {way_out}, or use another destination."
    )
