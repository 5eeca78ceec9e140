"""xDSL's bufferization dialect, completed."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects import bufferization as stock
from xdsl.dialects.builtin import UnitAttr, i1
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    ParsePropInAttrDict,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    opt_result_def,
    result_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from xdsl_bufferization.compat.patching import amend, stock_syntax_wanted
from xdsl_bufferization.compat.registration import extended
from xdsl_bufferization.dialects._boundary_folds import BoundaryFolds
from xdsl_bufferization.dialects._checks import (
    ANY_MEMREF,
    ANY_TENSOR,
    check_same_elements,
    check_shapes_agree,
    require,
    shape_of,
)
from xdsl_bufferization.dialects._syntax import (
    StockAttrDict,
    parse_attributes_into,
    parse_typed_values,
    print_typed_values,
)

__all__ = [
    "AllocTensorOp",
    "Bufferization",
    "CloneOp",
    "DeallocOp",
    "DeallocTensorOp",
    "MaterializeInDestinationOp",
    "ToBufferOp",
    "ToTensorOp",
]


@irdl_op_definition
class DeallocOp(IRDLOperation):
    """Frees each allocation among `memrefs` whose condition holds, unless it is `retained`.

    Each result says whether the retained buffer at its position was thereby spared.
    """

    name = "bufferization.dealloc"

    memrefs = var_operand_def(ANY_MEMREF)
    conditions = var_operand_def(i1)
    retained = var_operand_def(ANY_MEMREF)
    updated_conditions = var_result_def(i1)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def __init__(
        self,
        memrefs: Sequence[SSAValue | Operation],
        conditions: Sequence[SSAValue | Operation],
        retained: Sequence[SSAValue | Operation] = (),
    ):
        super().__init__(
            operands=[memrefs, conditions, retained], result_types=[[i1] * len(retained)]
        )

    def verify_(self) -> None:
        require(len(self.memrefs) == len(self.conditions), "expected a condition for each memref")
        require(
            len(self.retained) == len(self.results), "expected a result for each retained memref"
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        memrefs: Sequence[SSAValue] = ()
        conditions: Sequence[SSAValue] = ()
        retained: Sequence[SSAValue] = ()
        if parser.parse_optional_punctuation("("):
            memrefs = parse_typed_values(parser)
            parser.parse_keyword("if")
            conditions = [parser.resolve_operand(name, i1) for name in parser.parse_op_args_list()]
        if parser.parse_optional_keyword("retain"):
            parser.parse_punctuation("(")
            retained = parse_typed_values(parser)
        return parse_attributes_into(cls(memrefs, conditions, retained), parser)

    def print(self, printer: Printer) -> None:
        if self.memrefs:
            printer.print_string(" ")
            print_typed_values(printer, self.memrefs)
            printer.print_string(" if ")
            printer.print_operands(self.conditions)
        if self.retained:
            printer.print_string(" retain ")
            print_typed_values(printer, self.retained)
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class DeallocTensorOp(IRDLOperation):
    """Frees the buffer that `tensor` will have."""

    name = "bufferization.dealloc_tensor"

    tensor = operand_def(ANY_TENSOR)

    assembly_format = "$tensor attr-dict `:` type($tensor)"

    def __init__(self, tensor: SSAValue | Operation):
        super().__init__(operands=[tensor])


# The stock ops below know no layouts, memory spaces or encodings.


@amend
class AllocTensorOp(stock.AllocTensorOp):
    memory_space = opt_prop_def(Attribute)

    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = stock.AllocTensorOp.assembly_format


@amend
class CloneOp(stock.CloneOp):
    input = operand_def(ANY_MEMREF)
    output = result_def(ANY_MEMREF)

    def __init__(self, input: SSAValue | Operation, result_type: Attribute | None = None):
        result_type = SSAValue.get(input).type if result_type is None else result_type
        IRDLOperation.__init__(self, operands=[input], result_types=[result_type])


def _check_same_contents(tensor: Attribute, memref: Attribute) -> None:
    check_same_elements(tensor, memref)
    if shape_of(tensor) != shape_of(memref):
        raise VerifyException(f"{tensor} and {memref} must have the same shape")


@amend
class ToTensorOp(stock.ToTensorOp):
    memref = operand_def(ANY_MEMREF)
    tensor = result_def(ANY_TENSOR)

    def verify_(self) -> None:
        _check_same_contents(self.tensor.type, self.memref.type)


@amend
class ToBufferOp(stock.ToBufferOp):
    tensor = operand_def(ANY_TENSOR)
    memref = result_def(ANY_MEMREF)

    assembly_format = (
        "$tensor (`read_only` $read_only^)? attr-dict `:` custom<StockAttrDict>() "
        "type($tensor) `to` type($memref)"
    )
    custom_directives = (StockAttrDict,)
    if stock_syntax_wanted():
        print = stock.ToBufferOp.print

    @classmethod
    def get(
        cls, tensor: SSAValue | Operation, result_type: Attribute, read_only: bool = False
    ) -> Self:
        properties = {"read_only": UnitAttr() if read_only else None}
        return cls(operands=[tensor], result_types=[result_type], properties=properties)

    def verify_(self) -> None:
        _check_same_contents(self.tensor.type, self.memref.type)


@amend
class MaterializeInDestinationOp(stock.MaterializeInDestinationOp):
    source = operand_def(ANY_TENSOR)
    dest = operand_def(ANY_TENSOR | ANY_MEMREF)
    result = opt_result_def(ANY_TENSOR)

    @classmethod
    def get(cls, source: SSAValue, dest: SSAValue, restrict: bool = False) -> Self:
        """`dest` is a tensor, which gives the op a result, or a memref, which is written."""
        if ANY_TENSOR.verifies(dest.type):
            return cls(operands=[source, dest], result_types=[dest.type])
        properties = {"writable": UnitAttr(), "restrict": UnitAttr() if restrict else None}
        return cls(operands=[source, dest], result_types=[None], properties=properties)

    def verify_(self) -> None:
        check_same_elements(self.source.type, self.dest.type)
        check_shapes_agree(self.source.type, self.dest.type)
        if self.result is not None:
            check_same_elements(self.result.type, self.dest.type)
            check_shapes_agree(self.result.type, self.dest.type)


ToTensorOp.traits.add_trait(BoundaryFolds())
ToBufferOp.traits.add_trait(BoundaryFolds())

Bufferization = extended(stock.Bufferization, [DeallocOp, DeallocTensorOp])
