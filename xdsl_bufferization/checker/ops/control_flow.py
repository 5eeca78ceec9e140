"""Calls, branches and the sequential ops of scf."""

from collections.abc import Sequence
from typing import Any

from xdsl.ir import Operation

from xdsl_bufferization.checker.faults import Fault, FaultKind
from xdsl_bufferization.checker.machine import Jump, Machine, runs
from xdsl_bufferization.checker.ops.operands import attribute, groups, numbers, split
from xdsl_bufferization.checker.values import Data


@runs("func.call")
def _call(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return machine.call(machine.symbol(op, attribute(op, "callee")), operands)


@runs("func.constant")
def _function_address(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return [machine.symbol(op, attribute(op, "value"))]


@runs("func.call_indirect")
def _call_indirect(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return machine.call(operands[0], operands[1:])


@runs("cf.assert")
def _assert(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    if not machine.defined(operands[0]).all():
        raise Fault(FaultKind.ASSERTION, f"fails: {attribute(op, 'msg').data}")
    return ()


@runs("cf.br")
def _branch(machine: Machine, op: Operation, operands: list[Any]) -> Jump:
    return Jump(op.successors[0], operands)


@runs("cf.cond_br")
def _conditional_branch(machine: Machine, op: Operation, operands: list[Any]) -> Jump:
    (condition,), *passed = groups(op, operands)
    taken = 0 if machine.defined(condition) else 1
    return Jump(op.successors[taken], passed[taken])


def _case_taken(machine: Machine, cases: Any, flag: Data) -> int:
    """0 for the default, and 1 for the first case."""
    (number,), listed = machine.integers([flag]), [] if cases is None else numbers(cases)
    if flag.values.dtype == bool:
        listed = [case & 1 for case in listed]
    return listed.index(number) + 1 if number in listed else 0


@runs("cf.switch")
def _switch(machine: Machine, op: Operation, operands: list[Any]) -> Jump:
    (flag,), default, rest = groups(op, operands)
    passed = [default, *split(rest, numbers(attribute(op, "case_operand_segments")))]
    taken = _case_taken(machine, attribute(op, "case_values"), flag)
    return Jump(op.successors[taken], passed[taken])


@runs("scf.index_switch")
def _index_switch(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return machine.run(op.regions[_case_taken(machine, attribute(op, "cases"), operands[0])])


@runs("scf.if")
def _if(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return machine.run(op.regions[0 if machine.defined(operands[0]) else 1])


@runs("scf.execute_region")
def _execute_region(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return machine.run(op.regions[0])


def loop_range(lower: int, upper: int, step: int) -> range:
    if step <= 0:
        raise Fault(FaultKind.ASSERTION, f"has the step {step}, which is not positive")
    return range(lower, upper, step)


@runs("scf.for")
def _for(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    bounds, dtype = machine.integers(operands[:3]), operands[0].values.dtype
    span = 2 ** (8 * dtype.itemsize)
    if attribute(op, "unsignedCmp") is not None:
        bounds = [bound % span for bound in bounds]
    carried: Sequence[Any] = operands[3:]
    for number in loop_range(*bounds):
        counter = Data(dtype.type(number - span if 2 * number >= span else number))
        carried = machine.run(op.regions[0], [counter, *carried])
    return carried


@runs("scf.while")
def _while(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    carried: Sequence[Any] = operands
    while True:
        condition, *passed = machine.run(op.regions[0], carried)
        if not machine.defined(condition):
            return passed
        carried = machine.run(op.regions[1], passed)
