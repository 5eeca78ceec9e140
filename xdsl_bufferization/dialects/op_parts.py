"""Small steps of parsing and verifying that linalg, vector, affine and arith share."""

from collections.abc import Sequence

from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, IndexType, ShapedType, i64
from xdsl.dialects.utils import split_dynamic_index_list
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException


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
    static, dynamic = split_dynamic_index_list(entries, DYNAMIC_INDEX)
    return DenseArrayBase.from_list(i64, static), dynamic


def print_mixed_list(printer: Printer, entries: Sequence[SSAValue | int]) -> None:
    def print_entry(entry: SSAValue | int) -> None:
        if isinstance(entry, int):
            printer.print_int(entry)
        else:
            printer.print_ssa_value(entry)

    printer.print_list(entries, print_entry)
