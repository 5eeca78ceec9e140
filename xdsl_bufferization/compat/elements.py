"""Constant tensors: huge splats, resources, and the syntax that leaves out the type."""

# pyright: reportPrivateUsage=false

import re
from collections.abc import Sequence
from functools import cached_property
from math import prod
from typing import Any, cast

from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects.builtin import (
    AnyDenseElement,
    AnyFloat,
    Builtin,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    IntegerType,
    RankedStructure,
    Signedness,
    TensorType,
)
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from xdsl_bufferization.compat.patching import amend, replace, stock_syntax_wanted

_LARGEST_EXPANDED_SPLAT = 1 << 24
"""xDSL stores every element of a splat. One with more elements than this stores just one."""

_LARGEST_UNPACKED_SPLAT = 1 << 12

# A literal with no shape of its own: one element, or hexadecimal digits.
_FLAT_LITERAL = re.compile(r'<\s*(?:[-+.\w(][-+.\w(), ]*+|"0x(?P<hex>[0-9A-Fa-f]++)")\s*>')

_parse_stock = AttrParser.parse_dense_int_or_fp_elements_attr
_stock_to_type = AttrParser._TensorLiteralElement.to_type
_print_stock = DenseIntOrFPElementsAttr[AnyDenseElement].print_without_type
_from_stock_list: Any = DenseIntOrFPElementsAttr.from_list


def _scalar_type(type: RankedStructure[AnyDenseElement]) -> TensorType[AnyDenseElement]:
    return TensorType(type.element_type, ())


def _splat(type: RankedStructure[AnyDenseElement], element: bytes) -> DenseIntOrFPElementsAttr:
    count = prod(type.get_shape())
    stored = count if count <= _LARGEST_EXPANDED_SPLAT else 1
    return DenseIntOrFPElementsAttr(type, BytesAttr(element * stored))


def _odd_width(element: AnyDenseElement) -> int | None:
    """The width of an integer type that MLIR packs tighter than xDSL, such as `i1` or `i24`."""
    if not isinstance(element, IntegerType):
        return None
    width = element.bitwidth
    return width if width != 8 * element.compile_time_size else None


def _unpack_odd_width(type: RankedStructure[AnyDenseElement], digits: str) -> list[int] | None:
    """The elements, if `digits` are in MLIR's packing and that is not xDSL's."""
    width, count = _odd_width(type.element_type), prod(type.get_shape())
    if width is None or len(digits) % 2:
        return None
    data = bytes.fromhex(digits)
    if width == 1:
        packed = count > 1 and len(data) == (count + 7) // 8
        return [data[i // 8] >> i % 8 & 1 for i in range(count)] if packed else None
    size = (width + 7) // 8
    if len(data) != size * count:
        return None
    words = (int.from_bytes(data[i : i + size], "little") for i in range(0, len(data), size))
    element = cast(IntegerType, type.element_type)
    lowest = 0 if element.signedness.data is Signedness.UNSIGNED else -(2 ** (width - 1))
    return [(word - lowest) % 2**width + lowest for word in words]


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
        _print_stock(_splat(_scalar_type(self.type), element), printer)
    elif (
        _odd_width(self.type.element_type)
        and not self.is_splat()
        and self.shape_is_complete
        and not stock_syntax_wanted()
    ):
        # MLIR cannot read the hexadecimal digits that xDSL prints for a long list of these.
        with printer.delimited("dense<", ">"):
            self._print_dense_list(self.get_values(), self.get_shape(), printer)
    else:
        _print_stock(self, printer)


@replace(AttrParser._TensorLiteralElement, "to_type")
def literal_to_type(
    self: AttrParser._TensorLiteralElement, parser: AttrParser, type: AnyDenseElement
) -> Any:
    """`0xFF800000` gives the bits of a float. The stock method takes it for a large number."""
    if not (isinstance(self.value, int) and self.span.text[:2] == "0x" and isa(type, AnyFloat)):
        return _stock_to_type(self, parser, type)
    if self.value.bit_length() > type.bitwidth:
        parser.raise_error(f"too many bits for {type}", self.span)
    return next(type.iter_unpack(self.value.to_bytes(type.compile_time_size, "little")))


@amend
class ElementsParser(AttrParser):
    def parse_dense_int_or_fp_elements_attr(
        self, type: RankedStructure[AnyDenseElement] | None
    ) -> DenseIntOrFPElementsAttr:
        start = self.pos
        if (literal := _FLAT_LITERAL.match(self.lexer.input.content, start)) is None:
            return _parse_stock(self, type)
        self._resume_from(literal.end())
        if type is None:
            self.parse_punctuation(":", " in dense attribute")
            type = self._parse_dense_literal_type()
        digits = literal["hex"]
        if digits and (values := _unpack_odd_width(type, digits)) is not None:
            return _from_stock_list(type, values)
        end = self.pos
        self._resume_from(start)
        splat = not digits or len(digits) == 2 * type.element_type.compile_time_size
        if splat and prod(type.get_shape()) > _LARGEST_UNPACKED_SPLAT:
            value = _splat(type, _parse_stock(self, _scalar_type(type)).data.data)
        else:
            value = _parse_stock(self, type)
        self._resume_from(end)
        return value

    @cached_property
    def _resource_keys(self) -> dict[tuple[str, str], str]:
        return {}

    def _parse_dialect_resource_handle(
        self, dialect_name: str, interface: OpAsmDialectInterface
    ) -> str:
        """A key that an earlier file used is renamed. The stock method then loses its data."""
        written = self.parse_identifier_or_str_literal()
        declared = self._resource_keys
        if (dialect_name, written) not in declared:
            # xDSL prints a key without quotes.
            bare = re.sub(r"^(?![A-Za-z_])|[^A-Za-z0-9_$.]", "_", written)
            declared[dialect_name, written] = key = interface.declare_resource(bare)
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
    if not isa(type, TensorType[AnyDenseElement]) or not type.has_static_shape():
        parser.raise_error(f"a dense value cannot have the type {type}")
    return parser.parse_dense_int_or_fp_elements_attr(type)
