"""Allocations, and buffers as strided views of their bytes."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from xdsl.ir import Operation

from xdsl_bufferization.checker.faults import Fault, FaultKind, mention
from xdsl_bufferization.checker.values import Array, Shape


class Storage(StrEnum):
    HEAP = "heap memory"
    STACK = "stack memory"
    GLOBAL = "a global"
    ARGUMENT = "an argument"
    TENSOR = "the memory of a tensor"


@dataclass(eq=False)
class Allocation:
    storage: Storage
    made_by: Operation
    address: int
    """Addresses grow and are never used again, so they also order allocations in time."""
    size: int
    holds_handles: bool
    content: Array
    taint: Array
    """One for each byte, so that views with other element types agree on what is defined."""
    read_only: bool = False
    label: str = ""
    freed_by: Operation | None = None
    given_up: bool = False
    """Lent to tensor ops as `writable` and not written since: it may hold anything."""

    def fault(self, kind: FaultKind, problem: str) -> Fault:
        """A fault that also tells where this memory came from and where it went."""
        if self.storage is Storage.ARGUMENT:
            notes = [f"the buffer is {self.label} of {mention(self.made_by)}"]
        else:
            notes = [f"{self.size} bytes allocated by {mention(self.made_by)}"]
        if self.freed_by is not None:
            verb = "freed by" if self.storage is Storage.HEAP else "released at the end of"
            notes.append(f"{verb} {mention(self.freed_by)}")
        return Fault(kind, problem, *notes)


@dataclass(frozen=True, eq=False)
class Buffer:
    """A memref at run time. `offset` and `strides` count elements from the byte `base`."""

    allocation: Allocation
    dtype: np.dtype[Any]
    shape: Shape
    strides: Shape
    offset: int = 0
    base: int = 0

    def view(self, shape: Sequence[int], strides: Sequence[int], offset: int) -> "Buffer":
        """Another view of the same memory. `offset` replaces this buffer's offset."""
        return Buffer(self.allocation, self.dtype, tuple(shape), tuple(strides), offset, self.base)

    @property
    def pointer(self) -> int:
        return self.allocation.address + self.base

    @property
    def size_in_bytes(self) -> int:
        return prod(self.shape) * self.dtype.itemsize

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
        if 0 in self.shape:
            return np.zeros(self.shape + sizes, dtype)
        width, scale = self.dtype.itemsize, memory.itemsize
        start = self.base + self.offset * width
        strides = (*[stride * width * scale for stride in self.strides], *steps)
        try:
            if start >= 0 and memory.size:
                return np.ndarray(self.shape + sizes, dtype, memory.data, start * scale, strides)
        except ValueError:
            pass  # NumPy found that the view does not fit
        problem = "uses a view that reaches outside its allocation"
        raise self.allocation.fault(FaultKind.OUT_OF_BOUNDS, problem)

    def overlaps(self, other: "Buffer") -> bool:
        return self.allocation is other.allocation and np.shares_memory(self.values, other.values)

    def is_same_view(self, other: "Buffer") -> bool:
        """Whether equal indices always give the same bytes."""
        return (
            self.allocation is other.allocation
            and (self.shape, self.dtype) == (other.shape, other.dtype)
            and self.base - other.base == (other.offset - self.offset) * self.dtype.itemsize
            and self.has_strides(other.strides)
        )

    def has_strides(self, strides: Sequence[int | None]) -> bool:
        """None stands for any stride. A stride that no index multiplies does not count."""
        return 0 in self.shape or all(
            wanted is None or wanted == stride or size == 1
            for wanted, stride, size in zip(strides, self.strides, self.shape, strict=True)
        )


def row_major(shape: Sequence[int]) -> Shape:
    return tuple(prod(shape[dim + 1 :]) for dim in range(len(shape)))
