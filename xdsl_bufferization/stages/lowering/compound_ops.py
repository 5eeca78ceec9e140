"""Prepares a unit for deallocation, which wants each free to stand alone."""

from collections.abc import Sequence
from functools import cache

from xdsl.ir import Operation

from xdsl_bufferization.analysis.aliases import Aliases, ModuleAliases
from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.scopes import nested_ops, scope_of
from xdsl_bufferization.dialects import bufferization, memref
from xdsl_bufferization.interfaces import Allocator
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.rewriting.clones import lower_clone
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.lowering.deallocs import lower_dealloc
from xdsl_bufferization.stages.lowering.reallocs import expand_realloc, expand_realloc_to_copy
from xdsl_bufferization.stages.lowering.simplification import simplify_deallocs

_SPECIAL = frozenset[type]((memref.ReallocOp, bufferization.DeallocOp, bufferization.CloneOp))


def take_apart_compound_ops(
    calls: CallGraph, rewriter: IRRewriter, allocator: Allocator, lower: bool
) -> None:
    """With `lower`, no bufferization op that works on buffers alone is left."""
    found = _special_ops(calls)
    if any(map(_is_compound_dealloc, found)):
        module = ModuleAliases(calls)
        for aliases in [module.of(scope) for scope in calls.scopes]:
            simplify_deallocs(aliases, rewriter)
        found = _special_ops(calls)
    of_arguments = _reallocs_of_arguments(found)
    for op in found:
        builder = rewriter.builder(op, allocator)
        if op in of_arguments:
            rewriter.replace(op, expand_realloc_to_copy(op, builder))
        elif isinstance(op, memref.ReallocOp):
            rewriter.replace(op, expand_realloc(op, builder, frees=True))
        elif isinstance(op, bufferization.DeallocOp) and (lower or _is_compound_dealloc(op)):
            rewriter.replace(op, lower_dealloc(op, builder))
        elif isinstance(op, bufferization.CloneOp) and lower:
            rewriter.replace(op, [lower_clone(op, builder)])


def _special_ops(calls: CallGraph) -> list[Operation]:
    return [op for scope in calls.scopes for op in nested_ops(scope) if type(op) in _SPECIAL]


def _reallocs_of_arguments(ops: Sequence[Operation]) -> set[Operation]:
    """A caller must know that its buffer is gone, so these free it whether it grows or not."""
    aliases_of, found = cache(Aliases), set[Operation]()
    for op in (op for op in ops if type(op) is memref.ReallocOp):
        if aliases_of(scope_of(op)).group(operands_of(op)[0]).arguments:
            found.add(op)
    return found


def _is_compound_dealloc(op: Operation) -> bool:
    return type(op) is bufferization.DeallocOp and bool(op.results or len(operands_of(op)) != 2)
