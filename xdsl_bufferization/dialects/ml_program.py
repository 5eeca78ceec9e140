"""xDSL's ml_program dialect, with the loads and stores of mutable globals."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects import ml_program as stock
from xdsl.dialects.builtin import NoneType, SymbolRefAttr
from xdsl.ir import Attribute, Operation, ParametrizedAttribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import SymbolTable
from xdsl.utils.exceptions import VerifyException

from xdsl_bufferization.compat.patching import amend, stock_syntax_wanted
from xdsl_bufferization.compat.registration import extended
from xdsl_bufferization.dialects._checks import require
from xdsl_bufferization.dialects._syntax import parse_attributes_into

__all__ = [
    "ExternAttr",
    "GlobalLoadConstantOp",
    "GlobalLoadOp",
    "GlobalOp",
    "GlobalStoreOp",
    "MLProgram",
]

_parse_stock_global = stock.GlobalOp.parse
_parse_stock_load = stock.GlobalLoadConstantOp.parse
_print_stock_load = stock.GlobalLoadConstantOp.print


@irdl_attr_definition
class ExternAttr(ParametrizedAttribute):
    """The value of a global that is defined elsewhere: `#ml_program.extern : tensor<4xf32>`."""

    name = "ml_program.extern"

    type: Attribute

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        # MLIR's own examples put the type in brackets, where it is ignored.
        if parser.parse_optional_punctuation("<"):
            parser.parse_type()
            parser.parse_punctuation(">")
        return [parser.parse_type() if parser.parse_optional_punctuation(":") else NoneType()]

    def print_parameters(self, printer: Printer) -> None:
        if not isinstance(self.type, NoneType):
            printer.print_string(" : ")
            printer.print_attribute(self.type)


@amend
class GlobalOp(stock.GlobalOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = _parse_stock_global(parser)
        assert isinstance(op, cls)
        return parse_attributes_into(op, parser)

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.sym_visibility.data} ")
        if self.is_mutable is not None:
            printer.print_string("mutable ")
        printer.print_symbol_name(self.sym_name.data)
        if self.value is not None:
            with printer.in_parens():
                printer.print_attribute(self.value)
        printer.print_string(" : ")
        printer.print_attribute(self.type)
        printer.print_op_attributes(self.attributes)


def _reference(symbol: SymbolRefAttr | str) -> SymbolRefAttr:
    return SymbolRefAttr(symbol) if isinstance(symbol, str) else symbol


def _accessed_global(op: Operation, symbol: SymbolRefAttr, type: Attribute) -> stock.GlobalOp:
    """The global that `op` loads or stores as `type`."""
    found = SymbolTable.lookup_symbol(op, symbol)
    if not isinstance(found, stock.GlobalOp):
        raise VerifyException(f"{symbol} is no ml_program.global")
    if found.type != type:
        raise VerifyException(f"{symbol} has the type {found.type}, not {type}")
    return found


@amend
class GlobalLoadConstantOp(stock.GlobalLoadConstantOp):
    # MLIR and xDSL give the one property different names. `global_attr` reads either.
    as_in_mlir = opt_prop_def(SymbolRefAttr, prop_name="global")
    as_in_xdsl = opt_prop_def(SymbolRefAttr, prop_name="global_attr")

    def __init__(self, global_attr: Attribute | str, result_type: Attribute | None):
        symbol = SymbolRefAttr(global_attr) if isinstance(global_attr, str) else global_attr
        name = "global_attr" if stock_syntax_wanted() else "global"
        IRDLOperation.__init__(self, properties={name: symbol}, result_types=[result_type])

    @property
    def global_attr(self) -> SymbolRefAttr:
        symbol = self.as_in_mlir or self.as_in_xdsl
        if symbol is None:
            raise VerifyException("expected the property 'global'")
        return symbol

    @global_attr.setter
    def global_attr(self, symbol: SymbolRefAttr) -> None:  # pyright: ignore[reportIncompatibleVariableOverride]
        self.properties["global" if self.as_in_xdsl is None else "global_attr"] = symbol

    def verify_(self) -> None:
        accessed = _accessed_global(self, self.global_attr, self.result.type)
        require(accessed.is_mutable is None, "a mutable global is loaded by 'global_load'")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = _parse_stock_load(parser)
        assert isinstance(op, cls)
        return parse_attributes_into(op, parser)

    def print(self, printer: Printer) -> None:
        _print_stock_load(self, printer)
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class GlobalLoadOp(IRDLOperation):
    """The value that a global has now. A later store does not change it."""

    name = "ml_program.global_load"

    global_attr = prop_def(SymbolRefAttr, prop_name="global")
    result = result_def()

    assembly_format = "$global `:` type($result) attr-dict"

    def __init__(self, global_attr: SymbolRefAttr | str, result_type: Attribute):
        super().__init__(properties={"global": _reference(global_attr)}, result_types=[result_type])

    def verify_(self) -> None:
        _accessed_global(self, self.global_attr, self.result.type)


@irdl_op_definition
class GlobalStoreOp(IRDLOperation):
    """Gives a mutable global a new value."""

    name = "ml_program.global_store"

    global_attr = prop_def(SymbolRefAttr, prop_name="global")
    value = operand_def()

    assembly_format = "$global `=` $value `:` type($value) attr-dict"

    def __init__(self, global_attr: SymbolRefAttr | str, value: SSAValue | Operation):
        super().__init__(properties={"global": _reference(global_attr)}, operands=[value])

    def verify_(self) -> None:
        accessed = _accessed_global(self, self.global_attr, self.value.type)
        require(accessed.is_mutable is not None, "only a mutable global can be stored to")


MLProgram = extended(stock.MLProgram, [GlobalLoadOp, GlobalStoreOp], [ExternAttr])
