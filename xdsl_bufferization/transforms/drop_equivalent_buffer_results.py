"""`drop-equivalent-buffer-results`: removes results that always are an argument."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.pattern_rewriter import RewritePattern

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.rewriting.patterns import UnitPattern
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.out_params.equivalent_results import drop_equivalent_results

__all__ = ["DropEquivalentBufferResults", "DropEquivalentBufferResultsPass"]


@dataclass(frozen=True, kw_only=True)
class DropEquivalentBufferResults(UnitPattern):
    """Lets callers use their own operand in place of such a result."""

    modify_public_functions: bool = False

    def rewrite_unit(self, calls: CallGraph, rewriter: IRRewriter) -> None:
        drop_equivalent_results(calls, rewriter, self.modify_public_functions)


@dataclass(frozen=True, kw_only=True)
class DropEquivalentBufferResultsPass(BufferPass):
    """Removes each result of a private function that is the same argument at every return."""

    name = "drop-equivalent-buffer-results"

    modify_public_functions: bool = False
    """Changes the signatures of public functions too."""

    def patterns(self) -> Sequence[RewritePattern]:
        return [DropEquivalentBufferResults(modify_public_functions=self.modify_public_functions)]
