"""`scf.forall` and its terminator."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    DenseArrayBase,
    IndexType,
    TensorType,
    i64,
)
from xdsl.dialects.utils import get_dynamic_index_list
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    lazy_traits_def,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import (
    HasParent,
    IsTerminator,
    NoTerminator,
    Pure,
    RecursiveMemoryEffect,
    SingleBlockImplicitTerminator,
)

from xdsl_bufferization.compat.building import detached
from xdsl_bufferization.dialects._checks import check_mixed_list, require
from xdsl_bufferization.dialects._syntax import (
    mixed_list,
    parse_assignments,
    parse_attributes_into,
    parse_induction_variables,
    parse_results,
    print_arrow_types,
    print_assignments,
    resolve_assignments,
    terminated,
)
from xdsl_bufferization.dialects.scf._syntax import parse_bounds, print_bounds


@irdl_op_definition
class ForallOp(IRDLOperation):
    """Runs its body for each point of a grid, in any order or at once.

    The body takes the induction variables, then one shared tensor for each of `outputs`. The
    results are those tensors once every iteration has inserted its slices.
    """

    name = "scf.forall"

    dynamic_lower_bound = var_operand_def(IndexType)
    dynamic_upper_bound = var_operand_def(IndexType)
    dynamic_step = var_operand_def(IndexType)
    outputs = var_operand_def(TensorType)
    static_lower_bound = prop_def(DenseArrayBase.constr(i64), prop_name="staticLowerBound")
    static_upper_bound = prop_def(DenseArrayBase.constr(i64), prop_name="staticUpperBound")
    static_step = prop_def(DenseArrayBase.constr(i64), prop_name="staticStep")
    mapping = opt_prop_def(ArrayAttr)
    res = var_result_def()
    body = region_def("single_block")

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    traits = lazy_traits_def(
        lambda: (SingleBlockImplicitTerminator(InParallelOp), RecursiveMemoryEffect())
    )

    def __init__(
        self,
        lower_bounds: Sequence[SSAValue | int],
        upper_bounds: Sequence[SSAValue | int],
        steps: Sequence[SSAValue | int],
        outputs: Sequence[SSAValue],
        body: Region | Block,
        mapping: ArrayAttr[Attribute] | None = None,
    ):
        static, dynamic = zip(*map(mixed_list, (lower_bounds, upper_bounds, steps)), strict=True)
        super().__init__(
            operands=[*dynamic, outputs],
            result_types=[[output.type for output in outputs]],
            properties={
                "staticLowerBound": static[0],
                "staticUpperBound": static[1],
                "staticStep": static[2],
                "mapping": mapping,
            },
            regions=[Region(body) if isinstance(body, Block) else body],
        )

    @property
    def rank(self) -> int:
        return len(self.static_upper_bound)

    @property
    def lower_bounds(self) -> list[SSAValue | int]:
        static = self.static_lower_bound.get_values()
        return get_dynamic_index_list(static, self.dynamic_lower_bound, DYNAMIC_INDEX)

    @property
    def upper_bounds(self) -> list[SSAValue | int]:
        static = self.static_upper_bound.get_values()
        return get_dynamic_index_list(static, self.dynamic_upper_bound, DYNAMIC_INDEX)

    @property
    def steps(self) -> list[SSAValue | int]:
        static = self.static_step.get_values()
        return get_dynamic_index_list(static, self.dynamic_step, DYNAMIC_INDEX)

    @property
    def induction_variables(self) -> Sequence[BlockArgument]:
        return self.body.block.args[: self.rank]

    @property
    def shared_outputs(self) -> Sequence[BlockArgument]:
        """The arguments of the body that stand for `outputs`."""
        return self.body.block.args[self.rank :]

    @property
    def terminator(self) -> "InParallelOp":
        last = self.body.block.last_op
        assert isinstance(last, InParallelOp)
        return last

    def verify_(self) -> None:
        rank = self.rank
        check_mixed_list(self.static_lower_bound, self.dynamic_lower_bound, "lower bounds", rank)
        check_mixed_list(self.static_upper_bound, self.dynamic_upper_bound, "upper bounds", rank)
        check_mixed_list(self.static_step, self.dynamic_step, "steps", rank)
        types = tuple(self.outputs.types)
        require(tuple(self.result_types) == types, "expected a result for each output, of its type")
        require(
            tuple(self.body.block.arg_types) == (IndexType(),) * rank + types,
            "the body must take an index for each dimension, then each output",
        )
        require(
            not self.mapping or len(self.mapping) >= rank, "expected a mapping for each dimension"
        )
        shared = set[SSAValue](self.shared_outputs)
        for op in self.terminator.region.block.ops:
            require(
                op.name != "tensor.parallel_insert_slice" or op.operands[1] in shared,
                "may only insert into one of its shared outputs",
            )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        arguments = parse_induction_variables(parser)
        rank = len(arguments)
        if parser.parse_optional_keyword("in"):
            bounds = [0] * rank, parse_bounds(parser, rank), [1] * rank
        else:
            bounds = (
                parse_bounds(parser, rank, "="),
                parse_bounds(parser, rank, "to"),
                parse_bounds(parser, rank, "step"),
            )
        shared = parse_assignments(parser) if parser.parse_optional_keyword("shared_outs") else ()
        shared, outputs = resolve_assignments(parser, shared, parse_results(parser))
        body = terminated(parser.parse_region([*arguments, *shared]), InParallelOp)
        return parse_attributes_into(cls(*bounds, outputs, body), parser)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operands(self.induction_variables)
        if self.lower_bounds == [0] * self.rank and self.steps == [1] * self.rank:
            print_bounds(printer, "in", self.upper_bounds)
        else:
            print_bounds(printer, "=", self.lower_bounds)
            print_bounds(printer, "to", self.upper_bounds)
            print_bounds(printer, "step", self.steps)
        if self.outputs:
            printer.print_string(" shared_outs")
            print_assignments(printer, self.shared_outputs, self.outputs)
            print_arrow_types(printer, self.result_types)
        printer.print_string(" ")
        printer.print_region(
            self.body, print_entry_block_args=False, print_block_terminators=bool(self.outputs)
        )
        mapping = {} if self.mapping is None else {"mapping": self.mapping}
        printer.print_op_attributes({**mapping, **self.attributes})


@irdl_op_definition
class InParallelOp(IRDLOperation):
    """Ends an iteration of `scf.forall`, and holds the ops that insert its slices."""

    name = "scf.forall.in_parallel"

    region = region_def("single_block")

    traits = traits_def(HasParent(ForallOp), IsTerminator(), NoTerminator(), Pure())

    def __init__(self, ops: Sequence[Operation] | Region = ()):
        region = ops if isinstance(ops, Region) else Region(Block(map(detached, ops)))
        super().__init__(regions=[region])

    def verify_(self) -> None:
        require(not self.region.block.args, "the region takes no arguments")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return parse_attributes_into(cls(parser.parse_region(())), parser)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_region(self.region, print_empty_block=False)
        printer.print_op_attributes(self.attributes)
