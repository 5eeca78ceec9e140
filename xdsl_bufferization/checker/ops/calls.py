"""Calls, and what a callee's argument attributes demand of its caller."""

from collections.abc import Sequence
from typing import Any

from xdsl.ir import Operation

from xdsl_bufferization.checker.buffers import MemRef
from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.ops.operands import argument_attributes, attribute
from xdsl_bufferization.checker.ops.printing import is_printing_function, print_operands
from xdsl_bufferization.checker.races import AccessLog


@runs("func.call")
def _call(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    callee = machine.symbol(op, attribute(op, "callee"))
    if machine.once(callee, is_printing_function):
        return print_operands(machine, op, operands)
    return _call_checked(machine, callee, operands)


@runs("func.constant")
def _function_address(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return [machine.symbol(op, attribute(op, "value"))]


@runs("func.call_indirect")
def _call_indirect(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return _call_checked(machine, operands[0], operands[1:])


def _call_checked(machine: Machine, callee: Operation, arguments: list[Any]) -> Sequence[Any]:
    memory, all_marks = machine.memory, machine.once(callee, argument_attributes)
    aliased: list[tuple[int, int]] = []
    for number, (argument, marks) in enumerate(zip(arguments, all_marks, strict=True)):
        if "llvm.align" in marks and isinstance(argument, MemRef):
            memory.check_aligned(
                argument.allocation, argument.pointer, marks["llvm.align"].value.data
            )
        if "llvm.noalias" in marks:
            aliased += [(number, other) for other in _aliases(callee, arguments, number)]
    if not aliased:
        return machine.call(callee, arguments)

    memory.logs.append(log := AccessLog())
    results = machine.call(callee, arguments)
    memory.logs.pop()
    for number, other in aliased:
        if log.wrote_where_they_overlap(arguments[number], arguments[other]):
            problem = (
                f"passes the same memory as argument {other} and as argument {number}, "
                "which is marked llvm.noalias, and the callee writes to it"
            )
            memory.note_order_dependence(arguments[number], problem)
    return results


def _aliases(callee: Operation, arguments: list[Any], number: int) -> list[int]:
    """The other arguments with the same allocation, where the callee uses both."""
    block = callee.regions[0].first_block
    allocations = {
        parameter.index: argument.allocation
        for parameter, argument in zip(block.args if block else (), arguments, strict=False)
        if isinstance(argument, MemRef) and parameter.first_use is not None
    }
    own = allocations.pop(number, None)
    return [other for other, allocation in allocations.items() if allocation is own]
