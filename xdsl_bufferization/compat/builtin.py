"""Builtin syntax that xDSL lacks. What no pass looks into is kept as it is written."""

# pyright: reportPrivateUsage=false

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyDenseElement,
    ModuleOp,
    RankedStructure,
    StringAttr,
)
from xdsl.ir import Attribute, BuiltinAttribute, Data
from xdsl.irdl import irdl_attr_definition, opt_prop_def
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.hints import isa
from xdsl.utils.mlir_lexer import MLIRTokenKind

from xdsl_bufferization.compat.elements_syntax import parse_sparse
from xdsl_bufferization.compat.patching import amend

_stock_builtin = AttrParser._parse_optional_builtin_parametrized_attr
_print_stock_module = ModuleOp.print


@irdl_attr_definition
class VerbatimAttr(Data[str], BuiltinAttribute):
    """The text of an attribute that xDSL has no class for, such as `distinct[0]<>`."""

    name = "verbatim"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        parser.parse_keyword("distinct")
        with parser.in_square_brackets():
            number = parser.parse_integer(False, False)
        with parser.in_angle_brackets():
            inner = parser.parse_optional_attribute()
        return f"distinct[{number}]<{'' if inner is None else inner}>"

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(self.data)

    def print_builtin(self, printer: Printer) -> None:
        self.print_parameter(printer)


@amend
class OpaqueParser(AttrParser):
    def _parse_optional_builtin_parametrized_attr(self) -> Attribute | None:
        if self._current_token.text == "distinct":
            return VerbatimAttr(VerbatimAttr.parse_parameter(self))
        if self.parse_optional_keyword("sparse"):
            return self._parse_sparse_attribute()
        return _stock_builtin(self)

    def _parse_sparse_attribute(self) -> Attribute:
        """The type comes last, and says how to read the values."""
        start = self.pos
        if self._current_token.kind != MLIRTokenKind.LESS:
            self.raise_error("expected '<'")
        body = self._parse_dialect_symbol_body()
        type = self._parse_attribute_type()
        if not isa(type, RankedStructure[AnyDenseElement]) or DYNAMIC_INDEX in type.get_shape():
            return VerbatimAttr(f"sparse<{body}> : {type}")
        end = self.pos
        self._resume_from(start)
        constant = parse_sparse(self, type)
        self._resume_from(end)
        return constant


@amend
class Module(ModuleOp):
    sym_visibility = opt_prop_def(StringAttr)

    def print(self, printer: Printer) -> None:
        """MLIR's generic form has the visibility as a property, its custom form as an attribute."""
        attributes = self.attributes
        if self.sym_visibility is not None:
            self.attributes = {"sym_visibility": self.sym_visibility, **attributes}
        try:
            _print_stock_module(self, printer)
        finally:
            self.attributes = attributes
