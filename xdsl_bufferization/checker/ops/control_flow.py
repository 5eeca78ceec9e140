"""Branches, and the sequential ops of scf."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.ir import Operation

from xdsl_bufferization.checker.faults import Fault, FaultKind
from xdsl_bufferization.checker.formats import format_of, signed
from xdsl_bufferization.checker.machine import BranchTo, Machine, runs
from xdsl_bufferization.checker.ops.operands import attribute, groups, numbers, split
from xdsl_bufferization.checker.values import Data


@runs("cf.assert")
def _assert(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    if not machine.defined(operands[0]).all():
        raise Fault(FaultKind.ASSERTION, f"fails: {attribute(op, 'msg').data}")
    return ()


@runs("cf.br")
def _branch(machine: Machine, op: Operation, operands: list[Any]) -> BranchTo:
    return BranchTo(op.successors[0], operands)


@runs("cf.cond_br")
def _conditional_branch(machine: Machine, op: Operation, operands: list[Any]) -> BranchTo:
    (condition,), *passed = groups(op, operands)
    taken = 0 if machine.defined(condition) else 1
    return BranchTo(op.successors[taken], passed[taken])


def _case_taken(machine: Machine, op: Operation, cases: Any, flag: Data) -> int:
    """0 for the default, and 1 for the first case."""
    format_ = format_of(op.operands[0].type)
    number = int(format_.decode(machine.defined(flag)))
    listed = [] if cases is None else [signed(case, format_.bits) for case in numbers(cases)]
    return listed.index(number) + 1 if number in listed else 0


@runs("cf.switch")
def _switch(machine: Machine, op: Operation, operands: list[Any]) -> BranchTo:
    (flag,), default, rest = groups(op, operands)
    passed = [default, *split(rest, numbers(attribute(op, "case_operand_segments")))]
    taken = _case_taken(machine, op, attribute(op, "case_values"), flag)
    return BranchTo(op.successors[taken], passed[taken])


@runs("scf.index_switch")
def _index_switch(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return machine.run(op.regions[_case_taken(machine, op, attribute(op, "cases"), operands[0])])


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
    format_ = format_of(op.operands[0].type)
    bounds = [int(format_.decode(machine.defined(bound))) for bound in operands[:3]]
    if attribute(op, "unsignedCmp") is not None:
        bounds = [bound % 2**format_.bits for bound in bounds]
    carried: Sequence[Any] = operands[3:]
    for number in loop_range(*bounds):
        counter = Data(format_.encode(np.array(signed(number, format_.bits)))[()])
        carried = machine.run_iteration(op.regions[0], [counter, *carried])
    return carried


@runs("scf.while")
def _while(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    carried: Sequence[Any] = operands
    while True:
        condition, *passed = machine.run(op.regions[0], carried)
        if not machine.defined(condition):
            return passed
        carried = machine.run(op.regions[1], passed)
