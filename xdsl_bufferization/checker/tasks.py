"""Work that may run at any time between its start and the wait for it.

The checker runs a task at its start, and logs the bytes that it touches. Until the task is
awaited, an access that conflicts with the log is a race, and a free is a use after free. A
program without such a fault does the same in every order, so one order is enough.
"""

from collections.abc import Generator, Iterable
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from xdsl.ir import Operation

from xdsl_bufferization.checker.buffers import MemRef, TrackedAllocation, all_bytes
from xdsl_bufferization.checker.faults import FaultKind, mention
from xdsl_bufferization.checker.races import AccessLog, AccessMode
from xdsl_bufferization.checker.values import Index


@dataclass(eq=False)
class TaskRun:
    op: Operation
    log: AccessLog = field(default_factory=AccessLog)
    descendants: list["TaskRun"] = field(default_factory=list["TaskRun"])


@dataclass(eq=False)
class Completion:
    """A token, a group or an `async.value` at run time."""

    tasks: list[TaskRun] = field(default_factory=list[TaskRun])
    """All that are known to have ended once this is awaited."""
    value: Any = None


class TaskTracker:
    """Invariant: `_unawaited` has the tasks that may run at the same time as the current op."""

    def __init__(self) -> None:
        self._unawaited: dict[TaskRun, None] = {}
        self._enclosing: list[TaskRun] = []

    @contextmanager
    def run(self, op: Operation, after: Iterable[Completion] = ()) -> Generator[Completion]:
        """What happens in the `with` block is a task, which starts once `after` have ended."""
        outside, task, done = self._unawaited, TaskRun(op), Completion()
        self._unawaited = dict(outside)
        for dependency in after:
            self.wait(dependency)
        self._enclosing.append(task)
        yield done
        self._enclosing.pop()
        started = [task, *task.descendants]
        done.tasks = [other for other in (*outside, *started) if other not in self._unawaited]
        self._unawaited = outside | dict.fromkeys(started)
        if self._enclosing:
            self._enclosing[-1].descendants += started

    def wait(self, completion: Completion) -> None:
        for task in completion.tasks:
            self._unawaited.pop(task, None)

    def record(self, buffer: MemRef, place: Index, mode: AccessMode) -> None:
        for task in self._unawaited:
            if logged := task.log.conflict(buffer, place, mode):
                problem = f"{mode} memory that {_unawaited(task)} {logged}"
                raise buffer.allocation.fault(FaultKind.RACE, problem)
        if self._enclosing:
            self._enclosing[-1].log.record(buffer, place, mode)

    def check_unused(self, allocation: TrackedAllocation) -> None:
        """Called before the life of `allocation` ends."""
        for task in self._unawaited:
            if logged := task.log.conflict(all_bytes(allocation), (), AccessMode.WRITE):
                problem = f"ends the life of a buffer that {_unawaited(task)} {logged}"
                raise allocation.fault(FaultKind.USE_AFTER_FREE, problem)


def _unawaited(task: TaskRun) -> str:
    return f"the task {mention(task.op)}, which is not awaited yet,"
