"""Reads a program, runs it before and after a pipeline, and reports the costs."""

import re
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation
from xdsl.passes import ModulePass

from xdsl_bufferization.checker import CannotCheck, Fault, FaultKind
from xdsl_bufferization.checker.comparison import Baseline
from xdsl_bufferization.checker.contents import Contents, check_defined
from xdsl_bufferization.checker.conventions import Guarantees
from xdsl_bufferization.checker.coverage import not_reached
from xdsl_bufferization.checker.entry import EntryFunction
from xdsl_bufferization.checker.faults import mention
from xdsl_bufferization.checker.formats import as_numbers
from xdsl_bufferization.checker.machine import Limits, Machine
from xdsl_bufferization.checker.observation import Observation
from xdsl_bufferization.checker.ops.operands import attribute
from xdsl_bufferization.checker.values import Data
from xdsl_bufferization.tools.check_buffers._reading import (
    Pipeline,
    completed,
    invalidity,
    own_module,
    passes_of,
)

_FREEING = {"bufferize", "buffer-deallocation-pipeline", "ownership-based-buffer-deallocation"}


@dataclass(frozen=True)
class Run:
    """One call of the entry function."""

    allocs: int
    """Heap allocations."""
    copied: int
    """Bytes moved by copies between buffers."""
    peak: int
    """The most bytes live at once on the heap, on the stack and in writable globals."""
    results: tuple[Any, ...]
    """A NumPy array or scalar for each result of the source, also one that became a parameter."""


@dataclass(frozen=True)
class Report:
    """The runs on one line of arguments. With no pipeline, `after` is `before`."""

    args: str
    before: Run
    after: Run
    undefined: int
    """How many elements the source leaves uninitialized. They were not compared."""
    inputs: tuple[Any, ...]
    """A NumPy array or scalar for each argument, to give the same to another implementation."""
    others: tuple["Report", ...] = ()
    """The reports on further lines of arguments."""
    compared: int = 0
    """How many elements of the results are defined, over all lines. Only the first report says."""
    unreached: tuple[str, ...] = ()
    """The public functions and frees that no line reached. Only the first report says."""


def check_buffers(
    source: str | ModuleOp,
    pipeline: Pipeline | None = None,
    *,
    entry: str | None = None,
    args: str | Sequence[str] | None = None,
    seed: int = 0,
    max_steps: int = Limits.steps,
    max_bytes: int = Limits.bytes,
    max_depth: int = Limits.depth,
    context: Context | None = None,
    name: str = "<source>",
) -> Report:
    """Runs `source`, and then what `pipeline` makes of it. `source` is left as it is.

    `entry` and `args` default to the text's `// ENTRY:` and `// ARGS:` lines, and then to `main`
    with seeded arguments. `context` holds dialects that no plugin gives, and `name` is what
    messages call the text. Raises `Fault` for a fault, and `CannotCheck` for a wrong call.
    """
    text = source.removeprefix("\N{BYTE ORDER MARK}") if isinstance(source, str) else ""
    context = completed(context)
    passes = None if pipeline is None else passes_of(pipeline)
    module = own_module(context, source if isinstance(source, ModuleOp) else text, name)
    entry = entry or next(iter(_headers(text, "ENTRY")), None)
    lines = [args] if isinstance(args, str) else args or _headers(text, "ARGS") or [""]
    limits = Limits(max_steps, max_bytes, max_depth)

    baselines: list[Baseline] = []
    for line in lines:
        with _noting("" if passes is None else "before the pipeline", line):
            baselines.append(
                Baseline(module, entry and entry.removeprefix("@"), line, seed, limits)
            )
            if passes is None:
                baselines[-1].check_alone()
    unreached = _unreached(module, [baseline.seen.machine for baseline in baselines])
    guarantees = None if passes is None else _apply(context, passes, module, baselines[0].entry)

    reports: list[Report] = []
    machines: list[Machine] = []
    for line, baseline in zip(lines, baselines, strict=True):
        seen = baseline.seen
        before = after = _run(seen, seen.calls[0].result_contents)
        if guarantees is not None:
            with _noting("after the pipeline", line):
                seen, results = baseline.compare(module, guarantees)
            after = _run(seen, results)
        machines.append(seen.machine)
        inputs = tuple(map(_numbers, baseline.inputs[0], baseline.entry.inputs))
        reports.append(Report(line, before, after, baseline.undefined_elements, inputs))
    outputs = [(baseline, found) for baseline in baselines for found in baseline.outputs()]
    compared = sum(int(np.count_nonzero(found.is_comparable)) for _, found in outputs)
    if passes is not None and not compared:
        _refuse_undefined(outputs)
    if passes is not None:
        unreached = tuple(dict.fromkeys([*unreached, *_unreached(module, machines)]))
    return replace(reports[0], others=tuple(reports[1:]), compared=compared, unreached=unreached)


def _refuse_undefined(outputs: Sequence[tuple[Baseline, Contents]]) -> None:
    """Any pipeline keeps results that are all undefined, so that says nothing."""
    for baseline, found in outputs:
        try:
            check_defined(baseline.seen.memory, "a result", found)
        except Fault as cause:
            problem = "no element of the results is defined, even before the pipeline"
            raise Fault(FaultKind.NOTHING_COMPARED, problem, *cause.notes) from None


def _unreached(module: ModuleOp, machines: Sequence[Machine]) -> tuple[str, ...]:
    def with_buffer(op: Operation) -> str:
        name = op.operands[0].name_hint if op.operands else None
        return f"{mention(op)}, which frees %{name}" if name else mention(op)

    return tuple(map(with_buffer, not_reached(module, machines)))


def _headers(text: str, key: str) -> list[str]:
    return [line.strip() for line in re.findall(rf"^// {key}:(.*)$", text, re.MULTILINE)]


@contextmanager
def _noting(when: str, args: str) -> Generator[None]:
    try:
        yield
    except Fault as fault:
        note = f"{when} with the arguments {args}".strip() if args else when
        if note:
            fault.notes.append(f"found {note}")
        raise


def _numbers(data: Data, type_: Attribute) -> Any:
    return as_numbers(data, type_)[()]


def _run(seen: Observation, results: Sequence[Contents | None]) -> Run:
    numbers = [None if found is None else _numbers(found.data, found.type) for found in results]
    return Run(seen.allocs, seen.copied, seen.peak, tuple(numbers))


def _apply(
    context: Context, passes: Sequence[ModulePass], module: ModuleOp, entry: EntryFunction
) -> Guarantees:
    """Runs the passes, and gives what they promise together."""
    name = None if entry.function is None else attribute(entry.function, "sym_name").data
    guarantees = Guarantees()
    for pass_ in passes:
        if pass_.name in _FREEING:
            guarantees = replace(guarantees, frees=True)
        if pass_.name == "bufferize":
            guarantees = replace(guarantees, distinct_results=True)
            # The pass that turns the arguments into buffers decides who may write them.
            if _takes_tensors(module, name):
                keeps, donates = (getattr(pass_, key, False) for key in ("keep_inputs", "donate"))
                guarantees = replace(guarantees, keeps_inputs=keeps, donates=donates)
        pass_.apply(context, module)
        if problem := invalidity(module):
            raise Fault(FaultKind.INVALID_IR, f"after {pass_.name}, {problem}")
    return guarantees


def _takes_tensors(module: ModuleOp, name: str | None) -> bool:
    try:
        entry = EntryFunction.find(module, name)
    except CannotCheck:
        return False  # the comparison reports that it is gone
    return entry.is_public and any(map(entry.is_tensor, range(len(entry.inputs))))
