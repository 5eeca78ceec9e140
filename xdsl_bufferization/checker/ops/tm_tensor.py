"""torch-mlir's scatter, on tensors and on buffers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.ir import Operation

from xdsl_bufferization.checker.buffers import MemRef
from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.ops.bodies import takes_arrays
from xdsl_bufferization.checker.ops.elements import in_bounds, read, write
from xdsl_bufferization.checker.ops.operands import attribute, numbers
from xdsl_bufferization.checker.values import Array, Shape, check_same_shape


def _places(op: Operation, updates: Shape, starts: Array, rank: int) -> list[Any]:
    """For each element of the updates, where it goes. A slice lies along the last dimensions."""
    row, *within = np.indices(updates, sparse=True)
    index: list[Any] = [0] * (rank - len(within)) + within
    for column, dim in enumerate(numbers(attribute(op, "dimension_map"))):
        index[dim] = index[dim] + starts[row, column].astype(np.int64)
    return [np.broadcast_to(places, updates) for places in index]


@runs("tm_tensor.scatter")
def _scatter(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    updates, indices, original = operands
    memory, body = machine.memory, op.regions[0]
    if isinstance(original, MemRef) and (original.overlaps(updates) or original.overlaps(indices)):
        memory.note_order_dependence(original, "writes to memory that it reads as an input")
    check_same_shape(updates.shape[:1], indices.shape[:1])
    starts = machine.defined(read(machine, indices))
    index = in_bounds(original, _places(op, updates.shape, starts, len(original.shape)))
    if 0 in updates.shape:
        return [original] if op.results else []
    new = read(machine, updates)
    targets = np.ravel_multi_index(index, original.shape)
    if np.unique(targets).size == targets.size and machine.once(body, takes_arrays):
        (combined,) = machine.run(body, [new, read(machine, original, index)])
        return write(machine, original, combined.broadcast(updates.shape), index)

    buffer = original if isinstance(original, MemRef) else memory.holding(op, original)
    for point in np.ndindex(*updates.shape):
        place = tuple(places[point] for places in index)
        (combined,) = machine.run(body, [new.at(point), memory.read(buffer, place)])
        memory.write(buffer, combined, place)
    return [memory.read(buffer)] if op.results else []
