"""Plans the arenas of a unit, callees first, and then rewrites it.

Run it before hoisting, which hides when the buffers of a loop are dead.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from xdsl.dialects.builtin import i8
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.calling_convention.arenas import arena_arguments
from xdsl_bufferization.analysis.lifetimes import Lifetime
from xdsl_bufferization.analysis.live_bytes import Profile, SampleSizes, many_samples
from xdsl_bufferization.analysis.scopes import has_body, is_public
from xdsl_bufferization.analysis.sizes import Size
from xdsl_bufferization.dialects import func, memref
from xdsl_bufferization.interfaces.data import FreeModel
from xdsl_bufferization.interfaces.types import BufferType
from xdsl_bufferization.models.lookup import allocation_model, is_stack_allocation, model_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.planning.arenas import Demand, SpacePlan
from xdsl_bufferization.stages.planning.candidates import Candidates
from xdsl_bufferization.stages.planning.function import (
    FunctionBuffers,
    allocates,
    can_do_without_frees,
    frees_of,
)
from xdsl_bufferization.stages.planning.limits import refuse_large_arena
from xdsl_bufferization.stages.planning.options import PlanOptions
from xdsl_bufferization.stages.planning.outside import copied_results, own_allocation, sized_spans
from xdsl_bufferization.stages.planning.pools import free_pool
from xdsl_bufferization.stages.planning.requests import Pool, Request, Temporary
from xdsl_bufferization.stages.planning.scratch import CallScratch, Scratch, empty_pool
from xdsl_bufferization.stages.planning.states import fix_states


def plan_arenas(calls: CallGraph, rewriter: IRRewriter, options: PlanOptions) -> None:
    if not options.as_argument and not allocates(calls):
        return
    aliases, ignores_addresses = fix_states(calls, rewriter, options)
    calls = aliases.calls
    functions = {
        scope: FunctionBuffers(
            aliases.of(scope), rewriter, options.allocator, options.effort, ignores_addresses
        )
        for scope in filter(has_body, calls.callees_first)
    }
    # Callers add the bytes of callees to their own, so all take the same samples.
    samples = many_samples(map(sized_spans, functions.values()))
    plans: dict[Operation, _FunctionPlan] = {}
    for cycle in calls.components:
        members = set(cycle)
        for scope in filter(has_body, cycle):
            plans[scope] = _FunctionPlan(
                functions[scope], SampleSizes(samples), calls, options, plans, members
            )
    for plan in plans.values():
        plan.apply()


class _FunctionPlan:
    """Making it changes nothing, and fails if an arena is too large."""

    def __init__(
        self,
        function: FunctionBuffers,
        samples: SampleSizes,
        calls: CallGraph,
        options: PlanOptions,
        callees: dict[Operation, "_FunctionPlan"],
        cycle: set[Operation],
    ) -> None:
        self._function, self._calls, self._options = function, calls, options
        self._scope = scope = function.aliases.scope
        self._samples = samples
        self._is_open = type(scope) is func.FuncOp and not self._is_planned()
        is_entry_point = options.as_argument and is_public(scope)
        may_borrow = self._is_open and self._may_change_signature(is_entry_point)
        self._candidates = Candidates(function, from_entry=options.as_argument and may_borrow)
        self._demands: dict[Attribute, Demand] = {}
        self._of_calls: list[CallScratch] = []
        self._recursions = sorted(
            function.order.position.get(call, 0)
            for call in calls.calls_in[scope]
            if calls.callee[call] in cycle
        )
        if is_entry_point and may_borrow:
            self._demand(options.allocator.memory_space)
        self._add_buffers()
        self._add_calls(callees, cycle)
        self.spaces: dict[Attribute, SpacePlan] = {}
        self.scratches: list[Scratch] = []
        for space, demand in self._demands.items():
            demand.requests.sort(key=lambda request: request.first)
            plan = SpacePlan(function, demand, self._samples, options, may_borrow)
            self.spaces[space], borrowed = plan, plan.borrowed
            for pool in filter(None, (borrowed, *plan.arenas)):
                refuse_large_arena(scope, pool, options.limits)
            if is_entry_point and may_borrow and space == options.allocator.memory_space:
                borrowed = borrowed or empty_pool(function, space)
            if borrowed is not None:
                self.scratches.append(Scratch(function, borrowed, calls, is_entry_point))

    def _is_planned(self) -> bool:
        """Whether an earlier run has been here. Its cuts must not be undone."""
        if any(arena_arguments(self._scope)):
            return True
        if not self._options.keep_peak or self._options.as_argument:
            return False
        return any(map(_is_arena, self._function.lifetimes))

    def _may_change_signature(self, is_entry_point: bool) -> bool:
        calls, scope = self._calls, self._scope
        # Each level of a recursion needs bytes of its own, and a pointer has a fixed type.
        if scope in calls.recursive or scope in calls.address_taken:
            return False
        return is_entry_point or (calls.is_internal(scope) and calls.is_called(scope))

    def _demand(self, space: Attribute) -> Demand:
        return self._demands.setdefault(space, Demand(space, [], [], [], self._recursions))

    def _add_buffers(self) -> None:
        function = self._function
        temporaries = {temporary.lifetime: temporary for temporary in self._temporaries()}
        for lifetime in function.lifetimes:
            demand = self._demand(BufferType.of(lifetime.buffer.type).space)
            if lifetime in temporaries:
                demand.requests.append(temporaries[lifetime])
            else:
                demand.own.append(lifetime)
        for space, span in copied_results(function, self._samples):
            self._demand(space).fixed.append(span)

    def _temporaries(self) -> list[Temporary]:
        """Those that go into an arena. Of buffers that may alias, that is all or none.

        Otherwise a value could be a part of the arena on one path and need a free on another.
        """
        if not self._is_open:
            return []
        groups = set(filter(can_do_without_frees, self._function.aliases.groups))
        found: list[Temporary] = []
        for lifetime in self._function.lifetimes:
            if lifetime.group in groups and (temporary := self._function.temporary(lifetime)):
                self._use_bound(temporary)
                if self._candidates.can_take(temporary):
                    found.append(temporary)
        counts = Counter(temporary.lifetime.group for temporary in found)
        lifetimes = self._function.lifetimes
        on_heap = Counter(one.group for one in lifetimes if not is_stack_allocation(one.buffer.op))
        return [t for t in found if counts[t.lifetime.group] == on_heap[t.lifetime.group]]

    def _use_bound(self, temporary: Temporary) -> None:
        """Gives a dynamic temporary its greatest size, where that serves better."""
        function, options = self._function, self._options
        if temporary.is_static:
            return
        is_limited = options.limits.of(temporary.type.space) is not None
        is_told = self._candidates.is_told_by_arguments(temporary)
        if is_limited or (options.as_argument and not is_told):
            bound = function.bounds.bytes_at_most(temporary.size, temporary.lifetime.buffer.op)
            if bound is None and not is_limited:
                bound = self._bound_from_arguments(temporary)
        else:
            bound = function.bound_for_loop(temporary, slices=True)
            # A slice may stay far shorter than its source, unlike a tile.
            if bound is not None and not bound.unknowns and options.keep_peak:
                span = (temporary.first, temporary.last, (bound.factor,))
                if not self._separately.add_if_under_peak([span]):
                    bound = function.bound_for_loop(temporary, slices=False)
        if bound is not None:
            temporary.size = bound

    def _bound_from_arguments(self, temporary: Temporary) -> Size | None:
        bounds, buffer = self._function.bounds, temporary.lifetime.buffer
        for bound in bounds.bytes_in_last_trip(buffer), bounds.bytes_of_whole_source(buffer):
            if bound and self._candidates.is_told_by_arguments(replace(temporary, size=bound)):
                return bound
        return None

    @cached_property
    def _separately(self) -> Profile:
        """With an allocation for each buffer, where all dynamic sizes are small."""
        function, samples = self._function, self._samples
        spans = [own_allocation(function, lifetime, samples) for lifetime in function.lifetimes]
        spans += [span for _, span in copied_results(function, samples)]
        return Profile([(first, last, amount[:1]) for first, last, amount in spans])

    def _add_calls(self, callees: dict[Operation, "_FunctionPlan"], cycle: set[Operation]) -> None:
        function = self._function
        for call in self._calls.calls_in[self._scope]:
            target = self._calls.callee[call]
            if target in cycle or (callee := callees.get(target)) is None:
                continue
            position = function.order.position.get(call, 0)
            for space, plan in callee.spaces.items():
                self._demand(space).fixed.append((position, position, plan.beside_scratch))
            for scratch in callee.scratches:
                request = CallScratch.of(call, scratch, position)
                self._of_calls.append(request)
                is_shared = self._is_open and function.can_hold_pool(call)
                if is_shared and self._candidates.can_take(request):
                    self._demand(request.type.space).requests.append(request)

    def apply(self) -> None:
        function, rewriter = self._function, self._function.rewriter
        replaced: list[Request] = []
        unused: list[SSAValue] = []
        for scratch in self.scratches:
            unused += scratch.add_to_signature()
            replaced.append(scratch.pool)
        for plan in self.spaces.values():
            for pool in _worth_making(plan):
                free_pool(function, pool, pool.allocate(rewriter, function.allocator))
                replaced.append(pool)
            for result in plan.lent:
                result.allocate(rewriter, function.allocator)
                replaced.append(result)
        gone = {one.lifetime: None for request in replaced for one in request.temporaries()}
        if self._options.keep_peak and self._is_open:
            function.allocate_late([one for one in function.lifetimes if one not in gone])
        for request in self._of_calls:
            request.pass_scratch(rewriter, function.allocator)
        for op in _frees_and_allocations(list(gone)):
            rewriter.erase(op)
        rewriter.erase_unused(unused)


def _frees_and_allocations(lifetimes: list[Lifetime]) -> Iterator[Operation]:
    for group in dict.fromkeys(lifetime.group for lifetime in lifetimes):
        yield from frees_of(group)
    yield from (lifetime.buffer.op for lifetime in lifetimes)


def _worth_making(plan: SpacePlan) -> list[Pool]:
    """An arena for one request, at that request's own place, is just its allocation.

    It is still made where the buffer may alias one in a real arena, whose free it would share.
    """
    real = dict.fromkeys(pool for pool in plan.arenas if not _is_just_its_member(pool))
    pools = [*real, *filter(None, [plan.borrowed])]
    mixed = {one.lifetime.group for pool in pools for one in pool.temporaries()}
    return [
        pool
        for pool in plan.arenas
        if pool in real or any(one.lifetime.group in mixed for one in pool.temporaries())
    ]


def _is_just_its_member(pool: Pool) -> bool:
    only, *others = pool.members
    return not others and isinstance(only, Temporary | CallScratch) and pool.anchor is only.anchor


def _is_arena(lifetime: Lifetime) -> bool:
    """Whether it is a buffer of bytes that is freed, and otherwise only divided or passed on."""
    buffer = lifetime.buffer
    if BufferType.of(buffer.type).element != i8 or allocation_model(buffer) is None:
        return False
    users = [use.operation for use in buffer.uses]
    others = [op for op in users if not isinstance(model_of(op), FreeModel)]
    is_freed = len(others) < len(users)
    return is_freed and all(isinstance(op, memref.ViewOp | func.CallOp) for op in others)
