"""A rectangular part of a tensor or buffer."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, IntegerAttr, IntegerType
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufferization.dialects.layouts import plus, times
from xdsl_bufferization.interfaces.types import BufferType, Numbers
from xdsl_bufferization.ir.raw import operands_of

Index = int | SSAValue
"""A number that is known now, or the value that holds it at run time."""


def constant_of(index: Index) -> int | None:
    if isinstance(index, int):
        return index
    op = index.owner
    if isinstance(op, Operation) and op.name == "arith.constant":
        value = op.properties["value"]
        return value.value.data if isinstance(value, IntegerAttr) else None
    return None


def static(indices: Sequence[Index]) -> Numbers:
    return tuple([index if type(index) is int else None for index in indices])


def mixed(numbers: Attribute, values: Sequence[SSAValue]) -> tuple[Index, ...]:
    """Reads a list as MLIR stores it: an array whose dynamic entries are taken from `values`."""
    rest = iter(values)
    array = cast(DenseArrayBase[IntegerType], numbers).get_values()
    return tuple([next(rest) if number == DYNAMIC_INDEX else number for number in array])


class Slice(NamedTuple):
    """In each dimension, the elements `offset + i * stride` for `i` below `size`."""

    offsets: tuple[Index, ...]
    sizes: tuple[Index, ...]
    strides: tuple[Index, ...]

    @staticmethod
    def box(offsets: Sequence[Index], sizes: Sequence[Index]) -> "Slice":
        """The slice with strides of 1."""
        return Slice(tuple(offsets), tuple(sizes), (1,) * len(offsets))

    @staticmethod
    def of(op: Operation, first: int = 1) -> "Slice":
        """The slice of an op like `memref.subview`, whose index operands start at `first`."""
        values = operands_of(op)[first:]
        lists: list[tuple[Index, ...]] = []
        for name in ("static_offsets", "static_sizes", "static_strides"):
            lists.append(mixed(op.properties[name], values))
            values = values[static(lists[-1]).count(None) :]
        return Slice(*lists)

    def kept_dimensions(self, shape: Numbers) -> list[int]:
        """The dimensions that remain where sizes of 1 are dropped to give `shape`."""
        kept: list[int] = []
        for dimension, size in enumerate(static(self.sizes)):
            if len(kept) < len(shape) and (size != 1 or shape[len(kept)] == 1):
                kept.append(dimension)
        return kept

    def view_type(self, source: BufferType, shape: Numbers) -> BufferType:
        """The type of this slice of `source`, seen with the given shape."""
        offset, outer = source.offset, source.all_strides
        for start, stride in zip(static(self.offsets), outer, strict=True):
            offset = plus(offset, times(start, stride))
        strides = [times(a, b) for a, b in zip(static(self.strides), outer, strict=True)]
        kept = tuple([strides[dimension] for dimension in self.kept_dimensions(shape)])
        return BufferType(source.element, shape, kept, offset, source.space)
