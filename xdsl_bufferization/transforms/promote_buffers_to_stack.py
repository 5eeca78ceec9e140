"""`promote-buffers-to-stack`: turns small heap allocations into stack allocations."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Operation
from xdsl.pattern_rewriter import RewritePattern

from xdsl_bufferization.analysis.scopes import nested_ops
from xdsl_bufferization.dialects import func
from xdsl_bufferization.rewriting.options import Count
from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.rewriting.patterns import FunctionPattern
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.sweep_cache import SweepCache
from xdsl_bufferization.stages.hoisting.stack import StackLimits, promote_to_stack

__all__ = ["PromoteBuffersToStackPass", "PromoteSmallAllocations"]


@dataclass(frozen=True, kw_only=True)
class PromoteSmallAllocations(FunctionPattern):
    """Replaces each small `memref.alloc` that stays within its function by a `memref.alloca`."""

    max_alloc_size_in_bytes: Count = 1024
    max_rank_of_allocated_memref: Count = 1

    def rewrite_scope(self, scope: Operation, cache: SweepCache, rewriter: IRRewriter) -> None:
        limits = StackLimits(self.max_alloc_size_in_bytes, self.max_rank_of_allocated_memref)
        if type(scope) is func.FuncOp and any(map(limits.allow, nested_ops(scope))):
            promote_to_stack(cache.aliases_with_callees(scope).of(scope), limits, rewriter)


@dataclass(frozen=True, kw_only=True)
class PromoteBuffersToStackPass(BufferPass):
    """Turns small heap allocations that never leave their function into stack allocations."""

    name = "promote-buffers-to-stack"

    max_alloc_size_in_bytes: Count = 1024
    """The largest static buffer that is promoted."""
    max_rank_of_allocated_memref: Count = 1
    """The highest rank of a promoted buffer whose dynamic sizes all come from `memref.rank`."""

    def patterns(self) -> Sequence[RewritePattern]:
        return [
            PromoteSmallAllocations(
                max_alloc_size_in_bytes=self.max_alloc_size_in_bytes,
                max_rank_of_allocated_memref=self.max_rank_of_allocated_memref,
            )
        ]
