"""Builds buffer ops before a given op, with that op's location."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeVar

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufferization.dialects import arith, linalg, memref
from xdsl_bufferization.interfaces.allocator import Allocator
from xdsl_bufferization.interfaces.slices import Index, Slice, static
from xdsl_bufferization.interfaces.types import BufferType, Numbers

_Op = TypeVar("_Op", bound=Operation)
_INDEX = IndexType()


@lru_cache(maxsize=4096)
def index_array(numbers: tuple[int, ...]) -> Attribute:
    return DenseArrayBase.from_list(i64, numbers)


@lru_cache(maxsize=256)
def segment_sizes(*sizes: int) -> Attribute:
    return DenseArrayBase.from_list(i32, sizes)


def split(indices: Sequence[Index]) -> tuple[Attribute, list[SSAValue]]:
    """A list as MLIR stores it: an array of the static entries, and the dynamic ones."""
    numbers = tuple([i if isinstance(i, int) else DYNAMIC_INDEX for i in indices])
    return index_array(numbers), [i for i in indices if not isinstance(i, int)]


def slice_properties(part: Slice) -> tuple[dict[str, Attribute], list[SSAValue]]:
    """The properties and the index operands of an op like `memref.subview`."""
    (offsets, a), (sizes, b), (strides, c) = map(split, part)
    properties = {
        "static_offsets": offsets,
        "static_sizes": sizes,
        "static_strides": strides,
        "operandSegmentSizes": segment_sizes(1, len(a), len(b), len(c)),
    }
    return properties, [*a, *b, *c]


class BufferBuilder:
    """Inserts new ops right before `anchor`. Allocations and copies go through the allocator."""

    def __init__(
        self,
        anchor: Operation,
        allocator: Allocator,
        on_insert: Callable[[Operation], None] | None = None,
    ) -> None:
        self.anchor = anchor
        self.allocator = allocator
        self.on_insert = on_insert
        """Tells the listeners of the walk."""

    def before(self, anchor: Operation) -> "BufferBuilder":
        """A builder like this one for another place, such as the body of a new op."""
        return BufferBuilder(anchor, self.allocator, self.on_insert)

    def _inserted(self, op: _Op) -> _Op:
        if self.on_insert is not None:
            self.on_insert(op)
        return op

    def insert(self, op: _Op) -> _Op:
        assert self.anchor.parent is not None
        op.location = self.anchor.location
        self.anchor.parent.insert_op_before(op, self.anchor)
        return self._inserted(op)

    def remake(
        self, op: Operation, operands: Sequence[SSAValue], result_types: Sequence[Attribute]
    ) -> Operation:
        """An op like `op` with other operands and results. It takes over the regions of `op`."""
        regions = [op.detach_region(0) for _ in op.regions]
        return self.insert(
            type(op).create(
                operands=operands,
                result_types=result_types,
                properties=op.properties,
                attributes=op.attributes,
                regions=regions,
            )
        )

    def index(self, index: Index) -> SSAValue:
        """`index` as a value."""
        if not isinstance(index, int):
            return index
        value = {"value": IntegerAttr(index, _INDEX)}
        return self.insert(arith.ConstantOp.create(result_types=[_INDEX], properties=value)).result

    def add(self, a: Index, b: Index) -> Index:
        if isinstance(a, int) and isinstance(b, int):
            return a + b
        if a == 0 or b == 0:
            return b if a == 0 else a
        return self.insert(arith.AddiOp(self.index(a), self.index(b))).result

    def multiply(self, a: Index, b: Index) -> Index:
        if isinstance(a, int) and isinstance(b, int):
            return a * b
        if a == 1 or b == 1:
            return b if a == 1 else a
        return self.insert(arith.MuliOp(self.index(a), self.index(b))).result

    def size(self, buffer: SSAValue, dimension: int) -> Index:
        shape = BufferType.of(buffer.type).shape
        if (size := shape[dimension]) is not None:
            return size
        if type(allocation := buffer.owner) is memref.AllocOp:
            return allocation.operands[shape[:dimension].count(None)]
        operands = (buffer, self.index(dimension))
        return self.insert(memref.DimOp.create(operands=operands, result_types=[_INDEX])).result

    def sizes(self, buffer: SSAValue) -> list[Index]:
        shape = BufferType.of(buffer.type).shape
        return [self.size(buffer, i) if n is None else n for i, n in enumerate(shape)]

    def allocate(self, buffer_type: BufferType, sizes: Sequence[Index]) -> SSAValue:
        """A new buffer. `sizes` has an entry for each dimension, static ones too."""
        pairs = zip(sizes, buffer_type.shape, strict=True)
        dynamic = [self.index(size) for size, known in pairs if known is None]
        return self.insert(self.allocator.allocate(buffer_type.memref(), dynamic)).results[0]

    def allocate_like(self, buffer: SSAValue) -> SSAValue:
        """A new buffer with the shape and memory space of `buffer`, and the identity layout."""
        return self.allocate(BufferType.of(buffer.type).with_identity_layout(), self.sizes(buffer))

    def copy(self, source: SSAValue, target: SSAValue, why: str = "") -> None:
        """`why` ends the sentence "... because", which the option `explain` prints."""
        self.insert(self.allocator.copy(source, target))

    def fill(self, scalar: SSAValue, buffer: SSAValue) -> None:
        self.insert(linalg.FillOp((scalar,), (buffer,), ()))

    def cast(self, buffer: SSAValue, buffer_type: Attribute) -> SSAValue:
        """`buffer` as another type, which must be true of it."""
        if buffer.type is buffer_type or buffer.type == buffer_type:
            return buffer
        return self.insert(memref.CastOp.create(operands=[buffer], result_types=[buffer_type])).dest

    def reinterpret(
        self, buffer: SSAValue, view: BufferType, sizes: Sequence[Index], strides: Sequence[Index]
    ) -> SSAValue:
        """Another view of the allocation of `buffer`. A dynamic offset in `view` is 0."""
        return reinterpret_at(self, buffer, view.memref(), view.offset or 0, sizes, strides)

    def subview(self, buffer: SSAValue, part: Slice, shape: Numbers) -> SSAValue:
        """The view of `part`, with sizes of 1 dropped as `shape` drops them."""
        source, kept = BufferType.of(buffer.type), part.kept_dimensions(shape)
        sizes = list(part.sizes)
        for dimension, size in zip(kept, shape, strict=True):
            # The verifier wants a size to be static exactly where the type's is.
            sizes[dimension] = self.index(sizes[dimension]) if size is None else size
        # An empty part may start at the very end, which the verifier takes only from a value.
        starts = list(part.offsets)
        for dimension, extent in enumerate(source.shape):
            if extent and starts[dimension] == extent:
                starts[dimension] = self.index(extent)
        part = part._replace(offsets=tuple(starts))
        wanted = part.view_type(source, shape)
        part = part._replace(sizes=tuple(sizes))
        full = part.view_type(source, static(sizes))
        if _verifier_finds(wanted, full):
            return self._subview(buffer, part, wanted)
        whole = self._subview(buffer, part, full)
        _, offset, *numbers = self.insert(memref.ExtractStridedMetaDataOp(whole)).results
        strides = [numbers[len(sizes) + dimension] for dimension in kept]
        kept_sizes = [sizes[dimension] for dimension in kept]
        return reinterpret_at(self, whole, wanted.memref(), offset, kept_sizes, strides)

    def _subview(self, buffer: SSAValue, part: Slice, view: BufferType) -> SSAValue:
        properties, indices = slice_properties(part)
        op = memref.SubviewOp.create(
            operands=[buffer, *indices], result_types=[view.memref()], properties=properties
        )
        return self.insert(op).result


def _verifier_finds(reduced: BufferType, full: BufferType) -> bool:
    """Whether MLIR takes `reduced` as `full` with sizes of 1 dropped.

    Of the dimensions of size 1 that share a stride, it drops the first. So it does not take
    `1x2, strided<[2, 1]>` from `1x2x1, strided<[2, 1, 2]>`.
    """
    surplus = Counter(full.all_strides) - Counter(reduced.all_strides)
    kept: list[int | None] = []
    for size, stride in zip(full.shape, full.all_strides, strict=True):
        if size == 1 and surplus[stride]:
            surplus[stride] -= 1
        else:
            kept.append(stride)
    return kept == list(reduced.all_strides)


def reinterpret_at(
    builder: BufferBuilder,
    buffer: SSAValue,
    type_: Attribute,
    offset: Index,
    sizes: Sequence[Index],
    strides: Sequence[Index],
) -> SSAValue:
    """Each entry is made a value where `type_` leaves it dynamic."""
    view = BufferType.of(type_)
    given = ((offset,), sizes, strides)
    static = ((view.offset,), view.shape, view.all_strides)
    lists = (
        tuple(builder.index(i) if n is None else n for i, n in zip(*pair, strict=True))
        for pair in zip(given, static, strict=True)
    )
    properties, indices = slice_properties(Slice(*lists))
    op = memref.ReinterpretCastOp.create(
        operands=[buffer, *indices], result_types=[type_], properties=properties
    )
    return builder.insert(op).result
