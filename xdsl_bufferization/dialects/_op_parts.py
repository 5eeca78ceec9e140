"""Small steps of parsing and verifying that linalg, vector, affine and arith share."""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import (
    DenseArrayBase,
    IndexType,
    ShapedType,
    TensorType,
    VectorType,
    i1,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.parser import AttrParser, Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from xdsl_bufferization.dialects._syntax import mixed_list


def require(op: Operation, holds: object, expectation: str) -> None:
    """Fails verification unless `holds`. The message reads `'name' expects <expectation>`."""
    if not holds:
        raise VerifyException(f"'{op.name}' expects {expectation}")


def parse_i64(parser: Parser) -> int:
    position = parser.pos
    value = parser.parse_integer(allow_boolean=False)
    if not -(2**63) <= value < 2**63:
        parser.raise_error("expected an integer of at most 64 bits", position)
    return value


def parse_i64_array(parser: Parser) -> Attribute:
    """`[0, 1]`."""
    values = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, lambda: parse_i64(parser))
    return DenseArrayBase.from_list(i64, values)


def take_properties(
    op_type: type[Operation], attributes: dict[str, Attribute]
) -> dict[str, Attribute]:
    """Removes from `attributes` those that are properties of `op_type`, and gives them."""
    if not attributes or not issubclass(op_type, IRDLOperation):
        return {}
    known = op_type.get_irdl_definition().properties
    return {name: attributes.pop(name) for name in list(attributes) if name in known}


def shape_of(value: SSAValue) -> tuple[int, ...]:
    """The shape of a ranked tensor, memref or vector. Any other value has that of a scalar."""
    return value.type.get_shape() if isinstance(value.type, ShapedType) else ()


def parse_mixed_list(
    parser: Parser, brackets: Parser.Delimiter
) -> tuple[Attribute, list[SSAValue]]:
    """`[%size, 4]`, as the array of static entries and the operands for the others."""
    entries = parser.parse_comma_separated_list(
        brackets, lambda: parser.parse_optional_operand(IndexType()) or parse_i64(parser)
    )
    return mixed_list(entries)


def print_mixed_list(printer: Printer, entries: Sequence[SSAValue | int]) -> None:
    def print_entry(entry: SSAValue | int) -> None:
        if isinstance(entry, int):
            printer.print_int(entry)
        else:
            printer.print_ssa_value(entry)

    printer.print_list(entries, print_entry)


def booleans_like(kind: Attribute) -> Attribute:
    """`i1`, or a vector or tensor of it in the shape of `kind`."""
    if isinstance(kind, VectorType):
        return VectorType(i1, kind.shape, kind.scalable_dims)
    if isinstance(kind, TensorType):
        return TensorType(i1, kind.shape, kind.encoding)
    return i1


def parse_names(parser: Parser) -> list[UnresolvedOperand]:
    """`%a, %b`, whose types come later."""
    return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_unresolved_operand)


def parse_results(parser: Parser) -> Sequence[Attribute]:
    """`-> A, B` with or without brackets, which may be left out."""
    if parser.parse_optional_punctuation("->") is None:
        return ()
    types = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
    if types is None:
        return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
    return types


def print_results(printer: Printer, op: Operation) -> None:
    if op.results:
        several = len(op.results) > 1
        printer.print_string(" -> (" if several else " -> ")
        printer.print_list(op.result_types, printer.print_attribute)
        printer.print_string(")" if several else "")


class Bracketed:
    """Makes an `EnumAttribute` that lists it first read and print as `#dialect.name<case>`."""

    @classmethod
    def parse_parameter(cls: Any, parser: AttrParser) -> Any:
        with parser.in_angle_brackets():
            return parser.parse_str_enum(cls.enum_type)

    def print_parameter(self: Any, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")
