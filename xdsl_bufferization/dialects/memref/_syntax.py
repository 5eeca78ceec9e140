"""The syntax `%buffer[%i, %j]`."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IndexType
from xdsl.ir import SSAValue
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer


def parse_indexed(parser: Parser) -> tuple[UnresolvedOperand, Sequence[SSAValue]]:
    buffer = parser.parse_unresolved_operand()
    return buffer, parser.parse_comma_separated_list(
        Parser.Delimiter.SQUARE, lambda: parser.parse_operand(IndexType())
    )


def print_indexed(printer: Printer, buffer: SSAValue, indices: Sequence[SSAValue]) -> None:
    printer.print_string(" ")
    printer.print_operand(buffer)
    with printer.in_square_brackets():
        printer.print_list(indices, printer.print_operand)
