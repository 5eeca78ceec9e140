"""Buffer types as plain tuples, for arithmetic on layouts. `None` is a dynamic number."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, cast

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    ArrayAttr,
    IntAttr,
    MemRefType,
    NoneAttr,
    StridedLayoutAttr,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineMap

from xdsl_bufferization.compat.memref_types import has_identity_layout, memory_space_of

Numbers = tuple[int | None, ...]

DEFAULT_SPACE = NoneAttr()
TENSOR_TYPES = frozenset[type]((TensorType, UnrankedTensorType))
BUFFER_TYPES = frozenset[type]((MemRefType, UnrankedMemRefType))


def is_tensor(value: SSAValue) -> bool:
    return type(value.type) in TENSOR_TYPES


def is_buffer(value: SSAValue) -> bool:
    return type(value.type) in BUFFER_TYPES


def times(a: int | None, b: int | None) -> int | None:
    if a == 0 or b == 0:
        return 0
    return None if a is None or b is None else a * b


def plus(a: int | None, b: int | None) -> int | None:
    return None if a is None or b is None else a + b


def product(numbers: Sequence[int | None]) -> int | None:
    result: int | None = 1
    for number in numbers:
        result = times(result, number)
    return result


def dense_strides(shape: Numbers) -> Numbers:
    """The strides of a row-major buffer. As in MLIR, a size of 0 makes those before it dynamic."""
    strides: list[int | None] = []
    stride: int | None = 1
    for size in reversed(shape):
        strides.append(stride)
        stride = stride * size if stride and size else None
    return tuple(reversed(strides))


class BufferType(NamedTuple):
    """A memref type. `strides` is `None` for the identity layout."""

    element: Attribute
    shape: Numbers
    strides: Numbers | None = None
    offset: int | None = 0
    space: Attribute = DEFAULT_SPACE
    ranked: bool = True

    @staticmethod
    def of(type_: Attribute) -> "BufferType":
        """A memref type as it is, or a tensor type with the identity layout.

        An affine map that is not plainly linear reads as a fully dynamic layout.
        """
        kind = type(type_)
        shaped = cast(MemRefType, type_)
        if kind is UnrankedTensorType:
            return BufferType(shaped.element_type, (), ranked=False)
        if kind is UnrankedMemRefType:
            return BufferType(shaped.element_type, (), space=shaped.memory_space, ranked=False)
        shape = tuple([None if n.data == DYNAMIC_INDEX else n.data for n in shaped.shape.data])
        if kind is TensorType:
            return BufferType(shaped.element_type, shape)
        layout, element, space = shaped.layout, shaped.element_type, shaped.memory_space
        if type(space) is not NoneAttr:
            space = memory_space_of(shaped)
        if type(layout) is StridedLayoutAttr:
            strides = tuple(layout.get_strides())
            return BufferType(element, shape, strides, layout.get_offset(), space)
        dense = BufferType(element, shape, None, 0, space)
        if type(layout) is not AffineMapAttr or has_identity_layout(shaped):
            return dense
        if len(layout.data.results) != 1 or layout.data.num_symbols:
            return dense.with_any_layout()
        return _with_linear_layout(dense, layout.data)

    def memref(self) -> Attribute:
        """The xDSL type."""
        return _memref_type(self)

    @property
    def is_identity(self) -> bool:
        return self.strides is None

    @property
    def is_static(self) -> bool:
        return self.ranked and None not in self.shape

    @property
    def all_strides(self) -> Numbers:
        return dense_strides(self.shape) if self.strides is None else self.strides

    def with_identity_layout(self) -> "BufferType":
        return self if self.strides is None else self._replace(strides=None, offset=0)

    def with_any_layout(self) -> "BufferType":
        if not self.ranked:
            return self
        return self._replace(strides=(None,) * len(self.shape), offset=None)

    def fits(self, other: "BufferType") -> bool:
        """Whether `other`'s layout is true of every buffer of this type, so that a cast is safe."""
        if self == other:
            return True
        if self.space != other.space:
            return False
        if not other.ranked:
            return True
        if not self.ranked:
            return other == other.with_any_layout()
        if other.strides is None:
            # Strides that are dynamic in both may still differ at run time.
            dense = dense_strides(other.shape)
            exact = self.offset == 0 and self.strides == dense and None not in dense
            return self.strides is None or exact
        mine, theirs = (self.offset, *self.all_strides), (other.offset, *other.strides)
        return all(b is None or a == b for a, b in zip(mine, theirs, strict=True))

    def join(self, other: "BufferType") -> "BufferType":
        """The most exact type of this shape that both layouts fit."""
        if not self.ranked or other.fits(self):
            return self
        pairs = zip(self.all_strides, other.all_strides, strict=True)
        return self._replace(
            strides=tuple([a if a == b else None for a, b in pairs]),
            offset=self.offset if self.offset == other.offset else None,
        )


def _with_linear_layout(plain: BufferType, layout: AffineMap) -> BufferType:
    linear = (AffineBinaryOpKind.Add, AffineBinaryOpKind.Mul)
    parts = layout.results[0].dfs()
    if any(isinstance(part, AffineBinaryOpExpr) and part.kind not in linear for part in parts):
        return plain.with_any_layout()
    rank = layout.num_dims
    *steps, offset = (
        layout.eval([int(i == j) for i in range(rank)], [])[0] for j in range(rank + 1)
    )
    return plain._replace(strides=tuple([step - offset for step in steps]), offset=offset)


@lru_cache(maxsize=4096)
def _memref_type(of: BufferType) -> Attribute:
    if not of.ranked:
        return UnrankedMemRefType(of.element, of.space)
    shape = ArrayAttr([IntAttr(DYNAMIC_INDEX if size is None else size) for size in of.shape])
    layout = NoneAttr() if of.strides is None else StridedLayoutAttr(of.strides, of.offset)
    return MemRefType(of.element, shape, layout, of.space)
