"""xDSL's tensor dialect, completed."""

from xdsl.dialects import tensor as stock
from xdsl.dialects.tensor import (
    CastOp,
    ConcatOp,
    DimOp,
    ExtractOp,
    FromElementsOp,
    InsertOp,
    SplatOp,
)

from xdsl_bufferization.compat.registration import extended
from xdsl_bufferization.dialects.tensor._added import (
    BitcastOp,
    GatherOp,
    GenerateOp,
    ParallelInsertSliceOp,
    RankOp,
    ScatterOp,
)
from xdsl_bufferization.dialects.tensor._amended import (
    CollapseShapeOp,
    EmptyOp,
    ExpandShapeOp,
    ExtractSliceOp,
    InsertSliceOp,
    PadOp,
    ReshapeOp,
    YieldOp,
)

__all__ = [
    "BitcastOp",
    "CastOp",
    "CollapseShapeOp",
    "ConcatOp",
    "DimOp",
    "EmptyOp",
    "ExpandShapeOp",
    "ExtractOp",
    "ExtractSliceOp",
    "FromElementsOp",
    "GatherOp",
    "GenerateOp",
    "InsertOp",
    "InsertSliceOp",
    "PadOp",
    "ParallelInsertSliceOp",
    "RankOp",
    "ReshapeOp",
    "ScatterOp",
    "SplatOp",
    "Tensor",
    "YieldOp",
]

Tensor = extended(
    stock.Tensor, [BitcastOp, GatherOp, GenerateOp, ParallelInsertSliceOp, RankOp, ScatterOp]
)
