"""Finds the allocations that may run again while an earlier buffer of theirs is still needed.

An allocation runs again by a loop, in parallel, or by a call. While its function holds the buffer,
only a call in the same cycle of calls can lead back to it. Once it is returned, each caller holds
it in turn, and any call may: those allocations get a bit each, and calls a mask of what they reach.
"""

from bisect import bisect_right
from collections.abc import Collection
from functools import reduce
from heapq import heappop, heappush
from typing import NamedTuple, cast

from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.traits import IsTerminator, MemoryEffect

from xdsl_bufferization.analysis.aliases import ModuleAliases
from xdsl_bufferization.analysis.groups import Group
from xdsl_bufferization.analysis.lifetimes import Lifetimes
from xdsl_bufferization.analysis.origins import set_bits
from xdsl_bufferization.analysis.scopes import has_body
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.interfaces.data import Model
from xdsl_bufferization.ir.errors import describe, op_name
from xdsl_bufferization.ir.graphs import components, reachable

# Beyond this, allocations share bits. That keeps masks short, and can only find more overlaps.
_BITS = 1 << 14
_CALL_NOTHING = frozenset(
    {
        "affine", "arith", "bufferization", "builtin", "cf", "complex", "func", "index", "linalg",
        "math", "memref", "printf", "scf", "tensor", "vector",
    }
)  # fmt: skip
_CARRIED = "it is carried round a loop"

_Target = Operation | None
"""A function, or `None` for unknown code, which may call any function that it can name."""


class _Call(NamedTuple):
    op: Operation
    position: int
    target: _Target


def overlapping_lifetimes(
    module: ModuleAliases, buffers: Collection[SSAValue]
) -> dict[SSAValue, str]:
    """Those of `buffers` that may overlap themselves, and why. None of them may escape."""
    return _Overlaps(module, buffers).reasons


def _may_call_anything(op: Operation, model: Model | None) -> bool:
    if model is not None:
        return isinstance(model, CallModel)
    if op_name(op).partition(".")[0] in _CALL_NOTHING:
        return False
    return not any(
        op.has_trait(t, value_if_unregistered=False) for t in (MemoryEffect, IsTerminator)
    )


