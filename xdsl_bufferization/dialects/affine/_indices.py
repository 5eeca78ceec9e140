"""The ops that compute indices."""

from collections.abc import Sequence
from typing import Self, TypeVar, cast

from xdsl.dialects import affine as stock
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    I64,
    AffineMapAttr,
    BoolAttr,
    DenseArrayBase,
    IndexType,
    UnitAttr,
)
from xdsl.dialects.utils import get_dynamic_index_list
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure

from xdsl_bufferization.compat.patching import amend
from xdsl_bufferization.dialects._checks import expect
from xdsl_bufferization.dialects._syntax import mixed_list, parse_mixed_list, print_mixed_list
from xdsl_bufferization.dialects.affine._syntax import parse_map_operands, print_map_operands

_Op = TypeVar("_Op", bound=Operation)


def _parse_application(op_type: type[_Op], parser: Parser) -> _Op:
    position = parser.pos
    if not isinstance(affine_map := parser.parse_attribute(), AffineMapAttr):
        parser.raise_error("Expected affine map attr", position)
    return op_type.create(
        operands=parse_map_operands(parser),
        result_types=(IndexType(),),
        properties={"map": affine_map},
        attributes=parser.parse_optional_attr_dict(),
    )


def _print_application(op: Operation, printer: Printer) -> None:
    affine_map = cast(AffineMapAttr, op.properties["map"])
    printer.print_string(" ")
    printer.print_attribute(affine_map)
    printer.print_string(" ")
    print_map_operands(printer, op.operands, affine_map.data.num_dims)
    printer.print_op_attributes(op.attributes)


# xDSL neither reads nor prints the attributes of these two.
for _op_type in (stock.ApplyOp, stock.MinOp):
    _syntax = {"parse": classmethod(_parse_application), "print": _print_application}
    amend(type("Application", (_op_type,), _syntax))

ApplyOp = stock.ApplyOp
MinOp = stock.MinOp


@irdl_op_definition
class MaxOp(IRDLOperation):
    """The greatest of the results of a map."""

    name = "affine.max"

    arguments = var_operand_def(IndexType)
    map = prop_def(AffineMapAttr)
    result = result_def(IndexType)

    traits = traits_def(Pure())

    def __init__(self, map_operands: Sequence[SSAValue | Operation], affine_map: AffineMapAttr):
        super().__init__(
            operands=(map_operands,), result_types=(IndexType(),), properties={"map": affine_map}
        )

    def verify_(self) -> None:
        inputs = self.map.data.num_dims + self.map.data.num_symbols
        expect(self, len(self.operands) == inputs, "an operand for each input of its map")
        expect(self, self.map.data.results, "a map with a result")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return _parse_application(cls, parser)

    def print(self, printer: Printer) -> None:
        _print_application(self, printer)


def _verify_basis(op: "DelinearizeIndexOp | LinearizeIndexOp", indices: int) -> None:
    sizes = op.static_basis.get_values()
    expect(
        op,
        len(sizes) in (indices, indices - 1),
        "a size for each index, but the first may lack one",
    )
    dynamic = sizes.count(DYNAMIC_INDEX)
    expect(op, dynamic == len(op.dynamic_basis), "an operand for each dynamic size")


def _print_basis(op: "DelinearizeIndexOp | LinearizeIndexOp", printer: Printer) -> None:
    with printer.in_parens():
        print_mixed_list(printer, op.basis())
    printer.print_op_attributes(op.attributes)
    printer.print_string(" : ")
    printer.print_list(op.result_types, printer.print_attribute)


@irdl_op_definition
class DelinearizeIndexOp(IRDLOperation):
    """The digits of an index in a mixed radix, the most significant first."""

    name = "affine.delinearize_index"

    linear_index = operand_def(IndexType)
    dynamic_basis = var_operand_def(IndexType)
    static_basis = prop_def(DenseArrayBase[I64])
    multi_index = var_result_def(IndexType)

    traits = traits_def(Pure())

    def __init__(self, linear_index: SSAValue, basis: Sequence[SSAValue | int]):
        static, dynamic = mixed_list(basis)
        super().__init__(
            operands=(linear_index, dynamic),
            result_types=([IndexType()] * len(basis),),
            properties={"static_basis": static},
        )

    def basis(self) -> list[SSAValue | int]:
        sizes = self.static_basis.get_values()
        return get_dynamic_index_list(sizes, self.dynamic_basis, DYNAMIC_INDEX)

    def verify_(self) -> None:
        expect(self, self.results, "a result")
        _verify_basis(self, len(self.results))
        sizes = self.static_basis.get_values()
        expect(self, all(size > 0 or size == DYNAMIC_INDEX for size in sizes), "sizes above 0")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        index = parser.parse_operand(IndexType())
        parser.parse_keyword("into")
        static, dynamic = parse_mixed_list(parser, parser.Delimiter.PAREN)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls.create(
            operands=(index, *dynamic),
            result_types=parser.parse_comma_separated_list(
                parser.Delimiter.NONE, parser.parse_type
            ),
            properties={"static_basis": static},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.linear_index)
        printer.print_string(" into ")
        _print_basis(self, printer)


@irdl_op_definition
class LinearizeIndexOp(IRDLOperation):
    """The index that has the given digits in a mixed radix."""

    name = "affine.linearize_index"

    multi_index = var_operand_def(IndexType)
    dynamic_basis = var_operand_def(IndexType)
    static_basis = prop_def(DenseArrayBase[I64])
    disjoint = opt_prop_def(UnitAttr | BoolAttr)
    linear_index = result_def(IndexType)

    traits = traits_def(Pure())
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def __init__(self, multi_index: Sequence[SSAValue], basis: Sequence[SSAValue | int]):
        static, dynamic = mixed_list(basis)
        super().__init__(
            operands=(multi_index, dynamic),
            result_types=(IndexType(),),
            properties={"static_basis": static},
        )

    def basis(self) -> list[SSAValue | int]:
        sizes = self.static_basis.get_values()
        return get_dynamic_index_list(sizes, self.dynamic_basis, DYNAMIC_INDEX)

    def verify_(self) -> None:
        _verify_basis(self, len(self.multi_index))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties: dict[str, Attribute] = {}
        if parser.parse_optional_keyword("disjoint"):
            properties["disjoint"] = UnitAttr()
        digits = parser.parse_comma_separated_list(
            parser.Delimiter.SQUARE, lambda: parser.parse_operand(IndexType())
        )
        parser.parse_keyword("by")
        properties["static_basis"], dynamic = parse_mixed_list(parser, parser.Delimiter.PAREN)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls.build(
            operands=(digits, dynamic),
            result_types=(parser.parse_type(),),
            properties=properties,
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        disjoint = self.disjoint not in (None, BoolAttr.from_bool(False))
        printer.print_string(" disjoint " if disjoint else " ")
        with printer.in_square_brackets():
            printer.print_list(self.multi_index, printer.print_ssa_value)
        printer.print_string(" by ")
        _print_basis(self, printer)
