"""What a layout means, and which casts it allows."""

from xdsl.dialects.builtin import AffineMapAttr
from xdsl.ir import Attribute

from xdsl_bufferization.interfaces.types import BufferType


def can_cast(source: Attribute, target: Attribute) -> bool:
    """Whether one cast can stand for several. Not so where they contradict each other."""
    one, other = BufferType.of(source), BufferType.of(target)
    if one.is_opaque or other.is_opaque:
        return one.spelling == other.spelling
    if not (one.ranked and other.ranked):
        return True
    mine, theirs = ((t.offset, *t.shape, *t.all_strides) for t in (one, other))
    return len(mine) == len(theirs) and all(
        a == b or None in (a, b) for a, b in zip(mine, theirs, strict=True)
    )


def fits_new_buffer(type_: Attribute) -> bool:
    """Whether a cast can give a plain allocation this type."""
    wanted = BufferType.of(type_)
    return wanted.with_identity_layout().fits(wanted)


def can_allocate_opaque(type_: BufferType) -> bool:
    """An allocation can be given an opaque layout, unless it would need values for symbols."""
    return not (isinstance(type_.spelling, AffineMapAttr) and type_.spelling.data.num_symbols)


def has_distinct_elements(type_: BufferType) -> bool:
    """Whether the type alone proves that no two elements share an address.

    It does if each stride steps over all that the smaller ones reach.
    """
    if not type_.ranked or type_.is_opaque:
        return False
    if type_.strides is None or 0 in type_.shape:
        return True
    axes = [axis for axis in zip(type_.strides, type_.shape, strict=True) if axis[1] != 1]
    if any(stride is None for stride, _ in axes):
        return False
    reach: int | None = 0
    for stride, size in sorted(axes, key=lambda axis: abs(axis[0] or 0)):
        if reach is None or abs(stride or 0) <= reach:
            return False
        reach = None if size is None else reach + (size - 1) * abs(stride or 0)
    return True
