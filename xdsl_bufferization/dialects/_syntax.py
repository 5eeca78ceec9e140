"""Pieces of custom syntax that several ops share."""

from collections.abc import Sequence
from typing import Any, TypeVar

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    IntegerType,
    i64,
)
from xdsl.dialects.utils import parse_assignment, print_assignment, split_dynamic_index_list
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.irdl.declarative_assembly_format import (
    CustomDirective,
    ParsingState,
    PrintingState,
    irdl_custom_directive,
)
from xdsl.parser import AttrParser, Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import IsTerminator

_Op = TypeVar("_Op", bound=IRDLOperation)

Assignments = Sequence[tuple[Parser.UnresolvedArgument, UnresolvedOperand]]

ATOMIC_RMW_KINDS = (
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu"),
    *("minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori"),
)
"""The `kind` of a `memref.atomic_rmw`, or of an affine reduction, is a position in this list."""


@irdl_custom_directive
class StockAttrDict(CustomDirective):
    """Also reads attributes where stock xDSL prints them, which is not where MLIR does."""

    def parse(self, parser: Parser, state: ParsingState) -> None:
        state.attributes |= parser.parse_optional_attr_dict()

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        return


class Bracketed:
    """Makes an `EnumAttribute` that lists it first read and print as `#dialect.name<case>`."""

    @classmethod
    def parse_parameter(cls: Any, parser: AttrParser) -> Any:
        with parser.in_angle_brackets():
            return parser.parse_str_enum(cls.enum_type)

    def print_parameter(self: Any, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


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


def mixed_list(
    values: Sequence[SSAValue | int],
) -> tuple[DenseArrayBase[IntegerType], list[SSAValue]]:
    """The array and the operands in which an op keeps a list such as `[%a, 4]`."""
    static, dynamic = split_dynamic_index_list(values, DYNAMIC_INDEX)
    return DenseArrayBase.from_list(i64, static), dynamic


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


def reassociation_attr(groups: Sequence[Sequence[int]]) -> Attribute:
    return ArrayAttr(ArrayAttr(IntegerAttr(dim, i64) for dim in group) for group in groups)


def take_properties(
    op_type: type[Operation], attributes: dict[str, Attribute]
) -> dict[str, Attribute]:
    """Removes from `attributes` those that are properties of `op_type`, and gives them."""
    if not attributes or not issubclass(op_type, IRDLOperation):
        return {}
    known = op_type.get_irdl_definition().properties
    return {name: attributes.pop(name) for name in list(attributes) if name in known}


def parse_attributes_into(op: _Op, parser: Parser) -> _Op:
    """Reads an optional dictionary. Entries that name a property of `op` become that property."""
    attributes = parser.parse_optional_attr_dict()
    op.properties.update(take_properties(type(op), attributes))
    op.attributes.update(attributes)
    return op


def print_arrow_types(printer: Printer, types: Sequence[Attribute]) -> None:
    if types:
        printer.print_string(" -> ")
        with printer.in_parens():
            printer.print_list(types, printer.print_attribute)


def parse_results(parser: Parser) -> Sequence[Attribute]:
    """`-> A, B` with or without brackets, which may be left out."""
    if parser.parse_optional_punctuation("->") is None:
        return ()
    types = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
    if types is None:
        return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
    return types


def print_result_types(printer: Printer, types: Sequence[Attribute]) -> None:
    """`-> A` or `-> (A, B)`."""
    if types:
        several = len(types) > 1
        printer.print_string(" -> (" if several else " -> ")
        printer.print_list(types, printer.print_attribute)
        printer.print_string(")" if several else "")


def print_results(printer: Printer, op: Operation) -> None:
    print_result_types(printer, op.result_types)


def parse_induction_variables(parser: Parser) -> list[Parser.Argument]:
    """`(%i, %j)`."""
    return parser.parse_comma_separated_list(
        Parser.Delimiter.PAREN,
        lambda: parser.parse_argument(expect_type=False).resolve(IndexType()),
    )


def parse_assignments(parser: Parser) -> Assignments:
    """Reads `(%argument = %operand, ...)`."""
    return parser.parse_comma_separated_list(
        Parser.Delimiter.PAREN, lambda: parse_assignment(parser)
    )


def resolve_assignments(
    parser: Parser, assignments: Assignments, types: Sequence[Attribute]
) -> tuple[list[Parser.Argument], Sequence[SSAValue]]:
    operands = parser.resolve_operands([value for _, value in assignments], types, parser.pos)
    return [name.resolve(t) for (name, _), t in zip(assignments, types, strict=True)], operands


def print_assignments(
    printer: Printer, arguments: Sequence[BlockArgument], operands: Sequence[SSAValue]
) -> None:
    with printer.in_parens():
        pairs = zip(arguments, operands, strict=True)
        printer.print_list(pairs, lambda pair: print_assignment(printer, *pair))


def terminated(region: Region, terminator: type[Operation]) -> Region:
    """Gives `region` the terminator that the text may leave out."""
    if (block := region.last_block) is None:
        region.add_block(block := Block())
    last = block.last_op
    if last is None or not last.has_trait(IsTerminator, value_if_unregistered=False):
        block.add_op(terminator())
    return region


def parse_names(parser: Parser) -> list[UnresolvedOperand]:
    """`%a, %b`, whose types come later."""
    return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_unresolved_operand)


def parse_typed_values(parser: Parser) -> Sequence[SSAValue]:
    """Reads the rest of `(%a, %b : T, U)`, after its first bracket."""
    names = parse_names(parser)
    parser.parse_punctuation(":")
    types = parser.parse_comma_separated_list(Parser.Delimiter.NONE, parser.parse_type)
    parser.parse_punctuation(")")
    return parser.resolve_operands(names, types, parser.pos)


def print_typed_values(printer: Printer, values: Sequence[SSAValue]) -> None:
    with printer.in_parens():
        printer.print_list(values, printer.print_operand)
        printer.print_string(" : ")
        printer.print_list((value.type for value in values), printer.print_attribute)
