"""The two ways to write the operands of a map: after it, or inside its expressions."""

# xDSL's parser of affine expressions has no public way in.
# pyright: reportPrivateUsage=false

from collections.abc import Sequence

from xdsl.dialects.builtin import AffineMapAttr, IndexType
from xdsl.ir import SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)
from xdsl.parser import Parser
from xdsl.parser.affine_parser import AffineParser
from xdsl.printer import Printer


def parse_map_operands(parser: Parser) -> list[SSAValue]:
    """`(%dim, ...)[%symbol, ...]`."""
    operands: list[SSAValue] = []
    for brackets in (parser.Delimiter.PAREN, parser.Delimiter.SQUARE):
        group = parser.parse_optional_comma_separated_list(
            brackets, lambda: parser.parse_operand(IndexType())
        )
        operands += group or ()
    return operands


def print_map_operands(printer: Printer, operands: Sequence[SSAValue], dims: int) -> None:
    printer.print_operands(operands[:dims])
    if len(operands) > dims:
        with printer.in_square_brackets():
            printer.print_list(operands[dims:], printer.print_ssa_value)


class InlineMap:
    """Reads expressions such as `%i + symbol(%n)`, and gathers the values that they name."""

    def __init__(self, parser: Parser) -> None:
        self.parser = parser
        self.dims: dict[SSAValue, int] = {}
        self.symbols: dict[SSAValue, int] = {}
        self.results: list[AffineExpr] = []

    def parse_result(self) -> None:
        expressions = AffineParser(self.parser._parser_state)
        self.results.append(expressions._parse_affine_expr(self._parse_value))

    def _parse_value(self) -> AffineExpr | None:
        if self.parser.parse_optional_keyword("symbol"):
            with self.parser.in_parens():
                value = self.parser.parse_operand(IndexType())
            values, expression = self.symbols, AffineExpr.symbol
        elif value := self.parser.parse_optional_operand(IndexType()):
            values, expression = self.dims, AffineExpr.dimension
        else:
            return None
        return expression(values.setdefault(value, len(values)))

    def operands(self) -> list[SSAValue]:
        return [*self.dims, *self.symbols]

    def attribute(self) -> AffineMapAttr:
        return AffineMapAttr(AffineMap(len(self.dims), len(self.symbols), tuple(self.results)))


def print_inline(
    printer: Printer,
    expression: AffineExpr,
    operands: Sequence[SSAValue],
    dims: int,
    mark_symbols: bool = True,
) -> None:
    """Prints an expression with `operands` in place of its `dims` dimensions and its symbols."""

    def emit(part: AffineExpr, bracketed: bool = False) -> None:
        if bracketed:
            with printer.in_parens():
                emit(part)
        elif isinstance(part, AffineBinaryOpExpr):
            product = part.kind != AffineBinaryOpKind.Add
            left_sum = (
                isinstance(part.lhs, AffineBinaryOpExpr) and part.lhs.kind == AffineBinaryOpKind.Add
            )
            emit(part.lhs, product and left_sum)
            printer.print_string(f" {part.kind.get_token()} ")
            emit(part.rhs, product and isinstance(part.rhs, AffineBinaryOpExpr))
        elif isinstance(part, AffineDimExpr):
            printer.print_ssa_value(operands[part.position])
        elif isinstance(part, AffineSymExpr):
            printer.print_string("symbol(" if mark_symbols else "")
            printer.print_ssa_value(operands[dims + part.position])
            printer.print_string(")" if mark_symbols else "")
        else:
            printer.print_string(str(part))

    emit(expression)
