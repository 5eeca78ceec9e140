"""Reads a program, runs it before and after a pipeline, and reports the costs."""

import re
from bisect import bisect_right
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import FileLineColLoc, IntAttr, ModuleOp, StringAttr, UnknownLoc
from xdsl.ir import Operation
from xdsl.parser import Parser
from xdsl.passes import ModulePass, PassPipeline
from xdsl.universe import Universe
from xdsl.utils.exceptions import ArgSpecParseError, DiagnosticException, ParseError

from xdsl_bufferization import register
from xdsl_bufferization.checker import CannotCheck, Fault, FaultKind
from xdsl_bufferization.checker.comparison import Baseline, Guarantees
from xdsl_bufferization.checker.machine import Limits
from xdsl_bufferization.checker.observation import Observation
from xdsl_bufferization.checker.values import Data, as_numbers
from xdsl_bufferization.compat.errors import BufferizationError
from xdsl_bufferization.compat.nesting import room_to_recurse
from xdsl_bufferization.compat.parser import decode

Pipeline = str | ModulePass | Sequence[ModulePass]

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
    text = decode(source) if isinstance(source, str) else ""
    context = _completed(context)
    passes = None if pipeline is None else _passes(pipeline)
    module = _own_module(context, source if isinstance(source, ModuleOp) else text, name)
    entry = (entry or next(iter(_headers(text, "ENTRY")), "main")).removeprefix("@")
    lines = [args] if isinstance(args, str) else args or _headers(text, "ARGS") or [""]
    limits = Limits(max_steps, max_bytes, max_depth)

    baselines: list[Baseline] = []
    for line in lines:
        with _noting("" if passes is None else "before the pipeline", line):
            baselines.append(Baseline(module, entry, line, seed, limits))
            if passes is None:
                baselines[-1].check_alone()
    if passes is not None:
        _apply(context, passes, module)
    runs: list[tuple[str, Run, Run, int, tuple[Any, ...]]] = []
    for line, baseline in zip(lines, baselines, strict=True):
        before = after = _run(baseline, baseline.seen)
        if passes is not None:
            with _noting("after the pipeline", line):
                after = _run(baseline, baseline.compare(module, _guarantees(passes)))
        inputs = tuple(map(_numbers, baseline.inputs[0], baseline.entry.inputs))
        runs.append((line, before, after, baseline.undefined_elements, inputs))
    return Report(*runs[0], tuple(Report(*run) for run in runs[1:]))


def _headers(text: str, key: str) -> list[str]:
    return [line.strip() for line in re.findall(rf"^// {key}:(.*)$", text, re.MULTILINE)]


@contextmanager
def _noting(when: str, args: str) -> Generator[None]:
    try:
        yield
    except Fault as fault:
        if note := " ".join(filter(None, [when, args and f"with the arguments {args}"])):
            fault.notes.append(f"found {note}")
        raise


def _numbers(value: Any, type_: Any) -> Any:
    if not isinstance(value, Data):
        return None
    return as_numbers(value, type_)[()]


def _run(baseline: Baseline, seen: Observation) -> Run:
    results = map(_numbers, seen.calls[0].results, baseline.entry.outputs)
    return Run(seen.allocs, seen.copied, seen.peak, tuple(results))


@cache
def _installed() -> Universe:
    return Universe.get_multiverse()


def _completed(context: Context | None) -> Context:
    context = context or Context(allow_unregistered=True)
    known = set(context.registered_dialect_names)
    for name, factory in _installed().all_dialects.items():
        if name not in known:
            context.register_dialect(name, factory)
    register(context)
    return context


class _LocatingParser(Parser):
    """Gives an op with no location its place in the text, for messages to point at."""

    def __init__(self, context: Context, text: str, name: str) -> None:
        super().__init__(context, text, name)
        self._file = StringAttr(name)
        self._line_starts = [0, *[match.end() for match in re.finditer("\n", text)]]

    def parse_operation(self) -> Operation:
        start = self.pos
        op = super().parse_operation()
        if type(op.location) is UnknownLoc:
            line = bisect_right(self._line_starts, start)
            column = start - self._line_starts[line - 1] + 1
            op.location = FileLineColLoc(self._file, IntAttr(line), IntAttr(column))
        return op


def _own_module(context: Context, source: str | ModuleOp, name: str) -> ModuleOp:
    try:
        with room_to_recurse():
            if isinstance(source, str):
                module = _LocatingParser(context, source, name).parse_module()
            else:
                module = source.clone()
            module.verify()
    except (ParseError, DiagnosticException) as error:
        raise CannotCheck(f"{name} is not valid IR: {error}") from error
    except RecursionError:
        raise CannotCheck(f"{name} is nested too deep to read") from None
    return module


def _passes(pipeline: Pipeline) -> Sequence[ModulePass]:
    if not isinstance(pipeline, str):
        return [pipeline] if isinstance(pipeline, ModulePass) else pipeline
    try:
        return PassPipeline.parse_spec(_installed().all_passes, pipeline).passes
    except (ValueError, ArgSpecParseError, BufferizationError) as error:
        raise CannotCheck(str(error).removeprefix("error: ")) from None


def _guarantees(passes: Sequence[ModulePass]) -> Guarantees:
    whole = [pass_ for pass_ in passes if pass_.name == "bufferize"]
    return Guarantees(
        frees=any(pass_.name in _FREEING for pass_ in passes),
        distinct_results=bool(whole),
        keeps_inputs=any(getattr(pass_, "keep_inputs", False) for pass_ in whole[:1]),
    )


def _apply(context: Context, passes: Sequence[ModulePass], module: ModuleOp) -> None:
    for pass_ in passes:
        pass_.apply(context, module)
        try:
            with room_to_recurse():
                module.verify()
        except DiagnosticException as error:
            raise Fault(FaultKind.INVALID_IR, f"after {pass_.name}: {error}") from error
