"""Where the elements of a view lie in the whole buffer that it shows, as index arithmetic.

    %v = memref.subview %m[1, %j] [3, 2] [2, 1]     element (a, b) of %v is %m[1 + 2a, %j + b]

A view that knows its source only as a run of elements, such as a reshape, has one *flat*
coordinate: the position in row-major order. A load from a base of several dimensions divides it up.
"""

from collections.abc import Sequence
from typing import NamedTuple, cast

from xdsl.dialects.builtin import AffineMapAttr
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineDimExpr

from xdsl_bufferization.analysis.sizes import element_bytes
from xdsl_bufferization.dialects import arith, memref
from xdsl_bufferization.dialects.layouts import groups_of
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.slices import Index, Slice, constant_of, mixed
from xdsl_bufferization.interfaces.types import BufferType
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.ir.raw import operands_of

FLAT_VIEWS = (memref.CollapseShapeOp, memref.ReinterpretCastOp, memref.ReshapeOp, memref.ViewOp)
VIEWS = (
    *FLAT_VIEWS,
    memref.AssumeAlignmentOp,
    memref.CastOp,
    memref.ExpandShapeOp,
    memref.ExtractStridedMetaDataOp,
    memref.SubviewOp,
    memref.TransposeOp,
)


class WindowAxis(NamedTuple):
    """One dimension of a view. A step along it adds `stride` to one coordinate."""

    size: Index
    stride: Index
    coordinate: int = 0


class Window(NamedTuple):
    base: SSAValue
    base_sizes: Sequence[Index] | None
    """`None` where the base has a layout, and so cannot be read as a run of elements."""
    starts: Sequence[Index]
    """The coordinates of the first element: one for each dimension of the base, or a flat one."""
    axes: Sequence[WindowAxis]
    is_flat: bool = False
    origin: Index = 0
    """The flat position from which offsets count. Only a `memref.view` moves it."""


def storage_window(
    base: SSAValue, storage: BufferType, start: Index, axes: Sequence[WindowAxis], origin: Index = 0
) -> Window:
    """A flat window of a buffer that is about to get the type `storage`."""
    # Only the first size can be dynamic, and no index is divided by that.
    return Window(base, [size or 0 for size in storage.shape], [start], axes, True, origin)


def _simplified(index: Index) -> Index:
    number = constant_of(index)
    return index if number is None else number


