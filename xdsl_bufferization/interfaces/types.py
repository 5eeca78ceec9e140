"""Buffer types as plain tuples, for arithmetic on layouts. `None` is a dynamic number."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple, cast

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    ArrayAttr,
    IntAttr,
    MemRefLayoutAttr,
    MemRefType,
    NoneAttr,
    StridedLayoutAttr,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
)

from xdsl_bufferization.compat.memref_types import has_identity_layout, memory_space_of
from xdsl_bufferization.dialects.layouts import dense_strides, plus, times

Numbers = tuple[int | None, ...]

DEFAULT_SPACE = NoneAttr()
TENSOR_TYPES: set[type] = {TensorType, UnrankedTensorType}
"""With the types that have a `TensorTypeModel`."""
STORAGE_OF: dict[type, Callable[[Attribute], Attribute]] = {}
"""For each of those, what gives the builtin tensor type that it is stored as."""
BUFFER_TYPES = frozenset[type]((MemRefType, UnrankedMemRefType))


def is_tensor(value: SSAValue) -> bool:
    return type(value.type) in TENSOR_TYPES


def is_buffer(value: SSAValue) -> bool:
    return type(value.type) in BUFFER_TYPES


def product(numbers: Sequence[int | None]) -> int | None:
    result: int | None = 1
    for number in numbers:
        result = times(result, number)
    return result


class BufferType(NamedTuple):
    """A memref type. Its layout is the identity, strided, or opaque.

    `strides` is `None` for the identity. Nothing may be assumed of an opaque layout, such as a
    tiled map: its strides and offset read as dynamic, but no cast and no view can take it.
    """

    element: Attribute
    shape: Numbers
    strides: Numbers | None = None
    offset: int | None = 0
    space: Attribute = DEFAULT_SPACE
    ranked: bool = True
    spelling: Attribute | None = None
    """The layout as the type gives it, where that is an affine map or a user's attribute."""

    @staticmethod
    def of(type_: Attribute) -> "BufferType":
        """A memref type as it is, or a tensor type with the identity layout."""
        kind = type(type_)
        if kind in STORAGE_OF:
            return BufferType.of(STORAGE_OF[kind](type_))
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
        if type(layout) is NoneAttr or has_identity_layout(shaped):
            return dense
        *strides, offset = _strides_and_offset(layout) or (None,) * (len(shape) + 1)
        return dense._replace(strides=tuple(strides), offset=offset, spelling=layout)

    def memref(self) -> Attribute:
        """The xDSL type."""
        return _memref_type(self)

    @property
    def is_identity(self) -> bool:
        return self.strides is None

    @property
    def is_opaque(self) -> bool:
        return self.spelling is not None and _strides_and_offset(self.spelling) is None

    @property
    def is_identity_to_mlir(self) -> bool:
        """MLIR also takes `strided<[1]>` for the identity, and infers its reshapes accordingly."""
        return self.strides is None or (self.strides == (1,) and self.offset == 0)

    @property
    def is_static(self) -> bool:
        return self.ranked and None not in self.shape

    @property
    def all_strides(self) -> Numbers:
        return dense_strides(self.shape) if self.strides is None else self.strides

    def with_identity_layout(self) -> "BufferType":
        return (
            self if self.strides is None else self._replace(strides=None, offset=0, spelling=None)
        )

    def with_any_layout(self) -> "BufferType":
        if not self.ranked:
            return self
        return self.with_strides((None,) * len(self.shape), None)

    def with_strides(self, strides: Sequence[int | None], offset: int | None) -> "BufferType":
        return self._replace(strides=tuple(strides), offset=offset, spelling=None)

    def fits(self, other: "BufferType") -> bool:
        """Whether `other`'s layout is true of every buffer of this type, so that a cast is safe."""
        if self == other:
            return True
        if self.space != other.space:
            return False
        if self.is_opaque or other.is_opaque:
            return self.spelling == other.spelling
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
        """The most exact type of this shape that both layouts fit, unless one is opaque."""
        if not self.ranked or other.fits(self):
            return self
        pairs = zip(self.all_strides, other.all_strides, strict=True)
        offset = self.offset if self.offset == other.offset else None
        return self.with_strides([a if a == b else None for a, b in pairs], offset)


@lru_cache(maxsize=256)
def _strides_and_offset(layout: Attribute) -> Numbers | None:
    """For an affine map that is linear in the indices. What involves a symbol is dynamic."""
    if type(layout) is not AffineMapAttr or len(layout.data.results) != 1:
        return None
    return _coefficients(layout.data.results[0], layout.data.num_dims)


def _coefficients(expression: AffineExpr, rank: int) -> Numbers | None:
    """The factor of each index, and last the rest."""
    zeros = (0,) * rank
    if isinstance(expression, AffineDimExpr):
        return tuple([int(i == expression.position) for i in range(rank + 1)])
    if not isinstance(expression, AffineBinaryOpExpr):
        return (*zeros, expression.value if isinstance(expression, AffineConstantExpr) else None)
    left, right = _coefficients(expression.lhs, rank), _coefficients(expression.rhs, rank)
    if left is None or right is None:
        return None
    if expression.kind is AffineBinaryOpKind.Add:
        return tuple(map(plus, left, right))
    if expression.kind is AffineBinaryOpKind.Mul:
        for factor, other in ((left, right), (right, left)):
            if factor[:rank] == zeros:
                return tuple([times(factor[rank], number) for number in other])
    return None


@lru_cache(maxsize=4096)
def _memref_type(of: BufferType) -> Attribute:
    if not of.ranked:
        return UnrankedMemRefType(of.element, of.space)
    shape = ArrayAttr([IntAttr(DYNAMIC_INDEX if size is None else size) for size in of.shape])
    layout = NoneAttr() if of.strides is None else StridedLayoutAttr(of.strides, of.offset)
    if of.spelling is not None and of.strides is not None:
        spelled = _strides_and_offset(of.spelling)
        if spelled is None or spelled == (*of.strides, of.offset):
            layout = cast(MemRefLayoutAttr, of.spelling)
    return MemRefType(of.element, shape, layout, of.space)
