"""Stock scf ops that lack some of MLIR's syntax."""

from collections.abc import Sequence
from importlib import import_module
from typing import Self, TypeVar

from xdsl.dialects import scf as stock
from xdsl.dialects.builtin import IndexType, UnitAttr, i1
from xdsl.ir import Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation, opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from xdsl_bufferization.compat.patching import amend, replace, stock_syntax_wanted
from xdsl_bufferization.dialects._checks import require
from xdsl_bufferization.dialects._syntax import (
    parse_assignments,
    parse_attributes_into,
    parse_induction_variables,
    parse_results,
    parse_typed_values,
    print_arrow_types,
    print_assignments,
    print_typed_values,
    resolve_assignments,
    terminated,
)
from xdsl_bufferization.dialects.scf._syntax import parse_bounds, print_bounds

_Op = TypeVar("_Op", bound=Operation)

_print_stock_for = stock.ForOp.print
_parse_stock_switch = stock.IndexSwitchOp.parse


def _prepared(op: _Op) -> _Op:
    """Patches xDSL's passes once an op has a flag that they do not know."""
    if "unsignedCmp" in op.properties or "no_inline" in op.properties:
        import_module("xdsl_bufferization.dialects.scf._stock_passes")
    return op


def _watch(op_type: type[IRDLOperation]) -> None:
    """An op may get its flag when it is made or cloned, or at any time before it is verified."""
    verify = op_type.verify_

    @replace(op_type, "__post_init__")
    def _(self: IRDLOperation) -> None:
        IRDLOperation.__post_init__(_prepared(self))

    @replace(op_type, "verify_")
    def _(self: IRDLOperation) -> None:
        verify(_prepared(self))


