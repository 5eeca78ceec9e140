"""The ops that allocate, copy and free."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from numbers import Integral
from types import EllipsisType
from typing import cast

from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces.types import DEFAULT_SPACE
from xdsl_bufferization.ir.errors import BufferizationError


@dataclass(frozen=True, init=False)
class Allocator:
    """How passes get, copy and free memory. Override a method to use an op of your own.

    Each method returns one new op, not yet inserted. Give that op an `AllocationModel`,
    `CopyModel` or `FreeModel`, so that later passes understand it.
    """

    alignment: int | None = 64
    """In bytes. `None` leaves it to the back end."""
    memory_space: Attribute = DEFAULT_SPACE
    """Where tensors live unless the program says otherwise."""

    def __init__(
        self,
        *,
        alignment: int | EllipsisType | None = ...,
        memory_space: Attribute | EllipsisType = ...,
    ) -> None:
        """What is not given keeps the value that the class, or a subclass, sets."""
        check_allocator(
            None if alignment is ... else alignment,
            DEFAULT_SPACE if memory_space is ... else memory_space,
        )
        for name, value in (("alignment", alignment), ("memory_space", memory_space)):
            if value is not ...:
                object.__setattr__(self, name, value)

    def allocate(self, buffer_type: Attribute, sizes: Sequence[SSAValue]) -> Operation:
        """An op whose one result is a new buffer. `sizes` are the type's dynamic sizes."""
        alignment = IntegerAttr(self.alignment, i64) if self.alignment else None
        return memref.AllocOp(sizes, (), buffer_type, alignment)

    def copy(self, source: SSAValue, target: SSAValue) -> Operation:
        """An op that copies between two buffers of one shape, with any layouts."""
        return memref.CopyOp.create(operands=(source, target))

    def free(self, buffer: SSAValue) -> Operation:
        """An op that frees a heap buffer: one that `allocate` made, or one of the program's own."""
        return memref.DeallocOp.create(operands=(buffer,))


def is_alignment(value: object) -> bool:
    """Whether it is 0 or a power of two."""
    is_number = not isinstance(value, bool) and isinstance(value, Integral)
    return is_number and (number := int(cast(int, value))) >= 0 and number.bit_count() <= 1


def check_allocator(alignment: object, memory_space: object) -> None:
    """Refuses fields of an `Allocator` that would give invalid IR."""
    if alignment is not None and not is_alignment(alignment):
        raise BufferizationError.of_option(
            "alignment", "Allocator", alignment, "None, 0 or a power of two"
        )
    if not isinstance(memory_space, Attribute):
        raise BufferizationError.of_option(
            "memory_space", "Allocator", memory_space, "an attribute, such as IntegerAttr(1, i64)"
        )


def with_alignment(allocator: Allocator, alignment: int | None) -> Allocator:
    """Unlike `dataclasses.replace`, it works for a subclass with a constructor of its own."""
    aligned = copy(allocator)
    object.__setattr__(aligned, "alignment", alignment)
    return aligned
