"""What a caller finds in a value, and when two such findings are the same."""

from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
from xdsl.dialects.builtin import AnyFloat, ComplexType
from xdsl.ir import Attribute

from xdsl_bufferization.checker.buffers import MemRef
from xdsl_bufferization.checker.faults import Fault, FaultKind, shape_text
from xdsl_bufferization.checker.formats import (
    HANDLE,
    ElementFormat,
    as_numbers,
    element_type,
    format_of,
)
from xdsl_bufferization.checker.memory import TrackedMemory
from xdsl_bufferization.checker.values import Array, Data, Shape

_RELATIVE_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Contents:
    """A result, an argument, a global or a printed value, as the program left it."""

    type: Attribute
    data: Data
    unspecified: Any = np.False_
    """The elements that two right programs need not agree on, such as addresses."""
    held: dict[Shape, "Contents | Fault"] = field(default_factory=dict[Shape, "Contents | Fault"])
    """For a buffer of buffers: what each holds, or the fault of reading it."""

    @property
    def is_undefined(self) -> Array:
        tainted = np.False_ if self.data.taint is None else self.data.taint != 0
        return np.broadcast_to(tainted & ~self.unspecified, self.data.shape)

    @property
    def is_comparable(self) -> Array:
        return ~(self.is_undefined | self.unspecified)


def contents_of(memory: TrackedMemory, name: str, value: Any, type_: Attribute) -> Contents | None:
    """None for a value that has no elements, such as a token."""
    if not isinstance(value, MemRef | Data):
        return None
    if isinstance(value, MemRef) and value.allocation.freed_by is not None:
        problem = f"{name} is a buffer that no longer exists"
        raise value.allocation.fault(FaultKind.USE_AFTER_FREE, problem)
    unspecified: Any = np.False_
    try:
        memory.check_readable(value.shape, value.dtype)
        if isinstance(value, MemRef):
            if (lent := value.allocation.unspecified) is not None:
                unspecified = value.bytes_in(lent)[value.locate(())].any(-1)
            value = memory.read(value)
    except Fault as fault:
        fault.problem = f"the caller, for {name}, {fault.problem}"
        raise
    if memory.exposed and value.dtype == np.int64:
        unspecified = unspecified | memory.are_addresses(value.values)
    contents = Contents(type_, value, unspecified)
    if value.dtype == HANDLE:
        for index in map(tuple, np.argwhere(contents.is_comparable).tolist()):
            inner = memory.value_of(int(value.values[index]["handle"]))
            try:
                if held := contents_of(memory, _named(name, index), inner, element_type(type_)):
                    contents.held[index] = held
            except Fault as fault:
                contents.held[index] = fault
    return contents


def _named(whole: str, index: Shape) -> str:
    return f"element {list(index)} of {whole}" if index else whole


def _first(marked: Any) -> Shape:
    return tuple(int(n) for n in np.unravel_index(np.argmax(marked), np.shape(marked)))


def check_defined(memory: TrackedMemory, name: str, got: Contents, where: Any = np.True_) -> None:
    if got.data.taint is not None and (undefined := got.is_undefined & where).any():
        index = _first(undefined)
        problem = f"{_named(name, index)} depends on memory that was never written"
        raise memory.uninitialized(int(got.data.taint[index]), problem)


def check_equal(memory: TrackedMemory, name: str, wanted: Contents, got: Contents) -> None:
    """Elements that `wanted` leaves undefined are not compared. `memory` is that of `got`."""
    if wanted.data.shape != got.data.shape:
        shapes = f"{shape_text(got.data.shape)}, not {shape_text(wanted.data.shape)}"
        raise Fault(FaultKind.WRONG_RESULT, f"{name} has the shape {shapes}")
    if wanted.data.dtype != got.data.dtype:
        raise Fault(FaultKind.WRONG_RESULT, f"{name} has the type {got.type}, not {wanted.type}")
    matters = wanted.is_comparable
    check_defined(memory, name, got, matters)
    if wanted.data.dtype == HANDLE:
        for index, held in wanted.held.items():
            if isinstance(held, Contents) and (found := got.held.get(index)) is not None:
                if isinstance(found, Fault):
                    raise found
                check_equal(memory, _named(name, index), held, found)
        return
    if not np.any((got.data.values != wanted.data.values) & matters):
        return
    old, new = as_numbers(wanted.data, wanted.type), as_numbers(got.data, wanted.type)
    # Vectors as elements have added their axes.
    matters = np.reshape(matters, np.shape(matters) + (1,) * (old.ndim - np.ndim(matters)))
    scalar_type = element_type(element_type(wanted.type))
    if (wrong := _differ(old, new, matters, scalar_type) & matters).any():
        index = _first(wrong)
        problem = f"{_named(name, index)} is {new[index]!s}, not {old[index]!s}"
        raise Fault(FaultKind.WRONG_RESULT, problem)


def _differ(old: Array, new: Array, matters: Array, type_: Any) -> Array:
    """Floats may differ by rounding, at the scale of the element or of the largest one.

    The second allows for a sum that nearly cancels. It does not cover a number that is too
    small to be left over from such a sum.
    """
    if type(type_) is ComplexType:
        type_ = cast(Any, type_).element_type
    if not isinstance(type_, AnyFloat):
        return np.asarray(old != new)
    with np.errstate(all="ignore"):
        epsilon = _epsilon(format_of(type_))
        old, new = old.astype(np.complex128), new.astype(np.complex128)
        error, size = np.abs(new - old), np.abs(old)
        same = (old == new) | (np.isnan(old) & np.isnan(new))
        close = np.isfinite(error) & (error <= max(_RELATIVE_TOLERANCE, epsilon) * size)
        rounding = epsilon * np.max(size, where=matters & np.isfinite(size), initial=0)
        cancelled = (error <= 2 * rounding) & (error >= rounding / 64)
        return ~(same | close | cancelled)


def _epsilon(format_: ElementFormat) -> float:
    """The gap between 1 and the next float, or 0 where rounding is too coarse to allow for."""
    if format_.bits < 16:
        return 0.0
    gaps = 0.5 ** np.arange(1, 60)
    return float(gaps[format_.decode(format_.encode(1 + gaps)) > 1][-1])
