"""Runs a source program once, and holds any number of changed programs against that run."""

from collections.abc import Callable
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from xdsl_bufferization.checker.buffers import MemRef
from xdsl_bufferization.checker.contents import Contents, check_defined, check_equal
from xdsl_bufferization.checker.conventions import (
    Guarantees,
    check_calls_share_nothing,
    check_donation,
    check_leaks,
    check_ownership,
    donors_of,
    leak,
)
from xdsl_bufferization.checker.entry import EntryFunction, is_public
from xdsl_bufferization.checker.faults import CannotCheck, Fault, FaultKind, mention
from xdsl_bufferization.checker.formats import HANDLE
from xdsl_bufferization.checker.inputs import make_inputs, scalar, words_of
from xdsl_bufferization.checker.layouts import MEMREF_TYPES, SHAPED_TYPES, TENSOR_TYPES
from xdsl_bufferization.checker.machine import Limits, Printed
from xdsl_bufferization.checker.memory import TrackedMemory
from xdsl_bufferization.checker.observation import (
    CallArgument,
    CallOutcome,
    Observation,
    global_name,
    memory_of,
)
from xdsl_bufferization.checker.result_places import ResultPlace, assignments, fits_by_type
from xdsl_bufferization.checker.values import Shape

_CALLS = 2
_MOST_RUNS = 32
"""Bounds the search for the results that became out-parameters."""

_LARGEST_WITH_GAPS = 1 << 16
"""Gaps double the memory of an argument, and a small one shows as much as a large one."""

_ORDINALS = ("", " of the second call")


