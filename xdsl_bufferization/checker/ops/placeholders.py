"""The ub dialect, and the cast that stands in for a conversion that has not happened."""

from typing import Any

from xdsl.ir import Operation

from xdsl_bufferization.checker.buffers import MemoryKind, MemRef
from xdsl_bufferization.checker.faults import CannotCheck, Fault, FaultKind
from xdsl_bufferization.checker.formats import static_shape
from xdsl_bufferization.checker.layouts import MEMREF_TYPES, SHAPED_TYPES
from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.ops.memref import allocate


@runs("ub.poison")
def _poison(machine: Machine, op: Operation, operands: list[Any]) -> list[Any]:
    type_ = op.results[0].type
    shape = tuple(max(size, 0) for size in static_shape(type_))
    if type(type_) not in MEMREF_TYPES:
        return [machine.undefined(type_, shape)]
    # It may be handed on, but not accessed.
    buffer = allocate(machine, MemoryKind.TENSOR, type_, shape)
    machine.memory.expire(op, buffer.allocation)
    return [buffer]


@runs("ub.unreachable")
def _unreachable(machine: Machine, op: Operation, operands: list[Any]) -> None:
    raise Fault(FaultKind.ASSERTION, "is reached")


@runs("builtin.unrealized_conversion_cast")
def _cast(machine: Machine, op: Operation, operands: list[Any]) -> list[Any]:
    for value, type_ in zip(operands, op.result_types, strict=True):
        if type(type_) in SHAPED_TYPES and isinstance(value, MemRef) != (
            type(type_) in MEMREF_TYPES
        ):
            raise CannotCheck(f"it does not say how its operand becomes a {type_}")
    return operands
