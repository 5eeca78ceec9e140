"""Constant tensors: huge splats, resources, and the syntax that leaves out the type."""

# pyright: reportPrivateUsage=false

import re
from collections.abc import Sequence
from math import prod
from typing import Any, cast

from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects.builtin import (
    AnyDenseElement,
    Builtin,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    RankedStructure,
    TensorType,
)
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from xdsl_bufferization.compat.patching import amend, replace

_LARGEST_EXPANDED_SPLAT = 1 << 24
"""xDSL stores every element of a splat. One with more elements than this stores just one."""

_LARGEST_UNPACKED_SPLAT = 1 << 12

_SPLAT_LITERAL = re.compile(r'<\s*[-+.\w(][-+.\w(), ]*\s*>|<\s*"0x[0-9A-Fa-f]{1,32}"\s*>')

_parse_stock = AttrParser.parse_dense_int_or_fp_elements_attr
_print_stock = DenseIntOrFPElementsAttr[AnyDenseElement].print_without_type
_from_stock_list: Any = DenseIntOrFPElementsAttr.from_list


def _scalar_type(type: RankedStructure[AnyDenseElement]) -> TensorType[AnyDenseElement]:
    return TensorType(type.element_type, ())


def _splat(type: RankedStructure[AnyDenseElement], element: bytes) -> DenseIntOrFPElementsAttr:
    count = prod(type.get_shape())
    stored = count if count <= _LARGEST_EXPANDED_SPLAT else 1
    return DenseIntOrFPElementsAttr(type, BytesAttr(element * stored))


@replace(DenseIntOrFPElementsAttr, "from_list")
@staticmethod
def from_list(type: RankedStructure[AnyDenseElement], data: Sequence[Any]) -> Any:
    if len(data) != 1:
        return _from_stock_list(type, data)
    return _splat(type, _from_stock_list(_scalar_type(type), data).data.data)


@replace(DenseIntOrFPElementsAttr, "is_splat")
def is_splat(self: DenseIntOrFPElementsAttr) -> bool:
    """Compares bits: the stock method is slow, and takes `-0.0` for `0.0`."""
    data, size = self.data.data, self.type.element_type.compile_time_size
    return data.startswith(memoryview(data)[size:])


@replace(DenseIntOrFPElementsAttr, "print_without_type")
def print_without_type(self: DenseIntOrFPElementsAttr, printer: Printer) -> None:
    if len(self) > _LARGEST_UNPACKED_SPLAT and self.is_splat():
        element = self.data.data[: self.type.element_type.compile_time_size]
        self = _splat(_scalar_type(self.type), element)
    _print_stock(self, printer)


@amend
class ElementsParser(AttrParser):
    def parse_dense_int_or_fp_elements_attr(
        self, type: RankedStructure[AnyDenseElement] | None
    ) -> DenseIntOrFPElementsAttr:
        start = self.pos
        if (literal := _SPLAT_LITERAL.match(self.lexer.input.content, start)) is None:
            return _parse_stock(self, type)
        self._resume_from(literal.end())
        if type is None:
            self.parse_punctuation(":", " in dense attribute")
            type = self._parse_dense_literal_type()
        end = self.pos
        self._resume_from(start)
        if prod(type.get_shape()) <= _LARGEST_UNPACKED_SPLAT:
            value = _parse_stock(self, type)
        else:
            value = _splat(type, _parse_stock(self, _scalar_type(type)).data.data)
        self._resume_from(end)
        return value

    def _parse_dialect_resource_handle(
        self, dialect_name: str, interface: OpAsmDialectInterface
    ) -> str:
        """A key that an earlier file used is renamed. The stock method then loses its data."""
        written = self.parse_identifier_or_str_literal()
        declared = cast(dict[tuple[str, str], str], vars(self).setdefault("_resource_keys", {}))
        if (dialect_name, written) not in declared:
            declared[dialect_name, written] = key = interface.declare_resource(written)
            self.dialect_resources.add((dialect_name, key))
        return declared[dialect_name, written]


def parse_elements(
    parser: AttrParser, type: TensorType
) -> DenseIntOrFPElementsAttr | DenseResourceAttr:
    """Reads `dense<...>` or `dense_resource<...>` with no type after it."""
    if parser.parse_optional_keyword("dense_resource"):
        interface = Builtin.get_interface(OpAsmDialectInterface)
        assert interface is not None
        with parser.in_angle_brackets():
            key = parser._parse_dialect_resource_handle("builtin", interface)
        return DenseResourceAttr.from_params(key, type)
    parser.parse_keyword("dense", ", 'dense_resource' or 'uninitialized'")
    if not isa(type, TensorType[AnyDenseElement]):
        parser.raise_error(f"a dense value cannot hold elements of type {type.element_type}")
    return parser.parse_dense_int_or_fp_elements_attr(type)
