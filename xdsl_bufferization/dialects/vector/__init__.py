"""xDSL's vector dialect, with the ops that MLIR's vectorizer and its lowerings make."""

from xdsl.dialects import vector as _stock
from xdsl.dialects.vector import (
    BitcastOp,
    BroadcastOp,
    CombiningKindAttr,
    CombiningKindFlag,
    ExtractOp,
    FMAOp,
    InsertOp,
    ReductionOp,
    ShuffleOp,
)

from xdsl_bufferization.compat.registration import extended
from xdsl_bufferization.dialects.vector._masks import ConstantMaskOp, CreateMaskOp, MaskOp, YieldOp
from xdsl_bufferization.dialects.vector._memory import (
    CompressStoreOp,
    ExpandLoadOp,
    GatherOp,
    LoadOp,
    MaskedLoadOp,
    MaskedStoreOp,
    ScatterOp,
    StoreOp,
    TransferReadOp,
    TransferWriteOp,
)
from xdsl_bufferization.dialects.vector._printing import PrintOp, PrintPunctuationAttr
from xdsl_bufferization.dialects.vector._products import (
    ContractionOp,
    IteratorTypeAttr,
    MultiDimReductionOp,
    OuterProductOp,
)
from xdsl_bufferization.dialects.vector._shapes import (
    ExtractStridedSliceOp,
    FromElementsOp,
    InsertStridedSliceOp,
    ShapeCastOp,
    StepOp,
    ToElementsOp,
    TransposeOp,
    VectorScaleOp,
)

__all__ = [
    "BitcastOp",
    "BroadcastOp",
    "CombiningKindAttr",
    "CombiningKindFlag",
    "CompressStoreOp",
    "ConstantMaskOp",
    "ContractionOp",
    "CreateMaskOp",
    "ExpandLoadOp",
    "ExtractOp",
    "ExtractStridedSliceOp",
    "FMAOp",
    "FromElementsOp",
    "GatherOp",
    "InsertOp",
    "InsertStridedSliceOp",
    "IteratorTypeAttr",
    "LoadOp",
    "MaskOp",
    "MaskedLoadOp",
    "MaskedStoreOp",
    "MultiDimReductionOp",
    "OuterProductOp",
    "PrintOp",
    "PrintPunctuationAttr",
    "ReductionOp",
    "ScatterOp",
    "ShapeCastOp",
    "ShuffleOp",
    "StepOp",
    "StoreOp",
    "ToElementsOp",
    "TransferReadOp",
    "TransferWriteOp",
    "TransposeOp",
    "Vector",
    "VectorScaleOp",
    "YieldOp",
]

Vector = extended(
    _stock.Vector,
    [
        CompressStoreOp,
        ConstantMaskOp,
        ContractionOp,
        ExpandLoadOp,
        ExtractStridedSliceOp,
        FromElementsOp,
        GatherOp,
        InsertStridedSliceOp,
        MaskOp,
        MultiDimReductionOp,
        OuterProductOp,
        ScatterOp,
        ShapeCastOp,
        StepOp,
        ToElementsOp,
        TransposeOp,
        VectorScaleOp,
        YieldOp,
    ],
    [IteratorTypeAttr, PrintPunctuationAttr],
)
