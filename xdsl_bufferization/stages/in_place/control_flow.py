"""Tensors that control flow hands on: the results of branches, and the arguments of loops.

Invariant: a loop body writes only memory that was made in it. We assume that each iter_arg has its
own writable buffer. After the body, we check that for those that were written, and copy where it is
false:

    %r = scf.for %i = ... iter_args(%a = %t) {   // %t is copied if it is read-only, or read later
      %u = tensor.insert %x into %a[%i]          // in place
      scf.yield %u                               // copied if it were a constant, or from outside
    }
"""

from collections.abc import Sequence
from functools import reduce
from typing import cast

from xdsl.ir import Block, SSAValue

from xdsl_bufferization.interfaces import BufferType, Jump
from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.stages.in_place.memory import (
    BufferAssignment,
    OverlapCounter,
    RootBuffer,
    Subset,
    new_root,
)
from xdsl_bufferization.stages.in_place.plan import CopyBack, OpOperand
from xdsl_bufferization.stages.in_place.shapes import TensorShapes
from xdsl_bufferization.stages.in_place.state import InPlaceState
from xdsl_bufferization.stages.in_place.writes import InPlaceWrites

Rows = Sequence[Sequence[OpOperand]]
"""For each jump, the operand that goes to each tensor receiver."""

_CARRIED_TWICE = "the loop writes it, and carries the same memory in another position too"
_ATTEMPTS_WITH_EXACT_LAYOUTS = 2
"""After these, loops carry any layout, which bounds the number of attempts."""


def _receivers_and_rows(jumps: Sequence[Jump]) -> tuple[list[SSAValue], Rows]:
    receivers = [(i, value) for i, value in enumerate(jumps[0].receivers) if is_tensor(value)]
    rows = [[(jump.op, jump.first + i) for i, _ in receivers] for jump in jumps]
    return [value for _, value in receivers], rows


