"""The pieces of syntax that the structured ops share."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import MemRefType, TensorType
from xdsl.ir import Attribute, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from xdsl_bufferization.dialects._syntax import parse_i64_array, parse_typed_values


def element_type(value: SSAValue) -> Attribute:
    """What a body sees of an operand. A vector is one element."""
    kind: Attribute = value.type
    if isinstance(kind, TensorType | MemRefType):
        return cast("TensorType | MemRefType", kind).element_type
    return kind


def tensor_types(outputs: Sequence[SSAValue]) -> list[Attribute]:
    """The result types of an op with these outputs."""
    return [output.type for output in outputs if isa(output.type, TensorType)]


def parse_operands(parser: Parser, keyword: str) -> Sequence[SSAValue]:
    """`keyword(%a, %b : A, B)`, which may be left out."""
    if parser.parse_optional_keyword(keyword) is None:
        return ()
    parser.parse_punctuation("(")
    if parser.parse_optional_punctuation(")"):
        return ()
    return parse_typed_values(parser)


def print_operands(
    printer: Printer, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue], colon: str = " : "
) -> None:
    for keyword, values in (("ins", inputs), ("outs", outputs)):
        if values:
            printer.print_string(f" {keyword}(")
            printer.print_list(values, printer.print_ssa_value)
            printer.print_string(colon)
            printer.print_list((value.type for value in values), printer.print_attribute)
            printer.print_string(")")


def parse_trailing_attributes(parser: Parser) -> dict[str, Attribute]:
    """`attrs = {...}`, which may be left out."""
    if parser.parse_optional_keyword("attrs") is None:
        return {}
    parser.parse_punctuation("=")
    return parser.parse_optional_attr_dict()


def parse_dimensions(parser: Parser, keyword: str) -> Attribute:
    """`keyword = [0, 1]`."""
    parser.parse_keyword(keyword)
    parser.parse_punctuation("=")
    return parse_i64_array(parser)


def print_dimensions(printer: Printer, keyword: str, values: Sequence[int]) -> None:
    printer.print_string(f" {keyword} = {list(values)}")
