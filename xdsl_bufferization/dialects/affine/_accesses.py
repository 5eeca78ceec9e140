"""Loads and stores. xDSL confuses their dimensions and symbols, and drops their attributes."""

from typing import Any, TypeVar

from xdsl.dialects import affine as stock
from xdsl.dialects.builtin import AffineMapAttr, MemRefType, VectorType
from xdsl.ir import Attribute
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from xdsl_bufferization.compat.patching import amend, stock_syntax_wanted
from xdsl_bufferization.dialects._checks import expect
from xdsl_bufferization.dialects.affine._syntax import InlineMap, print_inline

_Op = TypeVar("_Op", bound=type[IRDLOperation])


def _index_map(indices: InlineMap) -> AffineMapAttr:
    written = indices.attribute()
    if indices.symbols or not stock_syntax_wanted():
        return written
    # xDSL takes every index for a symbol, which MLIR refuses for an induction variable.
    symbols = [AffineExpr.symbol(position) for position in range(len(indices.dims))]
    renamed: AffineMap = written.data.replace_dims_and_symbols(symbols, (), 0, len(symbols))
    return AffineMapAttr(renamed)


def _complete(op_type: _Op, stores: bool, vector: bool) -> _Op:
    @amend
    class _Access(op_type):  # pyright: ignore[reportUntypedBaseClass, reportGeneralTypeIssues]
        def verify_(self: Any) -> None:
            inputs = self.map.data.num_dims + self.map.data.num_symbols
            expect(self, len(self.indices) >= inputs, "an index for each input of its map")

        @classmethod
        def parse(cls: Any, parser: Parser) -> Any:
            stored = parser.parse_unresolved_operand() if stores else None
            if stores:
                parser.parse_punctuation(",")
            memref, indices = parser.parse_unresolved_operand(), InlineMap(parser)
            parser.parse_comma_separated_list(parser.Delimiter.SQUARE, indices.parse_result)
            attributes = parser.parse_optional_attr_dict()
            parser.parse_punctuation(":")
            if not isa(memref_type := parser.parse_type(), MemRefType):
                parser.raise_error("Expected memref type")
            value_type: Attribute = memref_type.element_type
            if vector:
                parser.parse_punctuation(",")
                if not isa(value_type := parser.parse_type(), VectorType):
                    parser.raise_error(
                        f"Expected {cls.name} to {'take' if stores else 'return'} a vector, "
                        f"but found: {value_type}"
                    )
            value = () if stored is None else (parser.resolve_operand(stored, value_type),)
            return cls.create(
                operands=(*value, parser.resolve_operand(memref, memref_type), *indices.operands()),
                result_types=() if stores else (value_type,),
                properties={"map": _index_map(indices)},
                attributes=attributes,
            )

        def print(self: Any, printer: Printer) -> None:
            index_map, indices = self.map.data, self.indices
            dims = index_map.num_dims
            mark_symbols = dims > 0 or not stock_syntax_wanted()
            printer.print_string(" ")
            printer.print_list(self.operands[: 1 + stores], printer.print_ssa_value)
            with printer.in_square_brackets():
                printer.print_list(
                    index_map.results,
                    lambda result: print_inline(printer, result, indices, dims, mark_symbols),
                )
            printer.print_op_attributes(self.attributes)
            printer.print_string(" : ")
            printer.print_attribute(self.memref.type)
            if vector:
                printer.print_string(", ")
                printer.print_attribute((self.value if stores else self.result).type)

    return op_type


LoadOp = _complete(stock.LoadOp, stores=False, vector=False)
StoreOp = _complete(stock.StoreOp, stores=True, vector=False)
VectorLoadOp = _complete(stock.VectorLoadOp, stores=False, vector=True)
VectorStoreOp = _complete(stock.VectorStoreOp, stores=True, vector=True)
