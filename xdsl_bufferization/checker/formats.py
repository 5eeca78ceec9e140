"""How the elements of each type are stored in NumPy arrays.

An element takes as many bytes as in compiled code, so that offsets and sizes are the real ones.
A number that NumPy lacks is stored as its bits. A vector is a record with the field `lanes`,
and any other value a record with the field `handle`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, cast

import numpy as np
from xdsl.dialects import builtin
from xdsl.ir import Attribute

from xdsl_bufferization.checker.faults import CannotCheck
from xdsl_bufferization.checker.values import Array, Data, Shape

HANDLE = np.dtype([("handle", np.int64)])
"""An element that is no number, such as a memref, is stored as a number that stands for it."""


@dataclass(frozen=True)
class ElementFormat:
    """How the elements of one type are stored, and how they turn into numbers and back."""

    dtype: np.dtype[Any]
    bits: int
    decode: Callable[[Any], Any]
    encode: Callable[[Any], Any]
    is_integer: bool = False

    def canonical(self, stored: Array) -> Array:
        """The spare bits of an integer such as `i4` are copies of its sign bit."""
        if self.is_integer and self.bits != 8 * self.dtype.itemsize:
            return self.encode(self.decode(stored))
        return stored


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


def formats_of(types: Sequence[Attribute]) -> list[ElementFormat]:
    return [format_of(element_type(type_)) for type_ in types]


def is_number(dtype: np.dtype[Any]) -> bool:
    return dtype.names is None


def is_vector(dtype: np.dtype[Any]) -> bool:
    return dtype.names == ("lanes",)


def natural_alignment(dtype: np.dtype[Any]) -> int:
    """What a load of one element may assume of its address."""
    if not is_vector(dtype):
        return dtype.alignment
    lanes = dtype["lanes"]
    if lanes.base.kind == "b" or not lanes.shape:
        return lanes.base.alignment
    return lanes.shape[-1] * lanes.base.itemsize


@lru_cache(maxsize=256)
def format_of(element: Attribute) -> ElementFormat:
    match element:
        case builtin.IndexType():
            return replace(_integer(64), is_integer=True)
        case builtin.IntegerType():
            return replace(_integer(_integer_bits(element)), is_integer=True)
        case builtin.Float16Type():
            return _native(np.float16)
        case builtin.Float32Type():
            return _native(np.float32)
        case builtin.Float64Type():
            return _native(np.float64)
        case builtin.BFloat16Type():
            return ElementFormat(np.dtype(np.uint16), 16, _from_bfloat, _to_bfloat)
        case builtin.ReducedPrecisionFloatType():
            return _packed_float(element)
        case builtin.ComplexType():
            return _complex(format_of(cast(Any, element).element_type))
        case builtin.VectorType():
            return _vector(element.get_shape(), dtype_of(element))
        case builtin.Float80Type() | builtin.Float128Type():
            raise CannotCheck(f"NumPy has no type as wide as {element}")
        case _:
            return _native(np.int64 if element.name == "llvm.ptr" else HANDLE)


def _integer_bits(type_: Any) -> int:
    return type_.width.data


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


def _native(name: Any) -> ElementFormat:
    dtype = np.dtype(name)

    def encode(numbers: Array) -> Array:
        return numbers if numbers.dtype == dtype else numbers.astype(dtype)

    return ElementFormat(dtype, 8 * dtype.itemsize, lambda stored: stored, encode)


def _integer(bits: int) -> ElementFormat:
    """Integers are signed numbers. Only `i1` is stored otherwise, as a Boolean."""
    if bits == 1:
        return ElementFormat(
            np.dtype(bool),
            1,
            lambda a: -a.astype(np.int8),
            lambda a: a if a.dtype == bool else (a & 1).astype(bool),
        )
    if bits > 64:
        return _wide_integer(bits)
    whole = _native(f"int{max(8, _power_of_two(bits))}")
    if not (spare := whole.bits - bits):
        return whole
    return ElementFormat(
        whole.dtype, bits, whole.decode, lambda a: whole.encode(a) << spare >> spare
    )


def signed(number: int, bits: int) -> int:
    """The number that the low `bits` of `number` stand for, in two's complement."""
    half = 1 << (bits - 1)
    return (number + half) % (2 * half) - half


def _wide_integer(bits: int) -> ElementFormat:
    """Decodes to an array of Python's integers."""
    size = _power_of_two(bits) // 8
    dtype = np.dtype(f"V{size}")

    def decode(stored: Array) -> Array:
        words = [word.tobytes() for word in np.ravel(stored)]
        numbers = [int.from_bytes(word, "little", signed=True) for word in words]
        return np.array(numbers, object).reshape(stored.shape)

    def encode(numbers: Array) -> Array:
        wrapped = [signed(int(number), bits) for number in np.ravel(numbers)]
        words = [number.to_bytes(size, "little", signed=True) for number in wrapped]
        return np.frombuffer(b"".join(words), dtype).reshape(np.shape(numbers))

    return ElementFormat(dtype, bits, decode, encode)


