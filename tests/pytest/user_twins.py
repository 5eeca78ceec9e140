"""A user's twins of `scf.for` and of the slices, and a pass that puts them in the stock ops' place.

The loop is laid out the other way round: carried values come before the bounds and the index.
"""

from dataclasses import dataclass

from xdsl.ir import Attribute, Dialect
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.traits import IsTerminator

from xdsl_bufferization.analysis.slices import constant_of
from xdsl_bufferization.checker import Execution, register_op
from xdsl_bufferization.compat.raw_ir import set_arguments
from xdsl_bufferization.interfaces import LoopModel, Slice, ViewModel, register_model


@irdl_op_definition
class LoopOp(IRDLOperation):
    name = "twin.loop"
    initial = var_operand_def()
    bounds = var_operand_def()
    final = var_result_def()
    body = region_def("single_block")
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def verify_(self):
        assert len(self.bounds) == 3
        assert self.initial.types == self.final.types == self.body.block.last_op.operand_types
        assert self.body.block.arg_types == (*self.final.types, self.bounds[0].type)


@irdl_op_definition
class NextOp(IRDLOperation):
    name = "twin.next"
    values = var_operand_def()
    traits = traits_def(IsTerminator())


@irdl_op_definition
class SliceOp(IRDLOperation):
    name = "twin.slice"
    source = operand_def()
    indices = var_operand_def()
    result = result_def()
    static_offsets = prop_def(Attribute)
    static_sizes = prop_def(Attribute)
    static_strides = prop_def(Attribute)


TWIN = Dialect("twin", [LoopOp, NextOp, SliceOp])


class CountedLoopModel(LoopModel):
    def always_runs(self, op):
        lower, upper = map(constant_of, op.bounds[:2])
        return lower is not None and upper is not None and 0 <= lower < upper


class SliceModel(ViewModel):
    def slice(self, op):
        return Slice.of(op)


register_model(LoopOp, CountedLoopModel(operands_after=3, arguments_after=1))
register_model(SliceOp, SliceModel())


@register_op(LoopOp)
def _loop(run: Execution, *operands):
    state = operands[:-3]
    for index in range(*[int(run.read(bound)) for bound in operands[-3:]]):
        state = run.run_region(run.op.body, *state, index)
    return state


@register_op(SliceOp)
def _slice(run: Execution, source, *indices):
    known = dict(zip(run.op.indices, map(run.read, indices), strict=True))
    return run.slice(source, *[[known.get(i, i) for i in row] for row in Slice.of(run.op)])


@dataclass(frozen=True)
class UseTwins(ModulePass):
    name = "use-twins"

    def apply(self, ctx, op):
        for old in list(op.walk()):
            if old.name == "scf.for" and not old.unsigned_cmp:
                body = old.detach_region(0)
                block, end = body.block, body.block.last_op
                set_arguments(block, [*block.args[1:], block.args[0]])
                Rewriter.replace_op(end, NextOp.create(operands=end.operands))
                operands, results = [old.operands[3:], old.operands[:3]], [old.result_types]
                new = LoopOp.build(operands=operands, result_types=results, regions=[body])
                Rewriter.replace_op(old, new)
            elif old.name in ("tensor.extract_slice", "memref.subview") and _keeps_rank(old):
                lists = {name: v for name, v in old.properties.items() if name.startswith("static")}
                new = SliceOp.create(
                    operands=old.operands, result_types=old.result_types, properties=lists
                )
                Rewriter.replace_op(old, new)


def _keeps_rank(op) -> bool:
    return op.results[0].type.get_num_dims() == op.operands[0].type.get_num_dims()
