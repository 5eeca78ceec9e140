"""The bufferization dialect."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.checker.buffers import MemoryKind, MemRef
from xdsl_bufferization.checker.destinations import BackedTensor, TensorOfBuffer
from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.memory import PAGE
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
def _to_tensor(machine: Machine, op: Operation, operands: list[MemRef]) -> Sequence[Any]:
    (buffer,) = operands
    tensor = machine.memory.read(buffer)
    if attribute(op, "writable") is None:
        return [TensorOfBuffer(tensor, buffer)]
    machine.memory.lend_to_tensors(buffer)
    return [BackedTensor(tensor, buffer, op.results[0])]


@runs("bufferization.to_buffer")
def _to_buffer(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    (tensor,), type_ = operands, op.results[0].type
    buffer = allocate(machine, MemoryKind.TENSOR, type_, tensor.shape, alignment=PAGE)
    machine.memory.initialize(buffer, tensor)
    buffer.allocation.read_only = attribute(op, "read_only") is not None
    return [buffer]


@runs("bufferization.materialize_in_destination")
def _materialize(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    source, destination = operands
    check_same_shape(source.shape, destination.shape)
    if not isinstance(destination, BackedTensor):
        return write(machine, destination, source)
    buffer = destination.buffer
    machine.memory.write(buffer, source)
    if destination.sole_name is not op.operands[1] or not _is_final(machine, op.results[0]):
        machine.memory.lend_to_tensors(buffer)
    return [BackedTensor(source, buffer, None)]


def _is_final(machine: Machine, tensor: SSAValue) -> bool:
    """Whether no later op can work in the memory of `tensor`."""
    return all(use.operation.name == "func.return" and machine.depth == 1 for use in tensor.uses)


@runs("bufferization.clone")
def _clone(machine: Machine, op: Operation, operands: list[MemRef]) -> Sequence[Any]:
    clone = allocate(machine, MemoryKind.HEAP, op.results[0].type, operands[0].shape)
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
