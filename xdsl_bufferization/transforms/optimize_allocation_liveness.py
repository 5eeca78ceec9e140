"""`optimize-allocation-liveness`: moves each free up to the last use of its buffer."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Operation
from xdsl.pattern_rewriter import RewritePattern

from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.rewriting.patterns import FunctionPattern
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.sweep_cache import SweepCache
from xdsl_bufferization.stages.hoisting.frees import free_after_last_use

__all__ = ["FreeAfterLastUse", "OptimizeAllocationLivenessPass"]


class FreeAfterLastUse(FunctionPattern):
    """Moves a free up its block, to right after the last op there that may use the buffer."""

    def rewrite_scope(self, scope: Operation, cache: SweepCache, rewriter: IRRewriter) -> None:
        free_after_last_use(cache.aliases_with_callees(scope).of(scope), rewriter)


@dataclass(frozen=True)
class OptimizeAllocationLivenessPass(BufferPass):
    """Frees each buffer as early in its block as it can, to lower the peak."""

    name = "optimize-allocation-liveness"

    def patterns(self) -> Sequence[RewritePattern]:
        return [FreeAfterLastUse()]
