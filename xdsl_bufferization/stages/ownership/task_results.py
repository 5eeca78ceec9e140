"""Buffers that an `async.execute` yields.

    %token, %value = async.execute -> !async.value<memref<f32>> { ... async.yield %new }
    %buffer = async.await %value

`%value` counts as a root that `%new` is forwarded to, and `%buffer` as a view of it. To free it,
or to read its flag, we await it once more.
"""

from collections.abc import Sequence

from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufferization.dialects import async_
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.control import ControlModel, Jump, exits
from xdsl_bufferization.interfaces.types import BUFFER_TYPES, is_buffer
from xdsl_bufferization.models.lookup import model_of

TASK_OPS = frozenset[type]((async_.ExecuteOp, async_.AwaitOp, async_.YieldOp))


def jumps_of(op: Operation) -> Sequence[Jump]:
    """Those of its model, or for a task the one from its end to its values."""
    if isinstance(op, async_.ExecuteOp):
        return [Jump(end, None, 0, op.body_results) for end in exits(op.body)]
    model = model_of(op)
    return model.jumps(op) if isinstance(model, ControlModel) else ()


def end_of_single_run(op: Operation) -> Operation | None:
    """The terminator of a task whose one block runs exactly once."""
    return op.body.block.last_op if isinstance(op, async_.ExecuteOp) else None


def will_be_buffer(value: SSAValue) -> bool:
    type_ = value.type
    return isinstance(type_, async_.ValueType) and type(type_.value_type) in BUFFER_TYPES


def is_followed(value: SSAValue) -> bool:
    """Whether we see each op that takes the buffer out of a task's value."""
    users = (async_.AwaitOp, async_.ExecuteOp, async_.AddToGroupOp)
    return all(isinstance(use.operation, users) for use in value.uses)


def awaited_buffers(op: Operation) -> list[tuple[SSAValue, SSAValue]]:
    """Each buffer that `op` takes out of a task's value, and that value."""
    pairs: list[tuple[SSAValue, SSAValue]] = []
    if isinstance(op, async_.AwaitOp):
        pairs += zip(op.results, op.operands, strict=False)
    elif isinstance(op, async_.ExecuteOp):
        pairs += zip(op.body.block.args, op.body_operands, strict=True)
    return [pair for pair in pairs if is_buffer(pair[0])]


def type_beside(receiver: SSAValue, type_: Attribute) -> Attribute:
    """The type that a value of `type_` has when it arrives together with `receiver`."""
    return async_.ValueType(type_) if isinstance(receiver.type, async_.ValueType) else type_


def awaited(builder: BufferBuilder, value: SSAValue) -> SSAValue:
    """What a task's value holds. Any other value is given back as it is."""
    if isinstance(value.type, async_.ValueType):
        return builder.insert(async_.AwaitOp(value)).results[0]
    return value
