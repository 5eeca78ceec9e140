"""xDSL's linalg dialect, with every structured op of MLIR 22."""

from xdsl.dialects import linalg as _stock
from xdsl.dialects.linalg.attrs import IteratorType, IteratorTypeAttr
from xdsl.dialects.linalg.ops import AddOp, CopyOp, FillOp, MatmulOp, MulOp, YieldOp

from xdsl_bufferization.compat.registration import extended
from xdsl_bufferization.dialects.linalg._attributes import (
    ElementwiseKind,
    ElementwiseKindAttr,
    TypeFn,
    TypeFnAttr,
)
from xdsl_bufferization.dialects.linalg._dimensional import (
    BroadcastOp,
    MapOp,
    ReduceOp,
    TransposeOp,
)
from xdsl_bufferization.dialects.linalg._generic import GenericOp, IndexOp
from xdsl_bufferization.dialects.linalg._named import NAMED_OPS, ContractOp, ElementwiseOp
from xdsl_bufferization.dialects.linalg._unstructured import PackOp, SoftmaxOp, UnPackOp
from xdsl_bufferization.dialects.linalg.structured import STRUCTURED_OPS

__all__ = [
    "NAMED_OPS",
    "AddOp",
    "BroadcastOp",
    "ContractOp",
    "CopyOp",
    "ElementwiseKind",
    "ElementwiseKindAttr",
    "ElementwiseOp",
    "FillOp",
    "GenericOp",
    "IndexOp",
    "IteratorType",
    "IteratorTypeAttr",
    "Linalg",
    "MapOp",
    "MatmulOp",
    "MulOp",
    "PackOp",
    "ReduceOp",
    "SoftmaxOp",
    "TransposeOp",
    "TypeFn",
    "TypeFnAttr",
    "UnPackOp",
    "YieldOp",
]


Linalg = extended(
    _stock.Linalg,
    [*STRUCTURED_OPS, SoftmaxOp, PackOp, UnPackOp],
    [TypeFnAttr, ElementwiseKindAttr],
)
