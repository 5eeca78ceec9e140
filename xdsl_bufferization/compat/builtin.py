"""Builtin syntax that xDSL lacks and that no pass looks into. It is kept as it is written."""

# pyright: reportPrivateUsage=false

from typing import Any

from xdsl.dialects.builtin import ModuleOp, StringAttr, UnregisteredAttr
from xdsl.ir import Attribute, BuiltinAttribute, Data
from xdsl.irdl import irdl_attr_definition, opt_prop_def
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.mlir_lexer import MLIRTokenKind

from xdsl_bufferization.compat.patching import amend

_stock_builtin = AttrParser._parse_optional_builtin_parametrized_attr
_stock_extended: Any = AttrParser._parse_extended_type_or_attribute
_print_stock_module = ModuleOp.print


@irdl_attr_definition
class VerbatimAttr(Data[str], BuiltinAttribute):
    """The text of a `distinct` or `sparse` attribute."""

    name = "verbatim"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        if parser.parse_optional_keyword("sparse"):
            if parser._current_token.kind != MLIRTokenKind.LESS:
                parser.raise_error("expected '<'")
            body = parser._parse_dialect_symbol_body()
            return f"sparse<{body}> : {parser._parse_attribute_type()}"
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
        if self._current_token.text in ("distinct", "sparse"):
            return VerbatimAttr(VerbatimAttr.parse_parameter(self))
        return _stock_builtin(self)

    def _parse_extended_type_or_attribute(self, attr_or_dialect_name: str, is_type: bool) -> Any:
        """Also reads `#dialect<"anything">`, where unregistered dialects are allowed."""
        quoted = self.lexer.input.content.startswith('<"', self.pos)
        if not quoted or "." in attr_or_dialect_name or not self.ctx.allow_unregistered:
            return _stock_extended(self, attr_or_dialect_name, is_type)
        name = f"{attr_or_dialect_name}."
        kind = self.ctx.get_type(name) if is_type else self.ctx.get_attr(name)
        assert issubclass(kind, UnregisteredAttr)
        return kind(name, is_type, True, self._parse_dialect_symbol_body())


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
