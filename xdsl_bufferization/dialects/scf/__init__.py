"""xDSL's scf dialect, completed."""

from xdsl.dialects import scf as stock
from xdsl.dialects.scf import ConditionOp, ReduceReturnOp, YieldOp

from xdsl_bufferization.compat.registration import extended
from xdsl_bufferization.dialects.scf._amended import (
    ExecuteRegionOp,
    ForOp,
    IfOp,
    IndexSwitchOp,
    ParallelOp,
    ReduceOp,
    WhileOp,
)
from xdsl_bufferization.dialects.scf._forall import ForallOp, InParallelOp

__all__ = [
    "ConditionOp",
    "ExecuteRegionOp",
    "ForOp",
    "ForallOp",
    "IfOp",
    "InParallelOp",
    "IndexSwitchOp",
    "ParallelOp",
    "ReduceOp",
    "ReduceReturnOp",
    "Scf",
    "WhileOp",
    "YieldOp",
]

Scf = extended(stock.Scf, [ForallOp, InParallelOp])