class TensorFlow:
    def __init__(self, state: InPlaceState, writes: InPlaceWrites, shapes: TensorShapes) -> None:
        self._state, self._writes, self._shapes = state, writes, shapes
        self._order = state.order
        self._carried: dict[Block, list[BufferAssignment]] = {}
        self.initial_of: dict[Subset, Subset] = {}
        """For a loop argument that has turned out to stay in one buffer, that buffer."""
        self._grouped: list[RootBuffer] = []
        """The stand-ins that merges have made, in order."""
        self._grouped_before: dict[Block, int] = {}

    def arrive(self, jumps: Sequence[Jump]) -> None:
        """Defines the tensors that `jumps` lead to."""
        forward = [jump for jump in jumps if not self._order.is_backward(jump)]
        receivers, rows = _receivers_and_rows(forward)
        if len(forward) == len(jumps):
            assignments = self.merge(rows)
        else:
            columns = zip(receivers, zip(*rows, strict=True), strict=True)
            assignments = [self.assume_own_buffer(value, column) for value, column in columns]
            header = cast(Block, jumps[0].target)
            self._carried[header], self._grouped_before[header] = assignments, len(self._grouped)
        for receiver, assignment in zip(receivers, assignments, strict=True):
            self._state.define(receiver, assignment)

    # Branches

    def merge(self, rows: Rows, fits: Sequence[BufferType | None] = ()) -> list[BufferAssignment]:
        """The memory of the receivers, if each takes its operand from any one of the rows."""
        columns = list(zip(*rows, strict=True))
        types = [self._common_type(c, fits[i] if fits else None) for i, c in enumerate(columns)]
        subsets = [[self._subset(operand) for operand in row] for row in rows]
        overlaps = [OverlapCounter(row) for row in subsets] if len(columns) > 1 else []
        # Results that are apart in every row are apart, whichever row is taken.
        disjoint_group = object()
        merged: list[BufferAssignment] = []
        for i, sources in enumerate(zip(*subsets, strict=True)):
            subset = sources[0]
            if any(other is not subset for other in sources):
                subset = Subset(RootBuffer(self._state.position), types[i].shape)
                is_shared = any(row.overlaps_another(i) for row in overlaps)
                subset.root.stand_in_for_one_of(sources, None if is_shared else disjoint_group)
                self._grouped.append(subset.root)
            merged.append(BufferAssignment(subset, types[i]))
        return merged

    def _common_type(self, operands: Sequence[OpOperand], fit: BufferType | None) -> BufferType:
        """Copies those of `operands` that no cast can give that type."""
        state = self._state
        allowed = fit or state.operand(*operands[0]).type.with_any_layout()
        for operand in operands:
            if not state.operand(*operand).type.fits(allowed):
                rule = f"it must have the layout and memory space of {allowed.memref()}"
                state.copy_because(operand, rule, allowed)
        return fit or reduce(BufferType.join, [state.operand(*one).type for one in operands])

    def _subset(self, operand: OpOperand) -> Subset:
        subset = self._state.operand(*operand).subset
        return self.initial_of.get(subset, subset)

    # Loops

    def assume_own_buffer(
        self, receiver: SSAValue, initial: Sequence[OpOperand]
    ) -> BufferAssignment:
        assignment = new_root(self._carried_type(receiver, initial), self._state.position)
        self._state.carried_roots.add(assignment.root)
        return assignment

    def _carried_type(self, receiver: SSAValue, initial: Sequence[OpOperand]) -> BufferType:
        retry = self._state.retry
        types = [self._state.operand(*operand).type for operand in initial]
        if retry.attempts > _ATTEMPTS_WITH_EXACT_LAYOUTS:
            return types[0].with_any_layout()
        # Any value may yet be replaced by a copy, so the identity layout must fit too.
        dense = types[0].with_identity_layout()
        if receiver in retry.carried_types:
            types.append(retry.carried_types[receiver])
        return reduce(BufferType.join, [type_ for type_ in types if not type_.is_opaque], dense)

    def close_loop(self, header: Block) -> None:
        """Checks what was assumed of the arguments of `header`, now that the body is known."""
        state, order = self._state, self._order
        jumps, carried, loop = (
            state.program.jumps[header],
            self._carried[header],
            order.loop_of[header],
        )
        assert loop is not None
        receivers, entries = _receivers_and_rows([j for j in jumps if not order.is_backward(j)])
        _, yields = _receivers_and_rows([j for j in jumps if order.is_backward(j)])
        if loop.op and not (state.options.loops_may_change_buffers or state.program.always_copies):
            for row in yields:
                self._copy_back(receivers, carried, row)
        self._check_yields(carried, yields, loop.start)
        written = [assignment.root.is_written for assignment in carried]
        for row in entries:
            self.check_entry(row, written, loop.start, loop.parent.start if loop.parent else 0)

        # Merges in the body took all carried tensors to be apart. Only the written ones are.
        if not all(written):
            while len(self._grouped) > self._grouped_before[header]:
                self._grouped.pop().stand_in_for([])

        disjoint_group = object()
        for i, assignment in enumerate(carried):
            operands = [row[i] for row in (*entries, *yields)]
            for operand in operands:
                self._check_type(receivers[i], assignment.type, operand)
            sources = [state.operand(*operand).subset for operand in operands]
            stays = all(source is assignment.subset for source in sources[len(entries) :])
            outcome = assignment
            if stays and loop.op is not None and len(entries) == 1:
                state.plan.stationary[receivers[i]] = operands[0]
                outcome = state.operand(*operands[0])
                self.initial_of[assignment.subset] = outcome.subset
            assignment.root.stand_in_for_one_of(sources, disjoint_group if written[i] else None)
            state.seen_as.update(dict.fromkeys(operands, outcome))

    def _check_type(self, receiver: SSAValue, carried: BufferType, operand: OpOperand) -> None:
        state = self._state
        given = state.operand(*operand).type
        if given.space != carried.space:
            state.copy_because(operand, "the loop carries it in another memory space", carried)
        elif given.is_opaque:
            state.copy_because(operand, "its layout is not strided", carried)
        elif not given.fits(carried):
            state.retry.carried_types[receiver] = carried.join(given)
            state.must_retry = True

    def _copy_back(
        self, receivers: list[SSAValue], carried: list[BufferAssignment], row: Sequence[OpOperand]
    ) -> None:
        """Where a loop must keep its buffers, a value that is computed elsewhere is copied back."""
        state = self._state
        elsewhere = [
            i
            for i, operand in enumerate(row)
            if state.operand(*operand).subset is not carried[i].subset
            and not self._is_retained(carried[i], operand)
        ]
        overwritten = {carried[i].alias_set for i in elsewhere}
        for i in elsewhere:
            op, index = operand = row[i]
            is_static = carried[i].type.is_static
            if not is_static and not self._shapes.are_equal(operands_of(op)[index], receivers[i]):
                raise BufferizationError.at(
                    op,
                    f"yields a tensor in operand {index} that is in another buffer than its loop "
                    "argument, and may have another shape. Use allow-return-allocs-from-loops.",
                )
            # scf.yield %b, %a: the first copy would overwrite the source of the second.
            if state.operand(op, index).alias_set in overwritten:
                state.copy_because(operand, "the loop copies another value back over it")
            why = "without allow-return-allocs-from-loops, a loop keeps its buffers"
            state.plan.copy_backs[operand] = CopyBack(receivers[i], why)
            carried[i].root.mark_written()
            state.seen_as[operand] = carried[i]

    def _is_retained(self, memory: BufferAssignment, yielded: OpOperand) -> bool:
        """Whether something still holds the memory when the next iteration starts."""
        return memory.alias_set.retained_until > self._order.position[yielded[0]]

    def _check_yields(self, carried: list[BufferAssignment], yields: Rows, start: int) -> None:
        """A write to a carried tensor is a write to whatever the iteration before yielded there."""
        state = self._state
        number = {assignment.root: i for i, assignment in enumerate(carried)}
        overlaps = [OverlapCounter([state.operand(*one).subset for one in row]) for row in yields]
        written = [i for i, assignment in enumerate(carried) if assignment.root.is_written]
        for i in written:
            for row, overlap in zip(yields, overlaps, strict=True):
                rule = self._why_next_iteration_cannot_write(row[i], start)
                if not rule and overlap.overlaps_another(i):
                    rule = _CARRIED_TWICE
                if rule:
                    overlap.remove(i)
                    state.copy_because(row[i], rule)
                else:
                    newly_written = state.operand(*row[i]).root.mark_written()
                    written += [number[root] for root in newly_written if root in number]

    def _why_next_iteration_cannot_write(self, yielded: OpOperand, start: int) -> str:
        memory = self._state.operand(*yielded)
        if memory.subset.why_read_only:
            return memory.subset.why_read_only
        # %t = ...
        # scf.for ... iter_args(%a = %init) { tensor.insert %x into %a[%i] ... scf.yield %t }
        if memory.root.made_at <= start:
            return "the next iteration writes it, and it is made outside the loop"
        # %m = bufferization.to_buffer %u read_only
        # memref.store %m, %table[%i]
        # scf.yield %u
        if self._is_retained(memory, yielded):
            return "the next iteration writes it while a task or a buffer still holds it"
        return ""

    def check_entry(
        self, row: Sequence[OpOperand], written: Sequence[bool], start: int, outer_start: int
    ) -> None:
        """A write to a carried tensor is a write to its initial value, at the loop's start."""
        state = self._state
        overlap = OverlapCounter([state.operand(*operand).subset for operand in row])
        for i, operand in enumerate(row):
            if not written[i]:
                continue
            # scf.for ... iter_args(%a = %t, %b = %t): a write to %a must not change %b.
            if overlap.overlaps_another(i):
                state.copy_because(operand, _CARRIED_TWICE)
            self._writes.write(operand, start, outer_start)
            if operand in state.plan.out_of_place:
                overlap.remove(i)
