"""Constructors that no parser calls build the op that one expects."""

import pytest
from xdsl.dialects.builtin import IndexType, MemRefType, TensorType, f32
from xdsl.ir import Block, Region
from xdsl.ir.affine import AffineMap

from xdsl_bufferization.dialects import bufferization, memref, tensor

ROW, GRID = MemRefType(f32, [6]), MemRefType(f32, [2, 3])
VECTOR, MATRIX = TensorType(f32, [6]), TensorType(f32, [2, 3])
SCOPE = Block(
    arg_types=[IndexType(), f32, ROW, GRID, VECTOR, MATRIX, TensorType(IndexType(), [6, 1])]
)
index, value, row, grid, vector, matrix, indices = SCOPE.args
empty = SCOPE.insert_arg(MemRefType(f32, [3, 0]), 0)


@pytest.mark.parametrize(
    ("op", "text"),
    [
        (memref.ReallocOp(row, MemRefType(f32, [8]), alignment=16), "{alignment = 16 : i64}"),
        (memref.TransposeOp(grid, AffineMap.transpose_map()), "memref<3x2xf32, strided<[1, 3]>>"),
        (memref.TransposeOp(empty, AffineMap.transpose_map()), "memref<0x3xf32, strided<[1, ?]>>"),
        (memref.CollapseShapeOp.get(grid, [[0, 1]], ROW), "into memref<6xf32>"),
        (memref.ExpandShapeOp.get(row, [[0, 1]], [2, 3], GRID), "output_shape [2, 3]"),
        (memref.AtomicRMWOp.get("mulf", value, row, [index]), "atomic_rmw mulf"),
        (
            memref.AllocaScopeOp.get(Region(Block([memref.AllocaScopeReturnOp.get(value)])), [f32]),
            "alloca_scope.return %1 : f32",
        ),
        (tensor.CollapseShapeOp.get(matrix, [[0, 1]], VECTOR), "into tensor<6xf32>"),
        (tensor.GatherOp(vector, indices, [0], VECTOR, unique=True), "gather_dims([0]) unique"),
        (tensor.ScatterOp(vector, vector, indices, [0]), "scatter_dims([0]) unique"),
        (tensor.ParallelInsertSliceOp(vector, vector, [index], [6], [1]), "[%1] [6] [1]"),
        (bufferization.ToBufferOp.get(vector, ROW, read_only=True), "read_only"),
        (bufferization.MaterializeInDestinationOp.get(vector, row), "in writable"),
        (bufferization.MaterializeInDestinationOp.get(vector, vector), "-> tensor<6xf32>"),
    ],
    ids=lambda case: getattr(case, "name", ""),
)
def test_constructor(op, text):
    op.verify()
    assert text in str(op)
