"""scf, cf, func and the control flow of affine."""

from collections.abc import Sequence

from xdsl.ir import Operation
from xdsl.ir.affine import AffineConstantExpr

from xdsl_bufferization.dialects import affine, cf, func, scf, shape
from xdsl_bufferization.interfaces.control import (
    BranchModel,
    CallModel,
    Jump,
    LoopModel,
    ParallelLoopModel,
    RegionModel,
    exits,
)
from xdsl_bufferization.interfaces.insertion import SharedOutputsModel
from xdsl_bufferization.interfaces.registry import register_stock
from xdsl_bufferization.interfaces.slices import Index, constant_of
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.guards import AffineForModel, ForGuard, IfModel, WhileGuard


class ForModel(ForGuard, LoopModel):
    def ranges(self, op: Operation) -> Sequence[tuple[Index, Index, Index]]:
        start, end, step = operands_of(op)[:3]
        return [(start, end, step)]

    def always_runs(self, op: Operation) -> bool:
        lower, upper = (constant_of(bound) for bound in operands_of(op)[:2])
        return lower is not None and upper is not None and 0 <= lower < upper


class WhileModel(WhileGuard, LoopModel):
    def jumps(self, op: Operation) -> Sequence[Jump]:
        before, after = (region.block for region in op.regions)
        (condition,), (repeat,) = (exits(region) for region in op.regions)
        return [
            Jump(op, before, 0, before.args),
            Jump(condition, after, 1, after.args),
            Jump(condition, None, 1, op.results),
            Jump(repeat, before, 0, before.args),
        ]


class ForallModel(SharedOutputsModel):
    def ranges(self, op: Operation) -> Sequence[tuple[Index, Index, Index]]:
        assert isinstance(op, scf.ForallOp)
        return list(zip(op.lower_bounds, op.upper_bounds, op.steps, strict=True))


class ScfParallelModel(ParallelLoopModel):
    def ranges(self, op: Operation) -> Sequence[tuple[Index, Index, Index]]:
        assert isinstance(op, scf.ParallelOp)
        return list(zip(op.lowerBound, op.upperBound, op.step, strict=True))


class AffineParallelModel(ParallelLoopModel):
    def ranges(self, op: Operation) -> Sequence[tuple[Index, Index, Index]] | None:
        assert isinstance(op, affine.ParallelOp)
        steps = [step.value.data for step in op.steps]
        maps = op.lowerBoundsMap.data, op.upperBoundsMap.data
        starts, ends = (
            [bound.value for bound in map_.results if isinstance(bound, AffineConstantExpr)]
            for map_ in maps
        )
        # A bound may also be computed, or be the least or greatest of several.
        counts = {len(starts), len(ends), *(len(map_.results) for map_ in maps)}
        return list(zip(starts, ends, steps, strict=True)) if counts == {len(steps)} else None


register_stock(IfModel(), scf.IfOp)
register_stock(RegionModel(), scf.IndexSwitchOp, scf.ExecuteRegionOp, "affine.if")
register_stock(RegionModel(), shape.AssumingOp)
register_stock(ForModel(), scf.ForOp)
register_stock(AffineForModel(), "affine.for")
register_stock(WhileModel(), scf.WhileOp)
register_stock(ScfParallelModel(), scf.ParallelOp)
register_stock(AffineParallelModel(), "affine.parallel")
register_stock(ForallModel(), scf.ForallOp)
register_stock(BranchModel(), cf.BranchOp, cf.ConditionalBranchOp, cf.SwitchOp)
register_stock(CallModel(), func.CallOp, func.CallIndirectOp)
