"""Calls an entry function as its caller would, and notes all that the caller could see."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation

from xdsl_bufferization.checker.buffers import Allocation, Buffer, Storage
from xdsl_bufferization.checker.faults import CannotCheck, Fault, FaultKind
from xdsl_bufferization.checker.layouts import MEMREF_TYPES
from xdsl_bufferization.checker.machine import Limits, Machine, symbols_of
from xdsl_bufferization.checker.memory import Memory
from xdsl_bufferization.checker.ops import handler_by_kind
from xdsl_bufferization.checker.ops.memref import allocate
from xdsl_bufferization.checker.ops.operands import attribute
from xdsl_bufferization.checker.values import Data, Shape


@dataclass(frozen=True)
class Entry:
    module: ModuleOp
    function: Operation
    inputs: Sequence[Attribute]
    outputs: Sequence[Attribute]

    @staticmethod
    def find(module: ModuleOp, name: str) -> "Entry":
        """Looks in nested modules too."""
        scopes, known = [module], list[str]()
        for scope in scopes:
            for symbol, op in symbols_of(scope).items():
                if op.name == "func.func" and op.regions[0].first_block is not None:
                    if symbol == name:
                        type_ = attribute(op, "function_type")
                        return Entry(module, op, type_.inputs.data, type_.outputs.data)
                    known.append(f"@{symbol}")
            scopes += [op for op in scope.ops if isinstance(op, ModuleOp)]
        others = f"; choose with --entry among {', '.join(known[:10])}" if known else ""
        raise CannotCheck(f"there is no function @{name} with a body{others}")

    @property
    def read_only(self) -> list[bool]:
        if (attributes := attribute(self.function, "arg_attrs")) is None:
            return [False] * len(self.inputs)
        flags = [entry.data.get("bufferization.writable") for entry in attributes.data]
        return [flag is not None and not flag.value.data for flag in flags]


@dataclass
class Call:
    """The contents of the results and of the arguments, once all calls are over."""

    results: list[Any]
    arguments: list[Data | None]
    """None for an argument that is no buffer, or that the function was free to spoil."""


@dataclass
class Observation:
    """The costs are those of the first call. Whether the faults count depends on the pipeline."""

    memory: Memory
    allocs: int = 0
    copied: int = 0
    peak: int = 0
    calls: list[Call] = field(default_factory=list[Call])
    leak: Fault | None = None
    unowned_result: Fault | None = None
    shared_result: Fault | None = None


def observe(
    entry: Entry, calls: Sequence[Sequence[Data | Shape]], read_only: Sequence[bool], limits: Limits
) -> Observation:
    """A shape among the arguments of a call stands for an uninitialized out-parameter.

    Results are read after the last call, so that a buffer which two calls share shows.
    """
    machine = Machine(entry.module, limits, handler_by_kind)
    memory, seen = machine.memory, Observation(machine.memory)
    made: list[tuple[list[Any], Sequence[Any]]] = []
    for inputs in calls:
        machine.op = entry.function
        given = enumerate(zip(inputs, entry.inputs, read_only, strict=True))
        arguments = [_argument(machine, number, *argument) for number, argument in given]
        results = machine.enter(entry.function, arguments)
        if not made:
            seen.allocs, seen.copied, seen.peak = memory.allocs, memory.copied, memory.peak
        made.append((arguments, results))
        _note_ownership(seen, results)

    for arguments, results in made:
        contents = [_content(memory, n, result) for n, result in enumerate(results)]
        kept = [
            b if isinstance(b, Buffer) and not b.allocation.given_up else None for b in arguments
        ]
        seen.calls.append(Call(contents, [buffer and memory.read(buffer) for buffer in kept]))
    held = [value for call in made for values in call for value in values]
    seen.leak = _leak(memory, [*held, *machine.globals.values()])
    return seen


def _argument(
    machine: Machine, number: int, given: Data | Shape, type_: Attribute, read_only: bool
) -> Any:
    if type(type_) not in MEMREF_TYPES:
        return given
    shape = given.shape if isinstance(given, Data) else given
    buffer = allocate(machine, Storage.ARGUMENT, type_, shape)
    if isinstance(given, Data):
        machine.memory.write(buffer, given)
    buffer.allocation.read_only, buffer.allocation.label = read_only, f"argument {number}"
    return buffer


def _content(memory: Memory, number: int, result: Any) -> Any:
    if not isinstance(result, Buffer):
        return result
    if result.allocation.freed_by is not None:
        problem = f"result {number} is a buffer that no longer exists"
        raise result.allocation.fault(FaultKind.USE_AFTER_FREE, problem)
    return memory.read(result)


def _note_ownership(seen: Observation, results: Sequence[Any]) -> None:
    first: dict[Allocation, int] = {}
    for number, result in enumerate(results):
        if not isinstance(result, Buffer):
            continue
        allocation = result.allocation
        if allocation.storage is not Storage.HEAP:
            problem = f"result {number} is {allocation.storage}"
            seen.unowned_result = allocation.fault(FaultKind.UNOWNED_RESULT, problem)
        elif first.setdefault(allocation, number) != number:
            problem = f"results {first[allocation]} and {number} are the same allocation"
            seen.shared_result = allocation.fault(FaultKind.UNOWNED_RESULT, problem)


def _leak(memory: Memory, roots: Sequence[Any]) -> Fault | None:
    """A live heap buffer has leaked unless the caller can reach it."""
    lost = dict(memory.heap)
    pending = [root for root in roots if isinstance(root, Buffer)]
    visited: set[Allocation] = set()
    while pending:
        if (allocation := pending.pop().allocation) not in visited:
            visited.add(allocation)
            lost.pop(allocation, None)
            pending += memory.held_by(allocation)
    if not lost:
        return None
    return next(iter(lost)).fault(FaultKind.LEAK, "a buffer is neither freed nor returned")
