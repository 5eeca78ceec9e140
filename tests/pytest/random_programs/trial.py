"""Puts one program through one pipeline, under the checker."""

import re
import traceback
from contextlib import redirect_stderr
from dataclasses import dataclass
from functools import cache
from io import StringIO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.passes import ModulePass, PassPipeline

from random_programs.pipelines import may_refuse
from xdsl_bufferization import register
from xdsl_bufferization.checker import Fault, FaultKind
from xdsl_bufferization.compat.errors import BufferizationError
from xdsl_bufferization.tools.check_buffers import check_buffers
from xdsl_bufferization.universe import UNIVERSE


@cache
def context() -> Context:
    made = Context()
    register(made)
    return made


@dataclass(frozen=True)
class _NothingIsLeft(ModulePass):
    name = "nothing-is-left"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for inner in op.walk():
            has_tensor = any(type(t) is TensorType for t in inner.result_types)
            assert not has_tensor, f"{inner.name} still makes a tensor"
            assert not inner.name.startswith("bufferization."), f"{inner.name} is left"


@cache
def _passes(pipeline: str) -> list[ModulePass]:
    passes = PassPipeline.parse_spec(UNIVERSE.all_passes, pipeline).passes
    return [*passes, *[_NothingIsLeft()] * any(one.name == "bufferize" for one in passes)]


def args_of(text: str) -> str:
    return text.split("\n", 1)[0].removeprefix("// ARGS: ")


def keeps_meaning(program: str | ModuleOp, args: str, pipeline: str, steps: int = 10**5) -> bool:
    """Raises on a fault. False where the pipeline refused the program and was right to."""
    warnings = StringIO()
    try:
        with redirect_stderr(warnings):
            check_buffers(program, _passes(pipeline), args=args, context=context(), max_steps=steps)
    except BufferizationError as error:
        if not may_refuse(pipeline, str(error)):
            raise
        return False
    except Fault as fault:
        # A stored buffer that deallocation cannot follow is left alone, with a warning.
        is_known = "warning" in warnings.getvalue() or _is_hoisted_leak(fault, program, pipeline)
        if fault.kind is not FaultKind.LEAK or not is_known:
            raise
    return True


def _is_hoisted_leak(fault: Fault, program: str | ModuleOp, pipeline: str) -> bool:
    """An allocation that the source never frees may be hoisted onto a path that skipped it."""
    leaked = re.search(r"allocated by (%\w+)", str(fault))
    frees = "dealloc" in pipeline.replace("emit-deallocs", "")
    return bool("hoisting" in pipeline and not frees and leaked) and (
        f"memref.dealloc {leaked[1]} " not in str(program)
    )


def symptom(error: Exception) -> str:
    """What failures with one cause are likely to share."""
    if isinstance(error, Fault) and error.kind is not FaultKind.INVALID_IR:
        when = " in the source" * any("before the pipeline" in note for note in error.notes)
        return f"{error.kind}{when}" + (f" at {error.op.name}" if error.op else "")
    if isinstance(error, Fault | BufferizationError):
        return re.sub(r"\(.*?\)|<.*>|[%@]\w+|\d+", "", str(error).splitlines()[0])[:100]
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {place.name}"
