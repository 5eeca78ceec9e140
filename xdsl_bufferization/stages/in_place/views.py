"""The memory that a view of a tensor shows, and what layouts allow."""

from xdsl.ir import Operation

from xdsl_bufferization.analysis.layouts import can_allocate_opaque, has_distinct_elements
from xdsl_bufferization.interfaces import BufferType, ViewModel
from xdsl_bufferization.interfaces.insertion import takes_all
from xdsl_bufferization.interfaces.types import Numbers
from xdsl_bufferization.stages.in_place.memory import BufferAssignment, Subset


def assignment_of_view(
    op: Operation, model: ViewModel, source: BufferAssignment
) -> BufferAssignment | None:
    """`None` if the view cannot be taken of memory that lies as `source` does."""
    # An unranked type does not tell whether there are gaps between the elements.
    is_dense = source.ranked_type is not None and source.ranked_type.is_identity
    if not source.type.ranked and not is_dense and not model.is_cast(op):
        return None
    if (view_type := model.view_type(op, source.type)) is None:
        return None
    subset = _subset_of_view(op, model, source.subset, view_type.shape)
    # Even one element of such a source is shared with others, which an insertion of it must keep.
    subset.repeats_elements |= source.subset.repeats_elements
    subset.repeats_elements |= may_repeat_elements(op, model, view_type)
    view = BufferAssignment(subset, view_type, source.fill)
    if not view_type.ranked and model.is_cast(op):
        view.ranked_type = source.type if source.type.ranked else source.ranked_type
    return view


def may_repeat_elements(op: Operation, model: ViewModel, view_type: BufferType) -> bool:
    """Whether the view may show an element twice, though its source does not."""
    return model.repeats_elements(op) and not has_distinct_elements(view_type)


def _subset_of_view(op: Operation, model: ViewModel, source: Subset, shape: Numbers) -> Subset:
    if (part := model.slice(op)) is not None:
        subset = source if takes_all(part, op.operands[0]) else source.sliced(part)
        if len(shape) < len(part.sizes):
            return subset.reshaped(shape, tuple(part.kept_dimensions(shape)))
        return subset
    if model.is_cast(op):
        return source
    return source.reshaped(shape, op) if model.is_reshape(op) else source.unknown_part(shape)


def surely_repeats_elements(type_: BufferType) -> bool:
    """Whether the static strides of `type_` give, or may give, two elements one address."""
    if type_.strides is None or type_.is_opaque or has_distinct_elements(type_):
        return False
    axes = list(zip(type_.strides, type_.shape, strict=True))
    if any(stride == 0 and size != 1 for stride, size in axes):
        return True
    return None not in type_.strides and None not in type_.shape


def can_be_allocated(type_: BufferType) -> bool:
    """Whether a new buffer of this type can hold any tensor of its shape."""
    if type_.is_opaque:
        return can_allocate_opaque(type_)
    return type_.ranked and not surely_repeats_elements(type_)
