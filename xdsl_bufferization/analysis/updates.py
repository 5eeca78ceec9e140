"""Follows a tensor back through the ops, loops and calls that update it."""

from typing import cast

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import (
    BufferType,
    DestinationModel,
    LoopModel,
    SharedOutputsModel,
    ViewModel,
)
from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import model_of


class Updates:
    """Tells which operand a result is an updated form of. Both have the same shape."""

    def __init__(self, calls: CallGraph) -> None:
        self._calls = calls
        self._known: dict[Operation, dict[int, int]] = {}

    def of(self, result: OpResult, skip_calls: bool = False) -> int | None:
        """`skip_calls` keeps the search out of further functions, so that it ends."""
        op = result.op
        if skip_calls and op in self._calls.callee:
            return None
        key = self._calls.callee.get(op, op)
        if key not in self._known:
            self._known[key] = self._find(key)
        return self._known[key].get(result.index)

    def _find(self, op: Operation) -> dict[int, int]:
        model, operands = model_of(op), operands_of(op)
        if isinstance(model, DestinationModel) and all(map(is_tensor, op.results)):
            return dict(enumerate(i for i in model.destinations(op) if is_tensor(operands[i])))
        if isinstance(model, ViewModel) and model.is_cast(op):
            return {0: 0}
        if isinstance(model, SharedOutputsModel):
            return dict(enumerate(range(len(operands) - len(op.results), len(operands))))
        if isinstance(op, func.FuncOp) and len(op.body.blocks) == 1:
            slots: dict[SSAValue, int] = {value: i for i, value in enumerate(op.body.block.args)}
            return self._passed_through(cast(Operation, op.body.block.last_op), 0, slots)
        if isinstance(model, LoopModel) and not model.is_parallel(op):
            jumps = model.jumps(op)
            entry = next(jump for jump in jumps if jump.op is op and jump.target is not None)
            leave = next((j for j in jumps if j.op is not op and j.target is None), None)
            slots = {argument: i for i, argument in enumerate(entry.receivers, entry.first)}
            found = self._passed_through(leave.op, leave.first, slots) if leave else {}
            # A value that moves to another position, or through a second region, may change shape.
            return {
                i: k
                for i, k in found.items()
                if BufferType.of(op.results[i].type).is_static
                or (len(op.regions) == 1 and k == entry.first + i)
            }
        return {}

    def _passed_through(
        self, end: Operation, first: int, slots: dict[SSAValue, int]
    ) -> dict[int, int]:
        """For each tensor that `end` hands on, the slot of the argument that it is an update of."""
        found: dict[int, int] = {}
        seen = set[SSAValue]()
        for i, value in enumerate(operands_of(end)[first:]):
            while is_tensor(value) and value not in seen:
                seen.add(value)
                if isinstance(value, BlockArgument) and value in slots:
                    found[i] = slots[value]
                if not isinstance(value, OpResult) or value.op.parent is not end.parent:
                    break
                if (index := self.of(value, skip_calls=True)) is not None:
                    value = operands_of(value.op)[index]
        return found
