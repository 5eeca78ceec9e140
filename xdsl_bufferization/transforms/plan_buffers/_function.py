"""The allocations of one function that may share memory, and where a pool for them can stand."""

from collections.abc import Iterator, Sequence
from typing import cast

from xdsl.ir import Attribute, Block, Operation, Region
from xdsl.traits import IsolatedFromAbove

from xdsl_bufferization.analysis.aliases import Aliases, Group
from xdsl_bufferization.analysis.call_graph import nested_ops, scopes_in
from xdsl_bufferization.analysis.lifetimes import Lifetime, is_free, lifetimes
from xdsl_bufferization.analysis.size_bounds import SizeBounds
from xdsl_bufferization.analysis.sizes import Size, Sizes, natural_alignment
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces.allocator import Allocator
from xdsl_bufferization.interfaces.data import Access, AllocationModel
from xdsl_bufferization.interfaces.registry import model_of
from xdsl_bufferization.interfaces.types import BufferType
from xdsl_bufferization.transforms.plan_buffers._packing import extent, pack
from xdsl_bufferization.transforms.plan_buffers._requests import (
    Pool,
    Request,
    Temporary,
    byte_buffer,
)

_NEEDS_ITS_OWN_ADDRESS = Access.CAPTURE | Access.ADDRESS | Access.INVARIANT


class FunctionBuffers:
    """Reads a function once. Its answers hold until the first request is bound.

    A *domain* is a region that one thread runs: the function's body, or a region of a parallel
    loop, an unknown op or an isolated one. Only requests of one domain may share bytes.
    """

    def __init__(self, aliases: Aliases, allocator: Allocator) -> None:
        self.aliases, self.order, self.allocator = aliases, aliases.order, allocator
        self.sizes = Sizes()
        self.bounds = SizeBounds(self.order, self.sizes)
        self.lifetimes = lifetimes(aliases)
        self._own_ops: dict[Attribute, type[Operation]] = {}
        self._domains: dict[Block, Region | None] = {}
        self._region_ends: dict[Region | None, int] = {}
        unreachable = set(self.order.unreachable)
        for block, loop in self.order.loop_of.items():
            if block.last_op is not None:
                self._region_ends[block.parent] = self.order.end(block.last_op)
            owner = cast(Operation, block.parent_op())
            outer = block.parent if owner is aliases.scope else self._domains[_block_of(owner)]
            if block in unreachable or outer is None:
                self._domains[block] = None
                continue
            while loop is not None and loop.op is None:
                loop = loop.parent
            is_parallel = loop is not None and loop.op is owner and loop.parallel
            starts_domain = is_parallel or owner.has_trait(IsolatedFromAbove)
            self._domains[block] = block.parent if starts_domain else outer

    def domain(self, op: Operation) -> Region | None:
        """None where `op` can never run."""
        return self._domains[_block_of(op)]

    def temporary(self, lifetime: Lifetime) -> Temporary | None:
        """The request for a dense heap allocation that any other bytes would serve as well."""
        buffer, op = lifetime.buffer, lifetime.buffer.op
        model, type_ = model_of(op), BufferType.of(buffer.type)
        if (
            not isinstance(model, AllocationModel)
            or model.on_stack(op)
            or lifetime.group.access & _NEEDS_ITS_OWN_ADDRESS
            or lifetime.outlives_iteration
            or not type_.is_identity
            or self.domain(op) is None
            or (size := self.sizes.bytes(buffer)) is None
            or size.factor < 0
            or not self._can_remake(op, type_.space)
        ):
            return None
        return Temporary(
            type=type_,
            size=size,
            alignment=max(model.alignment(op) or 1, natural_alignment(type_.element)),
            anchor=lifetime.anchor,
            first=lifetime.first,
            last=lifetime.last,
            lifetime=lifetime,
            sizes=model.dynamic_sizes(op),
        )

    def _can_remake(self, op: Operation, space: Attribute) -> bool:
        """Whether the allocator's op can stand for `op`: another kind may mean other memory."""
        if type(op) is memref.AllocOp:
            return not op.attributes
        if space not in self._own_ops:
            sample = self.allocator.allocate(byte_buffer(1, space).memref(), ())
            self._own_ops[space] = type(sample)
        return type(op) is self._own_ops[space]

    def is_in_loop(self, op: Operation) -> bool:
        """Whether a sequential loop of its own domain repeats `op`."""
        loop, domain = self.order.loop_around(op), self.domain(op)
        if loop is None or domain is None:
            return False
        return loop.start > self.order.position.get(cast(Operation, domain.parent), 0)

    def holds(self, block: Block, position: int) -> bool:
        """Whether `block` has not ended before `position`."""
        return position <= self.order.end(cast(Operation, block.last_op))

    def outwards(self, op: Operation) -> Iterator[Operation]:
        """`op`, then the ever earlier ops of its domain that must run before it can.

        They are the ops around it, and the end of the entry block of each region around it.
        """
        domain = self.domain(op)
        while True:
            yield op
            region = cast(Region, op.parent_region())
            if op.parent is not (entry := cast(Block, region.first_block)):
                yield cast(Operation, entry.last_op)
            if region is domain:
                return
            op = cast(Operation, region.parent)

    def reaches(self, anchor: Operation, position: int) -> bool:
        """Whether a value defined before `anchor` is in scope on all paths up to `position`."""
        block = _block_of(anchor)
        if block.prev_block is None:
            return position <= self._region_ends[block.parent]
        return self.holds(block, position)

    def anchor_outside_loops(self, anchor: Operation, last: int) -> Operation | None:
        """The latest place up from `anchor` that runs once in its domain and reaches `last`."""
        places = self.outwards(anchor)
        return next((p for p in places if not self.is_in_loop(p) and self.reaches(p, last)), None)

    def static_pool(self, members: Sequence[Request], name: str) -> Pool:
        """Packs static requests of one domain and memory space, given in the order of `first`."""
        items = [member.item() for member in members]
        offsets = pack(items)
        size, last = extent(items, offsets), max(member.last for member in members)
        anchor = self.anchor_outside_loops(members[0].anchor, last)
        assert anchor is not None
        return Pool(
            type=byte_buffer(size, members[0].type.space),
            size=Size(size),
            alignment=max(member.alignment for member in members),
            anchor=anchor,
            first=self.order.position[anchor],
            last=self._after_loops(members, anchor, last),
            members=members,
            offsets=offsets,
            name=name,
        )

    def _after_loops(self, members: Sequence[Request], anchor: Operation, last: int) -> int:
        start = self.order.position[anchor] - 1
        return max(last, *(self.order.needed_until(member.anchor, start) for member in members))


def frees_of(group: Group) -> list[Operation]:
    return [use.op for use in group.uses if is_free(use)] if Access.FREE in group.access else []


def allocates(module: Operation) -> bool:
    """Tells at little cost whether there is anything to plan."""
    ops = (op for scope in scopes_in(module) for op in nested_ops(scope))
    return any(op.results and isinstance(model_of(op), AllocationModel) for op in ops)


def _block_of(op: Operation) -> Block:
    return cast(Block, op.parent)
