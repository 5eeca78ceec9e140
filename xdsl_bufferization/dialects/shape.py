"""The constraints of MLIR's shape dialect, and the region that runs under them."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import BoolAttr, StringAttr, i1
from xdsl.ir import (
    Attribute,
    Dialect,
    Operation,
    ParametrizedAttribute,
    Region,
    SSAValue,
    TypeAttribute,
)
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    lazy_traits_def,
    operand_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import (
    HasParent,
    IsTerminator,
    Pure,
    RecursiveMemoryEffect,
    SingleBlockImplicitTerminator,
)

from xdsl_bufferization.dialects._checks import require
from xdsl_bufferization.dialects._syntax import (
    parse_attributes_into,
    parse_results,
    print_arrow_types,
    terminated,
)

__all__ = [
    "AssumingAllOp",
    "AssumingOp",
    "AssumingYieldOp",
    "ConstWitnessOp",
    "CstrBroadcastableOp",
    "CstrEqOp",
    "CstrRequireOp",
    "Shape",
    "ShapeOfOp",
    "ShapeType",
    "WitnessType",
]


@irdl_attr_definition
class WitnessType(ParametrizedAttribute, TypeAttribute):
    """The proof that a constraint has been checked."""

    name = "shape.witness"


@irdl_attr_definition
class ShapeType(ParametrizedAttribute, TypeAttribute):
    """A list of sizes. A tensor of `index` serves as one too."""

    name = "shape.shape"


@irdl_op_definition
class ShapeOfOp(IRDLOperation):
    name = "shape.shape_of"

    arg = operand_def()
    result = result_def()

    traits = traits_def(Pure())
    assembly_format = "$arg attr-dict `:` type($arg) `->` type($result)"

    def __init__(self, arg: SSAValue | Operation, result_type: Attribute):
        super().__init__(operands=[arg], result_types=[result_type])


@irdl_op_definition
class ConstWitnessOp(IRDLOperation):
    """A constraint whose outcome is known."""

    name = "shape.const_witness"

    passing = prop_def(BoolAttr)
    result = result_def(WitnessType)

    traits = traits_def(Pure())
    assembly_format = "$passing attr-dict"

    def __init__(self, passing: bool):
        properties = {"passing": BoolAttr.from_bool(passing)}
        super().__init__(result_types=[WitnessType()], properties=properties)


@irdl_op_definition
class CstrRequireOp(IRDLOperation):
    """The constraint that `pred` is true."""

    name = "shape.cstr_require"

    pred = operand_def(i1)
    msg = prop_def(StringAttr)
    result = result_def(WitnessType)

    assembly_format = "$pred `,` $msg attr-dict"

    def __init__(self, pred: SSAValue | Operation, msg: str):
        properties = {"msg": StringAttr(msg)}
        super().__init__(operands=[pred], result_types=[WitnessType()], properties=properties)


class _ShapeConstraintOp(IRDLOperation):
    shapes = var_operand_def()
    result = result_def(WitnessType)

    assembly_format = "$shapes attr-dict `:` type($shapes)"

    def __init__(self, *shapes: SSAValue | Operation):
        super().__init__(operands=[shapes], result_types=[WitnessType()])


@irdl_op_definition
class CstrBroadcastableOp(_ShapeConstraintOp):
    """The constraint that `shapes` broadcast to one shape."""

    name = "shape.cstr_broadcastable"


@irdl_op_definition
class CstrEqOp(_ShapeConstraintOp):
    """The constraint that `shapes` are equal."""

    name = "shape.cstr_eq"


@irdl_op_definition
class AssumingAllOp(IRDLOperation):
    """One witness for several."""

    name = "shape.assuming_all"

    inputs = var_operand_def(WitnessType)
    result = result_def(WitnessType)

    traits = traits_def(Pure())
    assembly_format = "$inputs attr-dict"

    def __init__(self, *inputs: SSAValue | Operation):
        super().__init__(operands=[inputs], result_types=[WitnessType()])


@irdl_op_definition
class AssumingYieldOp(IRDLOperation):
    name = "shape.assuming_yield"

    arguments = var_operand_def()

    traits = lazy_traits_def(lambda: (IsTerminator(), HasParent(AssumingOp), Pure()))
    assembly_format = "attr-dict ($arguments^ `:` type($arguments))?"

    def __init__(self, *arguments: SSAValue | Operation):
        super().__init__(operands=[arguments])


@irdl_op_definition
class AssumingOp(IRDLOperation):
    """Runs `body` once. Its ops may rely on the constraint that `witness` proves."""

    name = "shape.assuming"

    witness = operand_def(WitnessType)
    res = var_result_def()
    body = region_def("single_block")

    traits = traits_def(SingleBlockImplicitTerminator(AssumingYieldOp), RecursiveMemoryEffect())

    def __init__(
        self, witness: SSAValue | Operation, result_types: Sequence[Attribute], body: Region
    ):
        super().__init__(operands=[witness], result_types=[result_types], regions=[body])

    def verify_(self) -> None:
        block = self.body.block
        require(not block.args, "the body takes no arguments")
        require(
            block.last_op is not None and block.last_op.operand_types == self.result_types,
            "the body must yield the types of the results",
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        witness = parser.resolve_operand(parser.parse_unresolved_operand(), WitnessType())
        types = parse_results(parser)
        body = terminated(parser.parse_region(), AssumingYieldOp)
        return parse_attributes_into(cls(witness, types, body), parser)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.witness)
        print_arrow_types(printer, self.result_types)
        printer.print_string(" ")
        printer.print_region(self.body)
        printer.print_op_attributes(self.attributes)


Shape = Dialect(
    "shape",
    [
        AssumingAllOp,
        AssumingOp,
        AssumingYieldOp,
        ConstWitnessOp,
        CstrBroadcastableOp,
        CstrEqOp,
        CstrRequireOp,
        ShapeOfOp,
    ],
    [ShapeType, WitnessType],
)
