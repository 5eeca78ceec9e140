"""Tensors that a task gives through a future.

    %token, %future = async.execute -> !async.value<tensor<4xf32>> {
      ...
      async.yield %t : tensor<4xf32>    // copied, unless the task has made it
    }
    %u = async.await %future            // may be updated in place, if no other op gets %future

Invariant: the buffer in a future is dense, and has no other name. So no alias set spans two tasks.
"""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufferization.interfaces import TaskModel
from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.stages.in_place.memory import OverlapCounter, new_root
from xdsl_bufferization.stages.in_place.program import holds_tensor
from xdsl_bufferization.stages.in_place.state import InPlaceState


def fill_futures(state: InPlaceState, terminator: Operation) -> None:
    operands = operands_of(terminator)
    indices = [index for index, value in enumerate(operands) if is_tensor(value)]
    overlap = OverlapCounter([state.operand(terminator, index).subset for index in indices])
    task_start = state.order.position[cast(Operation, terminator.parent_op())]
    for number, index in enumerate(indices):
        memory = state.operand(terminator, index)
        wanted = state.options.buffer_type(operands[index].type, terminator)
        is_foreign = memory.root.made_at <= task_start or memory.subset.why_read_only
        is_in_use = memory.root.is_external or memory.alias_set.is_borrowed
        is_in_use = is_in_use or memory.alias_set.retained_until > state.position
        if (
            is_foreign
            or is_in_use
            or overlap.overlaps_another(number)
            or not memory.type.fits(wanted)
        ):
            overlap.remove(number)
            state.copy_because((terminator, index), "a task gives a buffer of its own", wanted)


def define_contents(state: InPlaceState, op: Operation, values: Sequence[SSAValue]) -> None:
    """For the results of an await, or the block arguments of a task."""
    futures = [value for value in operands_of(op) if holds_tensor(value.type)]
    is_only_reader = all(_is_only_user(state, op, future) for future in futures)
    why_read_only = "" if is_only_reader else "other ops may get the same future"
    for value in filter(is_tensor, values):
        buffer_type = state.options.buffer_type(value.type, op)
        state.define(value, new_root(buffer_type, state.position, why_read_only))


def _is_only_user(state: InPlaceState, op: Operation, future: SSAValue) -> bool:
    if not isinstance(future, OpResult) or not isinstance(model_of(future.op), TaskModel):
        return False
    return future.has_one_use() and state.order.loop_around(future.op) is state.order.loop_around(
        op
    )