class Baseline:
    """What the source does on one line of arguments. It stays valid when the source changes."""

    def __init__(
        self, module: ModuleOp, name: str | None, args: str, seed: int, limits: Limits
    ) -> None:
        self._name, self._limits = name, limits
        self.entry = entry = EntryFunction.find(module, name)
        given, _, stated = args.partition("->")
        self.inputs = [
            make_inputs(entry.inputs, given, f"{seed} {call}", limits.bytes)
            for call in range(_CALLS)
        ]
        numbers = range(len(entry.inputs))
        self._read_only = [entry.writable(number) is False for number in numbers]
        self._kept = [entry.is_tensor(n) and not entry.is_given_up(n) for n in numbers]
        self._has_tensors = _has_tensors(module)
        self.seen = seen = Observation(entry, limits)
        seen.run([list(map(CallArgument, inputs, self._read_only)) for inputs in self.inputs])
        definitions = seen.mutable_globals()
        self._global_is_public = {path: is_public(op) for path, op in definitions.items()}
        self._globals = {
            path: seen.global_contents(path, op)
            for path, op in definitions.items()
            if op in seen.machine.globals
        }
        self._check_stated_results(stated)
        for call in seen.calls:
            for number, contents in enumerate(call.result_contents):
                if contents and type(contents.type) not in SHAPED_TYPES:
                    check_defined(seen.memory, f"result {number}", contents)

    def _check_stated_results(self, text: str) -> None:
        if not (words := words_of(text)):
            return
        try:
            stated = [scalar(*pair) for pair in zip(self.entry.outputs, words, strict=True)]
        except ValueError:
            raise CannotCheck(f"'{text.strip()}' is not one number for each result") from None
        for number, got in enumerate(self.seen.calls[0].result_contents):
            assert got is not None
            wanted = Contents(got.type, stated[number])
            check_equal(self.seen.memory, f"result {number}", wanted, got)

    def check_alone(self) -> None:
        """The faults that a source may have when it is only the input of a pipeline."""
        seen = self.seen
        for call in seen.calls:
            for kind, found in (
                ("result", call.result_contents),
                ("argument", call.argument_contents),
            ):
                for number, contents in enumerate(found):
                    if contents is not None:
                        check_defined(seen.memory, f"{kind} {number}", contents)
        if seen.memory.order_dependence:
            raise seen.memory.order_dependence
        if seen.leaks:
            raise leak(seen.leaks[0])

    @property
    def undefined_elements(self) -> int:
        call = self.seen.calls[0]
        found = filter(None, [*call.result_contents, *call.argument_contents])
        return sum(int(np.count_nonzero(contents.is_undefined)) for contents in found)

    def outputs(self) -> list[Contents]:
        """The results. Where they have no elements: what else the first call gives its caller."""
        call = self.seen.calls[0]
        if results := [found for found in call.result_contents if found and found.data.values.size]:
            return results
        written = [
            contents
            for contents, buffer in zip(
                call.argument_contents, map(memory_of, call.arguments), strict=True
            )
            if buffer is not None and buffer.allocation.is_written
        ]
        printed = map(_printed_contents, call.printed)
        return list(filter(None, [*written, *printed, *self._globals.values()]))

    def compare(self, module: ModuleOp, guarantees: Guarantees) -> tuple[Observation, list[Any]]:
        """Runs the changed program. Also gives its results, in the order of the source's."""
        changed = self._find_again(module)
        first = self.seen.calls[0].result_contents
        shapes = [contents.data.shape if contents else () for contents in first]

        def fits(number: int, place: ResultPlace) -> bool:
            types = changed.outputs if place.kind == "result" else changed.inputs
            return fits_by_type(types[place.number], self.entry.outputs[number], shapes[number])

        faults: list[Fault] = []
        for guess in islice(assignments(self.entry, changed, shapes, fits), _MOST_RUNS):
            try:
                seen = self._run(changed, guess, guarantees)
                places = self._confirm(seen, guess, shapes, fits, donors_of(self.entry, guarantees))
                self._check_all_but_results(seen, places, guarantees)
                return seen, [_at(seen.calls[0], place) for place in places]
            except Fault as fault:
                faults.append(fault)
        problem = f"the new type of @{self._name or 'main'} does not follow from the old one"
        raise faults[0] if faults else Fault(FaultKind.WRONG_RESULT, problem)

    def _find_again(self, module: ModuleOp) -> EntryFunction:
        if self.entry.function is None:
            return EntryFunction(module, None)
        name = self._name or "main"
        try:
            return EntryFunction.find(module, name)
        except CannotCheck:
            raise Fault(FaultKind.INVALID_IR, f"@{name} is gone") from None

    def _run(
        self, changed: EntryFunction, places: list[ResultPlace], guarantees: Guarantees
    ) -> Observation:
        """The changed program gets no more than the source relied on, or than the types say."""
        old, calls = self.entry, list[list[CallArgument]]()
        keeps_inputs = guarantees.keeps_inputs and old.is_public
        for inputs, before in zip(self.inputs, self.seen.calls, strict=True):
            is_second, arguments = bool(calls), list[CallArgument]()
            for number, (data, value) in enumerate(zip(inputs, before.arguments, strict=True)):
                read_only = self._read_only[number] or (keeps_inputs and self._kept[number])
                if isinstance(value, MemRef):
                    alignment, gaps = value.allocation.needed_alignment, False
                else:
                    alignment = self.seen.memory.tensor_alignment
                    gaps = is_second and alignment == 1 and data.values.size <= _LARGEST_WITH_GAPS
                arguments.append(CallArgument(data, read_only, alignment, gaps))
            for contents, place in zip(before.result_contents, places, strict=True):
                if contents and place.kind == "argument" and place.number >= len(old.inputs):
                    arguments.append(CallArgument(contents.data.shape, alignment=1))
            calls.append(arguments)
        seen = Observation(changed, self._limits)
        seen.run(calls)
        return seen

    def _confirm(
        self,
        seen: Observation,
        guess: list[ResultPlace],
        shapes: list[Shape],
        fits_by_type: Callable[[int, ResultPlace], bool],
        donors: dict[int | None, int],
    ) -> list[ResultPlace]:
        """The places that hold the right results. With none, says what is wrong with `guess`."""

        @cache
        def difference(number: int, place: ResultPlace) -> Fault | None:
            try:
                for before, after, when in zip(self.seen.calls, seen.calls, _ORDINALS, strict=True):
                    wanted, got = before.result_contents[number], _at(after, place)
                    if wanted and got is None:
                        return Fault(FaultKind.WRONG_RESULT, f"result {number} is gone")
                    if wanted and got:
                        check_equal(seen.memory, f"result {number}{when}", wanted, got)
                    if number in donors:
                        check_donation(self.entry, after, number, place, donors[number])
            except Fault as fault:
                return fault
            return None

        def fits(number: int, place: ResultPlace) -> bool:
            return fits_by_type(number, place) and difference(number, place) is None

        faults = (difference(number, place) for number, place in enumerate(guess))
        if (fault := next(filter(None, faults), None)) is None:
            return guess
        if (places := next(assignments(self.entry, seen.entry, shapes, fits), None)) is None:
            raise fault
        return places

    def _check_all_but_results(
        self, seen: Observation, places: list[ResultPlace], guarantees: Guarantees
    ) -> None:
        for before, after, when in zip(self.seen.calls, seen.calls, _ORDINALS, strict=True):
            for number, wanted in enumerate(before.argument_contents):
                got = after.argument_contents[number]
                if wanted and got and self._is_compared(number, after.arguments[number]):
                    check_equal(seen.memory, f"argument {number}{when}", wanted, got)
            _check_printed(seen.memory, before.printed, after.printed)
        self._check_globals(seen)
        if seen.memory.order_dependence and not self.seen.memory.order_dependence:
            raise seen.memory.order_dependence
        check_leaks(self.seen, seen, guarantees.frees, self._has_tensors)
        for call in seen.calls:
            check_ownership(self.entry, call, places, guarantees)
        if guarantees.frees:
            check_calls_share_nothing(*seen.calls)

    def _is_compared(self, number: int, argument: Any) -> bool:
        """A tensor argument shows a materialization once it is a buffer, unless a result may."""
        is_donated = self.entry.is_tensor(number) and self.entry.donated_to(number) is not None
        return isinstance(argument, MemRef) and not is_donated

    def _check_globals(self, seen: Observation) -> None:
        definitions = seen.mutable_globals()
        for path, public in self._global_is_public.items():
            if (definition := definitions.get(path)) is None:
                if public and path in self._globals:
                    raise Fault(FaultKind.WRONG_RESULT, f"{global_name(path)} is gone")
            elif path in self._globals:
                wanted, got = self._globals[path], seen.global_contents(path, definition)
                if wanted and got and (public or not _is_retyped(wanted, got)):
                    check_equal(seen.memory, global_name(path), wanted, _unboxed(got, wanted))
            elif (buffer := seen.machine.globals.get(definition)) and buffer.allocation.is_written:
                problem = f"{global_name(path)} is written, and the source leaves it alone"
                raise Fault(FaultKind.WRONG_RESULT, problem)