class _Overlaps:
    def __init__(self, module: ModuleAliases, buffers: Collection[SSAValue]) -> None:
        self.reasons: dict[SSAValue, str] = {}
        self._module, self._buffers = module, buffers
        graph = module.calls
        bodies = [scope for scope in graph.scopes if has_body(scope)]
        self._calls = {scope: self._calls_in(scope) for scope in bodies}
        targets: dict[_Target, list[_Target]] = {
            scope: [call.target for call in calls] for scope, calls in self._calls.items()
        }
        targets[None] = [op for op in graph.functions if has_body(op) and not graph.is_internal(op)]
        cycles = components(targets, targets.__getitem__)
        self._cycle = {scope: i for i, cycle in enumerate(cycles) for scope in cycle}
        starts = [c.target for s in bodies for c in self._calls[s] if self._in_parallel(c.op, s)]
        # No two threads enter the module, but it may hand out a function to run in parallel.
        named = [op for op in targets[None] if op in graph.address_taken]
        if graph.symbols.has_other_functions(graph.scopes):
            starts += named  # Another unit may start the threads.
        self._parallel = set(reachable(starts, lambda scope: targets[scope] if scope else named))

        self._returned: list[SSAValue] = []
        self._reach: dict[_Target, int] = {}
        self._gives: dict[Operation, dict[int, int]] = {}
        """For each result of a function, the allocations that it may be."""
        self._blamed: dict[int, str] = {}
        self._blamed_mask = 0
        bottom_up = list(filter(has_body, graph.callees_first))
        own = {scope: self._check_own(scope) for scope in bottom_up}
        for cycle in cycles:
            masks = [self._reach.get(target, 0) for scope in cycle for target in targets[scope]]
            masks += [mask for scope in cycle if scope for mask in own[scope].values()]
            self._reach.update(dict.fromkeys(cycle, reduce(int.__or__, masks, 0)))
        for scope in bottom_up:
            self._check_held(scope, own[scope])
        for number, buffer in enumerate(self._returned):
            if reason := self._blamed.get(number % _BITS):
                self.reasons[buffer] = reason

    def _calls_in(self, scope: Operation) -> list[_Call]:
        order, callees = self._module.of(scope).order, self._module.calls.callee
        return [
            _Call(op, order.position[op], callees[op] if self._module.of_call(op) else None)
            for op, model in zip(order.ops, order.models, strict=True)
            if _may_call_anything(op, model)
        ]

    def _in_parallel(self, op: Operation, scope: Operation) -> bool:
        loop = self._module.of(scope).order.loop_around(op)
        return loop is not None and loop.under_parallel

    def _check_own(self, scope: Operation) -> dict[SSAValue, int]:
        """Checks the allocations of `scope` within it. Returns a bit for each that it returns."""
        aliases = self._module.of(scope)
        own = [v for group in aliases.groups for v in group.allocations if v in self._buffers]
        if not own:
            return {}
        lifetimes, bits = Lifetimes(self._module.of(scope)), dict[SSAValue, int]()
        returned = aliases.reaching_returns
        back = [
            call for call in self._calls[scope] if self._cycle[call.target] == self._cycle[scope]
        ]
        for buffer in cast(list[OpResult], own):
            start = aliases.order.position[buffer.op]
            after = bisect_right(back, start, key=lambda call: call.position)
            if self._in_parallel(buffer.op, scope):
                self.reasons[buffer] = "it is made under a parallel or unknown loop"
            elif scope in self._parallel:
                self.reasons[buffer] = "its function is called under a parallel or unknown loop"
            elif buffer in lifetimes.carried:
                self.reasons[buffer] = _CARRIED
            elif after < len(back) and back[after].position <= lifetimes.last_needed(buffer):
                self.reasons[buffer] = self._live_across(back[after], scope)
            elif buffer in returned:
                bits[buffer] = 1 << len(self._returned) % _BITS
                self._returned.append(buffer)
        return bits

    def _live_across(self, call: _Call, scope: Operation) -> str:
        if call.target and scope in self._module.calls.recursive:
            return f"it is live across recursion, at {describe(call.op)}"
        return f"it is live across unknown code that may call back, at {describe(call.op)}"

    def _check_held(self, scope: Operation, own: dict[SSAValue, int]) -> None:
        """Checks what `scope` gets from its calls, and notes what it hands to its callers."""
        holders = dict(own)
        if any(self._gives.get(call.target) for call in self._calls[scope] if call.target):
            self._sweep(scope, holders)
        aliases, masks = self._module.of(scope), dict[Group, int]()
        for buffer, mask in holders.items():
            group = aliases.group(buffer)
            masks[group] = masks.get(group, 0) | mask
        gives = self._gives[scope] = dict[int, int]()
        for group, mask in masks.items():
            if group.results and scope in self._module.calls.recursive:
                self._blame(mask, f"it is returned through recursion, from {describe(scope)}")
            for index in group.results:
                gives[index] = gives.get(index, 0) | mask

    def _sweep(self, scope: Operation, holders: dict[SSAValue, int]) -> None:
        lifetimes, held = Lifetimes(self._module.of(scope)), 0
        ends: list[tuple[int, int]] = []
        for op, position, target in self._calls[scope]:
            while ends and ends[0][0] < position:
                held &= ~heappop(ends)[1]
            if again := held & self._reach[target]:
                self._blame(again, f"it is held from two calls: it is live across {describe(op)}")
            gives = self._gives.get(target, {}) if target else {}
            results = [op.results[index] for index in gives]
            for result in sorted(results, key=lifetimes.last_needed, reverse=True):
                holders[result] = mask = gives[result.index]
                if result in lifetimes.carried:
                    self._blame(mask, f"{_CARRIED} in {describe(scope)}")
                heappush(ends, (lifetimes.last_needed(result), mask & ~held))
                held |= mask

    def _blame(self, mask: int, reason: str) -> None:
        self._blamed.update(dict.fromkeys(set_bits(mask & ~self._blamed_mask), reason))
        self._blamed_mask |= mask
