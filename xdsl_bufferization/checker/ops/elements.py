"""Checked access to the elements and slices of a tensor or a buffer."""

from collections.abc import Sequence
from operator import mul
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Attribute, Operation

from xdsl_bufferization.checker.buffers import MemRef
from xdsl_bufferization.checker.faults import Fault, FaultKind, shape_text
from xdsl_bufferization.checker.formats import (
    HANDLE,
    is_number,
    is_vector,
    pack_vectors,
    static_shape,
    unpack_vectors,
)
from xdsl_bufferization.checker.machine import Machine
from xdsl_bufferization.checker.ops.operands import (
    alignment_of,
    attribute,
    filled_in,
    numbers,
    split,
)
from xdsl_bufferization.checker.values import Data, Index, Shape

Container = Data | MemRef


def out_of_bounds(container: Container, what: str) -> Fault:
    problem = f"reaches {what} of the shape {shape_text(container.shape)}"
    if isinstance(container, MemRef):
        return container.allocation.fault(FaultKind.OUT_OF_BOUNDS, problem)
    return Fault(FaultKind.OUT_OF_BOUNDS, problem)


def in_bounds(container: Container, index: Sequence[Any]) -> Index:
    for dim, (place, size) in enumerate(zip(index, container.shape, strict=True)):
        low = high = place
        if isinstance(place, np.ndarray):
            places: Any = place  # pyright: ignore[reportUnknownVariableType]
            low, high = places.min(initial=0), places.max(initial=-1)
        if low < 0 or high >= size:
            raise out_of_bounds(container, f"index {low if low < 0 else high} in dimension {dim}")
    return tuple(index)


def position(machine: Machine, container: Container, indices: Sequence[Data]) -> Index:
    return in_bounds(container, [machine.defined(index) for index in indices])


def read(machine: Machine, container: Container, index: Index = ()) -> Data:
    if isinstance(container, MemRef):
        return machine.memory.read(container, index)
    return container.at(index)


def write(machine: Machine, container: Container, data: Data, index: Index = ()) -> list[Data]:
    """Gives the op's results: the new tensor, or nothing for a buffer."""
    if isinstance(container, MemRef):
        machine.memory.write(container, data, index)
        return []
    machine.reserve(container.shape, container.values.itemsize)
    return [container.updated(index, data)]


def as_element(machine: Machine, value: Any, dtype: np.dtype[Any]) -> Data:
    """Packs a vector, a memref or another value that is no number into one element."""
    if is_number(dtype):
        return value
    if is_vector(dtype):
        return pack_vectors(value, dtype)
    return Data(np.array((machine.memory.handle_for(value),), HANDLE))


def from_element(machine: Machine, element: Data, type_: Attribute) -> Any:
    if is_number(element.dtype):
        return element
    if is_vector(element.dtype):
        return unpack_vectors(element, static_shape(type_))
    return machine.memory.value_of(int(machine.defined(element)["handle"]))


def check_alignment(machine: Machine, op: Operation, container: Container, index: Index) -> None:
    """`op` may promise an alignment for the element at `index`, where its access starts."""
    if isinstance(container, MemRef) and (alignment := machine.once(op, alignment_of)) > 1:
        starts = [np.ravel(places) for places in np.broadcast_arrays(*index)]
        for point in zip(*starts, strict=True) if index else [()]:
            address = container.address_of(point)
            machine.memory.check_aligned(container.allocation, address, alignment)


def load(machine: Machine, op: Operation, container: Container, index: Index) -> list[Any]:
    return [from_element(machine, read(machine, container, index), op.results[0].type)]


def store(machine: Machine, value: Any, container: Container, index: Index) -> list[Data]:
    return write(machine, container, as_element(machine, value, container.dtype), index)


class ConcreteSlice(NamedTuple):
    offsets: Shape
    sizes: Shape
    strides: Shape

    @staticmethod
    def of(machine: Machine, op: Operation, dynamic: Sequence[Data]) -> "ConcreteSlice":
        """`dynamic` are the operands that give offsets, sizes and strides."""
        static = machine.once(op, _static_slice)
        lists = filled_in([n for part in static for n in part], machine.integers(dynamic))
        return ConcreteSlice(*map(tuple, split(lists, map(len, static))))

    def within(self, container: Container) -> "ConcreteSlice":
        for dim, (offset, size, stride, bound) in enumerate(
            zip(*self, container.shape, strict=True)
        ):
            last = offset + (size - 1) * stride
            if size < 0 or (size and not (0 <= offset < bound and 0 <= last < bound)):
                raise out_of_bounds(container, f"indices {offset} to {last} in dimension {dim}")
        return self

    def view_of(self, buffer: MemRef) -> MemRef:
        shift = sum(map(mul, self.offsets, buffer.strides))
        strides = list(map(mul, self.strides, buffer.strides))
        return buffer.view(self.sizes, strides, buffer.offset + shift)

    def reduced_view_of(self, buffer: MemRef, kept: Sequence[int]) -> MemRef:
        """The view with only the dimensions `kept`."""
        view = self.view_of(buffer)
        return view.view(
            [view.shape[d] for d in kept], [view.strides[d] for d in kept], view.offset
        )

    @property
    def elements(self) -> Index:
        ranges = zip(*self, strict=True)
        if all(stride > 0 for stride in self.strides):
            return tuple(slice(start, start + size * step, step) for start, size, step in ranges)
        return np.ix_(*[start + step * np.arange(size) for start, size, step in ranges])


def _static_slice(op: Operation) -> list[list[int]]:
    return [numbers(attribute(op, f"static_{part}")) for part in ("offsets", "sizes", "strides")]


def kept_dimensions(op: Operation) -> list[int]:
    """The dimensions of a slice that remain in its result, which may drop sizes of 1."""
    sizes, shape = _static_slice(op)[1], static_shape(op.results[0].type)
    kept: list[int] = []
    for dim, size in enumerate(sizes):
        can_drop = size == 1 and len(sizes) - dim > len(shape) - len(kept)
        if not can_drop or shape[len(kept) : len(kept) + 1] == (1,):
            kept.append(dim)
    return kept
