"""The accelerator's memory, and two ways to compile for it."""

from dataclasses import dataclass

from xdsl.dialects.builtin import IntegerAttr, MemRefType, i64
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import GreedyRewritePatternApplier, PatternRewriteWalker, RewritePattern

from npu import ops
from xdsl_bufferization.interfaces import Allocator
from xdsl_bufferization.transforms.bufferize import (
    AllocateResultsInCallers,
    BufferizePass,
    BufferizeTensors,
    CleanUp,
    FreeBuffers,
    HoistTemporaries,
    RemoveCopies,
    ReuseBuffers,
)


class Scratchpad(Allocator):
    alignment = 128
    memory_space = IntegerAttr(1, i64)

    def allocate(self, buffer_type, sizes):
        if buffer_type.memory_space != self.memory_space:
            return super().allocate(buffer_type, sizes)
        alignment = IntegerAttr(self.alignment, i64) if self.alignment else None
        return ops.AllocOp.build(
            operands=[sizes], result_types=[buffer_type], properties={"alignment": alignment}
        )

    def copy(self, source, target):
        return ops.DmaOp.create(operands=[source, target])

    def free(self, buffer):
        if buffer.type.memory_space != self.memory_space:
            return super().free(buffer)
        return ops.FreeOp.create(operands=[buffer])


@dataclass(frozen=True)
class BufferizeForNpuPass(ModulePass):
    """The whole job, on the scratchpad."""

    name = "bufferize-for-npu"

    arena: bool = False

    def apply(self, ctx, op):
        BufferizePass(arena=self.arena, allocator=Scratchpad()).apply(ctx, op)


class OffloadAdd(RewritePattern):
    """Hands a `linalg.add` on buffers to the accelerator."""

    def match_and_rewrite(self, op, rewriter):
        if op.name == "linalg.add" and all(isinstance(t, MemRefType) for t in op.operand_types):
            rewriter.replace(op, ops.AddOp.create(operands=op.operands))


@dataclass(frozen=True)
class OffloadToNpuPass(ModulePass):
    """Our pattern and those of xdsl-bufferization, in one walk."""

    name = "offload-to-npu"

    def apply(self, ctx, op):
        scratchpad = Scratchpad()
        patterns = [
            OffloadAdd(),
            BufferizeTensors(allocator=scratchpad),
            CleanUp(),
            AllocateResultsInCallers(allocator=scratchpad),
            RemoveCopies(allocator=scratchpad),
            ReuseBuffers(allocator=scratchpad),
            HoistTemporaries(),
            FreeBuffers(allocator=scratchpad),
        ]
        PatternRewriteWalker(GreedyRewritePatternApplier(patterns)).rewrite_module(op)