@amend
class IfOp(stock.IfOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        condition = parser.parse_operand(i1)
        types = parse_results(parser)
        then, otherwise = terminated(parser.parse_region(), stock.YieldOp), None
        if parser.parse_optional_keyword("else"):
            otherwise = terminated(parser.parse_region(), stock.YieldOp)
        return cls(condition, types, then, otherwise, parser.parse_optional_attr_dict())


@amend
class ForOp(stock.ForOp):
    unsigned_cmp = opt_prop_def(UnitAttr, prop_name="unsignedCmp")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        unsigned = parser.parse_optional_keyword("unsigned")
        counter = parser.parse_argument(expect_type=False)
        parser.parse_punctuation("=")
        bounds = [parser.parse_unresolved_operand()]
        for word in ("to", "step"):
            parser.parse_keyword(word)
            bounds.append(parser.parse_unresolved_operand())
        carried = parse_assignments(parser) if parser.parse_optional_keyword("iter_args") else ()
        arguments, initial = resolve_assignments(parser, carried, parse_results(parser))
        type = parser.parse_type() if parser.parse_optional_punctuation(":") else IndexType()
        lower, upper, step = (parser.resolve_operand(bound, type) for bound in bounds)
        body = terminated(parser.parse_region([counter.resolve(type), *arguments]), stock.YieldOp)
        op = cls(lower, upper, step, initial, body)
        if unsigned:
            op.unsigned_cmp = UnitAttr()
        return _prepared(parse_attributes_into(op, parser))

    def print(self, printer: Printer) -> None:
        if self.unsigned_cmp is not None:
            printer.print_string(" unsigned")
        _print_stock_for(self, printer)


@amend
class WhileOp(stock.WhileOp):
    def verify_(self) -> None:
        require(
            tuple(self.before_region.block.arg_types) == tuple(self.operand_types),
            "the arguments of the first region must have the types of the operands",
        )
        require(
            tuple(self.after_region.block.arg_types[: len(self.res)]) == tuple(self.result_types),
            "the arguments of the second region must have the types of the results",
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        carried = ()
        if not parser.parse_optional_punctuation(":"):
            carried = parse_assignments(parser)
            parser.parse_punctuation(":")
        type = parser.parse_function_type()
        arguments, initial = resolve_assignments(parser, carried, type.inputs.data)
        before = parser.parse_region(arguments)
        parser.parse_keyword("do")
        op = cls(initial, type.outputs.data, before, parser.parse_region())
        if (attributes := parser.parse_optional_attr_dict_with_keyword()) is not None:
            op.attributes |= attributes.data
        return op

    def print(self, printer: Printer) -> None:
        """The stock method puts the location in the middle, where nothing can read it."""
        printer.print_string(" ")
        print_assignments(printer, self.before_region.block.args, self.arguments)
        printer.print_string(" : ")
        printer.print_function_type(self.operand_types, self.result_types)
        printer.print_string(" ")
        printer.print_region(self.before_region, print_entry_block_args=False)
        printer.print_string(" do ")
        printer.print_region(self.after_region)
        printer.print_op_attributes(self.attributes, print_keyword=True)


@amend
class ExecuteRegionOp(stock.ExecuteRegionOp):
    no_inline = opt_prop_def(UnitAttr)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        types = parse_results(parser)
        no_inline = parser.parse_optional_keyword("no_inline")
        op = cls(types, parser.parse_region())
        if no_inline:
            op.no_inline = UnitAttr()
        return _prepared(parse_attributes_into(op, parser))

    def print(self, printer: Printer) -> None:
        """The stock method drops all terminators, branches too, where there are no results."""
        print_arrow_types(printer, self.result_types)
        printer.print_string(" " if self.no_inline is None else " no_inline ")
        printer.print_region(self.region, print_entry_block_args=False)
        if self.attributes:
            printer.print_attr_dict(self.attributes)


_watch(ForOp)
_watch(ExecuteRegionOp)


@amend
class IndexSwitchOp(stock.IndexSwitchOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = _parse_stock_switch(parser)
        assert isinstance(op, cls)
        for region in op.regions:
            terminated(region, stock.YieldOp)
        return op


@amend
class ParallelOp(stock.ParallelOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        arguments = parse_induction_variables(parser)
        lower, upper, steps = (
            _parse_operand_bounds(parser, len(arguments), word) for word in ("=", "to", "step")
        )
        names = parser.parse_op_args_list() if parser.parse_optional_keyword("init") else ()
        initial = parser.resolve_operands(names, parse_results(parser), parser.pos)
        body = terminated(parser.parse_region(arguments), stock.ReduceOp)
        return parse_attributes_into(cls(lower, upper, steps, body, initial), parser)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operands(self.body.block.args)
        print_bounds(printer, "=", self.lowerBound)
        print_bounds(printer, "to", self.upperBound)
        print_bounds(printer, "step", self.step)
        if self.initVals:
            print_bounds(printer, "init", self.initVals)
        print_arrow_types(printer, self.result_types)
        printer.print_string(" ")
        printer.print_region(self.body, print_entry_block_args=False)
        printer.print_op_attributes(self.attributes)


def _parse_operand_bounds(parser: Parser, rank: int, word: str) -> Sequence[SSAValue]:
    bounds = [bound for bound in parse_bounds(parser, rank, word) if isinstance(bound, SSAValue)]
    if len(bounds) != rank:
        parser.raise_error("the bounds and steps of scf.parallel must be operands")
    return bounds


@amend
class ReduceOp(stock.ReduceOp):
    """MLIR puts commas between the regions, and stock xDSL does not."""

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        values = parse_typed_values(parser) if parser.parse_optional_punctuation("(") else ()
        regions: list[Region] = []
        for _ in values:
            if regions:
                parser.parse_optional_punctuation(",")
            regions.append(parser.parse_region())
        return parse_attributes_into(cls(values, regions), parser)

    if not stock_syntax_wanted():

        def print(self, printer: Printer) -> None:
            if self.args:
                print_typed_values(printer, self.args)
                printer.print_string(" ")
                printer.print_list(self.reductions, printer.print_region)
            printer.print_op_attributes(self.attributes)
