"""xDSL's func dialect, with function values, and with the attributes that xDSL drops."""

from collections.abc import Sequence
from typing import Self, cast

from xdsl.dialects import func as stock
from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FlatSymbolRefAttrConstr,
    FunctionType,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
)
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.dialects.utils.format import print_func_argument, print_func_output
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    ParsePropInAttrDict,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure, SymbolTable

from xdsl_bufferization.compat.patching import amend, stock_syntax_wanted
from xdsl_bufferization.compat.registration import extended
from xdsl_bufferization.dialects._checks import expect
from xdsl_bufferization.dialects._syntax import take_properties

__all__ = ["CallIndirectOp", "CallOp", "ConstantOp", "Func", "FuncOp", "ReturnOp"]

_Dictionaries = ArrayAttr[DictionaryAttr]
_Entry = tuple[Attribute, dict[str, Attribute]]
_SIGNATURE = ("sym_name", "function_type", "sym_visibility")


def _dictionaries(entries: Sequence[_Entry]) -> _Dictionaries | None:
    if not any(attributes for _, attributes in entries):
        return None
    return ArrayAttr(DictionaryAttr(attributes) for _, attributes in entries)


def _parse_arguments(parser: Parser) -> tuple[list[_Entry], list[Parser.Argument]]:
    """The type and attributes of each argument, and the arguments that have names."""
    named: list[Parser.Argument] = []

    def parse_argument() -> _Entry:
        argument = parser.parse_optional_argument()
        kind = parser.parse_optional_type() if argument is None else argument.type
        if kind is None:
            parser.raise_error("Expected argument or type")
        attributes = parser.parse_optional_attr_dict()
        location = parser.parse_optional_location()
        if location is not None and parser.parse_optional_punctuation("{"):
            parser.raise_error("Expected function argument attributes before location.")
        if argument is not None:
            argument.location = location
            named.append(argument)
        return kind, attributes

    entries = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_argument)
    if named and len(named) != len(entries):
        parser.raise_error("Expected all arguments to be named or all arguments to be unnamed.")
    return entries, named


def _parse_results(parser: Parser) -> list[_Entry]:
    if parser.parse_optional_punctuation("->") is None:
        return []
    entries: list[_Entry] | None = parser.parse_optional_comma_separated_list(
        parser.Delimiter.PAREN, lambda: (parser.parse_type(), parser.parse_optional_attr_dict())
    )
    return [(parser.parse_type(), {})] if entries is None else entries


def _padded(dictionaries: _Dictionaries | None, count: int) -> list[DictionaryAttr | None]:
    return [*(dictionaries or ()), *[None] * count][:count]


def _printed(dictionaries: _Dictionaries | None) -> _Dictionaries | None:
    """xDSL prints no attributes on a declaration's arguments. Those that steer our passes stay."""
    names = [name for entry in dictionaries or () for name in entry.data]
    ours = any(name.startswith("bufferization.") for name in names)
    return None if stock_syntax_wanted() and not ours else dictionaries


def _print_types(
    printer: Printer, types: Sequence[Attribute], dictionaries: _Dictionaries | None
) -> None:
    pairs = zip(types, _padded(dictionaries, len(types)), strict=True)
    with printer.in_parens():
        printer.print_list(pairs, lambda pair: print_func_output(printer, *pair))


