"""`expand-realloc`: spells out what `memref.realloc` does."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.compat.passes import BufferPass
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces import Allocator, BufferType, Slice
from xdsl_bufferization.interfaces.allocator import with_alignment
from xdsl_bufferization.interfaces.builder import reinterpret_at
from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.transforms.deallocation.builder import PLAIN_ALLOCATOR, FreeBuilder
from xdsl_bufferization.transforms.op_pattern import OpPattern

__all__ = ["ExpandRealloc", "ExpandReallocPass"]


@dataclass(frozen=True, kw_only=True)
class ExpandRealloc(OpPattern):
    """A buffer that grows is copied to a new one. Any other is viewed with its new size."""

    emit_deallocs: bool = True
    allocator: Allocator = PLAIN_ALLOCATOR

    matches = memref.ReallocOp

    def build(self, op: Operation) -> Sequence[SSAValue]:
        allocator = self.allocator
        if alignment := op.get_attr_or_prop("alignment"):
            allocator = with_alignment(allocator, cast(IntegerAttr, alignment).value.data)
        builder, type_ = FreeBuilder.before(op, allocator), op.results[0].type
        source, (known,) = operands_of(op)[0], BufferType.of(type_).shape
        old, new = builder.size(source, 0), operands_of(op)[1] if known is None else known
        if isinstance(old, int) and isinstance(new, int):
            if old < new:
                return [self._grow(builder, op, old, new)]
            return [reinterpret_at(builder, source, type_, 0, [new], [1])]
        grows = builder.compare("ult", builder.index(old), builder.index(new))
        choice, growing, shrinking = builder.branch(grows, [type_])
        growing.end_arm(self._grow(growing, op, old, new))
        shrinking.end_arm(reinterpret_at(shrinking, source, type_, 0, [new], [1]))
        return choice.results

    def _grow(self, builder: FreeBuilder, op: Operation, old: Index, new: Index) -> SSAValue:
        source = operands_of(op)[0]
        grown = builder.allocate(BufferType.of(op.results[0].type), [new])
        start = builder.subview(grown, Slice.box([0], [old]), BufferType.of(source.type).shape)
        builder.copy(source, start)
        builder.free(source, self.emit_deallocs)
        return grown


@dataclass(frozen=True, kw_only=True)
class ExpandReallocPass(BufferPass):
    """Replaces each `memref.realloc` by an allocation, a copy and a free, or by a view."""

    name = "expand-realloc"

    emit_deallocs: bool = True
    """Free the old buffer. Turn it off if a deallocation pass follows."""
    allocator: Allocator = field(default=PLAIN_ALLOCATOR, metadata={"python_only": True})

    def run(self, ctx: Context, module: ModuleOp) -> None:
        pattern = ExpandRealloc(emit_deallocs=self.emit_deallocs, allocator=self.allocator)
        pattern.rewrite_all(module)
