"""Reads and verifies programs and pipelines, with messages that say where a mistake is."""

from collections.abc import Sequence
from functools import cache

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass, PassPipeline
from xdsl.universe import Universe
from xdsl.utils.exceptions import ArgSpecParseError

from xdsl_bufferization import register
from xdsl_bufferization.checker import CannotCheck
from xdsl_bufferization.compat.reading import locate_ops
from xdsl_bufferization.dialects.validation import InputError, read_module, refuse_invalid
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.ir.nesting import room_to_recurse

Pipeline = str | ModulePass | Sequence[ModulePass]


@cache
def _installed() -> Universe:
    return Universe.get_multiverse()


def completed(context: Context | None) -> Context:
    context = context or Context(allow_unregistered=True)
    known = set(context.registered_dialect_names)
    for name, factory in _installed().all_dialects.items():
        if name not in known:
            context.register_dialect(name, factory)
    register(context)
    return context


def own_module(context: Context, source: str | ModuleOp, name: str) -> ModuleOp:
    """A valid module that the checker may change."""
    if isinstance(source, ModuleOp):
        with room_to_recurse():
            module = source.clone()
        if problem := invalidity(module):
            raise CannotCheck(problem)
        return module
    try:
        module = read_module(context, source, name)
    except BufferizationError as error:
        raise CannotCheck(str(error).removeprefix("error: ")) from None
    with room_to_recurse():
        locate_ops(module, name)
    return module


def invalidity(module: ModuleOp) -> str | None:
    """Names the op that does not verify, and says why."""
    try:
        refuse_invalid(module)
    except InputError as error:
        return str(error).removeprefix("error: ")
    return None


def passes_of(pipeline: Pipeline) -> Sequence[ModulePass]:
    if not isinstance(pipeline, str):
        return [pipeline] if isinstance(pipeline, ModulePass) else pipeline
    try:
        return PassPipeline.parse_spec(_installed().all_passes, pipeline).passes
    except (ValueError, ArgSpecParseError, BufferizationError) as error:
        raise CannotCheck(str(error).removeprefix("error: ")) from None
