"""Runs a source program once, and holds any number of changed programs against that run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import numpy as np
from xdsl.dialects.builtin import AnyFloat, ComplexType, ModuleOp
from xdsl.ir import Attribute

from xdsl_bufferization.checker.faults import CannotCheck, Fault, FaultKind, shape_text
from xdsl_bufferization.checker.inputs import make_inputs, scalar, words_of
from xdsl_bufferization.checker.layouts import MEMREF_TYPES, TENSOR_TYPES, promise_of
from xdsl_bufferization.checker.machine import Limits
from xdsl_bufferization.checker.observation import Call, Entry, Observation, observe
from xdsl_bufferization.checker.values import Data, Shape, element_type, format_of

_CALLS = 2
_MOST_GUESSES = 32

_Place = tuple[Literal["result", "argument"], int]
"""Where the changed program leaves one of the source's results."""


@dataclass(frozen=True)
class Guarantees:
    """What a pipeline promises, besides the same values."""

    frees: bool = False
    """Nothing leaks, and the caller can free each result."""
    distinct_results: bool = False
    keeps_inputs: bool = False


class Baseline:
    """What the source does on one line of arguments. It stays valid when the source changes."""

    def __init__(self, module: ModuleOp, name: str, args: str, seed: int, limits: Limits) -> None:
        self._name, self._limits = name, limits
        self.entry = entry = Entry.find(module, name)
        given, _, self._stated = args.partition("->")
        self._read_only = entry.read_only
        self.inputs = [
            make_inputs(entry.inputs, given, f"{seed} {call}", limits.bytes)
            for call in range(_CALLS)
        ]
        self.seen = observe(entry, self.inputs, self._read_only, limits)
        self._may_leak = self.seen.leak is not None or _has_tensors(module)
        self._check_stated_results()
        for call in self.seen.calls:
            for number, (type_, value) in enumerate(zip(entry.outputs, call.results, strict=True)):
                if type(type_) not in (*TENSOR_TYPES, *MEMREF_TYPES):
                    _check_defined(self.seen, f"result {number}", value)

    def check_alone(self) -> None:
        """The faults that a source may have when it is only the input of a pipeline."""
        for call in self.seen.calls:
            for what, value in _observed(call):
                _check_defined(self.seen, what, value)
        if self.seen.leak:
            raise self.seen.leak

    @property
    def undefined_elements(self) -> int:
        values = [value for _, value in _observed(self.seen.calls[0]) if isinstance(value, Data)]
        return sum(int(np.count_nonzero(value.taint)) for value in values if value.origin)

    def compare(self, module: ModuleOp, guarantees: Guarantees) -> Observation:
        """Runs the changed program. Its results come back in the order of the source's."""
        try:
            changed = Entry.find(module, self._name)
        except CannotCheck:
            raise Fault(FaultKind.INVALID_IR, f"@{self._name} is gone") from None
        faults: list[Fault] = []
        for places in islice(self._guess_places(changed), _MOST_GUESSES):
            try:
                return self._compare(changed, places, guarantees)
            except Fault as fault:
                faults.append(fault)
        problem = f"the new type of @{self._name} does not follow from the old one"
        raise faults[0] if faults else Fault(FaultKind.WRONG_RESULT, problem)

    def _check_stated_results(self) -> None:
        if not (words := words_of(self._stated)):
            return
        try:
            stated = [scalar(*pair) for pair in zip(self.entry.outputs, words, strict=True)]
        except ValueError:
            problem = f"'{self._stated.strip()}' is not one number for each result"
            raise CannotCheck(problem) from None
        for number, (type_, wanted) in enumerate(zip(self.entry.outputs, stated, strict=True)):
            _check_equal(
                self.seen, f"result {number}", type_, wanted, self.seen.calls[0].results[number]
            )

    def _guess_places(self, changed: Entry) -> Iterator[list[_Place]]:
        """Each result stays, becomes the next new argument, or was dropped as equal to an old one.

        The types seldom leave a choice. Where they do, a run shows which guess is right.
        """
        old, given = self.entry, len(self.entry.inputs)
        wanted = self.seen.calls[0].results
        pending: list[tuple[list[_Place], int, int]] = [([], 0, given)]
        while pending:
            places, result, argument = pending.pop()
            left = len(changed.outputs) - result + len(changed.inputs) - argument
            to_drop = len(old.outputs) - len(places) - left
            if to_drop < 0 or argument > len(changed.inputs):
                continue
            if len(places) == len(old.outputs):
                yield places
                continue
            type_, value = old.outputs[len(places)], wanted[len(places)]
            for number in reversed(range(given if to_drop else 0)):
                if _can_hold(changed.inputs[number], type_, value):
                    pending.append(([*places, ("argument", number)], result, argument))
            if any(_can_hold(new, type_, value) for new in changed.inputs[argument:][:1]):
                pending.append(([*places, ("argument", argument)], result, argument + 1))
            if any(_can_hold(new, type_, value) for new in changed.outputs[result:][:1]):
                pending.append(([*places, ("result", result)], result + 1, argument))

    def _compare(self, changed: Entry, places: list[_Place], guarantees: Guarantees) -> Observation:
        old, given = self.entry, len(self.entry.inputs)
        outs = [n for n, (kind, at) in enumerate(places) if kind == "argument" and at >= given]
        calls: list[list[Data | Shape]] = [
            [*inputs, *[call.results[n].shape for n in outs]]
            for inputs, call in zip(self.inputs, self.seen.calls, strict=True)
        ]
        read_only = [
            marked or (guarantees.keeps_inputs and type(type_) in TENSOR_TYPES)
            for marked, type_ in zip(self._read_only, old.inputs, strict=True)
        ]
        seen = observe(changed, calls, read_only + [False] * len(outs), self._limits)
        for number, (before, after) in enumerate(zip(self.seen.calls, seen.calls, strict=True)):
            when = " of the second call" if number else ""
            found = {"result": after.results, "argument": after.arguments}
            after.results = [found[kind][at] for kind, at in places]
            for n, pair in enumerate(zip(old.outputs, before.results, after.results, strict=True)):
                _check_equal(seen, f"result {n}{when}", *pair)
            for n, pair in enumerate(
                zip(old.inputs, before.arguments, after.arguments, strict=False)
            ):
                _check_equal(seen, f"argument {n}{when}", *pair)
        if seen.leak and (guarantees.frees or not self._may_leak):
            raise seen.leak
        if seen.unowned_result and guarantees.frees:
            raise seen.unowned_result
        if seen.shared_result and guarantees.distinct_results:
            raise seen.shared_result
        return seen


