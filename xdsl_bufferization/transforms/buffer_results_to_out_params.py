"""`buffer-results-to-out-params`: turns buffer results into arguments that the caller allocates."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.pattern_rewriter import RewritePattern

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.interfaces import Allocator
from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.rewriting.patterns import UnitPattern
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.out_params.plan import (
    OutParameterPlanner,
    candidates,
)
from xdsl_bufferization.stages.out_params.rewrite import OutParameterRewrite

__all__ = ["BufferResultsToOutParams", "BufferResultsToOutParamsPass"]

# Each out-parameter gets the alignment of the allocations that it stands for.
_UNALIGNED = Allocator(alignment=None)


@dataclass(frozen=True, kw_only=True)
class BufferResultsToOutParams(UnitPattern):
    """Rewrites the functions of a unit and all their calls. See the pass for the fields."""

    add_result_attr: bool = False
    hoist_static_allocs: bool = False
    hoist_dynamic_allocs: bool = False
    modify_public_functions: bool = False
    allocator: Allocator = _UNALIGNED
    warn: bool = False
    """Says on standard error why a function keeps its results."""

    def rewrite_unit(self, calls: CallGraph, rewriter: IRRewriter) -> None:
        if not (functions := candidates(calls, self.modify_public_functions)):
            return
        planner = OutParameterPlanner(calls)
        conversions = planner.plan(functions)
        if self.warn:
            for remark in planner.remarks:
                print(remark, file=sys.stderr)
        if conversions:
            OutParameterRewrite(
                rewriter,
                self.allocator,
                self.add_result_attr,
                self.hoist_static_allocs,
                self.hoist_dynamic_allocs,
            ).run(conversions, calls)


@dataclass(frozen=True, kw_only=True)
class BufferResultsToOutParamsPass(BufferPass):
    """Turns each ranked buffer result into a last argument, which the caller allocates."""

    name = "buffer-results-to-out-params"

    add_result_attr: bool = False
    """Marks each out-parameter with `bufferize.result`."""
    hoist_static_allocs: bool = False
    """Builds a returned allocation of static shape in the out-parameter, with no copy."""
    hoist_dynamic_allocs: bool = False
    """The same for dynamic shapes."""
    modify_public_functions: bool = False
    """Changes the signatures of public functions too."""
    allocator: Allocator = field(default=_UNALIGNED, metadata={"python_only": True})

    def patterns(self) -> Sequence[RewritePattern]:
        return [
            BufferResultsToOutParams(
                add_result_attr=self.add_result_attr,
                hoist_static_allocs=self.hoist_static_allocs,
                hoist_dynamic_allocs=self.hoist_dynamic_allocs,
                modify_public_functions=self.modify_public_functions,
                allocator=self.allocator,
                warn=True,
            )
        ]
