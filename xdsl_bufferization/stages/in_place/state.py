"""Tracks the memory of each tensor, as the sweep goes through a function in order.

Invariant: when a tensor is defined, all its reads, also those through views, are entered in the
alias set of its memory, each with the last position at which it can happen. So a write is safe if
no read at or after its position overlaps it.
"""

from collections.abc import Callable, Sequence
from itertools import count

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.interfaces import Access, BufferType, DestinationModel, ViewModel
from xdsl_bufferization.interfaces.control import ControlModel
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.stages.in_place.memory import (
    UNDEFINED,
    BufferAssignment,
    Read,
    RootBuffer,
    new_root,
)
from xdsl_bufferization.stages.in_place.plan import (
    CopyReason,
    InPlacePlan,
    OpOperand,
    OutOfPlace,
    RetryState,
)
from xdsl_bufferization.stages.in_place.program import TensorProgram
from xdsl_bufferization.stages.in_place.views import assignment_of_view, can_be_allocated


class InPlaceState:
    def __init__(
        self,
        program: TensorProgram,
        retry: RetryState,
        accesses: Callable[[Operation], Sequence[Access]],
    ) -> None:
        self.program, self.order, self.options = program, program.order, program.options
        self.retry = retry
        self.must_retry = False
        """An assumption has turned out wrong. `retry` says what to do otherwise."""
        self.plan = InPlacePlan()
        self.position = 0
        """How far the sweep is."""
        self.seen_as: dict[OpOperand, BufferAssignment] = {}
        """Operands that their op sees in other memory than their value has."""
        self.needs_refill: dict[OpOperand, CopyReason] = {}
        """Later destinations whose fill was overwritten. Each gets a new buffer, filled again."""
        self.carried_roots: set[RootBuffer] = set()
        """The roots of loop arguments, which may turn out to be any memory."""
        self._compute_accesses = accesses
        self._accesses: dict[Operation, Sequence[Access]] = {}
        self._numbers = count()

    def accesses(self, op: Operation) -> Sequence[Access]:
        if op not in self._accesses:
            self._accesses[op] = self._compute_accesses(op)
        return self._accesses[op]

    def operand(self, op: Operation, index: int) -> BufferAssignment:
        return self.seen_as.get((op, index)) or self.plan.assignments[operands_of(op)[index]]

    def is_local(self, root: RootBuffer) -> bool:
        """Whether `root` is surely memory that this function has made."""
        return not (root.is_stand_in or root.is_external or root in self.carried_roots)

    def needs_contents(self, op: Operation, index: int) -> bool:
        """Whether `op` reads the operand, or keeps some of its elements in a result."""
        access = self.accesses(op)[index]
        if access is not Access.OVERWRITE:
            return access is not Access.NONE
        model = self.program.models[op]
        return isinstance(model, DestinationModel) and model.part(op, index) is not None

    # Reads

    def define(self, value: SSAValue, assignment: BufferAssignment) -> None:
        """Gives `value` its memory, and enters its views and the reads of all of them."""
        self._define(value, assignment, self.position)

    def _define(self, value: SSAValue, assignment: BufferAssignment, from_position: int) -> None:
        position, assignments = self.order.position, self.plan.assignments
        defined_at = self.order.defined_at(value)
        self.plan.types.setdefault(value, assignment.type)
        pending = [(value, assignment)]
        while pending:
            value, assignment = pending.pop()
            assignments[value] = assignment
            for use in value.uses:
                op, index = use.operation, use.index
                if position.get(op, -1) < from_position:
                    continue
                model = self.program.models.get(op)
                if index == 0 and isinstance(model, ViewModel):
                    if (view := assignment_of_view(op, model, assignment)) is not None:
                        pending.append((op.results[0], view))
                    else:
                        # The view will be taken of a copy, and that copy is a read.
                        assignments.pop(op.results[0], None)
                        self._add_read(Read(op, index, value, assignment), defined_at)
                elif self.needs_contents(op, index):
                    is_written = Access.WRITE in self.accesses(op)[index]
                    can_refill = is_written and assignment.fill is not None
                    self._add_read(Read(op, index, value, assignment, can_refill), defined_at)

    def _add_read(self, read: Read, defined_at: int) -> None:
        op, order, alias_set = read.op, self.order, read.assignment.alias_set
        until = order.needed_until(op, defined_at)
        # An op such as `linalg.generic` goes on reading while its body runs.
        if op.regions and not isinstance(self.program.models.get(op), ControlModel):
            until = max(until, order.end(op))
        if order.tasks and (task_end := order.task_end(op, defined_at)):
            read.in_task = True
            alias_set.retained_until = max(alias_set.retained_until, task_end)
        alias_set.add_read(until, next(self._numbers), read)

    def pin(self, operand: OpOperand, until: int, memory: BufferAssignment | None = None) -> None:
        """Keeps the writes that the sweep meets up to `until` away from the operand's memory."""
        op, index = operand
        memory = memory or self.operand(op, index)
        read = Read(op, index, operands_of(op)[index], memory, is_pin=True)
        memory.alias_set.add_read(until, next(self._numbers), read)

    def retain(self, operand: OpOperand, until: int) -> None:
        """As `pin`, but also for the writes of later iterations, and past the end for callers'."""
        self.pin(operand, until)
        alias_set = self.operand(*operand).alias_set
        alias_set.retained_until = max(alias_set.retained_until, until)

    # New buffers

    def put_out_of_place(
        self, operand: OpOperand, reason: CopyReason, fit: BufferType | None = None
    ) -> BufferAssignment:
        """Gives an operand a new buffer, whose type fits `fit`."""
        op, index = operand
        decision = self.plan.out_of_place.get(operand) or self._dense_copy(operand, reason)
        if fit is not None:
            decision = decision._replace(type=_type_that_fits(decision.type, fit, operand))
        self.plan.out_of_place[operand] = decision
        assignment = new_root(decision.type, self.order.position[op])
        if decision.type.ranked and not self.plan.assignments[operands_of(op)[index]].type.ranked:
            unranked = BufferType(
                decision.type.element, (), space=decision.type.space, ranked=False
            )
            assignment = new_root(unranked, self.order.position[op])
            assignment.ranked_type = decision.type
        self.seen_as[operand] = assignment
        return assignment

    def copy_because(self, operand: OpOperand, rule: str, fit: BufferType | None = None) -> None:
        self.put_out_of_place(operand, CopyReason(operand, rule), fit)

    def _dense_copy(self, operand: OpOperand, reason: CopyReason) -> OutOfPlace:
        op, index = operand
        old = self.operand(op, index)
        is_replaced = Access.WRITE in self.accesses(op)[index] and not self.needs_contents(*operand)
        new_type = (old.ranked_type or old.type).with_identity_layout()
        return OutOfPlace(new_type, UNDEFINED if is_replaced else old.fill, reason)

    def copy_reader_first(self, op: Operation, value: SSAValue, reason: CopyReason) -> None:
        """Gives `value` a new buffer for good, right before `op`."""
        copies, old = self.plan.copied_first.setdefault(op, {}), self.plan.assignments[value]
        if value in copies:
            return
        copies[value] = OutOfPlace(old.type.with_identity_layout(), old.fill, reason)
        # The op itself still sees the old buffer.
        for use in value.uses:
            if use.operation is op:
                self.seen_as.setdefault((op, use.index), old)
        new = new_root(copies[value].type, self.order.position[op])
        self._define(value, new, from_position=self.position + 1)


def _type_that_fits(dense: BufferType, fit: BufferType, operand: OpOperand) -> BufferType:
    if dense.ranked:
        dense = dense._replace(space=fit.space)
    if dense.fits(fit):
        return dense
    if dense.ranked and can_be_allocated(fit):
        return fit
    raise BufferizationError.at(
        operand[0],
        f"needs a copy of operand {operand[1]}, but no buffer of type "
        f"{fit.memref()} can be allocated. Give it a rank and a plain layout.",
    )
