"""What a tensor or memref type promises, and whether a value keeps that promise."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, cast

from xdsl.dialects import builtin
from xdsl.ir import Attribute

from xdsl_bufferization.checker.buffers import Buffer, row_major
from xdsl_bufferization.checker.faults import Fault, FaultKind, shape_text
from xdsl_bufferization.checker.values import Data, Shape

TENSOR_TYPES = (builtin.TensorType, builtin.UnrankedTensorType)
MEMREF_TYPES = (builtin.MemRefType, builtin.UnrankedMemRefType)


@dataclass(frozen=True)
class Promise:
    """Negative sizes, and None as a stride or the offset, are dynamic."""

    type: Attribute
    shape: Shape
    strides: tuple[int | None, ...] | None = None
    """None for the identity layout."""
    offset: int | None = 0

    def admits(self, shape: Shape) -> bool:
        return shape == self.shape or (
            len(shape) == len(self.shape)
            and all(size < 0 or size == real for size, real in zip(self.shape, shape, strict=True))
        )

    def check(self, value: Data | Buffer) -> None:
        if not self.admits(value.shape):
            problem = f"gives the type {self.type} to a value of shape {shape_text(value.shape)}"
            raise Fault(FaultKind.WRONG_TYPE, problem)
        if isinstance(value, Buffer) and 0 not in value.shape:
            strides = row_major(value.shape) if self.strides is None else self.strides
            if self.offset not in (None, value.offset) or not value.has_strides(strides):
                problem = (
                    f"gives the type {self.type} to a view with "
                    f"strides {list(value.strides)} and offset {value.offset}"
                )
                raise value.allocation.fault(FaultKind.WRONG_TYPE, problem)

    def layout_for(self, shape: Shape, symbols: Iterable[int] = ()) -> tuple[Shape, int]:
        """Strides and an offset that keep the promise. `symbols` give the dynamic ones."""
        if self.strides is None:
            return row_major(shape), 0
        given = iter(symbols)
        offset = next(given, 0) if self.offset is None else self.offset
        # A dynamic stride steps over all that the others can reach.
        known = zip(self.strides, shape, strict=True)
        reach = 1 + sum(abs(stride or 0) * max(size - 1, 0) for stride, size in known)
        free = iter(row_major([n for n, s in zip(shape, self.strides, strict=True) if s is None]))
        strides = [next(given, next(free) * reach) if s is None else s for s in self.strides]
        return tuple(strides), offset


def promise_of(type_: Attribute) -> Promise | None:
    """None for a type that is no ranked tensor or memref."""
    kind, shaped = type(type_), cast(Any, type_)
    if kind is not builtin.TensorType and kind is not builtin.MemRefType:
        return None
    shape = shaped.get_shape()
    if kind is builtin.TensorType or type(layout := shaped.layout) is builtin.NoneAttr:
        return Promise(type_, shape)
    if isinstance(layout, builtin.StridedLayoutAttr):
        return Promise(type_, shape, tuple(layout.get_strides()), layout.get_offset())
    return Promise(type_, shape, (None,) * len(shape), None)
