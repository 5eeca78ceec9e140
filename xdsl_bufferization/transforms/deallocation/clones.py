"""Copies a buffer into a new allocation of a given type, whatever its layout."""

from typing import cast

from xdsl.dialects.builtin import DYNAMIC_INDEX, AffineMapAttr, IndexType, MemRefType
from xdsl.ir import Attribute, Block, SSAValue

from xdsl_bufferization.dialects import arith, memref, scf
from xdsl_bufferization.interfaces import BufferType
from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.interfaces.types import Numbers
from xdsl_bufferization.transforms.deallocation.builder import FreeBuilder

_INDEX = IndexType()


def fits_new_buffer(type_: Attribute) -> bool:
    """Whether a cast can give a plain allocation this type."""
    wanted = BufferType.of(type_)
    if wanted.ranked and type(cast(MemRefType, type_).layout) is AffineMapAttr:
        return wanted.is_identity
    return wanted.with_identity_layout().fits(wanted)


def build_clone(builder: FreeBuilder, source: SSAValue, type_: Attribute) -> SSAValue:
    wanted = BufferType.of(type_)
    if not BufferType.of(source.type).ranked:
        clone = _allocate_unranked(builder, source)
    elif not wanted.ranked:
        clone = builder.allocate_like(source)
    elif fits_new_buffer(type_):
        clone = builder.allocate(wanted.with_identity_layout(), builder.sizes(source))
    elif type(cast(MemRefType, type_).layout) is AffineMapAttr:
        pairs = zip(builder.sizes(source), wanted.shape, strict=True)
        sizes = [builder.index(size) for size, known in pairs if known is None]
        clone = builder.insert(builder.allocator.allocate(type_, sizes)).results[0]
    else:
        clone = _allocate_strided(builder, builder.sizes(source), wanted)
    builder.copy(source, clone)
    return builder.cast(clone, type_)


def reinterpret(
    builder: FreeBuilder,
    buffer: SSAValue,
    type_: Attribute,
    offset: Index,
    sizes: list[Index],
    strides: list[Index],
) -> SSAValue:
    """Each entry is made a value where `type_` leaves it dynamic."""
    wanted = BufferType.of(type_)

    def listed(indices: list[Index], known: Numbers) -> tuple[list[int], list[SSAValue]]:
        dynamic = [builder.index(i) for i, n in zip(indices, known, strict=True) if n is None]
        return [DYNAMIC_INDEX if n is None else n for n in known], dynamic

    static_offsets, offsets = listed([offset], (wanted.offset,))
    static_sizes, lengths = listed(sizes, wanted.shape)
    static_strides, steps = listed(strides, wanted.all_strides)
    view = memref.ReinterpretCastOp(
        buffer, offsets, lengths, steps, static_offsets, static_sizes, static_strides, type_
    )
    return builder.insert(view).results[0]


def _allocate_strided(builder: FreeBuilder, sizes: list[Index], wanted: BufferType) -> SSAValue:
    """Static strides stay as they are, and each dynamic one steps over all that came before."""
    ahead: Index = 1
    behind: Index = 0
    for size, stride in zip(sizes, wanted.all_strides, strict=True):
        if stride:
            steps = max(size - 1, 0) if isinstance(size, int) else size
            reach = builder.multiply(steps, abs(stride))
            if stride > 0:
                ahead = builder.add(ahead, reach)
            else:
                behind = builder.add(behind, reach)
    strides: list[Index] = [stride or 0 for stride in wanted.all_strides]
    for i in reversed(range(len(sizes))):
        if wanted.all_strides[i] is None:
            strides[i] = builder.add(ahead, behind)
            ahead = builder.multiply(strides[i], sizes[i])
    offset = behind if wanted.offset is None else wanted.offset
    length = builder.add(offset, ahead)
    shape = (length if isinstance(length, int) else None,)
    flat = builder.allocate(BufferType(wanted.element, shape, space=wanted.space), [length])
    return reinterpret(builder, flat, wanted.memref(), offset, sizes, strides)


def _allocate_unranked(builder: FreeBuilder, like: SSAValue) -> SSAValue:
    rank = builder.insert(memref.RankOp.create(operands=[like], result_types=[_INDEX])).results[0]
    shape = builder.allocate(BufferType(_INDEX, (None,)), [rank])
    block = Block(arg_types=[_INDEX, _INDEX])
    body, (dimension, count) = builder.within(block), block.args
    size = body.insert(memref.DimOp.create(operands=[like, dimension], result_types=[_INDEX]))
    body.insert(memref.StoreOp.create(operands=[size.results[0], shape, dimension]))
    body.end_arm(body.insert(arith.MuliOp(count, size)).result)
    zero, one = builder.index(0), builder.index(1)
    length = builder.insert(scf.ForOp(zero, rank, one, [one], block)).results[0]
    unranked = BufferType.of(like.type)
    flat = builder.allocate(BufferType(unranked.element, (None,), space=unranked.space), [length])
    view = builder.insert(memref.ReshapeOp.create(operands=[flat, shape], result_types=[like.type]))
    builder.free(shape)
    return view.results[0]
