"""Decides whether one write may be in place. `InPlaceWrites.obstacle` lists the rules.

Two more things decide where a value lies. A call, a loop or a result may need a buffer of its own
for its convention, and asks for one with `InPlaceState.copy_because`. And once the sweep is
done, `scratch` takes back a new buffer where the old one turns out to be idle all along.
"""

from xdsl.ir import Operation

from xdsl_bufferization.interfaces import InsertSliceModel
from xdsl_bufferization.interfaces.control import ControlModel
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.stages.in_place.conflicts import ReadConflicts
from xdsl_bufferization.stages.in_place.memory import BufferAssignment
from xdsl_bufferization.stages.in_place.plan import CopyReason, OpOperand
from xdsl_bufferization.stages.in_place.state import InPlaceState


class InPlaceWrites:
    def __init__(self, state: InPlaceState) -> None:
        self._state = state
        self._always_copies = state.program.always_copies
        self.conflicts = ReadConflicts(state)
        self.granted: set[OpOperand] = set()
        """Destinations that had to be in place, and for which the way has been cleared."""

    def write(
        self, operand: OpOperand, loop_start: int | None = None, outer_start: int | None = None
    ) -> BufferAssignment:
        """Decides where an operand is written, and returns that memory.

        For the initial value of a loop, give where that loop and the one around it start.
        """
        state = self._state
        if operand not in state.plan.out_of_place and operand not in self.granted:
            reason = self.obstacle(operand, loop_start, outer_start)
            if reason is not None:
                state.put_out_of_place(operand, reason)
        written = state.operand(*operand)
        written.root.mark_written()
        alias_set = written.alias_set
        alias_set.first_write = min(alias_set.first_write, loop_start or state.position)
        alias_set.last_write = state.position
        return written

    def obstacle(
        self,
        operand: OpOperand,
        loop_start: int | None = None,
        outer_start: int | None = None,
        at_any_cost: bool = False,
    ) -> CopyReason | None:
        """Why the write cannot be in place. If it can, the way has been cleared for it."""
        state, op = self._state, operand[0]
        destination = state.operand(*operand)

        # The memory is a constant, an argument that the caller keeps, or shows an element twice:
        #     %s = tensor.extract_slice %t[0] [4] [%step]    // %step may be 0
        #     %u = tensor.insert %x into %s[%c0]             // would set %u[1] too
        if why := destination.subset.why_read_only:
            return CopyReason(operand, why, is_read_only=True)

        # No `memref.subview` can show a part of a layout that is not strided:
        #     %t = bufferization.to_tensor %tiled restrict writable
        #     %u = tensor.insert_slice %row into %t[0, 0] [1, 8] [1, 1]
        if destination.type.is_opaque and self._may_write_through_view(op):
            return CopyReason(operand, "its layout is not strided")

        # The next iteration, or one that runs at the same time, must find the old contents:
        #     %t = ...
        #     scf.for %i = ... {
        #       %u = tensor.insert %x into %t[%i]            // %t must not keep earlier %x's
        #     }
        if outer_start is None:
            loop = state.order.loop_around(op)
            outer_start = 0 if loop is None else loop.start
        if outer_start and destination.root.made_at <= outer_start:
            rule = "it is made outside a loop, and each iteration must start from it"
            return CopyReason(operand, rule)

        if not at_any_cost and (why := self._why_better_out_of_place(operand)):
            return CopyReason(operand, why)

        # A later op reads the old contents. This is the read-after-write conflict:
        #     %u = tensor.insert %x into %t[%i]
        #     %y = tensor.extract %t[%j]                     // must not see %x
        return self.conflicts.resolve(operand, loop_start, at_any_cost)

    def _may_write_through_view(self, op: Operation) -> bool:
        model = self._state.program.models[op]
        if isinstance(model, InsertSliceModel):
            return model.slice(op) is not None
        return isinstance(model, ControlModel)

    def _why_better_out_of_place(self, operand: OpOperand) -> str:
        """These are choices. In place would be right too."""
        if self._always_copies:
            return "copy-before-write was asked for"
        op, index = operand
        destination = self._state.operand(op, index)
        # Two buffers that live briefly pack better than one that lives from the first to the last:
        #     %e = tensor.empty()
        #     %a = linalg.exp ins(%x) outs(%e)
        #     ...
        #     %b = linalg.exp ins(%y) outs(%e)
        if (
            self._state.options.policies.split_filled_tensors
            and destination.fill is not None
            and destination.subset.is_whole
            and not destination.root.is_external
            and operands_of(op)[index].has_more_than_one_use()
        ):
            return "uses of an empty or filled tensor are independent"
        return ""
