"""The most bytes of temporaries that a call of each function holds at once, in each memory space.

Invariant: the figure is never too low. Each buffer counts at its greatest size, as many times as it
can exist at once, from its allocation to its free or else its last use. Results count in the
caller. A call counts with the figure of its callee.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import prod
from typing import NamedTuple, cast

from xdsl.ir import Attribute, Block, BlockArgument, Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases, ModuleAliases
from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.calling_convention.arenas import arena_arguments
from xdsl_bufferization.analysis.escape import Escape
from xdsl_bufferization.analysis.iterations import constant_ranges
from xdsl_bufferization.analysis.lifetimes import Lifetime, Lifetimes
from xdsl_bufferization.analysis.order import Loop
from xdsl_bufferization.analysis.packing import Item, busiest_moment
from xdsl_bufferization.analysis.returned import surely_returned
from xdsl_bufferization.analysis.scopes import has_body
from xdsl_bufferization.analysis.size_bounds import SizeBounds
from xdsl_bufferization.analysis.sizes import Sizes, static_bytes
from xdsl_bufferization.dialects import async_, func, memref, scf
from xdsl_bufferization.interfaces.data import Access
from xdsl_bufferization.interfaces.slices import constant_of
from xdsl_bufferization.interfaces.types import BufferType, is_buffer
from xdsl_bufferization.ir.errors import op_name
from xdsl_bufferization.ir.graphs import components
from xdsl_bufferization.ir.tree import ancestors, block_of
from xdsl_bufferization.models.lookup import is_stack_allocation


class Unbounded(NamedTuple):
    op: Operation
    why: str
    """It follows the op in a message."""


class Held(NamedTuple):
    """Bytes that are held from position `first` to `last`."""

    first: int
    last: int
    size: int
    source: SSAValue | Operation
    """A buffer, or an op that holds `parts` at its own peak: a call, a parallel loop or a task."""
    parts: Sequence["Held"] = ()
    times: int = 1
    """`size` is that of so many."""


Need = list[Held] | Unbounded
"""What is held at the peak."""


def total(held: Sequence[Held]) -> int:
    return sum(one.size for one in held)


def _weight(need: Need) -> float:
    return float("inf") if isinstance(need, Unbounded) else total(need)


class Needs:
    """For the functions of one unit."""

    def __init__(self, calls: CallGraph) -> None:
        self.calls, aliases = calls, ModuleAliases(calls)
        self.of: dict[Operation | None, dict[Attribute, Need]] = {}
        """`None` stands for a call through a pointer."""
        self.functions = {
            scope: FunctionNeeds(aliases.of(scope), self)
            for scope in calls.scopes
            if has_body(scope)
        }
        starts: list[Operation | None] = [*self.functions]
        for cycle in components(starts, self.callees):
            self._solve(cycle)

    def callees(self, scope: Operation | None) -> list[Operation | None]:
        if scope is None:
            return [op for op in self.functions if op in self.calls.address_taken]
        callees = [self.calls.callee.get(call) for call in self.functions[scope].calls]
        return [callee for callee in callees if callee is None or callee in self.functions]

    def _solve(self, cycle: Sequence[Operation | None]) -> None:
        """Within a cycle of calls nothing may be held across a call, so all need the same."""
        members, worst = set(cycle), dict[Attribute, Need]()
        for scope in cycle:
            if scope is None:
                found = [self.of.get(callee, {}) for callee in self.callees(None)]
            else:
                found = [self.functions[scope].solve(members)]
            for space, need in (pair for needs in found for pair in needs.items()):
                worst[space] = max(worst.get(space, []), need, key=_weight)
        self.of.update(dict.fromkeys(cycle, worst))


class FunctionNeeds:
    def __init__(self, aliases: Aliases, unit: Needs) -> None:
        self.aliases, self._order, self._unit = aliases, aliases.order, unit
        self._lifetimes, self._sizes = Lifetimes(aliases), Sizes()
        self._bounds = SizeBounds(self._order, self._sizes)
        self.calls = [op for op in self._order.ops if type(op) is func.CallIndirectOp]
        self.calls += unit.calls.calls_in[aliases.scope]
        self._result_bytes: dict[int, int | None] = {}
        """The greatest size of the allocation behind each result."""

    @cached_property
    def _new_buffers(self) -> list[Lifetime]:
        unreachable = set(self._order.unreachable)
        return [
            lifetime
            for lifetime in (*self._lifetimes.of_new_buffers(), *self._results_of_pointers())
            if not any(op.parent in unreachable for op in _with_ancestors(lifetime.buffer.op))
        ]

    def _results_of_pointers(self) -> Iterator[Lifetime]:
        """Nothing is known of them, so each may be new."""
        for call in (op for op in self.calls if type(op) is func.CallIndirectOp):
            for result in filter(is_buffer, call.results):
                group, at = self.aliases.group(result), self._order.position[call]
                yield Lifetime(result, group, call, [], at, at, result in self._lifetimes.carried)

    @cached_property
    def _surely_returned(self) -> set[SSAValue]:
        return surely_returned(self.aliases)

    def heap_temporaries(self) -> Iterator[Lifetime]:
        """The new buffers on the heap that it may not return."""
        for lifetime in self._new_buffers:
            buffer = lifetime.buffer
            if buffer not in self._surely_returned and not is_stack_allocation(buffer.op):
                yield lifetime

    def solve(self, cycle: set[Operation | None]) -> dict[Attribute, Need]:
        """The callees outside `cycle` must have been solved."""
        found: dict[Attribute, list[Held | Unbounded]] = {}
        for lifetime in self._new_buffers:
            size = self._bytes_at_most(lifetime.buffer)
            for index in lifetime.group.results:
                known = self._result_bytes.get(index, 0)
                is_known = known is not None and size is not None
                self._result_bytes[index] = max(known or 0, size or 0) if is_known else None
            if lifetime.buffer not in self._surely_returned:
                space = BufferType.of(lifetime.buffer.type).space
                found.setdefault(space, []).append(self._of_buffer(lifetime, size))
        recursions: list[Operation] = []
        for call in self.calls:
            callee, position = self._unit.calls.callee.get(call), self._order.position[call]
            if callee in cycle:
                recursions.append(call)
            for space, need in self._unit.of.get(callee, {}).items():
                if not isinstance(need, Unbounded):
                    need = Held(position, position, total(need), call, need)
                found.setdefault(space, []).append(need)
        return {space: self._peak(held, recursions) for space, held in found.items()}

    def from_caller(self) -> Iterator[tuple[Attribute, Held | Unbounded]]:
        """Its arena arguments, which a caller in the module counts by itself."""
        for argument, size in arena_arguments(self.aliases.scope):
            space = BufferType.of(argument.type).space
            if size is None:
                yield space, Unbounded(self.aliases.scope, "takes an arena of unbounded size")
            else:
                yield space, Held(0, self._order.last, size, argument)

    # One buffer

    def _bytes_at_most(self, buffer: OpResult) -> int | None:
        op = buffer.op
        if (callee := self._unit.calls.callee.get(op)) is not None and callee in self._unit.of:
            # The result may be a view of a larger allocation.
            return self._unit.functions[callee]._result_bytes.get(buffer.index)
        size = self._sizes.bytes(buffer)
        if size is not None and size.unknowns:
            size = self._bounds.bytes_at_most(size, op)
        if size is None:
            return None
        return _spanned_bytes(buffer, size.factor)

    def _of_buffer(self, lifetime: Lifetime, size: int | None) -> Held | Unbounded:
        order, buffer, group = self._order, lifetime.buffer, lifetime.group
        op = buffer.op
        if size is None:
            return Unbounded(op, f"makes a temporary {buffer.type} whose size has no bound")
        first, last = order.position[op], max(lifetime.last, self._lifetimes.last_needed(buffer))
        is_stored = Escape.STORED in group.escapes and Access.FREE not in group.access
        if is_stack_allocation(op) or is_stored or Escape.OUTLIVED_BY_TASK in group.escapes:
            return self._piled_up(buffer, size)
        if not group.is_in_sight and Access.FREE not in group.access:
            last = max(last, order.end_of(block_of(op)))
        if not lifetime.outlives_iteration:
            return Held(first, last, size, buffer)
        # Beside the new one, each carried value may hold an older one.
        holders = [order.defined_at(v) for v in group.roots if isinstance(v, BlockArgument)]
        count = 1 + len(holders)
        return Held(min(first, *holders), last, count * size, buffer, times=count)

    def _piled_up(self, buffer: OpResult, size: int) -> Held | Unbounded:
        """For a buffer that stays when its iteration ends, so that each iteration adds one."""
        order, op = self._order, buffer.op
        end, count, first = self.aliases.scope, 1, order.position[op]
        if is_stack_allocation(op):
            scopes = (outer for outer in ancestors(op) if type(outer) is memref.AllocaScopeOp)
            end = next(scopes, end)
        loop = order.loop_around(op)
        while loop is not None and loop.start >= order.position.get(end, 0):
            if (trips := _trip_count(loop)) is None:
                return Unbounded(op, "makes a buffer that stays, in a loop of unknown length")
            count, first, loop = count * trips, loop.start, loop.parent
        last = order.end(end) if end in order.position else order.last
        return Held(first, last, count * size, buffer, times=count)

    # The sum

    def _peak(self, found: Sequence[Held | Unbounded], recursions: Sequence[Operation]) -> Need:
        order = self._order
        within: dict[Loop | None, list[Held]] = {None: []}
        for held in found:
            if isinstance(held, Unbounded):
                return held
            if held.size:
                within.setdefault(self._parallel_loop_around(held), []).append(held)
        # Inner loops come later in the list.
        for loop in reversed(order.loops):
            if loop in within:
                all_iterations = self._of_parallel_loop(loop, within[loop])
                if isinstance(all_iterations, Unbounded):
                    return all_iterations
                outer = self._parallel_loop_around(all_iterations)
                within.setdefault(outer, []).append(all_iterations)
        if (call := _first_within(recursions, within[None], order.position)) is not None:
            return Unbounded(call, "recurses while a temporary is live, to a depth with no bound")
        return _at_peak(within[None])

    def _parallel_loop_around(self, held: Held) -> Loop | None:
        op = held.source if isinstance(held.source, Operation) else held.source.owner
        loop = self._order.loop_around(cast(Operation, op))
        while loop is not None and not (loop.parallel and loop.start < held.first):
            loop = loop.parent
        return loop

    def _of_parallel_loop(self, loop: Loop, held: Sequence[Held]) -> Held | Unbounded:
        order, op = self._order, cast(Operation, loop.op)
        if (count := _trip_count(loop)) is None:
            return Unbounded(op, "may run any number of times at once, each with temporaries")
        first, last = loop.start, max(loop.end, order.task_end(op, 0))
        # A task that its iteration does not wait for runs beside those of the next iterations.
        outer = loop.parent
        while outer is not None and outer.end <= last:
            if (trips := _trip_count(outer)) is None:
                return Unbounded(op, "starts any number of tasks, each with temporaries")
            count, first, outer = count * trips, outer.start, outer.parent
        # The regions of a task may run at the same time as each other.
        parts = _at_peak(held) if len(op.regions) == 1 else held
        last = max(last, *(one.last for one in held))
        return Held(first, last, count * total(parts), op, parts, count)


def _with_ancestors(op: Operation) -> list[Operation]:
    return [op, *ancestors(op)]


def _at_peak(held: Sequence[Held]) -> list[Held]:
    _, when = busiest_moment([Item(one.first, one.last, one.size) for one in held])
    return [one for one in held if one.first <= when <= one.last]


def _first_within(
    ops: Sequence[Operation], held: Sequence[Held], position: dict[Operation | Block, int]
) -> Operation | None:
    """The first of `ops` during which something is held that it does not make itself."""
    spans = sorted((one.first, one.last) for one in held)
    passed = latest = 0
    for op in sorted(ops, key=position.__getitem__):
        while passed < len(spans) and spans[passed][0] < position[op]:
            latest = max(latest, spans[passed][1])
            passed += 1
        if latest >= position[op]:
            return op
    return None


def _trip_count(loop: Loop) -> int | None:
    op = loop.op
    if op is None:
        return None
    if type(op) is async_.ExecuteOp or op_name(op) == "omp.task":
        return 1
    if type(op) is scf.ForOp:
        start, end, step = map(constant_of, op.operands[:3])
        if start is None or end is None or step is None or min(start, end) < 0 or step <= 0:
            return None
        return max(0, -((start - end) // step))
    ranges = constant_ranges(op)
    return None if ranges is None else prod(map(len, ranges))


def _spanned_bytes(buffer: SSAValue, dense_bytes: int) -> int | None:
    """An allocation with a layout also holds the gaps between its elements."""
    type_ = BufferType.of(buffer.type)
    if type_.is_identity or not dense_bytes:
        return dense_bytes
    numbers = (type_.offset, *type_.shape, *type_.all_strides)
    if None in numbers or (dense := static_bytes(buffer.type)) is None:
        return None
    shape, strides = cast(Sequence[int], type_.shape), cast(Sequence[int], type_.all_strides)
    pairs = zip(shape, strides, strict=True)
    reach = max((size * abs(stride) for size, stride in pairs), default=1)
    return max(dense, dense // prod(shape) * (cast(int, type_.offset) + reach))
