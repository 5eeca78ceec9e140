"""The allocations of one function that may share memory, and where a pool for them can stand."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import cast

from xdsl.ir import Block, Operation, Region
from xdsl.traits import IsolatedFromAbove, IsTerminator

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.availability import CodeMotion
from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.escape import FREES, Escape
from xdsl_bufferization.analysis.groups import Group
from xdsl_bufferization.analysis.lifetimes import Lifetime, Lifetimes
from xdsl_bufferization.analysis.order import Loop
from xdsl_bufferization.analysis.packing import Item, pack
from xdsl_bufferization.analysis.scopes import nested_ops
from xdsl_bufferization.analysis.size_bounds import SizeBounds
from xdsl_bufferization.analysis.size_guards import SizeGuards
from xdsl_bufferization.analysis.sizes import (
    MOST_BYTES,
    OTHER_INTEGER_OPS,
    Size,
    Sizes,
    is_arithmetic,
    natural_alignment,
)
from xdsl_bufferization.analysis.stand_ins import StandIns
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces.allocator import Allocator
from xdsl_bufferization.interfaces.data import Access, AllocationModel, ViewModel
from xdsl_bufferization.interfaces.types import BufferType, is_buffer
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.planning.early_sizes import EarlySizes, SizeInputs
from xdsl_bufferization.stages.planning.requests import Temporary

_TOLERATED = FREES | {Escape.RETURNED}
_MOST_IN_ALL = 1 << 62
_MOST_OPS_BETWEEN = 256
_MOST_SPARE_BYTES = 1 << 18
"""A bound may be far above every size that occurs, so only a small one is worth its memory."""


class FunctionBuffers:
    """Reads a function once. Its answers hold until the first request is bound.

    A *domain* is a region that one thread runs: the function's body, or a region of a parallel
    loop, a task, an unknown op or an isolated one. Only requests of one domain may share bytes.
    """

    def __init__(
        self,
        aliases: Aliases,
        rewriter: IRRewriter,
        allocator: Allocator,
        effort: int = 1,
        ignores_addresses: bool = False,
    ) -> None:
        self.rewriter = rewriter
        self.aliases, self.order, self.allocator = aliases, aliases.order, allocator
        self.sizes = Sizes()
        self.bounds = SizeBounds(self.order, self.sizes)
        self.size_inputs = SizeInputs(aliases, self.sizes)
        self.lifetimes = Lifetimes(aliases).of_new_buffers()
        self._stand_ins = StandIns(aliases, allocator)
        self._effort = effort
        self._tolerated = (
            _TOLERATED | {Escape.ADDRESS_COMPARED} if ignores_addresses else _TOLERATED
        )
        self._most_bytes = min(MOST_BYTES, _MOST_IN_ALL // max(len(self.lifetimes), 1))
        self._packed: dict[tuple[Item, ...], list[int]] = {}
        self._domains: dict[Block, Region | None] = {}
        self._region_ends: dict[Region | None, int] = {}
        unreachable = set(self.order.unreachable)
        for block in self.order.loop_of:
            if block.last_op is not None:
                self._region_ends[block.parent] = self.order.end(block.last_op)
            self._domains[block] = None if block in unreachable else self._find_domain(block)

    def _find_domain(self, block: Block) -> Region | None:
        owner = cast(Operation, block.parent_op())
        if owner is self.aliases.scope:
            return block.parent
        if (outer := self._domains[block_of(owner)]) is None:
            return None
        loop = self.order.loop_of[block]
        while loop is not None and loop.op is None:
            loop = loop.parent
        is_parallel = loop is not None and loop.op is owner and loop.parallel
        return block.parent if is_parallel or owner.has_trait(IsolatedFromAbove) else outer

    def domain(self, op: Operation) -> Region | None:
        """None where `op` can never run."""
        return self._domains.get(block_of(op))

    def can_hold_pool(self, op: Operation) -> bool:
        """Whether `op` can run, in a block that has a place for a free after its last real op."""
        end = cast(Operation, block_of(op).last_op)
        return self.domain(op) is not None and end.has_trait(IsTerminator)

    @cached_property
    def _given_to_recursions(self) -> set[Group]:
        """Those with several buffer results."""
        calls = filter(self.aliases.enters_recursion, self.order.ops)
        return {
            self.aliases.group(value)
            for call in calls
            if sum(map(is_buffer, call.results)) > 1
            for value in filter(is_buffer, operands_of(call))
        }

    def temporary(self, lifetime: Lifetime) -> Temporary | None:
        """The request for a heap allocation that any other bytes would serve as well."""
        buffer, op = lifetime.buffer, lifetime.buffer.op
        model, type_ = model_of(op), BufferType.of(buffer.type)
        # A clone or a call makes its own memory, and the stack has no frees.
        if not isinstance(model, AllocationModel) or model.on_stack(op):
            return None
        # Once it is out of sight, its last use is unknown.
        if not lifetime.group.escapes <= self._tolerated:
            return None
        # No address tells deallocation which results of such a call are views of one pool.
        if lifetime.group in self._given_to_recursions:
            return None
        # The next iteration would overwrite what it is about to read.
        if lifetime.outlives_iteration:
            return None
        # A view of bytes has the identity layout, and no attributes.
        if not self.can_hold_pool(op) or not self._stand_ins.is_interchangeable(buffer):
            return None
        # The size of its pool must fit in a memref type.
        size = self.sizes.bytes(buffer)
        if size is None or not 0 <= size.factor <= self._most_bytes:
            return None
        wishes = model.alignment(op) or 1, lifetime.group.alignment
        return Temporary(
            type=type_,
            size=size,
            alignment=max(natural_alignment(type_.element), *wishes),
            anchor=lifetime.anchor,
            first=lifetime.first,
            last=lifetime.last,
            lifetime=lifetime,
            sizes=model.dynamic_sizes(op),
        )

    def bound_for_loop(self, temporary: Temporary, slices: bool) -> Size | None:
        """One size for a temporary whose size changes with each iteration: a small static one, or
        else about the greatest that the loop will ask for."""
        if temporary.is_static or not self.is_in_loop(temporary.anchor):
            return None
        place = self.place_outside_loops(temporary.anchor, temporary.last)
        if place is None or temporary.is_known(self.early_sizes(place)):
            return None
        bound = self.bounds.bytes_at_most(temporary.size, temporary.lifetime.buffer.op, slices)
        if bound is not None and bound.factor <= _MOST_SPARE_BYTES:
            return bound
        bound = self.bounds.bytes_in_last_trip(temporary.lifetime.buffer)
        loop = cast(Operation, temporary.lifetime.buffer.op.parent_op())
        is_known = bound is not None and self.early_sizes(loop).knows(bound)
        return bound if is_known else None

    @cached_property
    def size_guards(self) -> SizeGuards:
        return SizeGuards(self.order, CodeMotion(self.order))

    def early_sizes(self, anchor: Operation) -> EarlySizes:
        return EarlySizes(self.size_inputs, anchor, self.rewriter.builder(anchor))

    def pack(self, items: Sequence[Item]) -> list[int]:
        """A hard problem takes a second, so none is solved twice."""
        if (key := tuple(items)) not in self._packed:
            self._packed[key] = pack(items, self._effort)
        return self._packed[key]

    # Places

    def is_in_loop(self, op: Operation) -> bool:
        """Whether a sequential loop of its own domain repeats `op`."""
        domain = self.domain(op)
        return domain is not None and self.order.loop_around(op) is not self.loop_of_domain(domain)

    def loop_of_domain(self, domain: Region) -> Loop | None:
        return self.order.loop_of[cast(Block, domain.first_block)]

    def holds(self, block: Block, position: int) -> bool:
        """Whether `block` has not ended before `position`."""
        return position <= self.order.end_of(block)

    def outwards(self, op: Operation) -> Iterator[Operation]:
        """`op`, then the ever earlier ops of its domain that must run before it can.

        They are the ops around it, and the end of the entry block of each region around it.
        """
        domain = self.domain(op)
        while True:
            yield op
            region = cast(Region, op.parent_region())
            entry = cast(Block, region.first_block)
            if op.parent is not entry:
                yield cast(Operation, entry.last_op)
            if region is domain:
                return
            op = cast(Operation, region.parent)

    def reaches(self, anchor: Operation, position: int) -> bool:
        """Whether a value defined before `anchor` is in scope on all paths up to `position`."""
        block = block_of(anchor)
        if block.prev_block is None:
            return position <= self._region_ends[block.parent]
        return self.holds(block, position)

    def place_in(self, loop: Loop | None, anchor: Operation, last: int) -> Operation | None:
        """The latest place up from `anchor` that only `loop` repeats, and that reaches `last`."""
        for place in self.outwards(anchor):
            if self.order.loop_around(place) is loop and self.reaches(place, last):
                return place
        return None

    def place_outside_loops(self, anchor: Operation, last: int) -> Operation | None:
        """The latest place up from `anchor` that runs once in its domain and reaches `last`."""
        return self.place_in(self.loop_of_domain(cast(Region, self.domain(anchor))), anchor, last)

    def allocate_late(self, lifetimes: Sequence[Lifetime]) -> None:
        """Moves each heap allocation down to its first use, with the views of it."""
        before: dict[Operation, list[Operation]] = {}
        for lifetime in lifetimes:
            op = lifetime.buffer.op
            if isinstance(model := model_of(op), AllocationModel) and not model.on_stack(op):
                ops = before.setdefault(lifetime.anchor, [])
                # One that stands right there already stays first.
                start = 0 if op.next_op is lifetime.anchor else len(ops)
                ops[start:start] = [op, *lifetime.early_views]
        for anchor, ops in before.items():
            if not _stand_before(anchor, ops):
                self.rewriter.move_before(anchor, ops)


def _stand_before(anchor: Operation, ops: Sequence[Operation]) -> bool:
    """Whether nothing but the making of buffers lies between `ops` and `anchor`."""
    missing, op = set(ops), anchor.prev_op
    for _ in range(len(ops) + _MOST_OPS_BETWEEN):
        if not missing or op is None or not _only_prepares(op):
            break
        missing.discard(op)
        op = op.prev_op
    return not missing


def _only_prepares(op: Operation) -> bool:
    if is_arithmetic(op) or type(op) in OTHER_INTEGER_OPS or type(op) is memref.DimOp:
        return True
    return isinstance(model_of(op), AllocationModel | ViewModel)


def frees_of(group: Group) -> list[Operation]:
    if Access.FREE not in group.access:
        return []
    return [use.op for use in group.uses if use.is_free]


def can_do_without_frees(group: Group) -> bool:
    """Whether its allocations can become parts of a pool, which only its maker may free."""
    # The caller will free a result.
    if group.results:
        return False
    if Access.FREE not in group.access:
        return True
    # A free can go only if it does nothing else, and never gets another's buffer.
    only_frees = all(use.is_free for use in group.uses if Access.FREE in use.access)
    return only_frees and not group.foreign


def allocates(calls: CallGraph) -> bool:
    """Tells at little cost whether there is anything to plan."""
    ops = (op for scope in calls.scopes for op in nested_ops(scope))
    return any(op.results and isinstance(model_of(op), AllocationModel) for op in ops)
