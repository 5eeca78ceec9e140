"""`eliminate-empty-tensors`: computes a tensor in the slice that it is then inserted into."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.pattern_rewriter import RewritePattern

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.rewriting.patterns import UnitPattern
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.empty_tensors.elimination import eliminate_empty_tensors

__all__ = ["EliminateEmptyTensors", "EliminateEmptyTensorsPass"]


class EliminateEmptyTensors(UnitPattern):
    """Replaces the empty tensor that an inserted value starts from by the slice it ends up in."""

    def rewrite_unit(self, calls: CallGraph, rewriter: IRRewriter) -> None:
        eliminate_empty_tensors(calls, rewriter)


@dataclass(frozen=True)
class EliminateEmptyTensorsPass(BufferPass):
    """Run it before `one-shot-bufferize`, which then needs no buffer and no copy for the value."""

    name = "eliminate-empty-tensors"

    def patterns(self) -> Sequence[RewritePattern]:
        return [EliminateEmptyTensors()]