def _from_bfloat(bits: Array) -> Array:
    """A `bf16` is the upper half of an `f32`."""
    return (bits.astype(np.uint32) << np.uint32(16)).view(np.float32)


def _to_bfloat(numbers: Array) -> Array:
    """Rounds to the nearest, and a tie to the even one."""
    bits = numbers.astype(np.float32).view(np.uint32).astype(np.int64)
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return np.where(np.isnan(numbers), 0x7FC0, rounded).astype(np.uint16)


def _packed_float(type_: Any) -> ElementFormat:
    """xDSL does the rounding."""
    dtype = np.dtype(f"uint{8 * _power_of_two(type_.compile_time_size)}")
    size = type_.compile_time_size

    def decode(bits: Array) -> Array:
        words = np.ravel(bits).view(np.uint8).reshape(-1, dtype.itemsize)[:, :size]
        return np.array(type_.unpack(words.tobytes(), bits.size), np.float32).reshape(bits.shape)

    def encode(numbers: Array) -> Array:
        packed = type_.pack(numbers.astype(np.float32).ravel().tolist())
        return from_bytes(packed, size, dtype).reshape(numbers.shape)

    return ElementFormat(dtype, type_.bitwidth, decode, encode)


def from_bytes(raw: bytes, size: int, dtype: np.dtype[Any]) -> Array:
    """Reads elements of `size` bytes each, and fills each up with zeros to the size of `dtype`."""
    if size == dtype.itemsize:
        return np.frombuffer(raw, dtype)
    words = np.frombuffer(raw, np.uint8).reshape(-1, size)
    return np.pad(words, [(0, 0), (0, dtype.itemsize - size)]).view(dtype)[:, 0]


def _complex(part: ElementFormat) -> ElementFormat:
    if part.dtype.name in ("float32", "float64"):
        return _native(f"complex{2 * part.bits}")
    dtype = np.dtype(f"V{2 * part.dtype.itemsize}")

    def decode(stored: Array) -> Array:
        parts = part.decode(np.ravel(stored).view(part.dtype))
        return parts.astype(np.float64).view(np.complex128).reshape(stored.shape)

    def encode(numbers: Array) -> Array:
        parts = np.ravel(numbers).astype(np.complex128).view(np.float64)
        return part.encode(parts).view(dtype).reshape(numbers.shape)

    return ElementFormat(dtype, 2 * part.bits, decode, encode)


def _vector(shape: Shape, lane: np.dtype[Any]) -> ElementFormat:
    """LLVM pads the innermost dimension to a power of two."""
    padded = (*shape[:-1], *map(_power_of_two, shape[-1:]))
    return _native([("lanes", lane, padded)])


def pack_vectors(lanes: Data, dtype: np.dtype[Any]) -> Data:
    """Joins the last axes into elements of `dtype`. One undefined lane makes its vector so."""
    rank = len(lanes.shape) - dtype["lanes"].ndim
    vectors = np.zeros(lanes.shape[:rank], dtype)
    vectors["lanes"][(..., *map(slice, lanes.shape[rank:]))] = lanes.values
    if lanes.taint is None:
        return Data(vectors)
    return Data(vectors, np.max(lanes.taint, tuple(range(rank, len(lanes.shape)))))


def unpack_vectors(vectors: Data, shape: Shape) -> Data:
    """Spreads each element, which is a vector of `shape`, over new last axes."""
    lanes = np.asarray(vectors.values)["lanes"][(..., *map(slice, shape))]
    if vectors.taint is None:
        return Data(lanes)
    taint = np.reshape(vectors.taint, vectors.shape + (1,) * len(shape))
    return Data(lanes, np.broadcast_to(taint, lanes.shape))


def as_numbers(data: Data, type_: Attribute) -> Array:
    """A copy for users: Booleans for `i1`, and signed integers unless the type says `ui`."""
    element = element_type(type_)
    if is_vector(data.dtype):
        return as_numbers(unpack_vectors(data, static_shape(element)), element)
    if data.dtype == bool:
        return np.array(data.values)
    numbers = np.array(format_of(element).decode(data.values))
    if getattr(element, "signedness", None) != builtin.SignednessAttr(builtin.Signedness.UNSIGNED):
        return numbers
    if numbers.dtype != object:
        numbers = numbers.view(f"u{numbers.itemsize}")
    return np.array(numbers & (2 ** _integer_bits(element) - 1))


def from_numbers(numbers: Array, type_: Attribute) -> Array:
    """The inverse of `as_numbers`."""
    element = element_type(type_)
    format_ = format_of(element)
    if is_vector(format_.dtype):
        return pack_vectors(Data(from_numbers(numbers, element)), format_.dtype).values
    return format_.encode(numbers)
