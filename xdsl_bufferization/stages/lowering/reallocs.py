"""Spells out what `memref.realloc` does."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.dialects import arith
from xdsl_bufferization.interfaces import BufferType, Slice
from xdsl_bufferization.interfaces.allocator import with_alignment
from xdsl_bufferization.interfaces.builder import BufferBuilder, reinterpret_at
from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.rewriting.free_builder import FreeBuilder


def expand_realloc(op: Operation, outer: BufferBuilder, frees: bool) -> Sequence[SSAValue]:
    """A buffer that has to grow is copied and, with `frees`, freed. Any other is viewed anew."""
    builder, source, type_ = _builder_for(op, outer), operands_of(op)[0], op.results[0].type
    old, new = builder.size(source, 0), _new_size(op)
    if isinstance(old, int) and isinstance(new, int):
        if old < new:
            return [_grow(builder, op, old, new, frees)]
        return [reinterpret_at(builder, source, type_, 0, [new], [1])]
    grows = builder.compare("ult", builder.index(old), builder.index(new))
    choice, growing, shrinking = builder.branch(grows, [type_])
    growing.end_arm(_grow(growing, op, old, new, frees))
    shrinking.end_arm(reinterpret_at(shrinking, source, type_, 0, [new], [1]))
    return choice.results


def expand_realloc_to_copy(op: Operation, outer: BufferBuilder) -> Sequence[SSAValue]:
    """Whatever the sizes, the result is a new buffer and the old one is freed."""
    builder, source = _builder_for(op, outer), operands_of(op)[0]
    old, new = builder.size(source, 0), _new_size(op)
    if isinstance(old, int) and isinstance(new, int):
        kept, shape = min(old, new), (min(old, new),)
    else:
        kept = builder.insert(arith.MinUIOp(builder.index(old), builder.index(new))).result
        shape = (None,)
    result = builder.allocate(BufferType.of(op.results[0].type), [new])
    start = Slice.box([0], [kept])
    builder.copy(builder.subview(source, start, shape), builder.subview(result, start, shape))
    builder.free(source)
    return [result]


def _builder_for(op: Operation, outer: BufferBuilder) -> FreeBuilder:
    builder = FreeBuilder.like(outer)
    if alignment := op.get_attr_or_prop("alignment"):
        builder.allocator = with_alignment(outer.allocator, cast(IntegerAttr, alignment).value.data)
    return builder


def _new_size(op: Operation) -> Index:
    (known,) = BufferType.of(op.results[0].type).shape
    return operands_of(op)[1] if known is None else known


def _grow(builder: FreeBuilder, op: Operation, old: Index, new: Index, frees: bool) -> SSAValue:
    source = operands_of(op)[0]
    grown = builder.allocate(BufferType.of(op.results[0].type), [new])
    start = builder.subview(grown, Slice.box([0], [old]), BufferType.of(source.type).shape)
    builder.copy(source, start)
    builder.free(source, frees)
    return grown
