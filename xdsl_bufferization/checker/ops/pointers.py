"""Addresses of buffers, and the llvm ops with which a program reaches memory through one."""

from collections.abc import Sequence
from typing import Any

from xdsl.ir import Attribute, Operation

from xdsl_bufferization.checker.buffers import MemRef
from xdsl_bufferization.checker.faults import CannotCheck, Fault, FaultKind
from xdsl_bufferization.checker.formats import dtype_of, format_of, is_number
from xdsl_bufferization.checker.machine import Machine, pass_on, runs
from xdsl_bufferization.checker.ops.elements import load, store
from xdsl_bufferization.checker.ops.operands import attribute, numbers
from xdsl_bufferization.checker.values import Data, index_value

runs("llvm.inttoptr", "llvm.ptrtoint")(pass_on)


@runs("memref.extract_aligned_pointer_as_index")
def _pointer(machine: Machine, op: Operation, operands: list[MemRef]) -> Sequence[Any]:
    machine.memory.exposed[operands[0].allocation] = None
    return [index_value(operands[0].pointer)]


def _element_at(machine: Machine, pointer: Data, type_: Attribute) -> MemRef:
    (address,) = machine.integers([pointer])
    if (allocation := machine.memory.allocation_at(address)) is None:
        raise Fault(FaultKind.OUT_OF_BOUNDS, "uses an address that lies in no buffer")
    return MemRef(allocation, format_of(type_).dtype, (), (), 0, address - allocation.address)


@runs("llvm.load")
def _load(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    return load(machine, op, _element_at(machine, operands[0], op.results[0].type), ())


@runs("llvm.store")
def _store(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    value, pointer = operands
    return store(machine, value, _element_at(machine, pointer, op.operands[0].type), ())


@runs("llvm.getelementptr")
def _offset(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    static, dtype = (
        numbers(attribute(op, "rawConstantIndices")),
        dtype_of(attribute(op, "elem_type")),
    )
    if len(static) != 1 or not is_number(dtype):
        raise CannotCheck("only an offset in an array of numbers is supported")
    address, *dynamic = machine.integers(operands)
    return [index_value(address + (dynamic or static)[0] * dtype.itemsize)]
