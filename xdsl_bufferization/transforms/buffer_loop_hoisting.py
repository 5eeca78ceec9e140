"""`buffer-loop-hoisting`: moves allocations out of sequential loops."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from xdsl_bufferization.ir.nesting import room_to_recurse
from xdsl_bufferization.ir.tree import ops_ended_by
from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.rewriting.patterns import FunctionPattern
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.sweep_cache import SweepCache
from xdsl_bufferization.stages.hoisting.driver import (
    hoist_from_loop,
    hoist_from_other_loops,
    is_self_contained_loop,
)

__all__ = ["BufferLoopHoistingPass", "HoistAllocationsFromLoops"]


class HoistAllocationsFromLoops(FunctionPattern):
    """Moves each allocation out of as many sequential loops as is safe.

    Its unit of work is an outermost loop. It is the function for a loop with buffer results, and
    for one in a region of several blocks.
    """

    def match_and_rewrite(self, op: Operation, walk: PatternRewriter, /) -> None:
        if op.next_op is None:
            for loop in filter(is_self_contained_loop, ops_ended_by(op)):
                cache = SweepCache.of(walk, op)
                with room_to_recurse(), cache.keeping_summaries():
                    hoist_from_loop(loop, cache, IRRewriter(walk))
        super().match_and_rewrite(op, walk)

    def rewrite_scope(self, scope: Operation, cache: SweepCache, rewriter: IRRewriter) -> None:
        hoist_from_other_loops(scope, cache, rewriter)


@dataclass(frozen=True)
class BufferLoopHoistingPass(BufferPass):
    """Moves allocations out of sequential loops, where one buffer can serve all iterations."""

    name = "buffer-loop-hoisting"

    def patterns(self) -> Sequence[RewritePattern]:
        return [HoistAllocationsFromLoops()]
