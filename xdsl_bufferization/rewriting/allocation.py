"""Allocates a buffer for a given type, whatever its layout."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import Attribute, SSAValue

from xdsl_bufferization.analysis.layouts import can_allocate_opaque, fits_new_buffer
from xdsl_bufferization.interfaces import BufferBuilder, BufferType
from xdsl_bufferization.interfaces.builder import reinterpret_at
from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.ir.errors import BufferizationError


class Allocated(NamedTuple):
    allocation: SSAValue
    view: SSAValue
    """A cast can give it the wanted type."""


def allocate_for(builder: BufferBuilder, type_: Attribute, sizes: Sequence[Index]) -> Allocated:
    """The allocation is dense wherever the ranked `type_` allows that."""
    wanted = BufferType.of(type_)
    if fits_new_buffer(type_):
        buffer = builder.allocate(wanted.with_identity_layout(), sizes)
    elif wanted.is_opaque:
        if not can_allocate_opaque(wanted):
            problem = (
                f"needs a new buffer of type {type_}, whose layout has symbols with no values."
            )
            raise BufferizationError.at(builder.anchor, f"{problem} Give it a strided layout.")
        pairs = zip(sizes, wanted.shape, strict=True)
        dynamic = [builder.index(size) for size, known in pairs if known is None]
        buffer = builder.insert(builder.allocator.allocate(type_, dynamic)).results[0]
    else:
        return _allocate_strided(builder, sizes, wanted._replace(spelling=None))
    return Allocated(buffer, buffer)


def reinterpret_dense(
    builder: BufferBuilder, buffer: SSAValue, type_: BufferType, dynamic_sizes: Sequence[SSAValue]
) -> SSAValue:
    """The start of the allocation of `buffer`, seen as a row-major buffer of `type_`."""
    dynamic = iter(dynamic_sizes)
    sizes = [next(dynamic) if size is None else size for size in type_.shape]
    strides: list[Index] = [1] * len(sizes)
    for axis in reversed(range(1, len(sizes))):
        strides[axis - 1] = builder.multiply(strides[axis], sizes[axis])
    return builder.reinterpret(buffer, type_, sizes, strides)


def _allocate_strided(
    builder: BufferBuilder, sizes: Sequence[Index], wanted: BufferType
) -> Allocated:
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
    return Allocated(flat, reinterpret_at(builder, flat, wanted.memref(), offset, sizes, strides))
