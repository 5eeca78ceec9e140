"""`vector.print`, which xDSL has only in generic form and only for values."""

from enum import auto
from typing import Self

from xdsl.dialects import vector as stock
from xdsl.dialects.builtin import StringAttr
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_attr_definition, opt_operand_def, opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.str_enum import StrEnum

from xdsl_bufferization.compat.patching import amend
from xdsl_bufferization.dialects._syntax import Bracketed


class PrintPunctuation(StrEnum):
    NO_PUNCTUATION = auto()
    NEWLINE = auto()
    COMMA = auto()
    OPEN = auto()
    CLOSE = auto()


@irdl_attr_definition
class PrintPunctuationAttr(Bracketed, EnumAttribute[PrintPunctuation]):
    name = "vector.punctuation"


@amend
class PrintOp(stock.PrintOp):
    source = opt_operand_def()  # pyright: ignore[reportAssignmentType]
    punctuation = opt_prop_def(PrintPunctuationAttr)
    stringLiteral = opt_prop_def(StringAttr)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands: list[SSAValue] = []
        properties: dict[str, Attribute] = {}
        keyword = parser.parse_optional_keyword_in(("str", "punctuation"))
        if keyword is None and (name := parser.parse_optional_unresolved_operand()):
            parser.parse_punctuation(":")
            operands.append(parser.resolve_operand(name, parser.parse_type()))
            keyword = parser.parse_optional_keyword_in(("str", "punctuation"))
        while keyword is not None:
            if keyword == "str":
                properties["stringLiteral"] = StringAttr(parser.parse_str_literal())
            else:
                mark = PrintPunctuationAttr.parse_parameter(parser)
                properties["punctuation"] = PrintPunctuationAttr(mark)
            keyword = parser.parse_optional_keyword_in(("str", "punctuation"))
        attributes = parser.parse_optional_attr_dict()
        return cls.create(operands=operands, properties=properties, attributes=attributes)

    def print(self, printer: Printer) -> None:
        for value in self.operands:
            printer.print_string(" ")
            printer.print_ssa_value(value)
            printer.print_string(" : ")
            printer.print_attribute(value.type)
        if self.stringLiteral is not None:
            printer.print_string(" str ")
            printer.print_attribute(self.stringLiteral)
        mark = self.punctuation.data if self.punctuation else PrintPunctuation.NEWLINE
        if mark != PrintPunctuation.NEWLINE or not (self.operands or self.stringLiteral):
            printer.print_string(f" punctuation <{mark}>")
        printer.print_op_attributes(self.attributes)
