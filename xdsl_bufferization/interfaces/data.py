"""Models of ops that read, write, view, make and free data.

One model serves an op on tensors and the same op on buffers. It holds no state about any one op.
"""

from collections.abc import Sequence
from enum import Flag, auto
from typing import Any, Self, cast

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.extents import Extent, extents_from, extents_like
from xdsl_bufferization.interfaces.slices import Index, Slice, constant_of
from xdsl_bufferization.interfaces.types import BufferType, is_buffer, is_tensor
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.ir.raw import operands_of


class Access(Flag):
    """What an op does with a tensor or buffer operand."""

    NONE = 0
    """It needs at most the shape, or only passes the operand on."""
    READ = auto()
    WRITE = auto()
    """It changes some elements, and the others keep their values."""
    REPLACE = auto()
    """Only as part of `OVERWRITE`."""
    FREE = auto()
    CAPTURE = auto()
    """It keeps the buffer itself, as a store of one buffer into another does."""
    ADDRESS = auto()
    """Its outcome depends on where the buffer lies."""
    INVARIANT = auto()
    """It relies on these bytes never changing while they are allocated."""

    UPDATE = READ | WRITE
    OVERWRITE = WRITE | REPLACE
    """It sets every element of the operand, or of its `part` where the model gives one."""
    ANY = READ | WRITE | FREE | CAPTURE | ADDRESS

    # `Flag` has these too, but ten times slower, and analyses use them on every operand.
    def __or__(self, other: Flag) -> Self:
        return _ACCESSES[self._value_ | other._value_]

    def __and__(self, other: Flag) -> Self:
        return _ACCESSES[self._value_ & other._value_]


_ACCESSES: list[Any] = [Access(bits) for bits in range(2 * Access.INVARIANT.value)]


