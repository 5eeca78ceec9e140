"""The async dialect. `tasks.py` says how a task is checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.ir import Operation

from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.ops.operands import groups
from xdsl_bufferization.checker.tasks import Completion
from xdsl_bufferization.checker.values import index_value


@runs("async.execute")
def _execute(machine: Machine, op: Operation, operands: list[Completion]) -> Sequence[Any]:
    _, unwrapped = groups(op, operands)
    arguments = [operand.value for operand in unwrapped]
    with machine.memory.tasks.run(op, operands) as done, machine.stack_scope(op):
        values = machine.run(op.regions[0], arguments)
    return [done, *[Completion(done.tasks, value) for value in values]]


@runs("async.await", "async.await_all")
def _await(machine: Machine, op: Operation, operands: list[Completion]) -> Sequence[Any]:
    machine.memory.tasks.wait(operands[0])
    return [operands[0].value] if op.results else []


@dataclass(eq=False)
class _TaskGroup(Completion):
    members: int = 0


@runs("async.create_group")
def _create_group(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return [_TaskGroup()]


@runs("async.add_to_group")
def _add_to_group(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    member, group = operands
    group.tasks += member.tasks
    group.members += 1
    return [index_value(group.members - 1)]
