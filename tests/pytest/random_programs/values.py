"""What the generators know of a value: its type, and also its run-time shape and its aliases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, NamedTuple

Shape = tuple[int, ...]
Layout = tuple[int | None, ...]
"""The offset and then the strides. None is dynamic."""

ARGUMENT, GLOBAL, READ_ONLY = "argument", "global", "read-only"
"""Roots of buffers: see `buffers.py`."""
OUTSIDE = "outside"
"""The base of arguments and globals, which may all be one allocation."""


@dataclass(frozen=True, eq=False)
class Value:
    """An `i32`, a tensor or a memref. With no name it is a slot: what a region may hand over."""

    kind: str = "i32"
    shape: Shape = ()
    """The sizes at run time, also those that the type hides."""
    dynamic: tuple[bool, ...] = ()
    name: str = ""
    element: str = "i32"
    is_ranked: bool = True
    layout: Layout | None = None
    map: str = ""
    """The affine map that spells the layout. Where it has no strides, `layout` is None."""
    space: int = 0
    roots: frozenset[str] = frozenset()
    """What a buffer may alias that limits its use."""
    base: str | None = None
    """The allocation of a buffer, where that is certain."""
    owned: bool = False
    """The receiver of this slot must free the buffer."""

    @property
    def type(self) -> str:
        if self.kind == "i32":
            return "i32"
        sizes = ["?" if hide else n for n, hide in zip(self.shape, self.dynamic, strict=True)]
        text = "".join(f"{size}x" for size in (sizes if self.is_ranked else "*")) + self.element
        if self.is_ranked and self.map:
            text += f", affine_map<{self.map}>"
        elif self.is_ranked and self.layout is not None:
            offset, *strides = ["?" if n is None else n for n in self.layout]
            text += f", strided<[{listed(strides)}], offset: {offset}>"
        return f"{self.kind}<{text}{f', {self.space}' * bool(self.space)}>"

    def __str__(self) -> str:
        return self.name

    @property
    def is_identity(self) -> bool:
        return self.layout is None and not self.map

    @property
    def is_opaque(self) -> bool:
        return self.layout is None and bool(self.map)

    @property
    def is_sliceable(self) -> bool:
        return bool(self.shape) and not self.is_opaque

    @property
    def is_writable(self) -> bool:
        return READ_ONLY not in self.roots

    @property
    def has_elements(self) -> bool:
        return 0 not in self.shape

    @property
    def strides(self) -> Layout:
        """`layout`, with the identity spelled out."""
        identity = [
            None if any(self.dynamic[dim + 1 :]) else prod(self.shape[dim + 1 :])
            for dim in range(len(self.shape))
        ]
        return self.layout or (0, *identity)

    def with_any_layout(self) -> "Value":
        return replace(self, layout=(None,) * (len(self.shape) + 1), map="")

    def with_static_shape(self) -> "Value":
        return replace(self, dynamic=(False,) * len(self.shape))

    def with_roots(self, *roots: str) -> "Value":
        return replace(self, roots=self.roots.union(roots))

    def can_be_cast_to(self, slot: "Value") -> bool:
        if self.is_opaque or slot.is_opaque:
            return self.map == slot.map
        if slot.layout is None:
            return self.is_identity
        pairs = zip(self.strides, slot.layout, strict=True)
        return all(wanted in (None, own) for own, wanted in pairs)

    def has_slice(self, shape: Shape) -> bool:
        dropped = len(self.shape) - len(shape)
        padded = (1,) * dropped + shape
        return dropped >= 0 and self.is_sliceable and all(map(int.__le__, padded, self.shape))


class Index(NamedTuple):
    """An `index` value that lies between 0 and `most`."""

    name: str
    most: int


class Part(NamedTuple):
    """A slice. Each entry of its lists is a number or the name of a value."""

    lists: tuple[list[Any], list[Any], list[Any]]
    shape: Shape
    dynamic: tuple[bool, ...]
    kept: list[int]

    @staticmethod
    def static(offsets: Sequence[Any], shape: Shape, strides: Sequence[Any] = ()) -> "Part":
        rank = len(shape)
        lists = (list(offsets), list(shape), list(strides or [1] * rank))
        return Part(lists, shape, (False,) * rank, list(range(rank)))

    def __str__(self) -> str:
        return " ".join(f"[{listed(entries)}]" for entries in self.lists)


def static(kind: str, shape: Shape, element: str = "i32") -> Value:
    return Value(kind, shape, (False,) * len(shape), element=element)


def listed(items: Sequence[Any]) -> str:
    return ", ".join(map(str, items))


def types(values: Sequence[Value]) -> str:
    return listed([value.type for value in values])


def typed(values: Sequence[Value]) -> str:
    return f"{listed(values)} : {types(values)}" if values else ""


def declared(values: Sequence[Value]) -> list[str]:
    return [f"{value}: {value.type}" for value in values]


def assigned(results: Sequence[Any]) -> str:
    return f"{listed(results)} = " if results else ""


def literal(shape: Shape, first: int) -> str:
    """Elements that count up from `first`."""
    if not shape:
        return str(first)
    return f"[{listed([literal(shape[1:], first + n * prod(shape[1:])) for n in range(shape[0])])}]"
