"""Which ops may get one buffer as both an input and an output, calls among them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Operation

from xdsl_bufferization.analysis.calling_convention import forbids_aliasing
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import BufferType, DestinationModel
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.stages.coalescing.memory import Memory
from xdsl_bufferization.stages.coalescing.timeline import Touch

MOST_INPUTS = 8
"""How many inputs are tried for each output of an op."""


@dataclass
class _Callee:
    """What a function does with its arguments, by their indices."""

    overwritten_at: dict[int, int] = field(default_factory=dict[int, int])
    read_until: dict[int, int] = field(default_factory=dict[int, int])
    """For the arguments that it only reads."""
    elementwise: set[tuple[int, int]] = field(default_factory=set[tuple[int, int]])
    """Pairs whose last read and first write are one elementwise op."""


class Elementwise:
    def __init__(self, callee_of: Mapping[Operation, Operation]) -> None:
        self._callee_of = callee_of
        self._callees: dict[Operation | None, _Callee] = {}

    def outputs(self, op: Operation) -> Sequence[int]:
        """The operands of which `op` sets every element, whatever they held."""
        if isinstance(model := model_of(op), DestinationModel):
            written = model.destinations(op)
            return [i for i in written if model.overwrites(op, i) and model.part(op, i) is None]
        callee = self._callees.get(self._callee_of.get(op))
        return list(callee.overwritten_at) if callee else ()

    def sets_all(self, touch: Touch) -> bool:
        return touch.operand in self.outputs(touch.op)

    def may_share(self, op: Operation, source: int, output: int) -> bool:
        """Whether an operand that `op` only reads may be the buffer of one of its `outputs`.

        If so, the two have the same sizes at run time.
        """
        read, written = (BufferType.of(operands_of(op)[i].type) for i in (source, output))
        if read.element != written.element or not read.ranked or not written.ranked:
            return False
        if isinstance(model := model_of(op), DestinationModel):
            return read.shape == written.shape and model.is_elementwise(op, source, output)
        callee = self._callees.get(self._callee_of.get(op))
        if callee is None or read.shape != written.shape or source not in callee.read_until:
            return False
        if any(forbids_aliasing(self._callee_of[op], index) for index in (source, output)):
            return False
        done = callee.read_until[source] < callee.overwritten_at[output]
        return (done and read.is_static) or (source, output) in callee.elementwise

    def summarize(self, function: func.FuncOp, memory: Memory) -> None:
        """Call it once the body is final, and before looking at the callers."""
        entry, callee = function.body.blocks[0], _Callee()
        last_reads: dict[Operation, list[tuple[int, list[Touch]]]] = {}
        first_writes: list[tuple[int, Touch]] = []
        for argument in entry.args:
            if argument not in memory.private or argument in memory.pinned:
                continue
            timeline = memory.timeline[argument]
            if argument in memory.returned or not timeline.touches:
                continue
            touch = timeline.touches[0 if timeline.last_write else -1]
            at_op = (
                timeline.between(memory.order.position[touch.op], memory.order.end(touch.op)) or []
            )
            direct = all(
                each.operand is not None and operands_of(each.op)[each.operand] is argument
                for each in at_op
            )
            if not timeline.last_write:
                callee.read_until[argument.index] = memory.order.needed_until(touch.op, 0)
                if direct and at_op:
                    last_reads.setdefault(touch.op, []).append((argument.index, at_op))
            elif direct and len(at_op) == 1 and touch.op.parent is entry and self.sets_all(touch):
                callee.overwritten_at[argument.index] = touch.position
                first_writes.append((argument.index, touch))
        for written, write in first_writes:
            for read, touches in last_reads.get(write.op, [])[:MOST_INPUTS]:
                if self.runs_in_place(touches, write):
                    callee.elementwise.add((read, written))
        self._callees[function] = callee

    def runs_in_place(self, reads: Sequence[Touch], write: Touch) -> bool:
        """Whether all of `reads` are inputs of the writing op that may be its output too."""
        return all(
            read.op is write.op
            and not read.writes
            and read.operand is not None
            and write.operand is not None
            and self.may_share(write.op, read.operand, write.operand)
            for read in reads
        )
