"""xDSL's memref dialect, completed."""

from xdsl.dialects import memref as stock
from xdsl.dialects.memref import (
    AllocaOp,
    AssumeAlignmentOp,
    DeallocOp,
    ExtractStridedMetaDataOp,
    GetGlobalOp,
)

from xdsl_bufferization.compat.registration import extended
from xdsl_bufferization.dialects.memref._added import (
    DistinctObjectsOp,
    PrefetchOp,
    ReallocOp,
    ReshapeOp,
    TransposeOp,
)
from xdsl_bufferization.dialects.memref._amended import (
    AllocaScopeOp,
    AllocaScopeReturnOp,
    AllocOp,
    CastOp,
    CollapseShapeOp,
    CopyOp,
    DimOp,
    ExpandShapeOp,
    ExtractAlignedPointerAsIndexOp,
    GlobalOp,
    LoadOp,
    MemorySpaceCastOp,
    RankOp,
    ReinterpretCastOp,
    StoreOp,
    SubviewOp,
    ViewOp,
)
from xdsl_bufferization.dialects.memref._atomic import (
    AtomicRMWOp,
    AtomicYieldOp,
    GenericAtomicRMWOp,
)
from xdsl_bufferization.dialects.memref._dma import DmaStartOp, DmaWaitOp

__all__ = [
    "AllocOp",
    "AllocaOp",
    "AllocaScopeOp",
    "AllocaScopeReturnOp",
    "AssumeAlignmentOp",
    "AtomicRMWOp",
    "AtomicYieldOp",
    "CastOp",
    "CollapseShapeOp",
    "CopyOp",
    "DeallocOp",
    "DimOp",
    "DistinctObjectsOp",
    "DmaStartOp",
    "DmaWaitOp",
    "ExpandShapeOp",
    "ExtractAlignedPointerAsIndexOp",
    "ExtractStridedMetaDataOp",
    "GenericAtomicRMWOp",
    "GetGlobalOp",
    "GlobalOp",
    "LoadOp",
    "MemRef",
    "MemorySpaceCastOp",
    "PrefetchOp",
    "RankOp",
    "ReallocOp",
    "ReinterpretCastOp",
    "ReshapeOp",
    "StoreOp",
    "SubviewOp",
    "TransposeOp",
    "ViewOp",
]

MemRef = extended(
    stock.MemRef,
    [
        AtomicYieldOp,
        DistinctObjectsOp,
        GenericAtomicRMWOp,
        PrefetchOp,
        ReallocOp,
        ReshapeOp,
        TransposeOp,
    ],
)
