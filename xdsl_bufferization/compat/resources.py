"""Each file keeps the names and the data of its `dense_resource` constants.

xDSL stores the data of all files in one table, by name. A second file that uses a name has it
changed, and loses its data. Here the name stays, and knows under which key its data is stored.
"""

# pyright: reportPrivateUsage=false

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import count
from typing import Self

from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects.builtin import Builtin
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from xdsl_bufferization.compat.patching import amend

_stock_store = OpAsmDialectInterface.parse_resource
_stock_lookup = OpAsmDialectInterface.lookup
_stock_print = Printer.print_resource_handle


class _ResourceName(str):
    """Two of one spelling differ if their data does, so that no pass takes one for the other."""

    key: str

    @classmethod
    def of(cls, name: str, key: str) -> Self:
        resource = cls(name)
        resource.key = key
        return resource

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, str) or str(self) != str(other):
            return False
        return not isinstance(other, _ResourceName) or _same_data(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return str.__hash__(self)


def _key(name: str) -> str:
    return name.key if isinstance(name, _ResourceName) else name


def _same_data(first: str, second: str) -> bool:
    table = Builtin.get_interface(OpAsmDialectInterface)
    assert table is not None
    return _key(first) == _key(second) or table.lookup(first) == table.lookup(second)


@amend
class _Table(OpAsmDialectInterface):
    def parse_resource(self, key: str, val: str) -> None:
        _stock_store(self, _key(key), val)

    def lookup(self, key: str) -> str | None:
        return _stock_lookup(self, _key(key))

    def build_resources(self, keys: Iterable[str]) -> dict[str, str]:
        return {key: data for key in keys if (data := self.lookup(key))}


@amend
class _ResourceParser(AttrParser):
    @cached_property
    def _resource_names(self) -> dict[tuple[str, str], str]:
        return {}

    def _parse_dialect_resource_handle(
        self, dialect_name: str, interface: OpAsmDialectInterface
    ) -> str:
        written = self.parse_identifier_or_str_literal()
        known = self._resource_names
        if (dialect_name, written) not in known:
            # xDSL prints a name without quotes.
            bare = re.sub(r"^(?![A-Za-z_])|[^A-Za-z0-9_$.]", "_", written)
            while (dialect_name, bare) in self.dialect_resources:
                bare += "_"
            name = _ResourceName.of(bare, interface.declare_resource(bare))
            known[dialect_name, written] = name
            self.dialect_resources.add((dialect_name, name))
        return known[dialect_name, written]


@amend
class _ResourcePrinter(Printer):
    @cached_property
    def _printed_resources(self) -> dict[tuple[str, str], str]:
        """For each name in the output, the resource that has it."""
        return {}

    def print_resource_handle(self, dialect: str, handle: str) -> None:
        """Where ops of two files meet in one module, the second of one name gets a number."""
        for number in count():
            name = f"{handle}_{number}" if number else str(handle)
            if _same_data(self._printed_resources.setdefault((dialect, name), handle), handle):
                _stock_print(self, dialect, _ResourceName.of(name, _key(handle)))
                return
