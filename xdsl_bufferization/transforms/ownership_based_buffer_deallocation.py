"""`ownership-based-buffer-deallocation`: frees each buffer once on every path.

`stages.ownership` says how it decides.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.pattern_rewriter import RewritePattern

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.calling_convention.ownership import ReturnConvention
from xdsl_bufferization.interfaces import Allocator
from xdsl_bufferization.rewriting.checkpoint import undone_on_refusal
from xdsl_bufferization.rewriting.free_builder import PLAIN_ALLOCATOR
from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.rewriting.patterns import UnitPattern
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.lowering.compound_ops import take_apart_compound_ops
from xdsl_bufferization.stages.ownership.driver import insert_frees

__all__ = ["InsertDeallocations", "OwnershipBasedBufferDeallocationPass"]


@dataclass(frozen=True, kw_only=True)
class InsertDeallocations(UnitPattern):
    """Frees each buffer after its last use, and clones a returned one that is not owned.

    It changes nothing where that is done already, and moves a free that has come to stand too
    early or too late.
    """

    private_function_dynamic_ownership: bool = False
    """A private function returns an `i1` for each buffer result, and so needs no clone."""
    lower: bool = False
    """Build memref ops at once, and no `bufferization.dealloc` or `bufferization.clone`."""
    allocator: Allocator = PLAIN_ALLOCATOR

    def rewrite_unit(self, calls: CallGraph, rewriter: IRRewriter) -> None:
        external = internal = ReturnConvention.OWNED
        if self.private_function_dynamic_ownership:
            internal = ReturnConvention.FLAGGED
        with undone_on_refusal(*calls.scopes):
            take_apart_compound_ops(calls, rewriter, self.allocator, self.lower)
            insert_frees(calls, rewriter, self.allocator, external, internal, self.lower)


@dataclass(frozen=True, kw_only=True)
class OwnershipBasedBufferDeallocationPass(BufferPass):
    """Inserts a `bufferization.dealloc` for each buffer, after its last use on each path."""

    name = "ownership-based-buffer-deallocation"

    private_function_dynamic_ownership: bool = False
    """A private function returns an `i1` for each buffer result, and so needs no clone."""
    allocator: Allocator = field(default=PLAIN_ALLOCATOR, metadata={"python_only": True})

    def patterns(self) -> Sequence[RewritePattern]:
        return [
            InsertDeallocations(
                private_function_dynamic_ownership=self.private_function_dynamic_ownership,
                allocator=self.allocator,
            )
        ]
