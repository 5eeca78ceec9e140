"""OpenMP's tasks, which have no tokens: a wait is for all that the running task has started."""

from collections.abc import Sequence
from typing import Any

from xdsl.ir import Operation

from xdsl_bufferization.checker.faults import CannotCheck
from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.ops.operands import attribute
from xdsl_bufferization.checker.tasks import Completion


def _refuse_clauses(op: Operation) -> None:
    if op.operands or attribute(op, "nowait") is not None:
        raise CannotCheck("its clauses are not supported")


@runs("omp.task")
def _task(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    _refuse_clauses(op)
    siblings, machine.child_tasks = machine.child_tasks, Completion()
    with machine.memory.tasks.run(op) as done, machine.stack_scope(op):
        machine.run(op.regions[0])
    siblings.tasks += done.tasks
    machine.child_tasks = siblings
    return ()


@runs("omp.taskwait")
def _wait(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    _refuse_clauses(op)
    machine.memory.tasks.wait(machine.child_tasks)
    machine.child_tasks = Completion()
    return ()
