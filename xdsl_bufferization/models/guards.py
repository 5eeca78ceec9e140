"""When the regions of the stock loops and branches run."""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Operation, Region, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineMap, AffineSymExpr

from xdsl_bufferization.dialects import affine, arith
from xdsl_bufferization.interfaces.control import LoopModel, RegionModel
from xdsl_bufferization.interfaces.guards import ALWAYS, Guard, GuardedModel
from xdsl_bufferization.interfaces.ownership import Flag, FlagBuilder
from xdsl_bufferization.interfaces.slices import Index, constant_of
from xdsl_bufferization.ir.raw import operands_of, ops_of
from xdsl_bufferization.ir.tree import block_of


def _below(lower: Index, upper: Index, predicate: str = "slt") -> Guard:
    first, end = constant_of(lower), constant_of(upper)
    if first is not None and end is not None and 0 <= first < end:
        return ALWAYS

    def build(builder: FlagBuilder) -> Flag:
        compare = arith.CmpiOp(builder.index(lower), builder.index(upper), predicate)
        return builder.insert(compare).result

    return Guard([bound for bound in (lower, upper) if not isinstance(bound, int)], build)


class IfModel(GuardedModel, RegionModel):
    def guard(self, op: Operation, region: Region) -> Guard:
        (condition,) = operands_of(op)

        def build(builder: FlagBuilder) -> Flag:
            return condition if region is op.regions[0] else builder.negate(condition)

        return Guard([condition], build)


class ForGuard(GuardedModel):
    def guard(self, op: Operation, region: Region) -> Guard:
        lower, upper = operands_of(op)[:2]
        return _below(lower, upper, "ult" if op.get_attr_or_prop("unsignedCmp") else "slt")


class AffineForModel(GuardedModel, LoopModel):
    def ranges(self, op: Operation) -> Sequence[tuple[Index, Index, Index]] | None:
        loop = cast(affine.ForOp, op)
        lower = _plain_bound(loop.lowerBoundMap.data, loop.lowerBoundOperands)
        upper = _plain_bound(loop.upperBoundMap.data, loop.upperBoundOperands)
        return None if lower is None or upper is None else [(lower, upper, loop.step.value.data)]

    def guard(self, op: Operation, region: Region) -> Guard | None:
        ranges = self.ranges(op)
        return _below(*ranges[0][:2]) if ranges else None


def _plain_bound(map_: AffineMap, operands: Sequence[SSAValue]) -> Index | None:
    match map_.results:
        case [AffineConstantExpr(value)]:
            return value
        case [AffineDimExpr(position)]:
            return operands[position]
        case [AffineSymExpr(position)]:
            return operands[map_.num_dims + position]
        case _:
            return None


_NEVER_FAIL = (
    arith.AddiOp, arith.AndIOp, arith.CmpfOp, arith.CmpiOp, arith.ConstantOp, arith.MuliOp,
    arith.OrIOp, arith.SubiOp, arith.XOrIOp,
)  # fmt: skip
_MOST_OPS_IN_A_TEST = 16


class WhileGuard(GuardedModel):
    def guard(self, op: Operation, region: Region) -> Guard | None:
        """The body runs if the test holds of the initial values, so that is computed once more."""
        if region is op.regions[0]:
            return ALWAYS
        test = op.regions[0].block
        initial = dict[SSAValue, SSAValue](zip(test.args, operands_of(op), strict=True))
        condition = operands_of(cast(Operation, test.last_op))[0]
        inputs: list[SSAValue] = []
        steps: dict[Operation, None] = {}
        for value in (needed := [condition]):
            if value in initial or block_of(value) is not test:
                inputs.append(initial.get(value, value))
            elif (
                not isinstance(step := value.owner, _NEVER_FAIL) or len(steps) > _MOST_OPS_IN_A_TEST
            ):
                return None
            elif step not in steps:
                steps[step] = None
                needed += operands_of(step)

        def build(builder: FlagBuilder) -> Flag:
            values = dict(initial)
            for step in ops_of(test):
                if step in steps:
                    builder.insert(step.clone(values))
            return values.get(condition, condition)

        return Guard(inputs, build)