class WindowBuilder:
    """Computes with windows. What is not known now is computed right before the anchor."""

    def __init__(self, builder: BufferBuilder) -> None:
        self._builder, self._op = builder, builder.anchor

    def whole(self, base: SSAValue) -> Window:
        type_ = BufferType.of(base.type)
        if not type_.ranked:
            raise BufferizationError.at(
                self._op, "views a buffer of unknown rank. Give that buffer a ranked type."
            )
        sizes = self._builder.sizes(base)
        axes = [WindowAxis(size, 1, coordinate) for coordinate, size in enumerate(sizes)]
        return Window(base, sizes if type_.is_identity else None, [0] * len(sizes), axes)

    def dense_axes(self, sizes: Sequence[Index]) -> list[WindowAxis]:
        """Those of a flat window whose elements follow each other in row-major order."""
        return self._split(WindowAxis(0, 1), sizes)

    def flat(self, window: Window) -> Window:
        if window.is_flat:
            return window
        if window.base_sizes is None:
            raise BufferizationError.at(
                self._op,
                f"needs to know where the elements of a {window.base.type} lie. Give that buffer "
                "the identity layout, as `bufferize` does.",
            )
        strides = [axis.stride for axis in self.dense_axes(window.base_sizes)]
        start: Index = 0
        for coordinate, stride in zip(window.starts, strides, strict=True):
            start = self._advanced(start, coordinate, stride)
        axes = [
            WindowAxis(size, self._builder.multiply(stride, strides[coordinate]))
            for size, stride, coordinate in window.axes
        ]
        return window._replace(starts=[start], axes=axes, is_flat=True)

    def offset(self, window: Window) -> Index:
        """The offset of a flat window, as its type would give it."""
        start, origin = window.starts[0], window.origin
        if start is origin:
            return 0
        if isinstance(origin, int):
            return self._builder.add(start, -origin)
        return self._builder.insert(arith.SubiOp(self._builder.index(start), origin)).result

    def indices(self, window: Window, indices: Sequence[Index]) -> list[Index]:
        """The indices in the base of the element that has `indices` in the view."""
        coordinates = self._moved(window, indices)
        if not window.is_flat:
            return coordinates
        (position,), sizes = coordinates, cast(Sequence[Index], window.base_sizes)
        inner: list[Index] = []
        for size in reversed(sizes[1:]):
            inner.append(self._remainder(position, size))
            position = self.quotient(position, size)
        return [position, *reversed(inner)] if sizes else []

    def view(self, source: Window) -> Window:
        """The window of the anchor, one of `VIEWS`, whose source has the window `source`."""
        op, shape = self._op, BufferType.of(self._op.results[0].type).shape
        if isinstance(op, memref.SubviewOp):
            part = Slice.of(op)
            axes = [
                WindowAxis(size, self._builder.multiply(axis.stride, step), axis.coordinate)
                for axis, size, step in zip(source.axes, part.sizes, part.strides, strict=True)
            ]
            kept = [axes[dimension] for dimension in part.kept_dimensions(shape)]
            return source._replace(starts=self._moved(source, part.offsets), axes=kept)
        if isinstance(op, memref.TransposeOp):
            order = cast(AffineMapAttr, op.properties["permutation"]).data.results
            axes = [source.axes[cast(AffineDimExpr, result).position] for result in order]
            return source._replace(axes=axes)
        if isinstance(op, memref.ExpandShapeOp):
            return self._expanded(source)
        if isinstance(op, memref.CollapseShapeOp):
            return self._collapsed(source)
        if isinstance(op, memref.CastOp | memref.AssumeAlignmentOp):
            return source
        return self._reinterpreted(self.flat(source))

    def _expanded(self, source: Window) -> Window:
        sizes = mixed(self._op.properties["static_output_shape"], operands_of(self._op)[1:])
        axes: list[WindowAxis] = []
        # A source of rank 0 has no groups, and the sizes are then all 1.
        if not source.axes:
            return self.flat(source)._replace(axes=self.dense_axes(sizes))
        for axis, group in zip(source.axes, groups_of(self._op), strict=True):
            axes += self._split(axis, [sizes[dimension] for dimension in group])
        return source._replace(axes=axes)

    def _collapsed(self, source: Window) -> Window:
        groups = groups_of(self._op)
        moving = [[d for d in group if source.axes[d].size != 1] or group[:1] for group in groups]
        if any(len(dimensions) > 1 for dimensions in moving):
            source = self.flat(source)
        axes: list[WindowAxis] = []
        for dimensions in moving:
            size = self.product([source.axes[dimension].size for dimension in dimensions])
            axes.append(source.axes[dimensions[-1]]._replace(size=size))
        return source._replace(axes=axes)

    def _reinterpreted(self, source: Window) -> Window:
        """The views that keep nothing of the shape and the strides of their flat source."""
        op, result = self._op, BufferType.of(self._op.results[0].type)
        if isinstance(op, memref.ExtractStridedMetaDataOp):
            return source._replace(starts=[source.origin], axes=[])
        if isinstance(op, memref.ReinterpretCastOp):
            (offset,), sizes, strides = Slice.of(op)
            axes = [WindowAxis(*axis) for axis in zip(sizes, strides, strict=True)]
            return source._replace(starts=[self._advanced(source.origin, offset, 1)], axes=axes)
        if isinstance(op, memref.ReshapeOp):
            return source._replace(axes=self.dense_axes(self._reshaped_sizes(op, result)))
        assert isinstance(op, memref.ViewOp)
        dynamic = iter(op.sizes)
        sizes = [next(dynamic) if size is None else size for size in result.shape]
        first_byte = self._advanced(source.starts[0], op.byte_shift, 1)
        width = element_bytes(result.element) or 1
        if isinstance(first_byte, int) and first_byte % width:
            raise BufferizationError.at(
                op, f"starts at byte {first_byte}, within an element. Align it to {width} bytes."
            )
        start = self.quotient(first_byte, width)
        return source._replace(starts=[start], axes=self.dense_axes(sizes), origin=start)

    def _reshaped_sizes(self, op: memref.ReshapeOp, result: BufferType) -> list[Index]:
        if not result.is_static:
            raise BufferizationError.at(
                op, "reads its sizes from memory. Use memref.reinterpret_cast in its place."
            )
        return cast(list[Index], list(result.shape))

    def _moved(self, window: Window, indices: Sequence[Index]) -> list[Index]:
        coordinates = list(window.starts)
        for index, (_, stride, which) in zip(indices, window.axes, strict=True):
            coordinates[which] = self._advanced(coordinates[which], index, stride)
        return coordinates

    def _split(self, axis: WindowAxis, sizes: Sequence[Index]) -> list[WindowAxis]:
        axes: list[WindowAxis] = []
        stride = axis.stride
        for size in reversed(sizes):
            axes.append(WindowAxis(size, stride, axis.coordinate))
            stride = self._builder.multiply(stride, _simplified(size))
        return axes[::-1]

    def _advanced(self, start: Index, steps: Index, stride: Index) -> Index:
        steps, stride = _simplified(steps), _simplified(stride)
        if steps == 0 or stride == 0:
            return start
        return self._builder.add(start, self._builder.multiply(steps, stride))

    def product(self, factors: Sequence[Index]) -> Index:
        result: Index = 1
        for factor in factors:
            result = self._builder.multiply(result, _simplified(factor))
        return result

    # xDSL's interpreter has only the signed division. A size of 0 is no divisor, but then there is
    # no element either, and any index will do.

    def quotient(self, a: Index, b: Index) -> Index:
        if b in (0, 1):
            return a
        if isinstance(a, int) and isinstance(b, int):
            return a // b
        index = self._builder.index
        return self._builder.insert(arith.DivSIOp(index(a), index(b))).result

    def _remainder(self, a: Index, b: Index) -> Index:
        if b in (0, 1):
            return 0
        if isinstance(a, int) and isinstance(b, int):
            return a % b
        index = self._builder.index
        return self._builder.insert(arith.RemSIOp(index(a), index(b))).result
