"""What a tensor or memref type declares, and whether a value fits it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
from xdsl.dialects import builtin
from xdsl.ir import Attribute
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
)

from xdsl_bufferization.checker.buffers import MemRef, PositionTable, row_major
from xdsl_bufferization.checker.faults import Fault, FaultKind, shape_text
from xdsl_bufferization.checker.values import Data, Shape

TENSOR_TYPES = (builtin.TensorType, builtin.UnrankedTensorType)
MEMREF_TYPES = (builtin.MemRefType, builtin.UnrankedMemRefType)
SHAPED_TYPES = (*TENSOR_TYPES, *MEMREF_TYPES)


class ElementPlacement(NamedTuple):
    """A layout with nothing dynamic left in it."""

    strides: Shape
    offset: int = 0
    table: PositionTable | None = None

    def extent(self, shape: Shape) -> int:
        """How many elements an allocation needs room for."""
        if 0 in shape:
            return 0
        if self.table is not None:
            return int(self.table.positions.max()) + 1
        reaches = [stride * (size - 1) for stride, size in zip(self.strides, shape, strict=True)]
        return max(self.offset + 1 + sum(reach for reach in reaches if reach > 0), 0)


@dataclass(frozen=True)
class DeclaredType:
    """Negative sizes, and None as a stride or the offset, are dynamic."""

    type: Attribute
    shape: Shape
    strides: tuple[int | None, ...] | None = None
    """None for the identity layout, and for one that has no strides."""
    offset: int | None = 0
    map: AffineMap | None = None
    """The layout, where it is given as a map."""
    unstrided_layout: Attribute | None = None

    def admits(self, shape: Shape) -> bool:
        return shape == self.shape or (
            len(shape) == len(self.shape)
            and all(size < 0 or size == real for size, real in zip(self.shape, shape, strict=True))
        )

    def check(self, value: Data | MemRef) -> None:
        if not self.admits(value.shape):
            problem = f"gives the type {self.type} to a value of shape {shape_text(value.shape)}"
            raise Fault(FaultKind.WRONG_TYPE, problem)
        if type(value) is MemRef and 0 not in value.shape and not self._has_layout(value):
            layout = f"strides {list(value.strides)} and offset {value.offset}"
            if value.table is not None:
                layout = f"the layout {value.table.layout}"
            problem = f"gives the type {self.type} to a view with {layout}"
            raise value.allocation.fault(FaultKind.WRONG_TYPE, problem)

    def _has_layout(self, buffer: MemRef) -> bool:
        if buffer.table is not None:
            return buffer.table.layout == self.unstrided_layout
        if self.unstrided_layout is not None or self.offset not in (None, buffer.offset):
            return False
        return buffer.has_strides(row_major(buffer.shape) if self.strides is None else self.strides)

    def placement(
        self, shape: Shape, symbols: Sequence[int] = (), gaps: bool = False
    ) -> ElementPlacement:
        """A placement that fits the type. `symbols` are those of a `memref.alloc`.

        Without them, what is dynamic is as dense as it can be, or else has `gaps`.
        """
        if self.map is not None and self.unstrided_layout is not None:
            positions = _positions(self.map, shape, symbols or [1] * self.map.num_symbols)
            table = PositionTable(self.unstrided_layout, positions)
            return ElementPlacement(row_major(shape), 0, table)
        if self.strides is None:
            return ElementPlacement(row_major(shape))
        if self.map is not None and symbols:
            return _strides_and_offset(self.map, symbols)
        if symbols:
            given = iter(symbols)
            offset = next(given) if self.offset is None else self.offset
            strides = [next(given) if stride is None else stride for stride in self.strides]
            return ElementPlacement(tuple(strides), offset)
        return self._free_placement(self.strides, shape, gaps)

    def _free_placement(
        self, declared: Sequence[int | None], shape: Shape, gaps: bool
    ) -> ElementPlacement:
        pairs = zip(declared, shape, strict=True)
        reaches = [(stride or 0) * max(size - 1, 0) for stride, size in pairs]
        # A dynamic stride steps over all that the static ones and the inner ones reach.
        step = 1 + sum(map(abs, reaches))
        strides: list[int] = []
        for stride, size in reversed(list(zip(declared, shape, strict=True))):
            if stride is None:
                stride = step + 1 if gaps else step
                step = stride * max(size, 1)
            strides.insert(0, stride)
        offset = self.offset
        if offset is None:
            offset = int(gaps) - sum(reach for reach in reaches if reach < 0)
        return ElementPlacement(tuple(strides), offset)


def declared_type(type_: Attribute) -> DeclaredType | None:
    """None for a type that is no ranked tensor or memref."""
    kind, shaped = type(type_), cast(Any, type_)
    if kind is not builtin.TensorType and kind is not builtin.MemRefType:
        return None
    shape = shaped.get_shape()
    if kind is builtin.TensorType or type(layout := shaped.layout) is builtin.NoneAttr:
        return DeclaredType(type_, shape)
    if isinstance(layout, builtin.StridedLayoutAttr):
        return DeclaredType(type_, shape, tuple(layout.get_strides()), layout.get_offset())
    if (map_ := _map_of(layout)) is None:
        return DeclaredType(type_, shape, (None,) * len(shape), None)
    if map_.results == AffineMap.identity(len(shape)).results:
        return DeclaredType(type_, shape)
    if len(map_.results) != 1 or not _is_linear(map_.results[0]):
        return DeclaredType(type_, shape, map=map_, unstrided_layout=layout)
    # What changes with the symbols is dynamic.
    one, other = (_strides_and_offset(map_, _probe(map_, base)) for base in (101, 1009))
    strides = [a if a == b else None for a, b in zip(one.strides, other.strides, strict=True)]
    offset = one.offset if one.offset == other.offset else None
    return DeclaredType(type_, shape, tuple(strides), offset, map_)


def _map_of(layout: Any) -> AffineMap | None:
    """None for a user's layout that does not say where its elements lie."""
    try:
        return layout.get_affine_map()
    except (AttributeError, NotImplementedError):
        return None


