"""The globals of memref and ml_program. Each is made when it is first used."""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation

from xdsl_bufferization.checker.buffers import MemoryKind, MemRef
from xdsl_bufferization.checker.constants import constant
from xdsl_bufferization.checker.faults import CannotCheck
from xdsl_bufferization.checker.formats import HANDLE, dtype_of, static_shape
from xdsl_bufferization.checker.inputs import make_inputs
from xdsl_bufferization.checker.layouts import MEMREF_TYPES, declared_type
from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.ops.operands import alignment_of, attribute
from xdsl_bufferization.checker.values import Data, Shape

_ONLY_VALUES = "a global of ml_program must hold a number, a vector or a tensor"


def is_mutable_global(op: Operation) -> bool:
    if op.name == "ml_program.global":
        return attribute(op, "is_mutable") is not None
    return op.name == "memref.global" and attribute(op, "constant") is None


def memory_of_global(machine: Machine, definition: Operation) -> MemRef:
    if definition not in machine.globals:
        make = _new_buffer if definition.name == "memref.global" else _new_variable
        machine.globals[definition] = make(machine, definition)
    return machine.globals[definition]


def _new_buffer(machine: Machine, op: Operation) -> MemRef:
    type_, initial = attribute(op, "type"), attribute(op, "initial_value")
    is_constant, shape = not is_mutable_global(op), static_shape(type_)
    declared = declared_type(type_)
    buffer = machine.memory.allocate(
        op,
        MemoryKind.GLOBAL,
        dtype_of(type_),
        shape,
        declared and declared.placement(shape),
        alignment_of(op),
        counts=not is_constant,
    )
    if initial is None and buffer.dtype != HANDLE:
        machine.memory.initialize(buffer, _external_value(machine, op))
    elif initial is not None and not isinstance(initial, UnitAttr):
        machine.memory.initialize(buffer, constant(initial))
    buffer.allocation.read_only = is_constant
    return buffer


def _external_value(machine: Machine, op: Operation) -> Data:
    """Another module defines this global. Its name seeds its elements, so that runs agree."""
    type_, name = attribute(op, "type"), attribute(op, "sym_name").data
    return make_inputs([type_], "_", name, machine.limits.bytes)[0]


@runs("memref.get_global")
def _get_global(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return [memory_of_global(machine, machine.symbol(op, attribute(op, "name")))]


def _room_for(machine: Machine, op: Operation, shape: Shape) -> MemRef:
    """A global of ml_program holds a value, and so costs nothing, like a tensor."""
    dtype = dtype_of(attribute(op, "type"))
    return machine.memory.allocate(op, MemoryKind.GLOBAL, dtype, shape, counts=False)


def _new_variable(machine: Machine, op: Operation) -> MemRef:
    initial = attribute(op, "value")
    if initial is None:
        sizes = static_shape(attribute(op, "type"))
        return _room_for(machine, op, tuple(max(size, 0) for size in sizes))
    is_external = initial.name == "ml_program.extern"
    value = _external_value(machine, op) if is_external else constant(initial)
    room = _room_for(machine, op, value.shape)
    machine.memory.initialize(room, value)
    return room


def _variable(machine: Machine, op: Any) -> Operation:
    return machine.symbol(op, op.global_attr)


@runs("ml_program.global_load", "ml_program.global_load_const")
def _load(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    if type(op.results[0].type) in MEMREF_TYPES:
        raise CannotCheck(_ONLY_VALUES)
    return [machine.memory.read(memory_of_global(machine, _variable(machine, op)))]


@runs("ml_program.global_store")
def _store(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    (value,), definition = operands, _variable(machine, op)
    if not isinstance(value, Data):
        raise CannotCheck(_ONLY_VALUES)
    if memory_of_global(machine, definition).shape != value.shape:
        machine.globals[definition] = _room_for(machine, definition, value.shape)
    machine.memory.write(machine.globals[definition], value)
    return ()
