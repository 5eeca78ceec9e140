"""MLIR's index dialect: arithmetic on `index` values.

A name that ends in `s` takes its operands as signed, and one that ends in `u` as unsigned.
"""

from collections.abc import Sequence
from enum import auto
from typing import Self

from xdsl.dialects.builtin import BoolAttr, IndexType, IntegerAttr, IntegerType, i1
from xdsl.dialects.utils import EnumAttribute
from xdsl.interfaces import HasFolderInterface
from xdsl.ir import (
    Attribute,
    Dialect,
    Operation,
    SpacedOpaqueSyntaxAttribute,
    SSAValue,
)
from xdsl.irdl import (
    IRDLOperation,
    base,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import ConstantLike, NoMemoryEffect, Pure
from xdsl.utils.str_enum import StrEnum

from xdsl_bufferization.dialects._checks import require
from xdsl_bufferization.dialects._syntax import parse_attributes_into

__all__ = [
    "AddOp",
    "AndOp",
    "BinaryOp",
    "BoolConstantOp",
    "CastSOp",
    "CastUOp",
    "CeilDivSOp",
    "CeilDivUOp",
    "CmpOp",
    "ConstantOp",
    "DivSOp",
    "DivUOp",
    "FloorDivSOp",
    "Index",
    "MaxSOp",
    "MaxUOp",
    "MinSOp",
    "MinUOp",
    "MulOp",
    "OrOp",
    "Predicate",
    "PredicateAttr",
    "RemSOp",
    "RemUOp",
    "ShlOp",
    "ShrSOp",
    "ShrUOp",
    "SizeOfOp",
    "SubOp",
    "XOrOp",
]


@irdl_op_definition
class ConstantOp(IRDLOperation, HasFolderInterface):
    name = "index.constant"

    value = prop_def(IntegerAttr[IndexType])
    result = result_def(IndexType)

    traits = traits_def(Pure(), ConstantLike())
    assembly_format = "attr-dict $value"

    def __init__(self, value: int):
        properties = {"value": IntegerAttr(value, IndexType())}
        super().__init__(result_types=[IndexType()], properties=properties)

    def fold(self) -> Sequence[Attribute]:
        return (self.value,)


@irdl_op_definition
class BoolConstantOp(IRDLOperation, HasFolderInterface):
    name = "index.bool.constant"

    value = prop_def(BoolAttr)
    result = result_def(i1)

    traits = traits_def(Pure(), ConstantLike())
    assembly_format = "attr-dict $value"

    def __init__(self, value: bool):
        super().__init__(result_types=[i1], properties={"value": BoolAttr.from_bool(value)})

    def fold(self) -> Sequence[Attribute]:
        return (self.value,)


@irdl_op_definition
class SizeOfOp(IRDLOperation):
    """The number of bits in an `index`."""

    name = "index.sizeof"

    result = result_def(IndexType)

    traits = traits_def(Pure())
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        super().__init__(result_types=[IndexType()])


class BinaryOp(IRDLOperation):
    """The base of the ops that make one `index` of two."""

    lhs = operand_def(IndexType)
    rhs = operand_def(IndexType)
    result = result_def(IndexType)

    assembly_format = "$lhs `,` $rhs attr-dict"

    def __init__(self, lhs: SSAValue | Operation, rhs: SSAValue | Operation):
        super().__init__(operands=[lhs, rhs], result_types=[IndexType()])


class _TotalOp(BinaryOp):
    traits = traits_def(Pure())


class _DivisionOp(BinaryOp):
    """Undefined for a divisor of 0, so it may not leave its guard."""

    traits = traits_def(NoMemoryEffect())


@irdl_op_definition
class AddOp(_TotalOp):
    name = "index.add"


@irdl_op_definition
class SubOp(_TotalOp):
    name = "index.sub"


@irdl_op_definition
class MulOp(_TotalOp):
    name = "index.mul"


@irdl_op_definition
class DivSOp(_DivisionOp):
    name = "index.divs"


@irdl_op_definition
class DivUOp(_DivisionOp):
    name = "index.divu"


@irdl_op_definition
class CeilDivSOp(_DivisionOp):
    name = "index.ceildivs"


@irdl_op_definition
class CeilDivUOp(_DivisionOp):
    name = "index.ceildivu"


@irdl_op_definition
class FloorDivSOp(_DivisionOp):
    name = "index.floordivs"


@irdl_op_definition
class RemSOp(_DivisionOp):
    name = "index.rems"


@irdl_op_definition
class RemUOp(_DivisionOp):
    name = "index.remu"


@irdl_op_definition
class MaxSOp(_TotalOp):
    name = "index.maxs"


@irdl_op_definition
class MaxUOp(_TotalOp):
    name = "index.maxu"


@irdl_op_definition
class MinSOp(_TotalOp):
    name = "index.mins"


@irdl_op_definition
class MinUOp(_TotalOp):
    name = "index.minu"


@irdl_op_definition
class ShlOp(_TotalOp):
    name = "index.shl"


@irdl_op_definition
class ShrSOp(_TotalOp):
    name = "index.shrs"


@irdl_op_definition
class ShrUOp(_TotalOp):
    name = "index.shru"


@irdl_op_definition
class AndOp(_TotalOp):
    name = "index.and"


@irdl_op_definition
class OrOp(_TotalOp):
    name = "index.or"


@irdl_op_definition
class XOrOp(_TotalOp):
    name = "index.xor"


class Predicate(StrEnum):
    EQ = auto()
    NE = auto()
    SLT = auto()
    SLE = auto()
    SGT = auto()
    SGE = auto()
    ULT = auto()
    ULE = auto()
    UGT = auto()
    UGE = auto()


@irdl_attr_definition
class PredicateAttr(EnumAttribute[Predicate], SpacedOpaqueSyntaxAttribute):
    name = "index.cmp_predicate"


@irdl_op_definition
class CmpOp(IRDLOperation):
    name = "index.cmp"

    lhs = operand_def(IndexType)
    rhs = operand_def(IndexType)
    pred = prop_def(PredicateAttr)
    result = result_def(i1)

    traits = traits_def(Pure())

    def __init__(self, lhs: SSAValue | Operation, rhs: SSAValue | Operation, pred: str):
        properties = {"pred": PredicateAttr(Predicate(pred))}
        super().__init__(operands=[lhs, rhs], result_types=[i1], properties=properties)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        pred = parser.parse_str_enum(Predicate)
        with parser.in_parens():
            lhs = parser.resolve_operand(parser.parse_unresolved_operand(), IndexType())
            parser.parse_punctuation(",")
            rhs = parser.resolve_operand(parser.parse_unresolved_operand(), IndexType())
        return parse_attributes_into(cls(lhs, rhs, pred), parser)

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.pred.data}")
        printer.print_operands(self.operands)
        printer.print_op_attributes(self.attributes)


