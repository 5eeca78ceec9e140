"""Calls an entry function as its caller would, and notes all that the caller could see."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import BlockArgument, Operation

from xdsl_bufferization.checker.buffers import MemoryKind, MemRef, TrackedAllocation, all_bytes
from xdsl_bufferization.checker.contents import Contents, contents_of
from xdsl_bufferization.checker.destinations import BackedTensor, TensorOfBuffer
from xdsl_bufferization.checker.entry import (
    ARENA_ALIGNMENT,
    ARENA_SIZE,
    EntryFunction,
    all_symbols,
    has_script,
)
from xdsl_bufferization.checker.formats import HANDLE
from xdsl_bufferization.checker.layouts import MEMREF_TYPES
from xdsl_bufferization.checker.machine import Limits, Machine, Printed
from xdsl_bufferization.checker.memory import PAGE, TrackedMemory
from xdsl_bufferization.checker.ops import handler_by_kind
from xdsl_bufferization.checker.ops.global_variables import is_mutable_global, memory_of_global
from xdsl_bufferization.checker.ops.memref import allocate
from xdsl_bufferization.checker.ops.operands import attribute
from xdsl_bufferization.checker.tasks import Completion
from xdsl_bufferization.checker.values import Data, Shape

SymbolPath = tuple[str, ...]


@dataclass(frozen=True)
class CallArgument:
    contents: Data | Shape
    """A shape stands for an uninitialized out-parameter."""
    read_only: bool = False
    alignment: int = PAGE
    gaps: bool = False
    """Use the freedom of a dynamic offset and dynamic strides."""


@dataclass
class CallOutcome:
    """What one call left behind, as found once all calls are over."""

    results: list[Any]
    arguments: list[Any]
    printed: list[Printed]
    result_contents: list[Contents | None] = field(default_factory=list[Contents | None])
    argument_contents: list[Contents | None] = field(default_factory=list[Contents | None])
    """None for an argument that has no memory."""


class Observation:
    """One instance of a program, called several times. The costs are those of the first call.

    Results are read after the last call, so that a buffer which two calls share shows. Whether
    a leak is a fault depends on the pipeline, so it is only noted.
    """

    def __init__(self, entry: EntryFunction, limits: Limits) -> None:
        self.entry = entry
        self.machine = Machine(entry.module, limits, handler_by_kind)
        self.memory = self.machine.memory
        self.allocs = self.copied = self.peak = 0
        self.calls: list[CallOutcome] = []
        self.leaks: list[TrackedAllocation] = []
        """What no one could reach at the end of the call that made it."""
        self.dropped: list[TrackedAllocation] = []
        """What a call left reachable, and a later call lost."""

    def run(self, calls: Sequence[Sequence[CallArgument]]) -> None:
        for arguments in calls:
            first_address = self.memory.next_address
            self.calls.append(self._call(arguments))
            if len(self.calls) == 1:
                memory = self.memory
                self.allocs, self.copied, self.peak = memory.allocs, memory.copied, memory.peak
            self._note_leaks(first_address)
        for call in self.calls:
            for number, pair in enumerate(zip(call.results, self.entry.outputs, strict=True)):
                call.result_contents.append(contents_of(self.memory, f"result {number}", *pair))
            for number, (argument, type_) in enumerate(
                zip(call.arguments, self.entry.inputs, strict=True)
            ):
                buffer = memory_of(argument)
                call.argument_contents.append(
                    contents_of(self.memory, f"argument {number}", buffer, type_)
                )

    def _call(self, given: Sequence[CallArgument]) -> CallOutcome:
        machine, module, function = self.machine, self.entry.module, self.entry.function
        machine.printed = []
        if not self.calls and has_script(module):
            machine.enter(module, [])
        if function is None:
            return CallOutcome([], [], machine.printed)
        machine.op = function
        made: dict[int, Any] = {}
        arguments: list[Any] = []
        for number, argument in enumerate(given):
            # An argument that is given twice is one buffer.
            key = id(argument.contents if isinstance(argument.contents, Data) else argument)
            if key not in made:
                made[key] = self._argument(number, argument)
            arguments.append(made[key])
        arenas = [self._arena(*arena, arguments) for arena in self.entry.arenas]
        with_arenas = list(arguments)
        for (parameter, _), arena in zip(self.entry.arenas, arenas, strict=True):
            with_arenas.insert(parameter.index, arena)
        results = [self._awaited(result) for result in machine.enter(function, with_arenas)]
        for arena in arenas:
            self.memory.release(function, arena.allocation)
        return CallOutcome(results, arguments, machine.printed)

    def _argument(self, number: int, given: CallArgument) -> Any:
        entry, contents, type_ = self.entry, given.contents, self.entry.inputs[number]
        if isinstance(contents, Data) and type(type_) not in MEMREF_TYPES:
            if not entry.is_materialized_into(number) or given.read_only:
                return contents
            buffer = self.memory.holding(self.machine.op, contents)
            self.memory.lend_to_tensors(buffer)
            return BackedTensor(contents, buffer, entry.parameters[number])
        alignment = given.alignment
        if (declared := entry.marks[number].get("llvm.align")) is not None:
            alignment = max(alignment, declared.value.data)
        shape = contents.shape if isinstance(contents, Data) else contents
        kind = MemoryKind.ARGUMENT
        buffer = allocate(self.machine, kind, type_, shape, (), alignment, given.gaps)
        if isinstance(contents, Data):
            self.memory.initialize(buffer, contents)
        buffer.allocation.read_only, buffer.allocation.label = given.read_only, f"argument {number}"
        return buffer

    def _arena(self, parameter: BlockArgument, marks: Any, arguments: list[Any]) -> MemRef:
        """Exactly as large and as aligned as the function asks for."""
        machine, function, size = self.machine, self.machine.op, marks[ARENA_SIZE]
        if isinstance(size, SymbolRefAttr):
            sizer = machine.symbol(function, size)
            count = len(attribute(sizer, "function_type").inputs)
            (length,) = machine.integers(machine.enter(sizer, arguments[:count]))
            machine.op = function
        else:
            length = size.value.data
        alignment = marks[ARENA_ALIGNMENT].value.data if ARENA_ALIGNMENT in marks else 1
        arena = allocate(machine, MemoryKind.ARENA, parameter.type, (length,), (), alignment)
        arena.allocation.label = f"the arena of {length} bytes"
        return arena

    def _awaited(self, result: Any) -> Any:
        if not isinstance(result, Completion):
            return result
        self.memory.tasks.wait(result)
        return result.value

    def _note_leaks(self, first_address: int) -> None:
        if not self.memory.heap:
            return
        roots = [value for call in self.calls for value in (*call.results, *call.arguments)]
        reachable = _reachable(self.memory, [*roots, *self.machine.globals.values()])
        known = {*self.leaks, *self.dropped}
        for allocation in self.memory.heap:
            if allocation not in reachable and allocation not in known:
                is_new = allocation.address >= first_address
                (self.leaks if is_new else self.dropped).append(allocation)

    def mutable_globals(self) -> dict[SymbolPath, Operation]:
        return {path: op for path, op in all_symbols(self.entry.module) if is_mutable_global(op)}

    def global_contents(self, path: SymbolPath, definition: Operation) -> Contents | None:
        buffer = memory_of_global(self.machine, definition)
        return contents_of(self.memory, global_name(path), buffer, attribute(definition, "type"))


def global_name(path: SymbolPath) -> str:
    return "the global " + "::".join(f"@{part}" for part in path)


def memory_of(argument: Any) -> MemRef | None:
    if isinstance(argument, BackedTensor):
        return argument.buffer
    return argument if isinstance(argument, MemRef) else None


def _reachable(memory: TrackedMemory, roots: Sequence[Any]) -> Collection[TrackedAllocation]:
    """Follows stored buffers, and numbers that are addresses, as a garbage collector would."""
    found: set[TrackedAllocation] = set()
    pending = list(roots)
    while pending:
        value = pending.pop()
        if isinstance(value, Completion):
            pending.append(value.value)
        elif isinstance(value, Data):
            pending += _referred_to(memory, value)
            if isinstance(value, TensorOfBuffer):
                pending.append(value.buffer)
        elif isinstance(value, MemRef) and value.allocation not in found:
            found.add(allocation := value.allocation)
            if allocation.freed_by is None and (allocation.holds_handles or memory.exposed):
                words = MemRef(allocation, np.dtype(np.int64), (allocation.size // 8,), (1,))
                pending.append(Data(words.values, words.taint.max(-1, initial=0)))
    return found


def _referred_to(memory: TrackedMemory, data: Data) -> list[Any]:
    if data.dtype != HANDLE and data.dtype != np.int64:
        return []
    memory.check_readable(data.shape, data.dtype)
    words = np.ravel(data.values).view(np.int64)
    if data.taint is not None:
        words = words[np.ravel(data.taint) == 0]
    stored = map(memory.value_of, words[memory.are_handles(words)].tolist())
    allocations = map(memory.allocation_at, words[memory.are_addresses(words)].tolist())
    return [*stored, *map(all_bytes, filter(None, allocations))]