@amend
class _Func(stock.FuncOp):
    """xDSL drops the attributes in a declaration, and misprints a result that is a function."""

    no_inline = opt_prop_def(UnitAttr)

    @classmethod
    def parse(cls, parser: Parser) -> stock.FuncOp:
        visibility = parser.parse_optional_visibility_keyword()
        name = parser.parse_symbol_name()
        arguments, named = _parse_arguments(parser)
        results = _parse_results(parser)
        attributes = parser.parse_optional_attr_dict_with_keyword(_SIGNATURE)
        op = stock.FuncOp(
            name.data,
            ([kind for kind, _ in arguments], [kind for kind, _ in results]),
            parser.parse_optional_region(named or None) or Region(),
            visibility,
            arg_attrs=_dictionaries(arguments),
            res_attrs=_dictionaries(results),
        )
        op.attributes |= attributes.data if attributes else {}
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.sym_visibility.data} " if self.sym_visibility else " ")
        printer.print_symbol_name(self.sym_name)
        entry, results = self.body.first_block, self.function_type.outputs.data
        if entry is None:
            _print_types(printer, self.function_type.inputs.data, _printed(self.arg_attrs))
            bracketed = any(entry.data for entry in self.res_attrs or ())
        else:
            pairs = zip(entry.args, _padded(self.arg_attrs, len(entry.args)), strict=True)
            with printer.in_parens():
                printer.print_list(pairs, lambda pair: print_func_argument(printer, *pair))
            bracketed = self.res_attrs is not None
        if results or entry is None:
            printer.print_string(" -> ")
            if bracketed or len(results) != 1 or isinstance(results[0], FunctionType):
                _print_types(printer, results, self.res_attrs)
            else:
                printer.print_attribute(results[0])
        flag = {} if self.no_inline is None else {"no_inline": self.no_inline}
        printer.print_op_attributes(
            flag | self.attributes,
            reserved_attr_names=(*_SIGNATURE, "arg_attrs"),
            print_keyword=True,
        )
        if entry is not None:
            printer.print_string(" ")
            printer.print_region(self.body, False, False)


@amend
class _Call(stock.CallOp):
    arg_attrs = opt_prop_def(_Dictionaries)
    res_attrs = opt_prop_def(_Dictionaries)
    no_inline = opt_prop_def(UnitAttr)

    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = stock.CallOp.assembly_format

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_attribute(self.callee)
        printer.print_operands(self.operands)
        printer.print_op_attributes(
            self.attributes | self.properties, reserved_attr_names=("callee",)
        )
        printer.print_string(" : ")
        printer.print_function_type(self.operand_types, self.result_types)


@irdl_op_definition
class ConstantOp(IRDLOperation):
    """The function named `value`, as a value."""

    name = "func.constant"

    value = prop_def(FlatSymbolRefAttrConstr)
    result = result_def(FunctionType)

    traits = traits_def(Pure())
    assembly_format = "attr-dict $value `:` type($result)"

    def __init__(self, function: str | StringAttr | SymbolRefAttr, function_type: FunctionType):
        super().__init__(
            result_types=(function_type,), properties={"value": SymbolRefAttr.get(function)}
        )

    def verify_(self) -> None:
        if self.parent is None:
            return
        function = SymbolTable.lookup_symbol(self, self.value)
        found = isinstance(function, stock.FuncOp) and function.function_type == self.result.type
        expect(self, found, f"{self.value} to be a function of its type")


@irdl_op_definition
class CallIndirectOp(IRDLOperation):
    """Calls a function value."""

    name = "func.call_indirect"

    callee = operand_def(FunctionType)
    arguments = var_operand_def()
    res = var_result_def()
    arg_attrs = opt_prop_def(_Dictionaries)
    res_attrs = opt_prop_def(_Dictionaries)

    def __init__(self, callee: SSAValue, arguments: Sequence[SSAValue | Operation]):
        results = cast(FunctionType, callee.type).outputs.data
        super().__init__(operands=(callee, arguments), result_types=(results,))

    def verify_(self) -> None:
        called = FunctionType.from_lists(self.arguments.types, self.result_types)
        expect(self, called == self.callee.type, "the arguments and results of its callee")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        position, callee = parser.pos, parser.parse_unresolved_operand()
        names = parser.parse_op_args_list()
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        kind = parser.parse_function_type()
        op = cls(
            parser.resolve_operand(callee, kind),
            parser.resolve_operands(names, kind.inputs.data, position),
        )
        op.properties |= take_properties(cls, attributes)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.callee)
        printer.print_operands(self.arguments)
        printer.print_op_attributes(self.properties | self.attributes)
        printer.print_string(" : ")
        printer.print_attribute(self.callee.type)


Func = extended(stock.Func, [ConstantOp, CallIndirectOp])
