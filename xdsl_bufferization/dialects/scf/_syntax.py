"""The header that `scf.parallel` and `scf.forall` share."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IndexType
from xdsl.ir import SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer

from xdsl_bufferization.dialects._syntax import parse_i64, print_mixed_list


def parse_bounds(parser: Parser, rank: int, word: str | None = None) -> list[SSAValue | int]:
    """Reads `word (%a, 4)`."""

    def parse_one() -> SSAValue | int:
        value = parser.parse_optional_operand(IndexType())
        return parse_i64(parser) if value is None else value

    if word is not None:
        parser.parse_characters(word)
    bounds = parser.parse_comma_separated_list(Parser.Delimiter.PAREN, parse_one)
    if len(bounds) != rank:
        parser.raise_error(f"expected {rank} values, one for each induction variable")
    return bounds


def print_bounds(printer: Printer, word: str, bounds: Sequence[SSAValue | int]) -> None:
    with printer.delimited(f" {word} (", ")"):
        print_mixed_list(printer, bounds)
