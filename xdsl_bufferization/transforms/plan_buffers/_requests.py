"""What asks for memory: a temporary, a pool of requests, or a request of each parallel iteration.

A plan is a tree of requests, made without changing the IR. Each request is then given a buffer of
its type, either a new allocation or a view of its pool, and passes views on to its members.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import cast

from xdsl.dialects.builtin import IndexType, i8
from xdsl.ir import Attribute, Block, Operation, SSAValue

from xdsl_bufferization.analysis.lifetimes import Lifetime
from xdsl_bufferization.analysis.sizes import Size, round_up
from xdsl_bufferization.compat.ir_tree import move_before
from xdsl_bufferization.dialects import arith, memref
from xdsl_bufferization.interfaces.allocator import Allocator, with_alignment
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.interfaces.types import BufferType
from xdsl_bufferization.transforms.plan_buffers._packing import Item


@dataclass(eq=False, kw_only=True)
class Request:
    """Needs a buffer right before `anchor`, and its bytes from position `first` to `last`."""

    type: BufferType
    size: Size
    """In bytes. For a dynamic type it is static where it is an upper bound."""
    alignment: int
    anchor: Operation
    first: int
    last: int

    def item(self, unknown: int = 1) -> Item:
        """What it takes where each unknown size is `unknown`, with padding."""
        size = self.size.factor * unknown ** len(self.size.unknowns)
        return Item(self.first, self.last, round_up(size, self.alignment), self.alignment)

    def temporaries(self) -> Iterator["Temporary"]:
        raise NotImplementedError

    def is_alone(self) -> bool:
        """Whether each value that may show one of its temporaries is plainly a view of it."""
        return all(len(one.lifetime.group.roots) == 1 for one in self.temporaries())

    def dynamic_sizes(self, builder: BufferBuilder) -> Sequence[SSAValue]:
        """Builds what the type's dynamic sizes need. It is called once, before `bind`."""
        return ()

    def bind(self, buffer: SSAValue, allocator: Allocator) -> None:
        """Makes the program use `buffer`, which is defined right before `anchor`."""
        raise NotImplementedError

    def allocate(self, allocator: Allocator) -> SSAValue:
        """Binds it to an allocation of its own."""
        builder = self.builder(allocator)
        if self.alignment > (allocator.alignment or 1):
            builder.allocator = with_alignment(allocator, self.alignment)
        op = builder.allocator.allocate(self.type.memref(), self.dynamic_sizes(builder))
        self.bind(buffer := builder.insert(op).results[0], allocator)
        return buffer

    def place(self, pool: SSAValue, offset: Index, allocator: Allocator) -> None:
        """Binds it to the bytes of `pool` from `offset` on."""
        builder = self.builder(allocator)
        operands = (pool, builder.index(offset), *self.dynamic_sizes(builder))
        view = memref.ViewOp.create(operands=operands, result_types=[self.type.memref()])
        self.bind(builder.insert(view).results[0], allocator)

    def builder(self, allocator: Allocator) -> BufferBuilder:
        return BufferBuilder(self.anchor, allocator)


@dataclass(eq=False, kw_only=True)
class Temporary(Request):
    """An allocation of the program. Once it is bound, its op is left without uses."""

    lifetime: Lifetime
    sizes: Sequence[SSAValue]

    def temporaries(self) -> Iterator["Temporary"]:
        yield self

    def dynamic_sizes(self, builder: BufferBuilder) -> Sequence[SSAValue]:
        return self.sizes

    def bind(self, buffer: SSAValue, allocator: Allocator) -> None:
        old = self.lifetime.buffer
        if not any(buffer.uses):
            buffer.name_hint = old.name_hint
            cast(Operation, buffer.owner).location = old.op.location
        old.replace_all_uses_with(buffer)
        move_before(self.lifetime.anchor, self.lifetime.early_views)


@dataclass(eq=False, kw_only=True)
class Pool(Request):
    """Bytes that hold each member at its offset."""

    members: Sequence[Request]
    offsets: Sequence[Index]
    name: str = "pool"

    def temporaries(self) -> Iterator[Temporary]:
        for member in self.members:
            yield from member.temporaries()

    def bind(self, buffer: SSAValue, allocator: Allocator) -> None:
        buffer.name_hint = self.name
        for member, offset in zip(self.members, self.offsets, strict=True):
            member.place(buffer, offset, allocator)


@dataclass(eq=False, kw_only=True)
class TypedPool(Pool):
    """A buffer of its largest member's type, which the members use one after the other."""

    sizes: Sequence[SSAValue] = ()

    def dynamic_sizes(self, builder: BufferBuilder) -> Sequence[SSAValue]:
        return self.sizes

    def bind(self, buffer: SSAValue, allocator: Allocator) -> None:
        for member in self.members:
            if member.type == self.type:
                member.bind(buffer, allocator)
            else:
                own, builder = member.type, member.builder(allocator)
                sizes, strides = (cast(Sequence[int], n) for n in (own.shape, own.all_strides))
                member.bind(builder.reinterpret(buffer, own, sizes, strides), allocator)


@dataclass(eq=False, kw_only=True)
class PerIteration(Request):
    """Bytes with a part for each iteration of the parallel loop `anchor`."""

    each: Request
    ranges: Sequence[range] = field(repr=False)

    def temporaries(self) -> Iterator[Temporary]:
        return self.each.temporaries()

    def bind(self, buffer: SSAValue, allocator: Allocator) -> None:
        buffer.name_hint = "per_iteration"
        builder, offset = self.each.builder(allocator), cast(Index, 0)
        counters = cast(Block, self.anchor.regions[0].first_block).args
        for axis, (counter, values) in enumerate(zip(counters, self.ranges, strict=False)):
            number = builder.index(builder.add(counter, -values.start))
            if values.step != 1:
                number = builder.insert(arith.DivUIOp(number, builder.index(values.step))).result
            stride = self.each.item().size * prod(map(len, self.ranges[axis + 1 :]))
            part = builder.insert(arith.MuliOp(number, builder.index(stride), IndexType()))
            offset = builder.add(offset, part.result)
        self.each.place(buffer, offset, allocator)


def byte_buffer(size: int | None, space: Attribute) -> BufferType:
    return BufferType(i8, (size,), space=space)
