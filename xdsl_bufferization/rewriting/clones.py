"""Copies a buffer into a new allocation of a given type, whatever its layout."""

from copy import copy
from itertools import islice

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute, Block, Operation, SSAValue

from xdsl_bufferization.dialects import arith, memref, scf
from xdsl_bufferization.interfaces import AllocationModel, BufferType, ViewModel
from xdsl_bufferization.interfaces.allocator import with_alignment
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.allocation import allocate_for
from xdsl_bufferization.rewriting.free_builder import FreeBuilder

_INDEX = IndexType()
# Views are followed through so many ops.
_MOST_VIEWS = 64


def lower_clone(op: Operation, builder: BufferBuilder) -> SSAValue:
    """For a `bufferization.clone`, whose users may rely on the alignment of its source."""
    source, clone = operands_of(op)[0], op.results[0]
    asked = AllocationModel().alignment(op) or 1
    alignment = max(asked, alignment_of(source), _alignment_assumed_of(clone))
    return build_clone(builder, source, clone.type, alignment)


def alignment_of(buffer: SSAValue) -> int:
    """The greatest that its allocation, or a view on the way from there, says it has."""
    alignment = 1
    for _ in range(_MOST_VIEWS):
        if not isinstance(op := buffer.owner, Operation):
            break
        if isinstance(model := model_of(op), AllocationModel):
            return max(alignment, model.alignment(op) or 1)
        if not isinstance(model, ViewModel):
            break
        if type(op) is not memref.ViewOp:
            alignment = max(alignment, model.assumed_alignment(op, 0))
        buffer = operands_of(op)[0]
    return alignment


def _alignment_assumed_of(buffer: SSAValue) -> int:
    alignment, views = 1, [buffer]
    for view in islice(views, _MOST_VIEWS):
        for use in view.uses:
            if (model := model_of(op := use.operation)) is not None:
                alignment = max(alignment, model.assumed_alignment(op, use.index))
            if isinstance(model, ViewModel):
                views.append(op.results[0])
    return alignment


def build_clone(
    builder: BufferBuilder, source: SSAValue, type_: Attribute, alignment: int = 1
) -> SSAValue:
    if alignment > (builder.allocator.alignment or 1):
        builder = copy(builder)
        builder.allocator = with_alignment(builder.allocator, alignment)
    if not BufferType.of(source.type).ranked:
        clone = _allocate_unranked(
            builder if isinstance(builder, FreeBuilder) else FreeBuilder.like(builder), source
        )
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
