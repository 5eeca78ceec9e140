"""xDSL's affine dialect, with MLIR's syntax and the index arithmetic that tiling makes."""

from xdsl.dialects import affine as _stock
from xdsl.dialects.affine import ForOp, YieldOp

from xdsl_bufferization.compat.registration import extended
from xdsl_bufferization.dialects.affine._accesses import (
    LoadOp,
    StoreOp,
    VectorLoadOp,
    VectorStoreOp,
)
from xdsl_bufferization.dialects.affine._control import IfOp, ParallelOp
from xdsl_bufferization.dialects.affine._indices import (
    ApplyOp,
    DelinearizeIndexOp,
    LinearizeIndexOp,
    MaxOp,
    MinOp,
)

__all__ = [
    "Affine",
    "ApplyOp",
    "DelinearizeIndexOp",
    "ForOp",
    "IfOp",
    "LinearizeIndexOp",
    "LoadOp",
    "MaxOp",
    "MinOp",
    "ParallelOp",
    "StoreOp",
    "VectorLoadOp",
    "VectorStoreOp",
    "YieldOp",
]

Affine = extended(_stock.Affine, [MaxOp, DelinearizeIndexOp, LinearizeIndexOp])
