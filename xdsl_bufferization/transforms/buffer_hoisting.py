"""`buffer-hoisting`: moves allocations out of the branches that hand them on."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Operation
from xdsl.pattern_rewriter import RewritePattern

from xdsl_bufferization.analysis.scopes import allocates_past_entry
from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.rewriting.patterns import FunctionPattern
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.sweep_cache import SweepCache
from xdsl_bufferization.stages.hoisting.dominators import hoist_to_dominators

__all__ = ["BufferHoistingPass", "HoistAllocationsToDominators"]


class HoistAllocationsToDominators(FunctionPattern):
    """Moves each allocation out of the branches that hand it on."""

    def rewrite_scope(self, scope: Operation, cache: SweepCache, rewriter: IRRewriter) -> None:
        if allocates_past_entry(scope):
            hoist_to_dominators(cache.aliases_with_callees(scope).of(scope), rewriter)


@dataclass(frozen=True)
class BufferHoistingPass(BufferPass):
    """Moves allocations out of branches, to where they dominate all their aliases."""

    name = "buffer-hoisting"

    def patterns(self) -> Sequence[RewritePattern]:
        return [HoistAllocationsToDominators()]
