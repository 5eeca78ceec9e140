"""`affine.if` and `affine.parallel`, which xDSL has only in generic form."""

from collections.abc import Sequence
from itertools import islice
from typing import Self, cast

from xdsl.dialects import affine as stock
from xdsl.dialects.builtin import (
    AffineSetAttr,
    ArrayAttr,
    DenseIntElementsAttr,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerAttr,
    StringAttr,
    TensorType,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from xdsl_bufferization.compat.patching import amend
from xdsl_bufferization.dialects._checks import expect
from xdsl_bufferization.dialects._syntax import (
    ATOMIC_RMW_KINDS,
    parse_i64,
    parse_induction_variables,
    parse_results,
    print_results,
    terminated,
)
from xdsl_bufferization.dialects.affine._syntax import (
    InlineMap,
    parse_map_operands,
    print_inline,
    print_map_operands,
)


def _parse_body(parser: Parser, arguments: Sequence[Parser.Argument] | None = None) -> Region:
    return terminated(parser.parse_region(arguments), cast(type[Operation], stock.YieldOp.get))


def _print_body(printer: Printer, body: Region) -> None:
    last = body.last_block.last_op if body.last_block else None
    implied = isinstance(last, stock.YieldOp) and not last.operands and not last.attributes
    printer.print_string(" ")
    printer.print_region(body, False, False, print_block_terminators=not implied)


def _verify_yield(op: Operation, body: Region) -> None:
    if body.last_block and isinstance(last := body.last_block.last_op, stock.YieldOp):
        expect(op, last.operand_types == op.result_types, "to yield values of its result types")


@amend
class IfOp(stock.IfOp):
    def verify_(self) -> None:
        inputs = self.condition.data.num_dims + self.condition.data.num_symbols
        expect(self, len(self.args) == inputs, "an operand for each input of its condition")
        expect(self, self.else_region.first_block or not self.res, "an else region for its results")
        for body in self.regions:
            _verify_yield(self, body)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        position = parser.pos
        if not isinstance(condition := parser.parse_attribute(), AffineSetAttr):
            parser.raise_error("expected an affine set", position)
        operands, results = parse_map_operands(parser), parse_results(parser)
        then_region = _parse_body(parser)
        else_region = _parse_body(parser) if parser.parse_optional_keyword("else") else Region()
        return cls.create(
            operands=operands,
            result_types=results,
            properties={"condition": condition},
            attributes=parser.parse_optional_attr_dict(),
            regions=(then_region, else_region),
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_attribute(self.condition)
        print_map_operands(printer, self.operands, self.condition.data.num_dims)
        print_results(printer, self)
        _print_body(printer, self.then_region)
        if self.else_region.first_block is not None:
            printer.print_string(" else")
            _print_body(printer, self.else_region)
        printer.print_op_attributes(self.attributes)


def _parse_bounds(
    parser: Parser, side: str, keyword: str
) -> tuple[dict[str, Attribute], list[SSAValue]]:
    """`(0, max(%a, %b))`: a group of expressions for each loop."""
    bounds = InlineMap(parser)

    def parse_group() -> int:
        if parser.parse_optional_keyword(keyword):
            return len(
                parser.parse_comma_separated_list(parser.Delimiter.PAREN, bounds.parse_result)
            )
        bounds.parse_result()
        return 1

    sizes = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_group)
    groups = DenseIntOrFPElementsAttr.from_list(TensorType(i32, [len(sizes)]), sizes)
    return {
        f"{side}BoundsMap": bounds.attribute(),
        f"{side}BoundsGroups": groups,
    }, bounds.operands()


def _print_bounds(
    printer: Printer,
    bounds: AffineMap,
    groups: DenseIntElementsAttr,
    operands: Sequence[SSAValue],
    keyword: str,
) -> None:
    results = iter(bounds.results)

    def print_group(size: int) -> None:
        printer.print_string(f"{keyword}(" if size > 1 else "")
        printer.print_list(
            islice(results, size),
            lambda result: print_inline(printer, result, operands, bounds.num_dims),
        )
        printer.print_string(")" if size > 1 else "")

    with printer.in_parens():
        printer.print_list(groups.get_values(), print_group)


def _parse_reduction(parser: Parser) -> Attribute:
    position = parser.pos
    if (name := parser.parse_str_literal()) not in ATOMIC_RMW_KINDS:
        parser.raise_error(f"expected one of: {', '.join(ATOMIC_RMW_KINDS)}", position)
    return IntegerAttr(ATOMIC_RMW_KINDS.index(name), i64)


@amend
class ParallelOp(stock.ParallelOp):
    """xDSL refuses this op wherever it has results."""

    reductions = prop_def(ArrayAttr[IntegerAttr | StringAttr])  # pyright: ignore[reportAssignmentType]

    def reduction_names(self) -> list[str]:
        """For each result, how the yielded values are combined: `addf`, `maxs` and so on."""
        kinds: Sequence[IntegerAttr | StringAttr] = self.reductions.data
        names = dict(enumerate(ATOMIC_RMW_KINDS))
        return [
            kind.data if isinstance(kind, StringAttr) else names.get(kind.value.data, "")
            for kind in kinds
        ]

    def verify_(self) -> None:
        loops, inputs = len(self.steps), 0
        for bounds, groups in (
            (self.lowerBoundsMap.data, self.lowerBoundsGroups.get_values()),
            (self.upperBoundsMap.data, self.upperBoundsGroups.get_values()),
        ):
            fits = len(groups) == loops and sum(groups) == len(bounds.results)
            expect(self, fits and min(groups, default=1) > 0, "two bounds and a step for each loop")
            inputs += bounds.num_dims + bounds.num_symbols
        expect(self, len(self.operands) == inputs, "an operand for each input of its bounds")
        expect(self, self.body.block.arg_types == (IndexType(),) * loops, "an index for each loop")
        names = self.reduction_names()
        known = all(name in ATOMIC_RMW_KINDS for name in names)
        expect(self, known and len(names) == len(self.res), "a known reduction for each result")
        _verify_yield(self, self.body)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        brackets = parser.Delimiter.PAREN
        indices = parse_induction_variables(parser)
        parser.parse_punctuation("=")
        lower, lower_operands = _parse_bounds(parser, "lower", "max")
        parser.parse_keyword("to")
        upper, upper_operands = _parse_bounds(parser, "upper", "min")
        steps, reductions = [1] * len(indices), list[Attribute]()
        if parser.parse_optional_keyword("step"):
            steps = parser.parse_comma_separated_list(brackets, lambda: parse_i64(parser))
        if parser.parse_optional_keyword("reduce"):
            reductions = parser.parse_comma_separated_list(
                brackets, lambda: _parse_reduction(parser)
            )
        properties = lower | upper
        properties["reductions"] = ArrayAttr(reductions)
        properties["steps"] = ArrayAttr(IntegerAttr(step, i64) for step in steps)
        return cls.create(
            operands=lower_operands + upper_operands,
            result_types=parse_results(parser),
            properties=properties,
            regions=(_parse_body(parser, indices),),
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        lower, upper = self.lowerBoundsMap.data, self.upperBoundsMap.data
        split = lower.num_dims + lower.num_symbols
        printer.print_string(" ")
        printer.print_operands(self.body.block.args)
        printer.print_string(" = ")
        _print_bounds(printer, lower, self.lowerBoundsGroups, self.operands[:split], "max")
        printer.print_string(" to ")
        _print_bounds(printer, upper, self.upperBoundsGroups, self.operands[split:], "min")
        steps = [step.value.data for step in self.steps]
        if any(step != 1 for step in steps):
            printer.print_string(f" step ({', '.join(map(str, steps))})")
        if self.res:
            printer.print_string(" reduce ")
            with printer.in_parens():
                printer.print_list(self.reduction_names(), printer.print_string_literal)
            printer.print_string(" -> ")
            with printer.in_parens():
                printer.print_list(self.result_types, printer.print_attribute)
        _print_body(printer, self.body)
        printer.print_op_attributes(self.attributes)
