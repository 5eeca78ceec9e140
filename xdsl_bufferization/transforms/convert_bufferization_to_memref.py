"""`convert-bufferization-to-memref`: lowers `bufferization.clone` and `bufferization.dealloc`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.compat.passes import BufferPass
from xdsl_bufferization.dialects import bufferization
from xdsl_bufferization.interfaces import Allocator
from xdsl_bufferization.transforms.bufferization_lower_deallocations import LowerDealloc
from xdsl_bufferization.transforms.deallocation.builder import PLAIN_ALLOCATOR, FreeBuilder
from xdsl_bufferization.transforms.deallocation.clones import build_clone
from xdsl_bufferization.transforms.op_pattern import OpPattern

__all__ = ["ConvertBufferizationToMemRefPass", "LowerClone"]


@dataclass(frozen=True, kw_only=True)
class LowerClone(OpPattern):
    """A clone becomes a copy into a new buffer that has the layout of its result."""

    allocator: Allocator = PLAIN_ALLOCATOR

    matches = bufferization.CloneOp

    def build(self, op: Operation) -> Sequence[SSAValue]:
        builder = FreeBuilder.before(op, self.allocator)
        return [build_clone(builder, op.operands[0], op.results[0].type)]


@dataclass(frozen=True, kw_only=True)
class ConvertBufferizationToMemRefPass(BufferPass):
    """Replaces the bufferization ops that work on buffers alone by memref ops."""

    name = "convert-bufferization-to-memref"

    allocator: Allocator = field(default=PLAIN_ALLOCATOR, metadata={"python_only": True})

    def run(self, ctx: Context, module: ModuleOp) -> None:
        LowerClone(allocator=self.allocator).rewrite_all(module)
        LowerDealloc(allocator=self.allocator).rewrite_all(module)
