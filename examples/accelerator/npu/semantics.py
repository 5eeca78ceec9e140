"""What each op computes, for the checker. One function serves tensors and buffers."""

import numpy as np
from xdsl.dialects import tosa

from npu import ops
from xdsl_bufferization.checker import Execution, register_op


@register_op(ops.AddOp)
def add(run: Execution, lhs, rhs, out):
    return run.write(out, run.read(lhs) + run.read(rhs))


@register_op(ops.WindowOp)
def window(run: Execution, source, start):
    return run.slice(source, [run.read(start)], run.op.result.type.get_shape())


@register_op(ops.FlipOp)
def flip(run: Execution, source):
    return np.flip(run.read(source))


@register_op(ops.FlipIntoOp)
def flip_into(run: Execution, source, target):
    # Element by element, as the hardware does, so that an overlap of the two would show.
    (size,) = source.shape
    for i in range(size):
        element = run.read(run.slice(source, [size - 1 - i], [1]))
        run.write(run.slice(target, [i], [1]), element)


@register_op(ops.RepeatOp)
def repeat(run: Execution, count, *state):
    for _ in range(run.read(count)):
        state = run.run_region(run.op.body, *state)
    return state


@register_op(tosa.ReciprocalOp)
def reciprocal(run: Execution, source):
    return 1 / run.read(source)


@register_op(ops.AllocOp)
def alloc(run: Execution, *sizes):
    buffer_type, dynamic = run.op.buffer.type, map(run.read, sizes)
    shape = [size if size >= 0 else next(dynamic) for size in buffer_type.get_shape()]
    return run.allocate(buffer_type, shape)


@register_op(ops.DmaOp)
def dma(run: Execution, source, target):
    run.copy(source, target)


@register_op(ops.FreeOp)
def free(run: Execution, buffer):
    run.free(buffer)
