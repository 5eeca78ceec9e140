"""Locations as MLIR prints them: ranges, fused ones with metadata, aliases defined after use."""

# pyright: reportPrivateUsage=false

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from xdsl.dialects.builtin import FileLineColLoc, FusedLoc, IntAttr, LocationAttr, StringAttr
from xdsl.ir import Attribute
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.utils.mlir_lexer import MLIRTokenKind

from xdsl_bufferization.compat.patching import amend, replace

# Comments and strings match only so that the search skips them.
_ALIAS_DEFINITION = re.compile(r'//.*|"(?:[^"\\\n]++|\\.)*+"|(#[\w$.-]++)\s*+=\s*+loc\s*+\(')
_FILE_POSITION = re.compile(r'"(?:[^"\\\n]++|\\.)*+"\s*+:')

_parse_stock = AttrParser._parse_location
_stock_argument = Parser.parse_optional_argument
_print_stock = FileLineColLoc.print_builtin


@amend
class LocationParser(AttrParser):
    @cached_property
    def _location_aliases(self) -> dict[str, int | LocationAttr]:
        """For each alias in the file: where its location starts, until that has been read."""
        matches = _ALIAS_DEFINITION.finditer(self.lexer.input.content)
        return {match[1]: match.end() for match in matches if match[1]}

    def _parse_location(self) -> LocationAttr:
        token = self._current_token
        if token.kind == MLIRTokenKind.HASH_IDENT and token.text not in self.attribute_aliases:
            return self._parse_alias_defined_later()
        if _FILE_POSITION.match(self.lexer.input.content, self.pos):
            return self._parse_file_position()
        if token.text == "fused" and self.lexer.input.content.startswith("<", token.span.end):
            self._consume_token()
            with self.in_angle_brackets():
                metadata = self.parse_attribute()
            parts = self.parse_comma_separated_list(self.Delimiter.SQUARE, self._parse_location)
            return FusedLoc(tuple(parts), metadata)
        return _parse_stock(self)

    def _parse_alias_defined_later(self) -> LocationAttr:
        token = self._current_token
        # Taken out while it is read, so that an alias that refers to itself is undefined.
        found = self._location_aliases.pop(token.text, None)
        if found is None:
            self.raise_error(f"undefined symbol alias '{token.text}'")
        if isinstance(found, int):
            self._resume_from(found)
            found = self._parse_location()
        self._location_aliases[token.text] = found
        self._resume_from(token.span.end)
        return found

    def _parse_file_position(self) -> LocationAttr:
        """Reads `"file":line`, then perhaps `:column`, then perhaps `to line:column`."""
        file = StringAttr(self.parse_str_literal())
        self.parse_punctuation(":")
        line = self.parse_integer(False, False)
        column = self.parse_integer(False, False) if self.parse_optional_punctuation(":") else 0
        location = FileLineColLoc(file, IntAttr(line), IntAttr(column))
        if self.parse_optional_keyword("to"):
            last_line = self.parse_optional_integer(False, False)
            self.parse_punctuation(":")
            end = f"{'' if last_line is None else last_line}:{self.parse_integer(False, False)}"
            # The class has no field for the end, and cannot be extended.
            object.__setattr__(location, "_range_end", end)
        return location


@dataclass
class _LocatedArgument(Parser.UnresolvedArgument):
    location: LocationAttr

    def resolve(self, type: Attribute) -> Parser.Argument:
        return Parser.Argument(self.name, type, self.location)


@amend
class ArgumentParser(Parser):
    def parse_optional_argument(self, expect_type: bool = True) -> Any:
        """An argument with no type may have a location too: `affine.for %i loc("f":1:2) = ...`."""
        argument = _stock_argument(self, expect_type)
        if argument and not expect_type and (location := self.parse_optional_location()):
            return _LocatedArgument(argument.name, location)
        return argument


@replace(FileLineColLoc, "print_builtin")
def print_file_position(self: FileLineColLoc, printer: Printer) -> None:
    with printer.in_location():
        _print_stock(self, printer)
        if end := getattr(self, "_range_end", None):
            printer.print_string(f" to {end}")
