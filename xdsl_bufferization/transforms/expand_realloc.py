"""`expand-realloc`: spells out what `memref.realloc` does."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import RewritePattern

from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces import Allocator
from xdsl_bufferization.rewriting.free_builder import PLAIN_ALLOCATOR
from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.rewriting.patterns import OpPattern
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.lowering.reallocs import expand_realloc

__all__ = ["ExpandRealloc", "ExpandReallocPass"]


@dataclass(frozen=True, kw_only=True)
class ExpandRealloc(OpPattern):
    """A buffer that grows is copied to a new one. Any other is viewed with its new size."""

    emit_deallocs: bool = True
    allocator: Allocator = PLAIN_ALLOCATOR

    matches = memref.ReallocOp

    def build(self, op: Operation, rewriter: IRRewriter) -> Sequence[SSAValue]:
        return expand_realloc(op, rewriter.builder(op, self.allocator), self.emit_deallocs)


@dataclass(frozen=True, kw_only=True)
class ExpandReallocPass(BufferPass):
    """Replaces each `memref.realloc` by an allocation, a copy and a free, or by a view."""

    name = "expand-realloc"

    emit_deallocs: bool = True
    """Free the old buffer. Turn it off if a deallocation pass follows."""
    allocator: Allocator = field(default=PLAIN_ALLOCATOR, metadata={"python_only": True})

    def patterns(self) -> Sequence[RewritePattern]:
        return [ExpandRealloc(emit_deallocs=self.emit_deallocs, allocator=self.allocator)]
