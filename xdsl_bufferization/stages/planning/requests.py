"""What asks for memory: a temporary, a pool of requests, or a request of each parallel iteration.

A plan is a tree of requests, made without changing the IR. Each request is then given a buffer of
its type, either a new allocation or a view of its pool, and passes views on to its members. That is
called *binding* it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

from xdsl.dialects.builtin import i8
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufferization.analysis.lifetimes import Lifetime
from xdsl_bufferization.analysis.live_bytes import Bytes, SampleSizes
from xdsl_bufferization.analysis.packing import Item
from xdsl_bufferization.analysis.sizes import Size, round_up
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces.allocator import Allocator, with_alignment
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.interfaces.types import BufferType
from xdsl_bufferization.rewriting.allocation import reinterpret_dense
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.planning.early_sizes import EarlySizes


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

    @property
    def is_static(self) -> bool:
        return not self.size.unknowns

    def item(self) -> Item:
        """What a static request takes, with padding."""
        size = round_up(self.size.factor, self.alignment)
        return Item(self.first, self.last, size, self.alignment)

    def sampled(self, samples: SampleSizes) -> Bytes:
        """What it takes at each sample of the unknown sizes, with padding."""
        return samples.bytes(self.size, self.alignment)

    def is_known(self, early: EarlySizes) -> bool:
        return early.knows(self.size)

    def padded_bytes(self, early: EarlySizes, alignment: int) -> Index:
        """Builds its size, as a multiple of `alignment`."""
        size = early.bytes(self.size)
        return size if self.size.factor % alignment == 0 else early.round_up(size, alignment)

    def temporaries(self) -> Iterator["Temporary"]:
        """The allocations of the program that it replaces."""
        return iter(())

    def is_alone(self) -> bool:
        """Whether each value that may show one of its temporaries is plainly a view of it."""
        return all(len(one.lifetime.group.roots) == 1 for one in self.temporaries())

    def dynamic_sizes(self, builder: BufferBuilder) -> Sequence[SSAValue]:
        """Builds what the type's dynamic sizes need. It is called once, before `bind`."""
        return ()

    def bind(self, buffer: SSAValue, rewriter: IRRewriter) -> None:
        """Makes the program use `buffer`, which is defined right before `anchor`."""
        raise NotImplementedError

    def allocate(self, rewriter: IRRewriter, allocator: Allocator) -> SSAValue:
        """Binds it to an allocation of its own."""
        builder = rewriter.builder(self.anchor, allocator)
        if self.alignment > (allocator.alignment or 1):
            builder.allocator = with_alignment(allocator, self.alignment)
        op = builder.allocator.allocate(self.type.memref(), self.dynamic_sizes(builder))
        buffer = builder.insert(op).results[0]
        self.bind(buffer, rewriter)
        return buffer

    def place(self, pool: SSAValue, offset: Index, rewriter: IRRewriter) -> None:
        """Binds it to the bytes of `pool` from `offset` on."""
        builder = rewriter.builder(self.anchor)
        operands = (pool, builder.index(offset), *self.dynamic_sizes(builder))
        view = memref.ViewOp.create(operands=operands, result_types=[self.type.memref()])
        self.bind(builder.insert(view).results[0], rewriter)


@dataclass(eq=False, kw_only=True)
class Temporary(Request):
    """An allocation of the program. Once it is bound, its op is left without uses."""

    lifetime: Lifetime
    sizes: Sequence[SSAValue]

    def temporaries(self) -> Iterator["Temporary"]:
        yield self

    def dynamic_sizes(self, builder: BufferBuilder) -> Sequence[SSAValue]:
        return self.sizes

    def bind(self, buffer: SSAValue, rewriter: IRRewriter) -> None:
        old = self.lifetime.buffer
        if not any(buffer.uses):
            buffer.name_hint = old.name_hint
            cast(Operation, buffer.owner).location = old.op.location
        rewriter.replace_all_uses(old, buffer)
        rewriter.move_before(self.lifetime.anchor, self.lifetime.early_views)


@dataclass(eq=False, kw_only=True)
class Pool(Request):
    """Bytes that hold each member at its offset."""

    members: Sequence[Request]
    offsets: Sequence[Index]
    name: str = "pool"

    def temporaries(self) -> Iterator[Temporary]:
        for member in self.members:
            yield from member.temporaries()

    def bind(self, buffer: SSAValue, rewriter: IRRewriter) -> None:
        buffer.name_hint = self.name
        for member, offset in zip(self.members, self.offsets, strict=True):
            member.place(buffer, offset, rewriter)


@dataclass(eq=False, kw_only=True)
class TypedPool(Pool):
    """A buffer of its largest member's type, which the members use one after the other."""

    sizes: Sequence[SSAValue] = ()

    def dynamic_sizes(self, builder: BufferBuilder) -> Sequence[SSAValue]:
        return self.sizes

    def bind(self, buffer: SSAValue, rewriter: IRRewriter) -> None:
        for member in self.members:
            if member.type == self.type:
                member.bind(buffer, rewriter)
            else:
                bind_to_start_of(buffer, member, rewriter)


def bind_to_start_of(buffer: SSAValue, request: Request, rewriter: IRRewriter) -> None:
    """`buffer` is a whole allocation with the request's element type, and any shape."""
    builder = rewriter.builder(request.anchor)
    view = reinterpret_dense(builder, buffer, request.type, request.dynamic_sizes(builder))
    request.bind(view, rewriter)


def byte_buffer(size: int | None, space: Attribute) -> BufferType:
    return BufferType(i8, (size,), space=space)
