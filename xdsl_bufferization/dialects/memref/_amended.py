"""Stock memref ops that lack MLIR's syntax, or refuse what MLIR accepts."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects import memref as stock
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    I64,
    BoolAttr,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    IntegerAttr,
    MemRefType,
    StringAttr,
    TensorType,
    UnitAttr,
)
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation, operand_def, opt_prop_def
from xdsl.irdl.declarative_assembly_format import (
    CustomDirective,
    ParsingState,
    PrintingState,
    irdl_custom_directive,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from xdsl_bufferization.compat.elements_syntax import parse_elements
from xdsl_bufferization.compat.memref_types import has_identity_layout, memory_space_of
from xdsl_bufferization.compat.patching import amend, stock_syntax_wanted
from xdsl_bufferization.dialects._checks import (
    ANY_MEMREF,
    check_alignment,
    check_indices,
    check_mixed_list,
    check_same_elements,
    check_shapes_agree,
    require,
    shape_of,
    shapes_agree,
)
from xdsl_bufferization.dialects._slices import Mixed, slice_fields
from xdsl_bufferization.dialects._syntax import (
    StockAttrDict,
    mixed_list,
    parse_attributes_into,
    reassociation_attr,
)
from xdsl_bufferization.dialects.layouts import numbers, strided_layout, subview_layout

_CAST_FORMAT = "$source attr-dict `:` type($source) `to` type($dest)"


@irdl_custom_directive
class Invariant(CustomDirective):
    """Reads `invariant(true)`. MLIR 22 cannot, so the property prints among the attributes."""

    def parse(self, parser: Parser, state: ParsingState) -> None:
        if parser.parse_optional_keyword("invariant"):
            with parser.in_parens():
                state.properties["invariant"] = BoolAttr.from_bool(parser.parse_boolean())

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        return


@amend
class LoadOp(stock.LoadOp):
    alignment = opt_prop_def(IntegerAttr[I64])
    invariant = opt_prop_def(UnitAttr | BoolAttr)

    assembly_format = "$memref `[` $indices `]` custom<Invariant>() attr-dict `:` type($memref)"
    custom_directives = (Invariant,)

    @property
    def is_invariant(self) -> bool:
        """Whether the load promises that its element never changes."""
        return self.invariant not in (None, BoolAttr.from_bool(False))

    def verify_(self) -> None:
        check_indices(self.memref, self.indices)
        check_alignment(self.alignment)


@amend
class StoreOp(stock.StoreOp):
    alignment = opt_prop_def(IntegerAttr[I64])

    assembly_format = stock.StoreOp.assembly_format

    def verify_(self) -> None:
        check_indices(self.memref, self.indices)
        check_alignment(self.alignment)


@amend
class AllocOp(stock.AllocOp):
    def print(self, printer: Printer) -> None:
        """The stock method drops each attribute whose name is a part of `operandSegmentSizes`."""
        printer.print_operands(self.dynamic_sizes)
        if symbols := self.symbol_operands:
            with printer.in_square_brackets():
                printer.print_list(symbols, printer.print_operand)
        printer.print_op_attributes(
            self.properties | self.attributes, reserved_attr_names=["operandSegmentSizes"]
        )
        printer.print_string(" : ")
        printer.print_attribute(self.memref.type)


@amend
class AllocaScopeOp(stock.AllocaScopeOp):
    @classmethod
    def get(cls, scope: Region, result_types: Sequence[Attribute] = ()) -> Self:
        return cls(result_types=[result_types], regions=[scope])


@amend
class AllocaScopeReturnOp(stock.AllocaScopeReturnOp):
    @classmethod
    def get(cls, *values: SSAValue) -> Self:
        return cls(operands=[values])


@amend
class CastOp(stock.CastOp):
    assembly_format = _CAST_FORMAT


@amend
class MemorySpaceCastOp(stock.MemorySpaceCastOp):
    assembly_format = _CAST_FORMAT

    def verify_(self) -> None:
        check_same_elements(self.source.type, self.dest.type)
        require(
            shape_of(self.source.type) == shape_of(self.dest.type),
            "source and destination must have the same shape",
        )


@amend
class CopyOp(stock.CopyOp):
    source = operand_def(ANY_MEMREF)
    destination = operand_def(ANY_MEMREF)

    assembly_format = "$source `,` $destination attr-dict `:` type($source) `to` type($destination)"

    def verify_(self) -> None:
        source, destination = self.operand_types
        check_shapes_agree(source, destination)
        check_same_elements(source, destination)


@amend
class DimOp(stock.DimOp):
    assembly_format = "attr-dict $source `,` $index custom<StockAttrDict>() `:` type($source)"
    custom_directives = (StockAttrDict,)
    if stock_syntax_wanted():
        print = stock.DimOp.print


@amend
class RankOp(stock.RankOp):
    source = operand_def(ANY_MEMREF)

    assembly_format = "$source attr-dict `:` type($source)"


@amend
class ExtractAlignedPointerAsIndexOp(stock.ExtractAlignedPointerAsIndexOp):
    source = operand_def(ANY_MEMREF)

    assembly_format = "$source `:` type($source) `->` type($aligned_pointer) attr-dict"


@amend
class SubviewOp(stock.SubviewOp):
    @classmethod
    def from_mixed(
        cls,
        source: SSAValue | Operation,
        offsets: Mixed,
        sizes: Mixed,
        strides: Mixed | None = None,
        result_type: Attribute | None = None,
    ) -> Self:
        """Takes values and integers. Give `result_type` to drop sizes of 1."""
        whole, fields = SSAValue.get(source, type=MemRefType), slice_fields(offsets, sizes, strides)
        if result_type is None:
            if (outer := strided_layout(type := whole.type)) is None:
                raise ValueError(f"{type} has no strided layout, so it has no subview")
            layout = subview_layout(outer, numbers(fields.offsets), numbers(fields.strides))
            result_type = MemRefType(
                type.element_type, fields.sizes, layout.attribute(), type.memory_space
            )
        return cls.build(
            operands=[whole, *fields.operands],
            properties=fields.properties,
            result_types=[result_type],
        )


@amend
class CollapseShapeOp(stock.CollapseShapeOp):
    @classmethod
    def get(cls, src: SSAValue, groups: Sequence[Sequence[int]], result_type: Attribute) -> Self:
        properties = {"reassociation": reassociation_attr(groups)}
        return cls(operands=[src], result_types=[result_type], properties=properties)


@amend
class ExpandShapeOp(stock.ExpandShapeOp):
    @classmethod
    def get(
        cls,
        src: SSAValue,
        groups: Sequence[Sequence[int]],
        output_shape: Sequence[SSAValue | int],
        result_type: Attribute,
    ) -> Self:
        static, dynamic = mixed_list(output_shape)
        properties = {"reassociation": reassociation_attr(groups), "static_output_shape": static}
        return cls(operands=[src, dynamic], result_types=[result_type], properties=properties)

    def verify_(self) -> None:
        sizes = self.static_output_shape
        check_mixed_list(sizes, self.output_shape, "output sizes", len(sizes))


@amend
class ReinterpretCastOp(stock.ReinterpretCastOp):
    source = operand_def(ANY_MEMREF)

    def verify_(self) -> None:
        shape = self.result.type.get_shape()
        check_mixed_list(self.static_offsets, self.offsets, "offsets", len(self.static_offsets))
        check_mixed_list(self.static_sizes, self.sizes, "sizes", len(shape))
        check_mixed_list(self.static_strides, self.strides, "strides", len(self.static_strides))
        require(
            shapes_agree(shape, self.static_sizes.get_values()),
            "the sizes must be those of the result type",
        )


@amend
class ViewOp(stock.ViewOp):
    def verify_(self) -> None:
        source, result = self.source.type, self.result.type
        assert isa(source, MemRefType)
        require(source.get_num_dims() == 1, "the source must be a 1-D memref of i8")
        require(
            has_identity_layout(source) and has_identity_layout(result),
            "source and result must have the identity layout",
        )
        require(
            memory_space_of(source) == memory_space_of(result),
            "source and result must be in the same memory space",
        )
        require(
            result.get_shape().count(DYNAMIC_INDEX) == len(self.sizes),
            "expected a size for each dynamic dimension of the result",
        )


@amend
class GlobalOp(stock.GlobalOp):
    sym_visibility = opt_prop_def(StringAttr)
    initial_value = opt_prop_def(UnitAttr | DenseIntOrFPElementsAttr | DenseResourceAttr)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties: dict[str, Attribute] = {}
        if (visibility := parser.parse_optional_str_literal()) is not None:
            properties["sym_visibility"] = StringAttr(visibility)
        if parser.parse_optional_keyword("constant"):
            properties["constant"] = UnitAttr()
        properties["sym_name"] = parser.parse_symbol_name()
        parser.parse_punctuation(":")
        properties["type"] = type = parser.parse_type()
        if not isa(type, MemRefType):
            parser.raise_error("expected a ranked memref type")
        if parser.parse_optional_punctuation("="):
            properties["initial_value"] = (
                UnitAttr()
                if parser.parse_optional_keyword("uninitialized")
                else parse_elements(parser, _contents_type(type))
            )
        return parse_attributes_into(cls.create(properties=properties), parser)

    def print(self, printer: Printer) -> None:
        if self.sym_visibility is not None:
            printer.print_string(" ")
            printer.print_attribute(self.sym_visibility)
        printer.print_string(" " if self.constant is None else " constant ")
        printer.print_symbol_name(self.sym_name)
        printer.print_string(" : ")
        printer.print_attribute(self.type)
        rest = {} if self.alignment is None else {"alignment": self.alignment}
        match value := self.initial_value:
            case None:
                pass
            case UnitAttr():
                printer.print_string(" = uninitialized")
            case _ if value.type == _contents_type(self.type):
                printer.print_string(" = ")
                value.print_without_type(printer)
            case _:
                # xDSL allows a value of another type, which the short form would lose.
                rest = {"initial_value": value, **rest}
        printer.print_op_attributes({**rest, **self.attributes})


def _contents_type(type: MemRefType) -> TensorType:
    return TensorType(type.element_type, type.shape)
