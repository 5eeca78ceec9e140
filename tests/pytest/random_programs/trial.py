"""Puts one program through one pipeline, under the checker."""

import re
import traceback
from collections.abc import Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass
from functools import cache
from io import StringIO
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.passes import ModulePass, PassPipeline
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriterListener,
    PatternRewriteWalker,
)
from xdsl.universe import Universe

from random_programs.refusals import allowed_reason
from xdsl_bufferization import register
from xdsl_bufferization.checker import CannotCheck, Fault, FaultKind
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.tools.check_buffers import check_buffers

_MOST_INSERTIONS = 3000


@cache
def context() -> Context:
    made = Context(allow_unregistered=True)
    for name, factory in Universe.get_multiverse().all_dialects.items():
        made.register_dialect(name, factory)
    register(made)
    return made


@dataclass(frozen=True)
class _GreedyWalk(ModulePass):
    """The patterns of `passes` in one recursive walk."""

    name = "walk"
    passes: Sequence[Any]

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        budget = iter(range(_MOST_INSERTIONS))

        def count(_):
            assert next(budget, None) is not None, "the walk does not end"

        patterns = [pattern for one in self.passes for pattern in one.patterns()]
        listener = PatternRewriterListener(operation_insertion_handler=[count])
        walker = PatternRewriteWalker(GreedyRewritePatternApplier(patterns), listener=listener)
        walker.rewrite_module(op)


class _FreeingWalk(_GreedyWalk):
    name = "buffer-deallocation-pipeline"
    """The checker knows by a pass's name that nothing may leak."""


def _parsed(pipeline: str) -> Sequence[ModulePass]:
    return PassPipeline.parse_spec(Universe.get_multiverse().all_passes, pipeline).passes


def steps_of(pipeline: str) -> list[str]:
    return re.split(r",(?![^{]*\})", pipeline)


@cache
def pass_of(step: str) -> ModulePass:
    if walk := re.fullmatch(r"walk\((.*)\)", step):
        kind = _FreeingWalk if "deallocation" in step else _GreedyWalk
        return kind(_parsed(walk[1].replace("+", ",")))
    return _parsed(step)[0]


class _Watched:
    """A pass that notes its input, which is also its output. To the checker it is that pass."""

    def __init__(self, step: str) -> None:
        self.step, self.module = step, None

    def __getattr__(self, name: str) -> Any:
        return getattr(pass_of(self.step), name)

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        self.module = op
        pass_of(self.step).apply(ctx, op)
        if self.name == "bufferize":
            for inner in op.walk():
                has_tensor = any(type(type_) is TensorType for type_ in inner.result_types)
                assert not has_tensor, f"{inner.name} still makes a tensor"
                assert not inner.name.startswith("bufferization."), f"{inner.name} is left"


@dataclass(frozen=True)
class Outcome:
    refusal: str | None = None
    """The reason, where the pipeline refused the program and was right to."""
    output: ModuleOp | None = None
    results: tuple[Any, ...] | None = None
    """What the source gives in its first call."""


def header(text: str, key: str) -> str:
    return re.search(rf"^// {key}: (.*)", text, re.MULTILINE)[1]


def args_of(text: str) -> str:
    return header(text, "ARGS")


def checked(text: str, pipeline: str, module: ModuleOp | None = None) -> Outcome:
    """Raises on a fault. `module` stands in for the ops of `text`, whose comments still count."""
    passes = [_Watched(step) for step in steps_of(pipeline)]
    try:
        with redirect_stderr(StringIO()):
            report = check_buffers(module or text, passes, args=args_of(text), context=context())
    except BufferizationError as error:
        started = [one.step for one in passes if one.module]
        if not started or (reason := allowed_reason(text, started[-1], str(error))) is None:
            raise
        return Outcome(refusal=reason)
    except Fault as fault:
        if fault.kind is FaultKind.NOTHING_COMPARED or _is_hoisted_leak(fault, text, pipeline):
            return Outcome(output=passes[-1].module)
        raise
    return Outcome(output=passes[-1].module, results=report.before.results)


def _is_hoisted_leak(fault: Fault, text: str, pipeline: str) -> bool:
    """An allocation that the source never frees may be hoisted onto a path that skipped it."""
    leaked = re.search(r"allocated by (%\w+)", str(fault))
    frees = any(
        step.startswith("bufferize") or "deallocation" in step for step in steps_of(pipeline)
    )
    is_hoisted = fault.kind is FaultKind.LEAK and "hoisting" in pipeline and not frees
    return bool(is_hoisted and leaked) and f"memref.dealloc {leaked[1]} " not in text


def without_details(message: str) -> str:
    """The first line, with no names, types, numbers and places."""
    line = re.sub(r"\(.*?\)|<\S*>|[%@]\w+|, line \d+,|\d+", "", message.strip().splitlines()[0])
    return " ".join(line.split())[:100]


def symptom(error: Exception) -> str:
    """What failures with one cause are likely to share."""
    if isinstance(error, Fault) and error.kind is not FaultKind.INVALID_IR:
        when = " in the source" * any("before the pipeline" in note for note in error.notes)
        return f"{error.kind}{when}" + (f" at {error.op.name}" if error.op else "")
    if isinstance(error, Fault | BufferizationError | CannotCheck | AssertionError) and str(error):
        return without_details(str(error))
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {place.name}"
