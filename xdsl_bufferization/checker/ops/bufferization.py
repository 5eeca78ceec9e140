"""The bufferization dialect."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.ir import Operation

from xdsl_bufferization.checker.buffers import Buffer, Storage
from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.ops.elements import write
from xdsl_bufferization.checker.ops.memref import allocate
from xdsl_bufferization.checker.ops.operands import attribute, groups, result_shape
from xdsl_bufferization.checker.values import Data, check_same_shape


@runs("bufferization.alloc_tensor")
def _alloc_tensor(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    sizes, copied, _ = groups(op, operands)
    return copied or [machine.undefined(op.results[0].type, result_shape(machine, op, sizes))]


@runs("bufferization.dealloc_tensor")
def _dealloc_tensor(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return ()


@runs("bufferization.to_tensor")
def _to_tensor(machine: Machine, op: Operation, operands: list[Buffer]) -> Sequence[Any]:
    if attribute(op, "writable") is not None:
        operands[0].allocation.given_up = True
    return [machine.memory.read(operands[0])]


@runs("bufferization.to_buffer")
def _to_buffer(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    buffer = allocate(machine, Storage.TENSOR, op.results[0].type, operands[0].shape)
    machine.memory.write(buffer, operands[0])
    buffer.allocation.read_only = attribute(op, "read_only") is not None
    return [buffer]


@runs("bufferization.materialize_in_destination")
def _materialize(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    source, destination = operands
    check_same_shape(source.shape, destination.shape)
    return write(machine, destination, source)


@runs("bufferization.clone")
def _clone(machine: Machine, op: Operation, operands: list[Buffer]) -> Sequence[Any]:
    clone = allocate(machine, Storage.HEAP, op.results[0].type, operands[0].shape)
    machine.memory.copy(operands[0], clone)
    return [clone]


@runs("bufferization.dealloc")
def _dealloc(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    """Buffers are told apart by their pointers, as they are once the op is lowered."""
    buffers, conditions, retained = groups(op, operands)
    pairs = zip(buffers, machine.integers(conditions), strict=True)
    owned = {buffer.pointer: buffer for buffer, condition in pairs if condition}
    kept = {buffer.pointer for buffer in retained}
    for pointer, buffer in owned.items():
        if pointer not in kept:
            machine.memory.free(op, buffer)
    return [Data(np.bool_(buffer.pointer in owned)) for buffer in retained]
