"""The views of tensor and memref. A tensor view and its memref twin share a model."""

from collections.abc import Sequence
from itertools import pairwise
from typing import cast

from xdsl.dialects.builtin import AffineMapAttr
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr

from xdsl_bufferization.dialects import memref, tensor
from xdsl_bufferization.dialects.layouts import StridedLayout, expanded_layout, groups_of, times
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.data import ViewModel
from xdsl_bufferization.interfaces.extents import (
    Dimension,
    Extent,
    Product,
    extents_from,
    extents_like,
)
from xdsl_bufferization.interfaces.registry import register_stock
from xdsl_bufferization.interfaces.slices import Slice
from xdsl_bufferization.interfaces.types import BufferType, is_tensor
from xdsl_bufferization.ir.raw import operands_of

_WIDEST_ELEMENT = 64


class SliceModel(ViewModel):
    def slice(self, op: Operation) -> Slice:
        return Slice.of(op)


class ReshapeModel(ViewModel):
    """A view of all elements. This one needs them to be contiguous."""

    def __init__(self, on_buffers: type[Operation]) -> None:
        self.on_buffers = on_buffers

    def is_reshape(self, op: Operation) -> bool:
        return True

    def bufferize(
        self, op: Operation, operands: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[SSAValue]:
        result = self.view_type(op, BufferType.of(operands[0].type))
        assert result is not None
        if self.on_buffers is memref.CastOp:
            return [builder.cast(operands[0], result.memref())]
        view = self.on_buffers.create(
            operands=operands, result_types=[result.memref()], properties=op.properties
        )
        return builder.insert(view).results


class CastModel(ReshapeModel):
    def is_cast(self, op: Operation) -> bool:
        return True

    def view_type(self, op: Operation, source: BufferType) -> BufferType | None:
        result = BufferType.of(op.results[0].type)._replace(space=source.space)
        if not source.ranked:
            return result.with_any_layout()
        if source.is_opaque and not result.ranked:
            return None
        if result.ranked:
            return source._replace(shape=result.shape)
        # The type no longer tells the layout, which a later `memref.reshape` takes to be dense.
        return result if source.is_identity or is_tensor(op.results[0]) else None

    def result_sizes(self, op: Operation, index: int) -> Sequence[Extent] | None:
        return extents_like(op.operands[0])


class CollapseModel(ReshapeModel):
    def view_type(self, op: Operation, source: BufferType) -> BufferType | None:
        if source.strides is None or source.is_identity_to_mlir:
            return super().view_type(op, source.with_identity_layout())
        if source.is_opaque:
            return None
        shape, strides = source.shape, list[int | None]()
        for group in groups_of(op):
            moving = [dimension for dimension in group if shape[dimension] != 1] or group[:1]
            for outer, inner in pairwise(moving):
                expected = times(source.strides[inner], shape[inner])
                if expected is None or source.strides[outer] != expected:
                    return None
            # MLIR's verifier wants no static stride from a size that may be 1 at run time.
            known = shape[moving[-1]] is not None or moving[-1] == group[0]
            strides.append(source.strides[moving[-1]] if known else None)
        shape = BufferType.of(op.results[0].type).shape
        return source._replace(shape=shape).with_strides(strides, source.offset)

    def result_sizes(self, op: Operation, index: int) -> Sequence[Extent] | None:
        groups = [[Dimension(op.operands[0], axis) for axis in group] for group in groups_of(op)]
        return [group[0] if len(group) == 1 else Product(tuple(group)) for group in groups]


class ExpandModel(ReshapeModel):
    def view_type(self, op: Operation, source: BufferType) -> BufferType | None:
        if source.strides is None or source.is_identity_to_mlir:
            return super().view_type(op, source.with_identity_layout())
        if source.is_opaque:
            return None
        shape = BufferType.of(op.results[0].type).shape
        layout = expanded_layout(StridedLayout(source.strides, source.offset), groups_of(op), shape)
        return source._replace(shape=shape).with_strides(layout.strides, layout.offset)

    def result_sizes(self, op: Operation, index: int) -> Sequence[Extent] | None:
        return extents_from(op.results[0], operands_of(op)[1:])


class TransposeModel(ViewModel):
    def repeats_elements(self, op: Operation) -> bool:
        return False

    def _order(self, op: Operation) -> list[int]:
        results = cast(AffineMapAttr, op.properties["permutation"]).data.results
        return [cast(AffineDimExpr, result).position for result in results]

    def view_type(self, op: Operation, source: BufferType) -> BufferType | None:
        if source.is_opaque:
            return None
        order = self._order(op)
        shape = tuple([source.shape[axis] for axis in order])
        strides = [source.all_strides[axis] for axis in order]
        return source._replace(shape=shape).with_strides(strides, source.offset)

    def result_sizes(self, op: Operation, index: int) -> Sequence[Extent] | None:
        return [Dimension(op.operands[0], axis) for axis in self._order(op)]


class RawViewModel(ViewModel):
    """A view in terms of the allocation or its address. It may show more than its source does,
    and holds only for a source that lies just as its present one.
    """

    def repeats_elements(self, op: Operation) -> bool:
        return not isinstance(op, memref.AssumeAlignmentOp | memref.MemorySpaceCastOp)

    def view_type(self, op: Operation, source: BufferType) -> BufferType | None:
        same = source.is_identity and source == BufferType.of(op.operands[0].type)
        return BufferType.of(op.results[0].type) if same else None

    def result_sizes(self, op: Operation, index: int) -> Sequence[Extent] | None:
        if isinstance(op, memref.ViewOp | memref.ReinterpretCastOp):
            return extents_from(op.results[0], op.sizes)
        keeps_shape = isinstance(op, memref.AssumeAlignmentOp | memref.MemorySpaceCastOp)
        return extents_like(op.operands[0]) if keeps_shape else None

    def assumed_alignment(self, op: Operation, index: int) -> int:
        """Bytes that are viewed as other elements must be aligned for the widest of those."""
        return (
            _WIDEST_ELEMENT if type(op) is memref.ViewOp else super().assumed_alignment(op, index)
        )


register_stock(SliceModel(), tensor.ExtractSliceOp, memref.SubviewOp)
register_stock(CastModel(memref.CastOp), tensor.CastOp, memref.CastOp)
register_stock(ReshapeModel(memref.ReshapeOp), tensor.ReshapeOp, memref.ReshapeOp)
register_stock(ExpandModel(memref.ExpandShapeOp), tensor.ExpandShapeOp, memref.ExpandShapeOp)
register_stock(
    CollapseModel(memref.CollapseShapeOp), tensor.CollapseShapeOp, memref.CollapseShapeOp
)
register_stock(TransposeModel(), memref.TransposeOp)
register_stock(
    RawViewModel(),
    memref.AssumeAlignmentOp,
    memref.ExtractStridedMetaDataOp,
    memref.MemorySpaceCastOp,
    memref.ReinterpretCastOp,
    memref.ViewOp,
)