def _probe(map_: AffineMap, base: int) -> list[int]:
    return [base ** (number + 1) for number in range(map_.num_symbols)]


def _has_dims(expression: AffineExpr) -> bool:
    return any(isinstance(part, AffineDimExpr) for part in expression.dfs())


def _is_linear(expression: AffineExpr) -> bool:
    """Whether each dimension is only ever added, or multiplied by something without one."""
    if not isinstance(expression, AffineBinaryOpExpr) or not _has_dims(expression):
        return True
    sides = (expression.lhs, expression.rhs)
    if expression.kind is AffineBinaryOpKind.Mul:
        return not all(map(_has_dims, sides)) and all(map(_is_linear, sides))
    return expression.kind is AffineBinaryOpKind.Add and all(map(_is_linear, sides))


def _strides_and_offset(map_: AffineMap, symbols: Sequence[int]) -> ElementPlacement:
    (position,), rank = map_.results, map_.num_dims
    offset = position.eval([0] * rank, symbols)
    units = [[int(dim == other) for other in range(rank)] for dim in range(rank)]
    return ElementPlacement(tuple(position.eval(unit, symbols) - offset for unit in units), offset)


def _positions(map_: AffineMap, shape: Shape, symbols: Sequence[int]) -> Any:
    """The results of the map index a row-major array that is just large enough."""
    grid: Any = np.indices(shape, sparse=True)
    positions = np.zeros(shape, np.int64)
    for result in map_.results:
        coordinates = np.asarray(result.eval(grid, symbols))
        if coordinates.min(initial=0) < 0:
            raise Fault(FaultKind.OUT_OF_BOUNDS, f"has the layout {map_}, which goes below 0")
        positions = positions * (coordinates.max(initial=0) + 1) + coordinates
    return positions