def _is_retyped(old: Contents, new: Contents) -> bool:
    """A pass may lay out a private buffer anew. What is in it then shows only in later calls."""
    return type(old.type) in MEMREF_TYPES and old.type != new.type


def _unboxed(got: Contents, wanted: Contents) -> Contents:
    """A global tensor of changing size can only become a global that holds a buffer."""
    inner = got.held.get(())
    return inner if isinstance(inner, Contents) and wanted.data.dtype != HANDLE else got


def _at(call: CallOutcome, place: ResultPlace) -> Contents | None:
    found = call.result_contents if place.kind == "result" else call.argument_contents
    return found[place.number]


def _has_tensors(module: ModuleOp) -> bool:
    values = (value for op in module.walk() for value in (*op.operands, *op.results))
    return any(type(value.type) in TENSOR_TYPES for value in values)


def _printed_contents(printed: Printed) -> Contents | None:
    if printed.type is None or isinstance(printed.shown, str):
        return None
    return Contents(printed.type, printed.shown)


def _check_printed(memory: TrackedMemory, before: list[Printed], after: list[Printed]) -> None:
    for number, (old, new) in enumerate(zip(before, after, strict=False)):
        wanted, got = _printed_contents(old), _printed_contents(new)
        name = f"item {number} of the output, printed by {mention(new.op)},"
        if wanted and got:
            check_equal(memory, name, wanted, got)
        elif old.shown != new.shown:
            raise Fault(FaultKind.WRONG_RESULT, f"{name} is another text")
    if len(before) != len(after):
        problem = f"the program prints {len(after)} items, not {len(before)}"
        raise Fault(FaultKind.WRONG_RESULT, problem)