class Model:
    """An op that defines no tensor or buffer. Unless you say otherwise, it reads its operands."""

    def accesses(self, op: Operation) -> Sequence[Access]:
        """One entry for each operand. Those for scalars are ignored."""
        return [Access.READ] * len(operands_of(op))

    def part(self, op: Operation, index: int) -> Slice | None:
        """The part of operand `index` that all accesses stay within. `None` is the whole."""
        return None

    def dense_operands(self, op: Operation) -> Sequence[int]:
        """The operands that it reads or writes only as buffers with the identity layout.

        A tensor that lies otherwise goes through a temporary. For a view, give `view_type`.
        """
        return ()

    def result_sizes(self, op: Operation, index: int) -> Sequence[Extent | None] | None:
        """The size of each dimension of the ranked result `index`, with `None` for what is unknown.

        Passes prove with it that shapes are equal, and compute sizes before the op runs.
        """
        return None

    def assumed_alignment(self, op: Operation, index: int) -> int:
        """How many bytes of alignment it relies on in operand `index`, beyond an element's."""
        alignment = op.properties.get("alignment")
        return alignment.value.data if isa(alignment, IntegerAttr) else 1

    def bufferize(
        self, op: Operation, operands: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[SSAValue]:
        """Builds the op on buffers, and returns what replaces each result. Does not erase `op`.

        `operands` are those of `op`, with a buffer of any layout in place of each tensor.
        """
        return builder.remake(op, operands, op.result_types).results


class DestinationModel(Model):
    """An op that writes into some operands. Each tensor result is its destination, updated.

    On buffers it is the same op without those results.
    """

    def destinations(self, op: Operation) -> Sequence[int]:
        """The operands that it writes, in the order of the results. By default, the last."""
        return (len(operands_of(op)) - 1,)

    def overwrites(self, op: Operation, destination: int) -> bool:
        """Whether it sets every element of the destination without reading any."""
        return False

    def is_elementwise(self, op: Operation, source: int, destination: int) -> bool:
        """Whether these two operands may be the very same buffer.

        That holds if each element of `source` is read only to compute the same element of
        `destination`, and before that is written.
        """
        return False

    def reads_destination(self, op: Operation, destination: int) -> bool:
        """Whether old elements go into the new ones. A masked store only lets them be."""
        return not self.overwrites(op, destination)

    def is_copy(self, op: Operation) -> bool:
        """Whether all that it does is to set its second operand to its first, of the same type."""
        return False

    def fill_value(self, op: Operation) -> SSAValue | None:
        """The scalar that it sets every element to, if that is all that it does."""
        return None

    def uniform_value(self, op: Operation) -> SSAValue | Attribute | None:
        """The scalar, or the constant, that every element of its result has, if there is one."""
        return self.fill_value(op)

    def result_sizes(self, op: Operation, index: int) -> Sequence[Extent | None] | None:
        written = [operands_of(op)[i] for i in self.destinations(op)]
        tensors = [result for result in op.results if is_tensor(result)]
        for result, destination in zip(tensors, filter(is_tensor, written), strict=False):
            if result.index == index:
                return extents_like(destination)
        return None

    def accesses(self, op: Operation) -> Sequence[Access]:
        accesses = [Access.READ] * len(operands_of(op))
        for index in self.destinations(op):
            accesses[index] = Access.OVERWRITE if self.overwrites(op, index) else Access.UPDATE
        return accesses

    def bufferize(
        self, op: Operation, operands: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[SSAValue]:
        old = operands_of(op)
        written = iter([operands[i] for i in self.destinations(op) if is_tensor(old[i])])
        others = [result.type for result in op.results if not is_tensor(result)]
        scalars = iter(builder.remake(op, operands, others).results)
        return [next(written if is_tensor(result) else scalars) for result in op.results]


class ViewModel(Model):
    """An op whose first result shows the memory of its first operand.

    For a rectangular part, give `slice` alone: the op becomes a `memref.subview`. Otherwise it
    becomes the same op on buffers, with the type that `view_type` gives.
    """

    def slice(self, op: Operation) -> Slice | None:
        """The part of the source that it shows, with sizes of 1 dropped to fit the result."""
        return None

    def is_reshape(self, op: Operation) -> bool:
        """Whether it shows all the elements of the source, in the same row-major order."""
        return False

    def is_cast(self, op: Operation) -> bool:
        """Whether it is a reshape that changes only what the type says of the shape."""
        return False

    def repeats_elements(self, op: Operation) -> bool:
        """Whether it may show one element of the source twice, and so cannot be written."""
        if (part := self.slice(op)) is None:
            return not self.is_reshape(op)
        axes = zip(part.strides, part.sizes, strict=True)
        return any(not constant_of(step) and constant_of(size) not in (0, 1) for step, size in axes)

    def view_type(self, op: Operation, source: BufferType) -> BufferType | None:
        """The result's type over such a source, or `None` if it needs the identity layout."""
        result = BufferType.of(op.results[0].type)._replace(space=source.space)
        if source.is_opaque:
            return None
        if (part := self.slice(op)) is not None:
            return part.view_type(source, result.shape)
        if self.is_reshape(op):
            return result.with_identity_layout() if source.is_identity else None
        return result.with_any_layout()

    def result_sizes(self, op: Operation, index: int) -> Sequence[Extent | None] | None:
        if index or (part := self.slice(op)) is None:
            return None
        shape = BufferType.of(op.results[0].type).shape
        return [part.sizes[axis] for axis in part.kept_dimensions(shape)]

    def accesses(self, op: Operation) -> Sequence[Access]:
        return [Access.NONE] + [Access.READ] * (len(operands_of(op)) - 1)

    def bufferize(
        self, op: Operation, operands: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[SSAValue]:
        """For an op on buffers, this builds the same view of another source."""
        if (part := self.slice(op)) is not None:
            return [builder.subview(operands[0], part, BufferType.of(op.results[0].type).shape)]
        result = self.view_type(op, BufferType.of(operands[0].type))
        assert result is not None
        return builder.remake(op, operands, [result.memref(), *op.result_types[1:]]).results


class NewTensorModel(Model):
    """An op whose tensor results each have memory of their own.

    Give `write`, or `write_results` for several results. Without either, they are undefined.
    An op that takes a tensor or buffer only for its shape must say that in `is_undefined`.
    For results with no rank, give `bufferize`, which must allocate them.
    """

    def sizes(
        self, op: Operation, operands: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[Index]:
        """Builds the size of each dimension of the first result. Prefer `result_sizes`.

        By default, dynamic ones are those of the first operand if that is a tensor, and else
        the last operands.
        """
        shape = BufferType.of(op.results[0].type).shape
        if None in shape and is_buffer(operands[0]):
            return builder.sizes(operands[0])
        dynamic = iter(operands[len(operands) - shape.count(None) :])
        return [next(dynamic) if size is None else size for size in shape]

    def result_sizes(self, op: Operation, index: int) -> Sequence[Extent | None] | None:
        if type(self).sizes is not NewTensorModel.sizes:
            return None
        result, operands = op.results[index], operands_of(op)
        if operands and is_tensor(operands[0]):
            return extents_like(operands[0])
        count = BufferType.of(result.type).shape.count(None)
        return extents_from(result, operands[len(operands) - count :])

    def write(
        self, op: Operation, operands: Sequence[SSAValue], buffer: SSAValue, builder: BufferBuilder
    ) -> None:
        """Builds the ops that put the result's elements into the new `buffer`."""
        if not self.is_undefined(op):
            raise BufferizationError.at(
                op,
                "has a NewTensorModel with no `write`, so what it computes would be lost. Give the "
                "model `write`, or an `is_undefined` that returns True.",
            )

    def write_results(
        self,
        op: Operation,
        operands: Sequence[SSAValue],
        buffers: Sequence[SSAValue],
        builder: BufferBuilder,
    ) -> Sequence[SSAValue]:
        """As `write`, with a buffer for each tensor result. Returns the other results, in order."""
        self.write(op, operands, buffers[0], builder)
        return ()

    def is_undefined(self, op: Operation) -> bool:
        """Whether the elements have no values yet."""
        kind, base = type(self), NewTensorModel
        if kind.write is not base.write or kind.write_results is not base.write_results:
            return False
        return not any(is_tensor(value) or is_buffer(value) for value in operands_of(op))

    def pieces(self, op: Operation) -> Sequence[Slice] | None:
        """For a concatenation, the part of the result that each operand is. They cover it."""
        return None

    def is_placeholder(self, op: Operation) -> bool:
        """Whether any tensor of its shape may stand in for the result, as for `tensor.empty`."""
        return self.is_undefined(op) and self.memory_space(op) is None

    def fill_value(self, op: Operation) -> SSAValue | None:
        """The scalar that every element has, if there is one."""
        return None

    def memory_space(self, op: Operation) -> Attribute | None:
        """Where the result must live. By default: with the first tensor operand, if any."""
        return None


class AllocationModel(Model):
    """An op whose one result is a new, uninitialized buffer, and which does nothing else."""

    def on_stack(self, op: Operation) -> bool:
        """Whether the memory goes away by itself, and must not be freed."""
        return False

    def dynamic_sizes(self, op: Operation) -> Sequence[SSAValue]:
        return operands_of(op)[: BufferType.of(op.results[0].type).shape.count(None)]

    def result_sizes(self, op: Operation, index: int) -> Sequence[Extent | None] | None:
        return extents_from(op.results[index], self.dynamic_sizes(op))

    def alignment(self, op: Operation) -> int | None:
        alignment = op.get_attr_or_prop("alignment")
        return cast(IntegerAttr, alignment).value.data if alignment is not None else None


class CopyModel(DestinationModel):
    """An op that copies its first operand to its second, and has finished when it ends."""

    def destinations(self, op: Operation) -> Sequence[int]:
        return (1,)

    def overwrites(self, op: Operation, destination: int) -> bool:
        return True

    def is_elementwise(self, op: Operation, source: int, destination: int) -> bool:
        return True

    def is_copy(self, op: Operation) -> bool:
        return True


class FreeModel(Model):
    """An op that frees its first operand, and does nothing else."""

    def accesses(self, op: Operation) -> Sequence[Access]:
        return [Access.FREE] + [Access.NONE] * (len(operands_of(op)) - 1)


class ChoiceModel(Model):
    """An op whose one result is one of its operands."""

    def choices(self, op: Operation) -> Sequence[int]:
        """The operands that it chooses from. By default, all but the first."""
        return range(1, len(operands_of(op)))

    def accesses(self, op: Operation) -> Sequence[Access]:
        return [Access.NONE] * len(operands_of(op))


class GlobalModel(Model):
    """An op whose one result is memory that lives as long as the program."""


class CloneModel(Model):
    """An op whose one result is a new heap buffer that starts with the first operand's contents.

    It cannot be moved or replaced as an allocation can.
    """

    def __init__(self, frees_source: bool = False) -> None:
        self.frees_source = frees_source

    def result_sizes(self, op: Operation, index: int) -> Sequence[Extent | None] | None:
        """A reallocation is given its size, and any other clone has that of its source."""
        if self.frees_source:
            return extents_from(op.results[index], operands_of(op)[1:])
        return extents_like(operands_of(op)[0])

    def assumed_alignment(self, op: Operation, index: int) -> int:
        """Its `alignment` is that of the result."""
        return 1

    def accesses(self, op: Operation) -> Sequence[Access]:
        source = Access.READ | Access.FREE if self.frees_source else Access.READ
        return [source] + [Access.NONE] * (len(operands_of(op)) - 1)


class AccessModel(Model):
    """An op that does one fixed thing to each of its first operands, and reads the others."""

    def __init__(self, *accesses: Access) -> None:
        self._leading = list(accesses)

    def accesses(self, op: Operation) -> Sequence[Access]:
        return self._leading + [Access.READ] * (len(operands_of(op)) - len(self._leading))
