"""What a branch or a terminator passes on must have the types that its target takes."""

from collections.abc import Sequence

from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.utils.exceptions import VerifyException

from xdsl_bufferization.dialects import cf, scf
from xdsl_bufferization.dialects._checks import require
from xdsl_bufferization.dialects.validation._table import rule


def _check_passes(what: str, values: Sequence[SSAValue], types: Sequence[Attribute]) -> None:
    if (passed := [value.type for value in values]) != list(types):
        found, wanted = (", ".join(map(str, each)) for each in (passed, types))
        raise VerifyException(f"{what} passes ({found}), but ({wanted}) is expected")


def _check_yields(region: Region, types: Sequence[Attribute]) -> None:
    for block in region.blocks:
        last = block.last_op
        if last is None or not last.successors:
            if not isinstance(last, scf.YieldOp):
                raise VerifyException("a block must end with 'scf.yield'")
            _check_passes("its 'scf.yield'", last.operands, types)


@rule(scf.IfOp, scf.ExecuteRegionOp, scf.IndexSwitchOp)
def _yields_its_results(op: Operation) -> None:
    for region in op.regions:
        entry = region.first_block
        require(entry is not None or not op.results, "an op with results needs every region")
        require(entry is None or not entry.args, "a region takes no arguments")
        _check_yields(region, op.result_types)


@rule(scf.ForOp)
def _for(op: scf.ForOp) -> None:
    _check_passes("iter_args", op.iter_args, op.result_types)
    _check_yields(op.body, op.result_types)


@rule(scf.WhileOp)
def _while(op: scf.WhileOp) -> None:
    if not isinstance(condition := op.before_region.block.last_op, scf.ConditionOp):
        raise VerifyException("the first region must end with 'scf.condition'")
    _check_passes("its 'scf.condition'", condition.args, op.result_types)
    _check_passes("its 'scf.condition'", condition.args, op.after_region.block.arg_types)
    _check_yields(op.after_region, op.operand_types)


def _check_branch(values: Sequence[SSAValue], target: Block) -> None:
    region = target.parent
    require(
        region is None or target is not region.first_block, "no branch may go to an entry block"
    )
    _check_passes("the branch", values, target.arg_types)


@rule(cf.BranchOp)
def _branch(op: cf.BranchOp) -> None:
    _check_branch(op.arguments, op.successor)


@rule(cf.ConditionalBranchOp)
def _conditional_branch(op: cf.ConditionalBranchOp) -> None:
    _check_branch(op.then_arguments, op.then_block)
    _check_branch(op.else_arguments, op.else_block)


@rule(cf.SwitchOp)
def _switch(op: cf.SwitchOp) -> None:
    _check_branch(op.default_operands, op.default_block)
    values, start = op.case_operands, 0
    for count, target in zip(op.case_operand_segments.get_values(), op.case_blocks, strict=True):
        _check_branch(values[start : start + count], target)
        start += count
