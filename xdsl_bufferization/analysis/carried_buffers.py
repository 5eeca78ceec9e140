"""Gives the allocations that a loop carries a few fixed buffers, whatever the loop's shape.

The allocation becomes a choice of one that is not in use:

    %new = memref.alloc()                     %taken = <address of %state> == <address of %a>
    %next = arith.select %ok, %new, %state    %new = arith.select %taken, %b, %a

Invariant: where an allocation stood, each earlier buffer that is still needed is held by one of the
K values that the choice compares with. So one of K + 1 buffers is free. Coalescing rotates buffers
with no comparison where it can count their ages; this serves the loops that it leaves.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, cast

from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases, ModuleAliases
from xdsl_bufferization.analysis.availability import CodeMotion
from xdsl_bufferization.analysis.call_graph import buffer_returning
from xdsl_bufferization.analysis.cycles import first_op_of, is_in_cycle
from xdsl_bufferization.analysis.escape import Escape, Escapes
from xdsl_bufferization.analysis.groups import BufferUse, Group
from xdsl_bufferization.analysis.lifetimes import Lifetimes
from xdsl_bufferization.analysis.order import Loop, allocations_in
from xdsl_bufferization.analysis.origins import Origin, Origins
from xdsl_bufferization.analysis.size_guards import SizeGuards
from xdsl_bufferization.analysis.sizes import Sizes
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.interfaces.guards import Guard
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import allocation_model, model_of

_MOST_HELD = 16
"""Each is compared with each buffer. With more, the allocations stay."""
_MOST_LOOPS = 32
"""So many loops that hand one state on to each other share their buffers."""
_MOST_ROOTS = 256
"""Each allocation looks at all the values that the buffers of its loop may become."""
_TOLERATED = frozenset({Escape.RETURNED, Escape.FREED})


def lasting_escapes(use: BufferUse) -> Escapes:
    """A callee compares only buffers that are live together, and is done when it returns."""
    is_call = isinstance(model_of(use.op), CallModel)
    return use.escapes - {Escape.ADDRESS_COMPARED} if is_call else use.escapes


def _is_plain(group: Group) -> bool:
    if group.in_task or not group.escapes - {Escape.ADDRESS_COMPARED} <= _TOLERATED:
        return False
    return all(lasting_escapes(use) <= _TOLERATED for use in group.uses)


class _Span(NamedTuple):
    """The positions from the start of `loop` to `end`: one loop, or several of one block."""

    loop: Loop
    end: int

    def holds(self, position: int) -> bool:
        return self.loop.start < position <= self.end


class BufferSet(NamedTuple):
    """`size` buffers, made before `loop`, serve the allocations that are the keys of `holders`."""

    loop: Loop
    size: int
    holders: dict[SSAValue, list[SSAValue]]
    """For each allocation, the values that may hold a buffer of the pool there."""
    initial: list[SSAValue]
    """Buffers that only start the loop off, and so join the pool."""
    guards: Sequence[Guard]
    frees: list[Operation]


class KeptAddresses:
    """Which calls of a unit give their operands back at the addresses that they have."""

    def __init__(self, module: ModuleAliases) -> None:
        self._module = module

    def is_kept_by(self, result: SSAValue) -> bool:
        result = cast(OpResult, result)
        origin = self._returned.get(self._module.calls.callee[result.op], {}).get(result.index)
        return origin is not None and not (origin.shared or origin.unknown)

    @cached_property
    def _returned(self) -> dict[Operation, dict[int, Origin]]:
        calls = self._module.calls
        called = [op for op in buffer_returning(calls) if calls.calls_to[op]]
        return Origins(calls, map(Aliases, called)).returned


class CarriedAllocations:
    """Plans the pools of one function. `rewriting/buffer_sets.py` makes them."""

    def __init__(self, aliases: Aliases, addresses: "KeptAddresses") -> None:
        self._addresses = addresses
        self._aliases, self._order = aliases, aliases.order
        self._motion, self._sizes = CodeMotion(self._order), Sizes()
        self._size_guards = SizeGuards(self._order, self._motion)
        self._uses: dict[SSAValue, list[BufferUse]] = {}
        for use in aliases.uses:
            self._uses.setdefault(aliases.root(use.value), []).append(use)
        self._results_showing: dict[SSAValue, list[SSAValue]] = {}
        for result, sources in aliases.flow.through_calls.items():
            for source in sources:
                self._results_showing.setdefault(aliases.root(source), []).append(result)

    def plan(self) -> list[BufferSet]:
        pools: list[BufferSet] = []
        joined: set[SSAValue] = set()
        for pool in (pool for loops in self._candidates() for pool in self._plan_loops(loops)):
            if joined.isdisjoint(pool.initial):
                joined.update(pool.initial)
                pools.append(pool)
        return pools

    def _candidates(self) -> list[dict[Loop, list[SSAValue]]]:
        """Carried allocations that are alike, by the outermost loops, of one block, around them."""
        found: dict[Hashable, dict[Loop, list[SSAValue]]] = {}
        carried, is_plain = Lifetimes(self._aliases).carried, dict[Group, bool]()
        for op, model in allocations_in(self._order):
            buffer = op.results[0]
            if buffer not in carried or model.on_stack(op) or op.attributes:
                continue
            group = self._aliases.group(buffer)
            if group not in is_plain:
                is_plain[group] = _is_plain(group)
            if is_plain[group] and (loop := self._loop_for(op)):
                key = (loop.op.parent if loop.op else loop, group, self._kind(buffer))
                found.setdefault(key, {}).setdefault(loop, []).append(buffer)
        return list(found.values())

    def _plan_loops(self, buffers_of: dict[Loop, list[SSAValue]]) -> Iterator[BufferSet]:
        """Loops share a pool if they can: each pool lives for as long as the state may be in it."""
        loops = list(buffers_of)
        for first in range(0, len(loops), _MOST_LOOPS):
            some = loops[first : first + _MOST_LOOPS]
            buffers = [buffer for loop in some for buffer in buffers_of[loop]]
            if shared := self._plan(_Span(some[0], some[-1].end), buffers):
                yield shared
            elif len(some) > 1:
                pools = (self._plan(_Span(loop, loop.end), buffers_of[loop]) for loop in some)
                yield from filter(None, pools)

    def _kind(self, buffer: SSAValue) -> Hashable:
        op = cast(Operation, buffer.owner)
        return type(op), buffer.type, self._sizes.shape(buffer), *op.properties.items()

    def _loop_for(self, allocation: Operation) -> Loop | None:
        ready = self._motion.ready_at(operands_of(allocation))
        found, loop = None, self._order.loop_around(allocation)
        while loop is not None and not loop.parallel and ready <= loop.start:
            start = first_op_of(loop)
            if not self._motion.may_leave(allocation, start.parent_region()):
                break
            if loop.op is not None or is_in_cycle(allocation, loop, self._order):
                found = loop
            loop = loop.parent
        return found

    def _plan(self, span: _Span, buffers: list[SSAValue]) -> BufferSet | None:
        loop, group = span.loop, self._aliases.group(buffers[0])
        if (roots := self._downstream(buffers, span)) is None:
            return None
        initial = self._initial_buffers(span, buffers, roots)
        if initial and (roots := self._downstream([*buffers, *initial], span)) is None:
            return None
        holders = {buffer: self._holders(buffer, roots) for buffer in buffers}
        size = 1 + max(map(len, holders.values()))
        guards = self._guards(loop, buffers)
        if size > _MOST_HELD + 1 or guards is None:
            return None
        initial = initial[:size]
        frees = [use.op for use in group.uses if Escape.FREED in use.escapes]
        if frees and not self._can_take_over_frees(span, group, len(buffers) + len(initial)):
            return None
        return BufferSet(loop, size, holders, initial, guards, frees)

    def _initial_buffers(
        self, span: _Span, buffers: list[SSAValue], downstream: Iterable[SSAValue]
    ) -> list[SSAValue]:
        """Allocations like `buffers` that are used no more once they have entered the loop."""
        order, flow, loop = self._order, self._aliases.flow, span.loop
        start = first_op_of(loop)
        entering = [
            flow.root(edge.value)
            for root in downstream
            for edge in flow.arriving.get(root, ())
            if order.position[edge.op] <= loop.start
        ]
        return [
            root
            for root in dict.fromkeys(entering)
            if allocation_model(root) and self._kind(root) == self._kind(buffers[0])
            if order.is_available(root, start) and order.loop_of[block_of(root)] is loop.parent
            if all(use.position <= loop.start for use in self._uses[root])
            # Under another name it might be needed after the loop.
            if len({edge.op for edge in flow.leaving[root]}) == 1
            and root not in self._results_showing
            if all(self._is_in(span, edge.receiver) for edge in flow.leaving[root])
        ]

    def _is_in(self, span: _Span, value: SSAValue) -> bool:
        """The results of a loop op count too."""
        return span.holds(self._order.defined_at(value))

    def _downstream(self, buffers: list[SSAValue], span: _Span) -> list[SSAValue] | None:
        """The roots in `span` that may be one of `buffers`. `None` if addresses cannot tell."""
        roots, seen = list(buffers), set(buffers)
        for root in roots:
            edges = self._aliases.flow.leaving.get(root, ())
            results = self._results_showing.get(root, ())
            # A `memref.view` has an address of its own, and a callee may make one.
            shifts = any(type(use.op) is memref.ViewOp for use in self._uses.get(root, ()))
            shifts = shifts or not all(map(self._addresses.is_kept_by, results))
            if shifts or len(roots) > _MOST_ROOTS:
                return None
            for other in (*(edge.receiver for edge in edges), *results):
                if other not in seen and self._is_in(span, other):
                    seen.add(other)
                    roots.append(other)
        return roots

    def _holders(self, buffer: SSAValue, roots: list[SSAValue]) -> list[SSAValue]:
        """Those of `roots` that are live where `buffer` is allocated."""
        order, op = self._order, cast(Operation, buffer.owner)

        def is_live(root: SSAValue) -> bool:
            defined_at = order.defined_at(root)
            ends = (order.needed_until(use.op, defined_at) for use in self._uses.get(root, ()))
            return order.is_available(root, op) and max(ends, default=0) > order.position[op]

        return list(filter(is_live, roots))

    def _guards(self, loop: Loop, buffers: list[SSAValue]) -> Sequence[Guard] | None:
        allocation = cast(Operation, buffers[0].owner)
        if self._size_guards.is_sane_at(allocation, first_op_of(loop)):
            return ()
        if loop.op is None or len({block_of(buffer) for buffer in buffers}) > 1:
            return None
        return self._size_guards.needed(allocation, loop.op)

    def _can_take_over_frees(self, span: _Span, group: Group, pooled: int) -> bool:
        """Whether the program's frees get only buffers of the pool, which end with its block."""
        loop = span.loop
        if loop.op is None or group.foreign or group.results or len(group.allocations) != pooled:
            return False
        block = block_of(loop.op)
        only_plain_frees = all(use.is_free for use in group.uses if lasting_escapes(use))
        in_block = all(block_of(root) is block or self._is_in(span, root) for root in group.roots)
        is_last = group.uses[-1].position < self._order.position[cast(Operation, block.last_op)]
        return only_plain_frees and in_block and is_last
