"""The values of attributes. Floats are taken by their bits, so that a NaN keeps its payload."""

from typing import Any

import numpy as np
from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects import builtin

from xdsl_bufferization.checker.faults import CannotCheck
from xdsl_bufferization.checker.formats import (
    dtype_of,
    element_type,
    format_of,
    from_bytes,
    signed,
    static_shape,
)
from xdsl_bufferization.checker.values import Array, Data
from xdsl_bufferization.compat.elements import splat_element


def constant(attribute: Any) -> Data:
    """The value of an integer, float, `dense`, `sparse` or `dense_resource` attribute."""
    match attribute.name:
        case builtin.IntegerAttr.name:
            format_ = format_of(attribute.type)
            return Data(format_.encode(np.array(signed(attribute.value.data, format_.bits)))[()])
        case builtin.FloatAttr.name:
            dtype_of(attribute.type)  # refuses a type that is too wide
            return Data(_elements(attribute.type.pack([attribute.value.data]), attribute.type)[0])
        case builtin.DenseIntOrFPElementsAttr.name:
            return _shaped(splat_element(attribute) or attribute.data.data, attribute.type)
        case builtin.DenseResourceAttr.name:
            return _shaped(_resource(attribute.resource_handle.data), attribute.type)
        case _:
            raise CannotCheck(f"cannot read a constant given as '{attribute.name}'")


def _elements(raw: bytes, element: Any) -> Array:
    format_ = format_of(element)
    if format_.dtype == bool:
        return np.frombuffer(raw, np.uint8) != 0
    return format_.canonical(from_bytes(raw, element.compile_time_size, format_.dtype))


def _shaped(raw: bytes, type_: Any) -> Data:
    flat, shape = _elements(raw, element_type(type_)), static_shape(type_)
    return Data(np.broadcast_to(flat[0], shape) if flat.size == 1 else flat.reshape(shape))


def _resource(name: str) -> bytes:
    resources = builtin.Builtin.get_interface(OpAsmDialectInterface)
    if not (blob := resources and resources.lookup(name)):
        raise CannotCheck(f"the file does not hold the data of dense_resource<{name}>")
    return bytes.fromhex(blob.removeprefix("0x"))[4:]  # the first word is the alignment
