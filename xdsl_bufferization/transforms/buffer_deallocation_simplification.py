"""`buffer-deallocation-simplification`: spares `bufferization.dealloc` its run-time checks."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Operation
from xdsl.pattern_rewriter import RewritePattern

from xdsl_bufferization.analysis.scopes import nested_ops
from xdsl_bufferization.dialects import bufferization
from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.rewriting.patterns import FunctionPattern
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.sweep_cache import SweepCache
from xdsl_bufferization.stages.lowering.simplification import simplify_deallocs

__all__ = ["BufferDeallocationSimplificationPass", "SimplifyDeallocs"]


class SimplifyDeallocs(FunctionPattern):
    """Splits each `bufferization.dealloc` into parts that cannot alias, and drops what is known.

    That is: false conditions, repeated buffers, and retained buffers that are surely the same as
    a freed one or surely are not.
    """

    def rewrite_scope(self, scope: Operation, cache: SweepCache, rewriter: IRRewriter) -> None:
        if any(type(op) is bufferization.DeallocOp for op in nested_ops(scope)):
            simplify_deallocs(cache.aliases_with_callees(scope).of(scope), rewriter)


@dataclass(frozen=True)
class BufferDeallocationSimplificationPass(BufferPass):
    """Uses what is known of aliases to make `bufferization.dealloc` ops cheaper."""

    name = "buffer-deallocation-simplification"

    def patterns(self) -> Sequence[RewritePattern]:
        return [SimplifyDeallocs()]
