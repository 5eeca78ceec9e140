"""Scalars, vectors and tensors: immutable NumPy data that knows which elements are undefined."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects import builtin
from xdsl.ir import Attribute

from xdsl_bufferization.checker.faults import CannotCheck, Fault, FaultKind, shape_text

Array = NDArray[Any]
Shape = tuple[int, ...]
Index = tuple[Any, ...]
"""An integer or an array of integers for each dimension. `()` selects all elements."""

TAINT = np.uint16
"""0 for a defined element. Otherwise it numbers the op that made the uninitialized memory."""


class Data:
    """`taint` is None or has the shape of `values`. Neither is ever changed in place."""

    __slots__ = ("taint", "values")

    def __init__(self, values: Any, taint: Any = None) -> None:
        self.values = values
        self.taint = taint

    @property
    def shape(self) -> Shape:
        return self.values.shape

    @property
    def origin(self) -> int:
        """The taint of some undefined element, or 0 where all are defined."""
        return 0 if self.taint is None else int(self.taint.max(initial=0))

    def moved(self, move: Callable[[Any], Any]) -> "Data":
        """Rearranges the elements. Their taints go with them."""
        return Data(move(self.values), None if self.taint is None else move(self.taint))

    def at(self, index: Index) -> "Data":
        return Data(self.values[index], None if self.taint is None else self.taint[index])

    def broadcast(self, shape: Shape) -> "Data":
        return self if self.shape == shape else self.moved(lambda a: np.broadcast_to(a, shape))

    def updated(self, index: Index, part: "Data") -> "Data":
        def update(whole: Array, new: Array) -> Array:
            changed = np.array(whole)
            changed[index] = new
            return changed

        return merged(update, [self, part])


def merged(merge: Callable[..., Any], parts: Sequence[Data]) -> Data:
    """Picks elements from several values, without computing. Their taints go with them."""
    values = merge(*[part.values for part in parts])
    if all(part.taint is None for part in parts):
        return Data(values)
    taint = merge(*[np.zeros(p.shape, TAINT) if p.taint is None else p.taint for p in parts])
    return Data(values, taint if taint.any() else None)


def computed(values: Any, sources: Iterable[Data]) -> Data:
    """A result that is undefined wherever one of its sources is."""
    taint = None
    for source in sources:
        if source.taint is not None:
            taint = source.taint if taint is None else np.maximum(taint, source.taint)
    return Data(values, None if taint is None else np.broadcast_to(taint, values.shape))


def index_value(number: int) -> Data:
    return Data(np.int64(number))


def check_same_shape(one: Shape, other: Shape) -> None:
    if one != other:
        problem = f"needs equal shapes, and has {shape_text(one)} and {shape_text(other)}"
        raise Fault(FaultKind.WRONG_TYPE, problem)


@dataclass(frozen=True)
class Format:
    """How the elements of one type are stored, and how they turn into numbers and back."""

    dtype: np.dtype[Any]
    bits: int
    decode: Callable[[Any], Any]
    encode: Callable[[Any], Any]


def element_type(type_: Attribute) -> Attribute:
    if type(type_) is not builtin.ComplexType and isinstance(type_, builtin.ContainerType):
        return cast("builtin.ContainerType[Attribute]", type_).get_element_type()
    return type_


def static_shape(type_: Attribute) -> Shape:
    """Negative where a size is dynamic, and empty for a scalar."""
    return type_.get_shape() if isinstance(type_, builtin.ShapedType) else ()


def dtype_of(type_: Attribute) -> np.dtype[Any]:
    """How the elements of a scalar, vector, tensor or memref type are stored."""
    return format_of(element_type(type_)).dtype


@lru_cache(maxsize=256)
def format_of(element: Attribute) -> Format:
    match element:
        case builtin.IndexType():
            return _native(np.int64)
        case builtin.IntegerType() if (bits := _integer_bits(element)) <= 64:
            return _integer(bits)
        case builtin.Float16Type():
            return _native(np.float16)
        case builtin.Float32Type():
            return _native(np.float32)
        case builtin.Float64Type():
            return _native(np.float64)
        case builtin.BFloat16Type():
            return Format(np.dtype(np.uint16), 16, _from_bfloat, _to_bfloat)
        case builtin.ReducedPrecisionFloatType():
            return _packed_float(element)
        case builtin.ComplexType():
            part = format_of(cast(Any, element).element_type)
            return _native(np.complex64 if part.bits <= 32 else np.complex128)
        case builtin.VectorType():
            return _native(f"V{prod(element.get_shape()) * dtype_of(element).itemsize}")
        case builtin.IntegerType() | builtin.Float80Type() | builtin.Float128Type():
            raise CannotCheck(f"NumPy has no type as wide as {element}")
        case _:
            return _native(HANDLE)


HANDLE = np.dtype([("handle", np.int64)])
"""An element that is no number, such as a memref, is stored as its place in a table."""


def _integer_bits(type_: Any) -> int:
    return type_.width.data


def _native(name: Any) -> Format:
    dtype = np.dtype(name)
    return Format(
        dtype, 8 * dtype.itemsize, lambda a: a, lambda a: a if a.dtype == dtype else a.astype(dtype)
    )


def _integer(bits: int) -> Format:
    """Integers are signed numbers. Only `i1` is stored otherwise, as a Boolean."""
    if bits == 1:
        return Format(
            np.dtype(bool),
            1,
            lambda a: -a.astype(np.int8),
            lambda a: a if a.dtype == bool else (a & 1).astype(bool),
        )
    wide = _native(f"int{max(8, 1 << (bits - 1).bit_length())}")
    if not (spare := wide.bits - bits):
        return wide
    return Format(wide.dtype, bits, wide.decode, lambda a: wide.encode(a) << spare >> spare)


def _from_bfloat(bits: Array) -> Array:
    """A `bf16` is the upper half of an `f32`."""
    return (bits.astype(np.uint32) << np.uint32(16)).view(np.float32)


def _to_bfloat(numbers: Array) -> Array:
    """Rounds to the nearest, and a tie to the even one."""
    bits = numbers.astype(np.float32).view(np.uint32).astype(np.int64)
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return np.where(np.isnan(numbers), 0x7FC0, rounded).astype(np.uint16)


def _packed_float(type_: Any) -> Format:
    """A float that NumPy lacks is stored as its bits, and xDSL does the rounding."""
    dtype = np.dtype(f"uint{8 * type_.compile_time_size}")

    def decode(bits: Array) -> Array:
        return np.array(type_.unpack(bits.tobytes(), bits.size), np.float32).reshape(bits.shape)

    def encode(numbers: Array) -> Array:
        packed = type_.pack(numbers.astype(np.float32).ravel().tolist())
        return np.frombuffer(packed, dtype).reshape(numbers.shape)

    return Format(dtype, type_.bitwidth, decode, encode)


def as_numbers(data: Data, type_: Attribute) -> Array:
    """A copy for users: Booleans for `i1`, and signed integers unless the type says `ui`."""
    element = element_type(type_)
    if data.values.dtype == bool:
        return np.array(data.values)
    numbers = np.array(format_of(element).decode(data.values))
    if getattr(element, "signedness", None) == builtin.SignednessAttr(builtin.Signedness.UNSIGNED):
        return np.array(numbers.view(f"u{numbers.itemsize}") & (2 ** _integer_bits(element) - 1))
    return numbers


def constant(attribute: Any) -> Data:
    """The value of an integer, float, `dense` or `dense_resource` attribute."""
    if isinstance(attribute, builtin.DenseIntOrFPElementsAttr):
        raw = attribute.data.data
    elif isinstance(attribute, builtin.DenseResourceAttr):
        raw = _resource(attribute.resource_handle.data)
    elif isinstance(attribute, builtin.IntegerAttr | builtin.FloatAttr):
        number = cast(Any, attribute)
        return Data(format_of(number.type).encode(np.array(number.value.data))[()])
    else:
        raise CannotCheck(f"cannot read a constant given as '{attribute.name}'")
    type_ = cast(Any, attribute).type
    dtype, shape = dtype_of(type_), static_shape(type_)
    flat = np.frombuffer(raw, np.uint8) != 0 if dtype.kind == "b" else np.frombuffer(raw, dtype)
    return Data(np.broadcast_to(flat[0], shape) if flat.size == 1 else flat.reshape(shape))


def _resource(name: str) -> bytes:
    resources = builtin.Builtin.get_interface(OpAsmDialectInterface)
    if not (blob := resources and resources.lookup(name)):
        raise CannotCheck(f"the file does not hold the data of dense_resource<{name}>")
    return bytes.fromhex(blob.removeprefix("0x"))[4:]  # the first word is the alignment
