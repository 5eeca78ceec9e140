"""Constant tensors that cost no memory until their elements are asked for."""

# pyright: reportPrivateUsage=false

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat
from math import prod
from typing import Any

from xdsl.dialects.builtin import (
    AnyDenseElement,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    RankedStructure,
    TensorType,
)
from xdsl.ir import Attribute

from xdsl_bufferization.compat.patching import replace

_LARGEST_EXPANDED_SPLAT = 1 << 24
"""xDSL stores every element of a splat. One with more elements than this is kept as `LazyBytes`."""

_Elements = DenseIntOrFPElementsAttr[AnyDenseElement]
_stock_from_list: Any = _Elements.from_list
_stock_len: Any = vars(DenseIntOrFPElementsAttr)["__len__"]
_stock_values: Any = _Elements.iter_values
_stock_attrs: Any = _Elements.iter_attrs


class _Extensible:
    """As the first base of a class, lets it extend an attribute that xDSL has marked as final."""

    def __init_subclass__(cls) -> None:
        return


@dataclass(frozen=True)
class Filling:
    """`count` elements that are all `usual`, but for the `listed` ones."""

    count: int
    usual: bytes
    listed: tuple[tuple[int, bytes], ...] = ()
    """For `sparse<...>`, each position with its element. Of two at one position the first holds."""
    written: tuple[Attribute, str] | None = field(default=None, compare=False)
    """For `sparse<...>`, the type that it was read for and its text, to be printed again."""


class LazyBytes(_Extensible, BytesAttr):  # pyright: ignore[reportGeneralTypeIssues]
    """The data of a huge splat or of a `sparse<...>` constant. `data` is made when it is read."""

    filling: Filling

    def __init__(self, filling: Filling):
        object.__setattr__(self, "filling", filling)

    @cached_property
    def data(self) -> bytes:  # pyright: ignore[reportIncompatibleVariableOverride]
        usual, listed = self.filling.usual, self.filling.listed
        if not listed:
            return usual * self.filling.count
        data = bytearray(usual) * self.filling.count
        for position, element in reversed(listed):
            data[position * len(usual) : (position + 1) * len(usual)] = element
        return bytes(data)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LazyBytes) and self.filling == other.filling

    def __hash__(self) -> int:
        return hash(self.filling)

    def __repr__(self) -> str:
        return f"LazyBytes({self.filling})"


def scalar_type(type: RankedStructure[AnyDenseElement]) -> TensorType[AnyDenseElement]:
    return TensorType(type.element_type, ())


def splat(type: RankedStructure[AnyDenseElement], element: bytes) -> _Elements:
    """A constant whose elements are all `element`."""
    count = prod(type.get_shape())
    if count > _LARGEST_EXPANDED_SPLAT:
        return DenseIntOrFPElementsAttr(type, LazyBytes(Filling(count, element)))
    return DenseIntOrFPElementsAttr(type, BytesAttr(element * count))


def splat_element(constant: _Elements) -> bytes | None:
    """The bytes of the one element that fills `constant`, if there is one. It expands nothing."""
    if isinstance(constant.data, LazyBytes):
        filling = constant.data.filling
        listed = dict(reversed(filling.listed))
        elements = {*listed.values(), *([filling.usual] if len(listed) < filling.count else [])}
        return elements.pop() if len(elements) == 1 else None
    data, size = constant.data.data, constant.type.element_type.compile_time_size
    return data[:size] if data and data.startswith(memoryview(data)[size:]) else None


def _lazy_scalar(constant: _Elements) -> _Elements | None:
    """For a splat that is not expanded, a constant of just one of its elements."""
    if isinstance(constant.data, LazyBytes) and (element := splat_element(constant)):
        return splat(scalar_type(constant.type), element)
    return None


@replace(DenseIntOrFPElementsAttr, "from_list")
@staticmethod
def from_list(type: RankedStructure[AnyDenseElement], data: Sequence[Any]) -> Any:
    if len(data) != 1:
        return _stock_from_list(type, data)
    return splat(type, _stock_from_list(scalar_type(type), data).data.data)


@replace(DenseIntOrFPElementsAttr, "is_splat")
def is_splat(self: _Elements) -> bool:
    """Compares bits: the stock method is slow, and takes `-0.0` for `0.0`."""
    return splat_element(self) is not None or not len(self)


@replace(DenseIntOrFPElementsAttr, "__len__")
def count_elements(self: _Elements) -> int:
    return self.data.filling.count if isinstance(self.data, LazyBytes) else _stock_len(self)


@replace(DenseIntOrFPElementsAttr, "iter_values")
def iter_values(self: _Elements) -> Iterator[Any]:
    if (scalar := _lazy_scalar(self)) is None:
        return _stock_values(self)
    return repeat(next(_stock_values(scalar)), len(self))


@replace(DenseIntOrFPElementsAttr, "iter_attrs")
def iter_attrs(self: _Elements) -> Iterator[Any]:
    if (scalar := _lazy_scalar(self)) is None:
        return _stock_attrs(self)
    return repeat(next(_stock_attrs(scalar)), len(self))