def _has_tensors(module: ModuleOp) -> bool:
    values = (value for op in module.walk() for value in (*op.operands, *op.results))
    return any(type(value.type) in TENSOR_TYPES for value in values)


def _can_hold(new: Attribute, old: Attribute, value: Any) -> bool:
    shaped = (*TENSOR_TYPES, *MEMREF_TYPES)
    if type(new) not in shaped or type(old) not in shaped:
        return new == old
    promise = promise_of(new)
    return element_type(new) == element_type(old) and (not promise or promise.admits(value.shape))


def _observed(call: Call) -> Iterator[tuple[str, Any]]:
    yield from ((f"result {number}", value) for number, value in enumerate(call.results))
    yield from ((f"argument {number}", value) for number, value in enumerate(call.arguments))


def _element(what: str, marked: Any) -> tuple[Sequence[int], str]:
    """The first element that is marked, and its name."""
    index = [int(n) for n in np.unravel_index(np.argmax(marked), np.shape(marked))]
    return tuple(index), f"element {index} of {what}" if index else what


def _check_defined(seen: Observation, what: str, value: Any) -> None:
    if isinstance(value, Data) and value.origin:
        index, name = _element(what, value.taint != 0)
        problem = f"{name} depends on memory that was never written"
        raise seen.memory.uninitialized(int(value.taint[index]), problem)


def _check_equal(seen: Observation, what: str, type_: Attribute, wanted: Any, got: Any) -> None:
    """Elements that the source leaves undefined are not compared, and neither are handles."""
    if not isinstance(wanted, Data) or not isinstance(got, Data):
        return
    if wanted.shape != got.shape:
        problem = f"{what} has the shape {shape_text(got.shape)}, not {shape_text(wanted.shape)}"
        raise Fault(FaultKind.WRONG_RESULT, problem)
    if wanted.values.dtype.names:
        return
    matters = np.True_ if wanted.taint is None else wanted.taint == 0
    if got.taint is not None:
        _check_defined(seen, what, Data(got.values, got.taint * matters))
    new, old = got.values, wanted.values
    if not np.any((new != old) & matters):
        return
    element = element_type(type_)
    if type(element) is ComplexType or isinstance(element, AnyFloat):
        new, old = format_of(element).decode(new), format_of(element).decode(old)
        wrong = ~np.isclose(new, old, rtol=1e-5, atol=1e-7, equal_nan=True) & matters
    else:
        wrong = (new != old) & matters
    if wrong.any():
        index, name = _element(what, wrong)
        raise Fault(FaultKind.WRONG_RESULT, f"{name} is {new[index]!s}, not {old[index]!s}")
