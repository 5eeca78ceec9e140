"""The math ops that xDSL lacks."""

from abc import ABC
from typing import ClassVar, Self

from xdsl.dialects import math as stock
from xdsl.dialects.arith import FastMathFlagsAttr, boolLike
from xdsl.ir import SSAValue
from xdsl.irdl import (
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure

from xdsl_bufferization.dialects._checks import booleans_like, expect
from xdsl_bufferization.dialects._syntax import take_properties

_NO_FASTMATH = FastMathFlagsAttr("none")
_FLAGS = "(`fastmath` `` $fastmath^)? attr-dict"


@irdl_op_definition
class ErfcOp(stock.FloatingPointLikeUnaryMathOperation):
    """One minus the error function."""

    name = "math.erfc"

    traits = traits_def(Pure())


class _FloatOp(IRDLOperation, ABC):
    T: ClassVar = VarConstraint("T", stock.floatingPointLike)

    fastmath = prop_def(FastMathFlagsAttr, default_value=_NO_FASTMATH)

    traits = traits_def(Pure())


@irdl_op_definition
class ClampFOp(_FloatOp):
    """The value nearest to `operand` that lies between `min` and `max`."""

    name = "math.clampf"

    operand = operand_def(_FloatOp.T)
    min = operand_def(_FloatOp.T)
    max = operand_def(_FloatOp.T)
    result = result_def(_FloatOp.T)

    assembly_format = f"$operand `to` ` ` `[` $min `,` $max `]` {_FLAGS} `:` type($result)"

    def __init__(self, operand: SSAValue, low: SSAValue, high: SSAValue):
        super().__init__(operands=(operand, low, high), result_types=(operand.type,))


@irdl_op_definition
class SincosOp(_FloatOp):
    name = "math.sincos"

    operand = operand_def(_FloatOp.T)
    sin = result_def(_FloatOp.T)
    cos = result_def(_FloatOp.T)

    assembly_format = f"$operand {_FLAGS} `:` type($operand)"

    def __init__(self, operand: SSAValue):
        super().__init__(operands=(operand,), result_types=(operand.type, operand.type))


class _ClassificationOp(_FloatOp, ABC):
    operand = operand_def(_FloatOp.T)
    result = result_def(boolLike)

    def __init__(self, operand: SSAValue):
        super().__init__(operands=(operand,), result_types=(booleans_like(operand.type),))

    def verify_(self) -> None:
        fits = self.result.type == booleans_like(self.operand.type)
        expect(self, fits, "a result of the shape of its operand")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        op = cls(parser.resolve_operand(name, parser.parse_type()))
        op.properties |= take_properties(cls, attributes)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.operand)
        flags = {} if self.fastmath == _NO_FASTMATH else self.properties
        printer.print_op_attributes(flags | self.attributes)
        printer.print_string(" : ")
        printer.print_attribute(self.operand.type)


@irdl_op_definition
class IsFiniteOp(_ClassificationOp):
    name = "math.isfinite"


@irdl_op_definition
class IsInfOp(_ClassificationOp):
    name = "math.isinf"


@irdl_op_definition
class IsNaNOp(_ClassificationOp):
    name = "math.isnan"


@irdl_op_definition
class IsNormalOp(_ClassificationOp):
    name = "math.isnormal"