class _CastOp(IRDLOperation):
    input = operand_def(base(IntegerType) | base(IndexType))
    output = result_def(base(IntegerType) | base(IndexType))

    traits = traits_def(Pure())
    assembly_format = "$input attr-dict `:` type($input) `to` type($output)"

    def __init__(self, input: SSAValue | Operation, result_type: Attribute):
        super().__init__(operands=[input], result_types=[result_type])

    def verify_(self) -> None:
        require(
            isinstance(self.input.type, IndexType) != isinstance(self.output.type, IndexType),
            "one type must be an index and the other an integer",
        )


@irdl_op_definition
class CastSOp(_CastOp):
    name = "index.casts"


@irdl_op_definition
class CastUOp(_CastOp):
    name = "index.castu"


Index = Dialect(
    "index",
    [
        AddOp,
        AndOp,
        BoolConstantOp,
        CastSOp,
        CastUOp,
        CeilDivSOp,
        CeilDivUOp,
        CmpOp,
        ConstantOp,
        DivSOp,
        DivUOp,
        FloorDivSOp,
        MaxSOp,
        MaxUOp,
        MinSOp,
        MinUOp,
        MulOp,
        OrOp,
        RemSOp,
        RemUOp,
        ShlOp,
        ShrSOp,
        ShrUOp,
        SizeOfOp,
        SubOp,
        XOrOp,
    ],
    [PredicateAttr],
)
