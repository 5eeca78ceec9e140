"""The strides of a memref type, and the layouts that MLIR 22's verifier demands of views.

`None` stands for a size, stride or offset that is known only at run time.
"""

from collections.abc import Sequence
from typing import NamedTuple, cast

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    ArrayAttr,
    IntegerAttr,
    MemRefType,
    NoneAttr,
    StridedLayoutAttr,
)
from xdsl.ir import Operation
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
)

from xdsl_bufferization.compat.memref_types import layout_of

Number = int | None


class StridedLayout(NamedTuple):
    strides: tuple[Number, ...]
    offset: Number

    def attribute(self) -> StridedLayoutAttr:
        return StridedLayoutAttr(self.strides, self.offset)


def numbers(entries: Sequence[int]) -> list[Number]:
    """A shape, or the static part of a list such as `[%a, 4]`."""
    return [None if entry == DYNAMIC_INDEX else entry for entry in entries]


def times(a: Number, b: Number) -> Number:
    if a == 0 or b == 0:
        return 0
    return None if a is None or b is None else a * b


def plus(a: Number, b: Number) -> Number:
    return None if a is None or b is None else a + b


def dense_strides(shape: Sequence[Number]) -> tuple[Number, ...]:
    """The strides of a row-major buffer. As in MLIR, a size of 0 makes those before it dynamic."""
    strides: list[Number] = []
    stride: Number = 1
    for size in reversed(shape):
        strides.append(stride)
        stride = stride * size if stride and size else None
    return tuple(reversed(strides))


def is_foreign(type: MemRefType) -> bool:
    """Whether the layout is an attribute of someone's own, of which we know nothing."""
    return not isinstance(type.layout, NoneAttr | StridedLayoutAttr | AffineMapAttr)


def strided_layout(type: MemRefType) -> StridedLayout | None:
    """The strides and the offset, or `None` for a tiled, permuted or foreign layout."""
    layout = layout_of(type)
    if isinstance(layout, StridedLayoutAttr):
        strides = tuple(layout.get_strides())
        fits = len(strides) == type.get_num_dims()
        return StridedLayout(strides, layout.get_offset()) if fits else None
    if isinstance(layout, AffineMapAttr):
        fits = layout.data.num_dims == type.get_num_dims()
        return _linear_layout(layout.data) if fits else None
    if isinstance(layout, NoneAttr):
        return StridedLayout(dense_strides(numbers(type.get_shape())), 0)
    return None


def _linear_layout(layout: AffineMap) -> StridedLayout | None:
    """For a map such as `(i, j)[s] -> (i * s + j + 4)`."""
    if len(layout.results) != 1:
        return None
    strides: list[Number] = [0] * layout.num_dims
    offset: Number = 0
    terms: list[tuple[AffineExpr, Number]] = [(layout.results[0], 1)]
    while terms:
        match terms.pop():
            case AffineDimExpr(position), factor:
                strides[position] = plus(strides[position], factor)
            case AffineBinaryOpExpr(AffineBinaryOpKind.Add, lhs, rhs), factor:
                terms += [(lhs, factor), (rhs, factor)]
            case AffineBinaryOpExpr(AffineBinaryOpKind.Mul, lhs, rhs), factor:
                term, scale = (rhs, lhs) if rhs.used_dims() else (lhs, rhs)
                terms.append((term, times(factor, _constant(scale))))
            case AffineBinaryOpExpr(), _:
                return None
            case term, factor:
                offset = plus(offset, times(factor, _constant(term)))
    return StridedLayout(tuple(strides), offset)


def _constant(expression: AffineExpr) -> Number:
    return expression.value if isinstance(expression, AffineConstantExpr) else None


def subview_layout(
    source: StridedLayout, offsets: Sequence[Number], steps: Sequence[Number]
) -> StridedLayout:
    """The layout of a `memref.subview` that drops no dimension."""
    offset = source.offset
    for start, stride in zip(offsets, source.strides, strict=True):
        offset = plus(offset, times(start, stride))
    return StridedLayout(tuple(map(times, source.strides, steps)), offset)


def groups_of(reshape: Operation) -> list[list[int]]:
    """The dimensions that an `expand_shape` or a `collapse_shape` makes of one, or into one."""
    groups = cast(ArrayAttr[ArrayAttr[IntegerAttr]], reshape.properties["reassociation"])
    return [[dimension.value.data for dimension in group] for group in groups]


def expanded_layout(
    source: StridedLayout, groups: Sequence[Sequence[int]], shape: Sequence[Number]
) -> StridedLayout:
    """The layout of a `memref.expand_shape` to `shape`."""
    strides: list[Number] = [1] * len(shape)
    for group, stride in zip(groups, source.strides, strict=True):
        for dim in reversed(group):
            strides[dim] = stride
            stride = times(stride, shape[dim])
    return StridedLayout(tuple(strides), source.offset)


def collapsed_layout(
    source: StridedLayout, groups: Sequence[Sequence[int]], shape: Sequence[Number]
) -> StridedLayout | None:
    """The layout of a `memref.collapse_shape` from `shape`, or `None` if a group has gaps."""
    strides: list[Number] = []
    for group in groups:
        # The stride of a size of 1 means nothing, and a dynamic size may be 1.
        last = next((dim for dim in reversed(group) if shape[dim] != 1), group[0])
        stride = source.strides[last] if shape[last] is not None or last == group[0] else None
        strides.append(stride)
        for dim in reversed(group[1:]):
            stride = times(stride, shape[dim])
            outer = source.strides[dim - 1]
            if shape[dim - 1] != 1 and None not in (stride, outer) and stride != outer:
                return None
    return StridedLayout(tuple(strides), source.offset)
