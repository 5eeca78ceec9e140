"""scf, cf, func and the control flow of affine."""

from collections.abc import Sequence

from xdsl.ir import Operation

from xdsl_bufferization.analysis.slices import constant_of
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import cf, func, scf
from xdsl_bufferization.interfaces.control import (
    BranchModel,
    CallModel,
    Jump,
    LoopModel,
    ParallelLoopModel,
    RegionModel,
    exits,
)
from xdsl_bufferization.interfaces.registry import register_stock
from xdsl_bufferization.interfaces.slices import Index


class ForModel(LoopModel):
    def always_runs(self, op: Operation) -> bool:
        lower, upper = (constant_of(bound) for bound in operands_of(op)[:2])
        return lower is not None and upper is not None and 0 <= lower < upper


class WhileModel(LoopModel):
    def jumps(self, op: Operation) -> Sequence[Jump]:
        before, after = (region.block for region in op.regions)
        (condition,), (repeat,) = (exits(region) for region in op.regions)
        return [
            Jump(op, before, 0, before.args),
            Jump(condition, after, 1, after.args),
            Jump(condition, None, 1, op.results),
            Jump(repeat, before, 0, before.args),
        ]


class ForallModel(ParallelLoopModel):
    """Its iterations insert slices into shared tensors. On buffers it has no results."""

    def ranges(self, op: Operation) -> Sequence[tuple[Index, Index, Index]]:
        assert isinstance(op, scf.ForallOp)
        return list(zip(op.lower_bounds, op.upper_bounds, op.steps, strict=True))


class ScfParallelModel(ParallelLoopModel):
    def ranges(self, op: Operation) -> Sequence[tuple[Index, Index, Index]]:
        assert isinstance(op, scf.ParallelOp)
        return list(zip(op.lowerBound, op.upperBound, op.step, strict=True))


register_stock(RegionModel(), scf.IfOp, scf.IndexSwitchOp, scf.ExecuteRegionOp, "affine.if")
register_stock(ForModel(), scf.ForOp)
register_stock(LoopModel(), "affine.for")
register_stock(WhileModel(), scf.WhileOp)
register_stock(ScfParallelModel(), scf.ParallelOp)
register_stock(ParallelLoopModel(), "affine.parallel")
register_stock(ForallModel(), scf.ForallOp)
register_stock(BranchModel(), cf.BranchOp, cf.ConditionalBranchOp, cf.SwitchOp)
register_stock(CallModel(), func.CallOp, func.CallIndirectOp)
