"""Allocations, and memrefs as views of their bytes."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Attribute, Operation

from xdsl_bufferization.checker.faults import Fault, FaultKind, mention
from xdsl_bufferization.checker.values import Array, Index, Shape


class MemoryKind(StrEnum):
    HEAP = "heap memory"
    STACK = "stack memory"
    GLOBAL = "a global"
    ARGUMENT = "an argument"
    ARENA = "an arena that the caller lent"
    TENSOR = "the memory of a tensor"


@dataclass(eq=False)
class TrackedAllocation:
    kind: MemoryKind
    made_by: Operation
    address: int
    """Addresses grow and are never used again, so they also order allocations in time."""
    size: int
    content: Array
    taint: Array
    """One for each byte, so that views with other element types agree on what is defined."""
    read_only: bool = False
    label: str = ""
    freed_by: Operation | None = None
    is_written: bool = False
    holds_handles: bool = False
    unspecified: Array | None = None
    """The bytes that were lent to tensor ops as `writable`, and not written since."""
    needed_alignment: int = 1
    """The largest alignment that an op has relied on."""

    def fault(self, kind: FaultKind, problem: str) -> Fault:
        """A fault that also tells where this memory came from and where it went."""
        if self.label:
            notes = [f"the buffer is {self.label} of {mention(self.made_by)}"]
        else:
            notes = [f"{self.size} bytes allocated by {mention(self.made_by)}"]
        if self.freed_by is not None:
            verb = "freed by" if self.kind is MemoryKind.HEAP else "released at the end of"
            notes.append(f"{verb} {mention(self.freed_by)}")
        return Fault(kind, problem, *notes)


class PositionTable(NamedTuple):
    """Where each element lies under a layout that has no strides, such as a tiled one."""

    layout: Attribute
    positions: Array


@dataclass(frozen=True, eq=False)
class MemRef:
    """A memref at run time. `offset`, `strides` and `table` count elements from the byte `base`.

    The elements at `index` are `values[locate(index)]`, and likewise for `taint` and `bytes_in`.
    """

    allocation: TrackedAllocation
    dtype: np.dtype[Any]
    shape: Shape
    strides: Shape
    offset: int = 0
    base: int = 0
    table: PositionTable | None = None
    """Takes the place of the strides."""

    def view(self, shape: Sequence[int], strides: Sequence[int], offset: int) -> "MemRef":
        """Another view of the same memory. `offset` replaces this buffer's offset."""
        if self.table is not None:
            problem = f"needs strides, and the layout {self.table.layout} has none"
            raise self.allocation.fault(FaultKind.WRONG_TYPE, problem)
        return MemRef(self.allocation, self.dtype, tuple(shape), tuple(strides), offset, self.base)

    @property
    def pointer(self) -> int:
        return self.allocation.address + self.base

    def address_of(self, index: Sequence[int]) -> int:
        if self.table is not None:
            return self.pointer + int(self.table.positions[tuple(index)]) * self.dtype.itemsize
        steps = sum(int(n) * stride for n, stride in zip(index, self.strides, strict=True))
        return self.pointer + (self.offset + steps) * self.dtype.itemsize

    @property
    def size_in_bytes(self) -> int:
        return prod(self.shape) * self.dtype.itemsize

    def locate(self, index: Index) -> Index:
        return index if self.table is None else (self.table.positions[index],)

    @cached_property
    def values(self) -> Array:
        return self._over(self.allocation.content, self.dtype, (), ())

    @cached_property
    def taint(self) -> Array:
        return self.bytes_in(self.allocation.taint)

    def bytes_in(self, shadow: Array) -> Array:
        """This view of an array with one entry for each byte. Its last axis is the byte."""
        return self._over(shadow, shadow.dtype, (self.dtype.itemsize,), (shadow.itemsize,))

    def _over(self, memory: Array, dtype: np.dtype[Any], sizes: Shape, steps: Shape) -> Array:
        shape, strides = self.shape, self.strides
        if self.table is not None:
            shape, strides = (int(self.table.positions.max(initial=-1)) + 1,), (1,)
        if 0 in shape:
            return np.zeros(shape + sizes, dtype)
        start = (self.base + self.offset * self.dtype.itemsize) * memory.itemsize
        width = self.dtype.itemsize * memory.itemsize
        # A stride that no index multiplies may be any number, also one too large for NumPy.
        in_bytes = [0 if n == 1 else s * width for n, s in zip(shape, strides, strict=True)]
        try:
            if start >= 0 and memory.size:
                return np.ndarray(shape + sizes, dtype, memory.data, start, (*in_bytes, *steps))
        except (ValueError, OverflowError):
            pass  # NumPy found that the view does not fit
        problem = "uses a view that reaches outside its allocation"
        raise self.allocation.fault(FaultKind.OUT_OF_BOUNDS, problem)

    def overlaps(self, other: "MemRef") -> bool:
        return self.allocation is other.allocation and np.shares_memory(self.values, other.values)

    @cached_property
    def overlaps_itself(self) -> bool:
        """Whether two of its elements share an address."""
        if 0 in self.shape:
            return False
        if self.table is not None:
            return np.unique(self.table.positions).size < prod(self.shape)
        reach = 0
        for stride, size in sorted(zip(map(abs, self.strides), self.shape, strict=True)):
            if size > 1 and stride <= reach:
                break
            reach += stride * (size - 1)
        else:
            return False  # each stride steps over all that the smaller ones reach
        if any(n > 1 and not stride for n, stride in zip(self.shape, self.strides, strict=True)):
            return True
        positions = np.tensordot(self.strides, np.indices(self.shape), 1)
        return np.unique(positions).size < prod(self.shape)

    def is_same_view(self, other: "MemRef") -> bool:
        """Whether equal indices always give the same bytes."""
        return (
            self.allocation is other.allocation
            and (self.shape, self.dtype) == (other.shape, other.dtype)
            and self.table is other.table
            and self.base - other.base == (other.offset - self.offset) * self.dtype.itemsize
            and self.has_strides(other.strides)
        )

    def has_strides(self, strides: Sequence[int | None]) -> bool:
        """None stands for any stride. A stride that no index multiplies does not count."""
        return 0 in self.shape or all(
            wanted is None or wanted == stride or size == 1
            for wanted, stride, size in zip(strides, self.strides, self.shape, strict=True)
        )


def all_bytes(allocation: TrackedAllocation) -> MemRef:
    return MemRef(allocation, np.dtype(np.uint8), (allocation.size,), (1,))


def row_major(shape: Sequence[int]) -> Shape:
    return tuple(prod(shape[dim + 1 :]) for dim in range(len(shape)))
