"""`bufferization-lower-deallocations`: turns `bufferization.dealloc` into plain frees."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import RewritePattern

from xdsl_bufferization.dialects import bufferization
from xdsl_bufferization.interfaces import Allocator
from xdsl_bufferization.rewriting.free_builder import PLAIN_ALLOCATOR
from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.rewriting.patterns import OpPattern
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.lowering.deallocs import lower_dealloc

__all__ = ["BufferizationLowerDeallocationsPass", "LowerDealloc"]


@dataclass(frozen=True, kw_only=True)
class LowerDealloc(OpPattern):
    """Compares pointers in line, with no helper function and no arrays.

    Two allocation ops never give one pointer, so only the other buffers are compared.
    """

    allocator: Allocator = PLAIN_ALLOCATOR

    matches = bufferization.DeallocOp

    def build(self, op: Operation, rewriter: IRRewriter) -> Sequence[SSAValue]:
        return lower_dealloc(op, rewriter.builder(op, self.allocator))


@dataclass(frozen=True, kw_only=True)
class BufferizationLowerDeallocationsPass(BufferPass):
    """Replaces each `bufferization.dealloc` by frees, under an `scf.if` where needed."""

    name = "bufferization-lower-deallocations"

    allocator: Allocator = field(default=PLAIN_ALLOCATOR, metadata={"python_only": True})

    def patterns(self) -> Sequence[RewritePattern]:
        return [LowerDealloc(allocator=self.allocator)]
