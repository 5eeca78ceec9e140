"""Ops, attributes and types of dialects that are not loaded come back as they were written."""

# pyright: reportPrivateUsage=false

from typing import Any

from xdsl.dialects.builtin import (
    MemRefLayoutAttr,
    MemRefType,
    StringAttr,
    UnrankedMemRefType,
    UnregisteredAttr,
    UnregisteredOp,
)
from xdsl.ir import Attribute, BuiltinAttribute, ParametrizedAttribute
from xdsl.ir.affine import AffineMap
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.traits import ConstantLike, OpTrait
from xdsl.utils.exceptions import ParseError

from xdsl_bufferization.compat.builtin import VerbatimAttr
from xdsl_bufferization.compat.patching import amend, replace

_stock_extended: Any = AttrParser._parse_extended_type_or_attribute
_stock_entry = AttrParser._parse_attribute_entry
_stock_memref = AttrParser._parse_memref_attrs
_stock_print = UnregisteredAttr.print_builtin

_EMPTY_BRACKETS = StringAttr(" ")
"""The body of `#a.b<>`. To xDSL an empty body means `#a.b`, which is another attribute."""


@irdl_attr_definition
class UnregisteredLayoutAttr(MemRefLayoutAttr, ParametrizedAttribute, BuiltinAttribute):
    """An unregistered attribute that must be a layout, since a memory space follows it."""

    name = "unregistered_layout"

    attribute: Attribute

    def get_affine_map(self) -> AffineMap:
        raise NotImplementedError(f"the layout {self.attribute} is not registered")

    def print_builtin(self, printer: Printer) -> None:
        printer.print_attribute(self.attribute)


@replace(UnregisteredAttr, "print_builtin")
def print_unregistered(self: UnregisteredAttr, printer: Printer) -> None:
    if self.value == _EMPTY_BRACKETS and not self.is_opaque.data:
        printer.print_string(f"{'!' if self.is_type.data else '#'}{self.attr_name.data}<>")
    else:
        _stock_print(self, printer)


@amend
class _UnregisteredParser(AttrParser):
    def _parse_extended_type_or_attribute(self, attr_or_dialect_name: str, is_type: bool) -> Any:
        """Also reads `#dialect<"anything">`, and keeps the brackets of `#dialect.name<>`."""
        content, start = self.lexer.input.content, self.pos
        is_opaque = "." not in attr_or_dialect_name
        if is_opaque and content.startswith('<"', start) and self.ctx.allow_unregistered:
            name = f"{attr_or_dialect_name}."
            kind = self.ctx.get_type(name) if is_type else self.ctx.get_attr(name)
            assert issubclass(kind, UnregisteredAttr)
            return kind(name, is_type, True, self._parse_dialect_symbol_body())
        read = _stock_extended(self, attr_or_dialect_name, is_type)
        if isinstance(read, UnregisteredAttr) and not is_opaque and content.startswith("<>", start):
            return type(read)(read.attr_name, is_type, False, _EMPTY_BRACKETS)
        return read

    def _parse_attribute_entry(self) -> tuple[str, Attribute]:
        """Also reads `name = #dialect.attribute : type`."""
        name, value = _stock_entry(self)
        if isinstance(value, UnregisteredAttr) and self.parse_optional_punctuation(":"):
            return name, VerbatimAttr(f"{value} : {self.parse_type()}")
        return name, value

    def _parse_memref_attrs(self) -> MemRefType | UnrankedMemRefType:
        """Also reads `4xi8, #dialect.layout, "space"`, at which the stock method gives up."""
        start = self.pos
        try:
            return _stock_memref(self)
        except ParseError as error:
            if "MemRef layout attribute" not in error.msg:
                raise
            self._resume_from(start)
            shape, element = self.parse_ranked_shape()
            self.parse_punctuation(",")
            if not isinstance(layout := self.parse_attribute(), UnregisteredAttr):
                raise
        self.parse_punctuation(",")
        return MemRefType(element, shape, UnregisteredLayoutAttr(layout), self.parse_attribute())


@replace(UnregisteredOp, "has_trait")
@classmethod
def may_have_trait(
    cls: type[UnregisteredOp],
    trait: type[OpTrait] | OpTrait,
    *,
    value_if_unregistered: bool | None = None,
) -> bool:
    """xDSL takes an unknown op for a constant, and `canonicalize` then moves it out of its loop."""
    return trait is not ConstantLike if value_if_unregistered is None else value_if_unregistered
