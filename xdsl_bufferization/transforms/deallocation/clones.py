"""Copies a buffer into a new allocation of a given type, whatever its layout."""

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute, Block, SSAValue

from xdsl_bufferization.dialects import arith, memref, scf
from xdsl_bufferization.interfaces import BufferType
from xdsl_bufferization.transforms.deallocation.builder import FreeBuilder
from xdsl_bufferization.transforms.layouts import allocate_for

_INDEX = IndexType()


def build_clone(builder: FreeBuilder, source: SSAValue, type_: Attribute) -> SSAValue:
    if not BufferType.of(source.type).ranked:
        clone = _allocate_unranked(builder, source)
    elif not BufferType.of(type_).ranked:
        clone = builder.allocate_like(source)
    else:
        clone = allocate_for(builder, type_, builder.sizes(source)).view
    builder.copy(source, clone)
    return builder.cast(clone, type_)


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
