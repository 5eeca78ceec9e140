"""`buffer-deallocation-pipeline`: deallocation from start to end, down to memref ops."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.pattern_rewriter import RewritePattern

from xdsl_bufferization.interfaces import Allocator
from xdsl_bufferization.rewriting.free_builder import PLAIN_ALLOCATOR
from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.transforms.ownership_based_buffer_deallocation import InsertDeallocations

__all__ = ["BufferDeallocationPipelinePass"]


@dataclass(frozen=True, kw_only=True)
class BufferDeallocationPipelinePass(BufferPass):
    """Does in one step what `ownership-based-buffer-deallocation` and its lowerings do."""

    name = "buffer-deallocation-pipeline"

    private_function_dynamic_ownership: bool = False
    """A private function returns an `i1` for each buffer result, and so needs no clone."""
    allocator: Allocator = field(default=PLAIN_ALLOCATOR, metadata={"python_only": True})

    def patterns(self) -> Sequence[RewritePattern]:
        return [
            InsertDeallocations(
                private_function_dynamic_ownership=self.private_function_dynamic_ownership,
                lower=True,
                allocator=self.allocator,
            )
        ]
