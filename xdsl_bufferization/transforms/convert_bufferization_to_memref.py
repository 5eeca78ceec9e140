"""`convert-bufferization-to-memref`: lowers `bufferization.clone` and `bufferization.dealloc`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import RewritePattern

from xdsl_bufferization.dialects import bufferization
from xdsl_bufferization.interfaces import Allocator
from xdsl_bufferization.rewriting.clones import lower_clone
from xdsl_bufferization.rewriting.free_builder import PLAIN_ALLOCATOR
from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.rewriting.patterns import OpPattern
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.transforms.bufferization_lower_deallocations import LowerDealloc

__all__ = ["ConvertBufferizationToMemRefPass", "LowerClone"]


@dataclass(frozen=True, kw_only=True)
class LowerClone(OpPattern):
    """A clone becomes a copy into a new buffer that has the layout of its result."""

    allocator: Allocator = PLAIN_ALLOCATOR

    matches = bufferization.CloneOp

    def build(self, op: Operation, rewriter: IRRewriter) -> Sequence[SSAValue]:
        return [lower_clone(op, rewriter.builder(op, self.allocator))]


@dataclass(frozen=True, kw_only=True)
class ConvertBufferizationToMemRefPass(BufferPass):
    """Replaces the bufferization ops that work on buffers alone by memref ops."""

    name = "convert-bufferization-to-memref"

    allocator: Allocator = field(default=PLAIN_ALLOCATOR, metadata={"python_only": True})

    def patterns(self) -> Sequence[RewritePattern]:
        return [LowerClone(allocator=self.allocator), LowerDealloc(allocator=self.allocator)]
