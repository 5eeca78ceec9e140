"""`lower-buffer-ops`: leaves only the memref ops that xDSL's own back ends have."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.rewriting.patterns import BufferPattern, OpPattern, UnitPattern
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.buffer_ops.copies import expand_copy
from xdsl_bufferization.stages.buffer_ops.globals import initialize_global
from xdsl_bufferization.stages.buffer_ops.views import fold_views

__all__ = ["ExpandCopy", "FoldViews", "InitializeGlobal", "LowerBufferOpsPass"]


@dataclass(frozen=True)
class ExpandCopy(OpPattern):
    """Replaces a `memref.copy` by loops of loads and stores."""

    matches = memref.CopyOp

    def build(self, op: Operation, rewriter: IRRewriter) -> Sequence[SSAValue]:
        expand_copy(op, rewriter.builder(op))
        return ()


@dataclass(frozen=True)
class FoldViews(UnitPattern):
    """Replaces each view by the whole buffer that it shows, and computes the indices into that."""

    def rewrite_unit(self, calls: CallGraph, rewriter: IRRewriter) -> None:
        fold_views(calls, rewriter)


@dataclass(frozen=True)
class InitializeGlobal(BufferPattern):
    """Gives a `memref.global` zeros if it is uninitialized, and the elements of its resource."""

    def match_and_rewrite(self, op: Operation, walk: PatternRewriter, /) -> None:
        if isinstance(op, memref.GlobalOp):
            initialize_global(op, IRRewriter(walk))


@dataclass(frozen=True)
class LowerBufferOpsPass(BufferPass):
    """Leaves plain loads and stores on whole allocations and initialized globals."""

    name = "lower-buffer-ops"

    def patterns(self) -> Sequence[RewritePattern]:
        return [ExpandCopy(), FoldViews(), InitializeGlobal()]
