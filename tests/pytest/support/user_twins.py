"""A user's twins of stock loops and slices, and passes that put them in the stock ops' place.

The loop is laid out the other way round: carried values come before the bounds and the index.
"""

from dataclasses import dataclass

from xdsl.dialects.builtin import DYNAMIC_INDEX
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
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import Rewriter
from xdsl.traits import IsolatedFromAbove, IsTerminator, NoTerminator

from xdsl_bufferization.checker import Execution, register_op
from xdsl_bufferization.interfaces import (
    InsertSliceModel,
    Jump,
    LoopModel,
    RegionModel,
    SharedOutputsModel,
    Slice,
    ViewModel,
    register_model,
)
from xdsl_bufferization.interfaces.slices import constant_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter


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


@irdl_op_definition
class InsertOp(IRDLOperation):
    """With no result, it inserts into a shared output."""

    name = "twin.insert"
    inputs = var_operand_def()
    updated = var_result_def()
    static_offsets = prop_def(Attribute)
    static_sizes = prop_def(Attribute)
    static_strides = prop_def(Attribute)


@irdl_op_definition
class GridOp(IRDLOperation):
    """As `scf.forall`, whose properties it keeps as attributes, to be turned back into one."""

    name = "twin.grid"
    inputs = var_operand_def()
    outputs = var_result_def()
    body = region_def("single_block")


@irdl_op_definition
class PublishOp(IRDLOperation):
    name = "twin.publish"
    body = region_def("single_block")
    traits = traits_def(IsTerminator(), NoTerminator())


@irdl_op_definition
class LaunchOp(IRDLOperation):
    name = "twin.launch"
    inputs = var_operand_def()
    outputs = var_result_def()
    body = region_def("single_block")
    traits = traits_def(IsolatedFromAbove())


TWIN = Dialect("twin", [LoopOp, NextOp, SliceOp, InsertOp, GridOp, PublishOp, LaunchOp])


class CountedLoopModel(LoopModel):
    def always_runs(self, op):
        lower, upper = map(constant_of, op.bounds[:2])
        return lower is not None and upper is not None and 0 <= lower < upper


class SliceModel(ViewModel):
    def slice(self, op):
        return Slice.of(op)


class InsertModel(InsertSliceModel):
    def slice(self, op):
        return Slice.of(op, 2)


class GridModel(SharedOutputsModel):
    def ranges(self, op):
        dynamic = iter(op.operands)
        lists = (op.attributes[f"static{name}"] for name in ("LowerBound", "UpperBound", "Step"))
        rows = [
            [next(dynamic) if n == DYNAMIC_INDEX else n for n in row.get_values()] for row in lists
        ]
        return list(zip(*rows, strict=True))


class LaunchModel(RegionModel):
    def jumps(self, op):
        block = op.body.block
        return [Jump(op, block, 0, block.args), Jump(block.last_op, None, 0, op.results)]


register_model(LaunchOp, LaunchModel())
register_model(InsertOp, InsertModel())
register_model(GridOp, GridModel())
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
                block, end = old.body.block, old.body.block.last_op
                IRRewriter(PatternRewriter(old)).set_arguments(
                    block, [*block.args[1:], block.args[0]]
                )
                Rewriter.replace_op(end, NextOp.create(operands=end.operands))
                operands, results = [old.operands[3:], old.operands[:3]], [old.result_types]
                new = LoopOp.build(
                    operands=operands, result_types=results, regions=[old.detach_region(0)]
                )
                Rewriter.replace_op(old, new)
            elif old.name in ("tensor.extract_slice", "memref.subview") and _keeps_rank(old):
                lists = {name: v for name, v in old.properties.items() if name.startswith("static")}
                new = SliceOp.create(
                    operands=old.operands, result_types=old.result_types, properties=lists
                )
                Rewriter.replace_op(old, new)


def use_twins_of_insertions_and_forall(module) -> int:
    """Returns how many ops were replaced."""
    names = (
        "tensor.insert_slice",
        "tensor.parallel_insert_slice",
        "scf.forall",
        "scf.forall.in_parallel",
    )
    stock = [op for op in module.walk() if op.name in names]
    for old in stock:
        lists = {name: v for name, v in old.properties.items() if name.startswith("static")}
        parts = {"operands": old.operands, "result_types": old.result_types}
        if old.name == "scf.forall":
            new = GridOp.create(**parts, attributes=lists, regions=[old.detach_region(0)])
        elif old.regions:
            new = PublishOp.create(regions=[old.detach_region(0)])
        else:
            new = InsertOp.create(**parts, properties=lists)
        new.attributes.update(old.attributes)
        Rewriter.replace_op(old, new)
    return len(stock)


def _keeps_rank(op) -> bool:
    return op.results[0].type.get_num_dims() == op.operands[0].type.get_num_dims()
