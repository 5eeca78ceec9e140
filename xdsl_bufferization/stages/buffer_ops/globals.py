"""Gives global buffers their initial value as plain numbers."""

from math import prod
from typing import cast

from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects.builtin import (
    AnyDenseElement,
    AnyFloat,
    Builtin,
    BytesAttr,
    ComplexType,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    IndexType,
    IntegerType,
    TensorType,
    UnitAttr,
)
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from xdsl_bufferization.compat.elements import splat, splat_element
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces.types import BufferType
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.rewriting.rewriter import IRRewriter

_ALIGNMENT_BYTES = 4
"""A resource starts with its alignment."""


def initialize_global(op: memref.GlobalOp, rewriter: IRRewriter) -> None:
    """An uninitialized global starts as zeros. One that is defined elsewhere stays as it is."""
    value = op.properties.get("initial_value")
    if isinstance(value, UnitAttr):
        rewriter.set_property(op, "initial_value", _zeros(op))
    elif isinstance(value, DenseResourceAttr):
        rewriter.set_property(op, "initial_value", _from_resource(op, value))


def is_blank(op: memref.GlobalOp) -> bool:
    """Whether it starts with no values or with zeros, which are the same in any shape and type."""
    value = op.properties.get("initial_value")
    if isa(value, DenseIntOrFPElementsAttr):
        element = splat_element(value)
        return element is not None and not any(element)
    return isinstance(value, UnitAttr)


def retype_blank_global(op: memref.GlobalOp, new: BufferType, rewriter: IRRewriter) -> None:
    rewriter.set_property(op, "type", new.memref())
    if not isinstance(op.initial_value, UnitAttr):
        rewriter.set_property(op, "initial_value", _zeros(op))


def _contents_type(op: memref.GlobalOp) -> TensorType[AnyDenseElement]:
    element, shape = BufferType.of(op.type)[:2]
    if not isinstance(element, IntegerType | IndexType | AnyFloat | ComplexType):
        raise BufferizationError.at(
            op, f"holds {element}, which has no constants. Use a memref.alloc in its place."
        )
    return TensorType(cast(AnyDenseElement, element), cast(tuple[int, ...], shape))


def _zeros(op: memref.GlobalOp) -> Attribute:
    type_ = _contents_type(op)
    return splat(type_, bytes(type_.element_type.compile_time_size))


def _from_resource(op: memref.GlobalOp, value: DenseResourceAttr) -> Attribute:
    type_, name = _contents_type(op), value.resource_handle.data
    resources = Builtin.get_interface(OpAsmDialectInterface)
    digits = resources and resources.lookup(name)
    data = bytes.fromhex((digits or "").removeprefix("0x"))[_ALIGNMENT_BYTES:]
    if len(data) != prod(type_.get_shape()) * type_.element_type.compile_time_size:
        raise BufferizationError.at(
            op, f"needs the elements of dense_resource<{name}>, which the input does not hold."
        )
    return DenseIntOrFPElementsAttr(type_, BytesAttr(data))
