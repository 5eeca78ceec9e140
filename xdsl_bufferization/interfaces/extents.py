"""The size of one dimension, in terms of the operands of the op that makes it."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import SSAValue

from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.interfaces.types import BufferType


class Dimension(NamedTuple):
    """The size of `value`, a ranked tensor or buffer, along `axis`."""

    value: SSAValue
    axis: int


class Product(NamedTuple):
    """The size of several dimensions that are collapsed into one."""

    factors: tuple[Dimension, ...]


Extent = Index | Dimension | Product


def extents_like(value: SSAValue) -> list[Extent] | None:
    """The shape of `value`, if it has a rank."""
    type_ = BufferType.of(value.type)
    return [Dimension(value, axis) for axis in range(len(type_.shape))] if type_.ranked else None


def extents_from(result: SSAValue, dynamic: Sequence[SSAValue]) -> list[Extent] | None:
    """The shape of `result`, with one of `dynamic` for each `?` in its type."""
    shape, values = BufferType.of(result.type).shape, iter(dynamic)
    if len(dynamic) != shape.count(None):
        return None
    return [next(values) if size is None else size for size in shape]
