"""Gives the state of loops and the results of branches a fixed ring of buffers.

A ring of one buffer carries the state in place, and a ring of two swaps. Ring members are made
before the loop, or are buffers that die there, such as the initial state. An initial state that is
read-only or still needed is neither copied nor written: the loop just leaves it after one trip.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.analysis.availability import CodeMotion
from xdsl_bufferization.analysis.flow import FlowEdge
from xdsl_bufferization.analysis.size_guards import SizeGuards
from xdsl_bufferization.analysis.sizes import Size, Sizes
from xdsl_bufferization.analysis.stand_ins import StandIns
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import (
    Access,
    Allocator,
    BufferType,
    CopyModel,
    LoopModel,
)
from xdsl_bufferization.interfaces.guards import Guard
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import allocation_model, model_of
from xdsl_bufferization.rewriting.code_motion import compute_before, guard_sizes
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.coalescing.elementwise import Elementwise
from xdsl_bufferization.stages.coalescing.lent_arguments import is_idle_until_overwritten
from xdsl_bufferization.stages.coalescing.rotation import Rotation
from xdsl_bufferization.stages.coalescing.webs import MOST_BUFFERS, StateFlows, Web

_MOST_ENTRIES = 16
"""How many ways into a web are searched for a buffer that dies."""


class _RingPlan(NamedTuple):
    ages: dict[SSAValue, int]
    size: int
    adopted: dict[int, FlowEdge]
    """For some ages, the edge by which a buffer that dies here enters as that ring member."""


class Rings:
    def __init__(
        self,
        flows: StateFlows,
        elementwise: Elementwise,
        rewriter: IRRewriter,
        allocator: Allocator,
    ) -> None:
        self._rewriter = rewriter
        self._flows = flows
        self._order = flows.order
        self._elementwise = elementwise
        self._allocator = allocator
        self._sizes = Sizes()
        self._motion = CodeMotion(flows.order)
        self._size_guards = SizeGuards(flows.order, self._motion)
        self._stand_ins = StandIns(flows.aliases, allocator)
        self._rotation = Rotation(rewriter)
        self._done: dict[SSAValue, None] = {}
        self._made_like: dict[SSAValue, SSAValue] = {}
        self._spares: dict[SSAValue, Sequence[SSAValue]] = {}
        """For each result that is the only way to its buffer, the rest of its ring."""

    def run(self) -> bool:
        """Tells whether anything changed."""
        for op in sorted(self._flows.receivers, key=self._order.position.__getitem__):
            claimed: dict[SSAValue, Web] = {}
            rings: dict[Web, list[SSAValue]] = {}
            owners: dict[Web, SSAValue] = {}
            for members in self._flows.feeding(op):
                web = Web(self._flows, op, members, self._done)
                if (plan := self._plan(web, claimed)) is None:
                    continue
                mixed = self._mixed(web, plan)
                if not self._pays(web, plan, mixed) or (ring := self._make_ring(web, plan)) is None:
                    continue
                self._done.update(dict.fromkeys(web.buffers))
                if plan.size > 1:
                    rings[web] = ring
                else:
                    values = [v for v in plan.ages if self._flows.is_within(v, op)]
                    self._rotation.fix(ring[0], [v for v in values if v not in mixed], not mixed)
                used = [value for value in plan.ages if value.owner is op and value.first_use]
                if len(used) == 1 and used[0] not in mixed and plan.ages[used[0]] == 0:
                    owners[web] = used[0]
            rings = self._rotation.rotate(op, rings) if rings else {}
            for web, result in owners.items():
                self._spares[result] = rings.get(web, ())[1:]
                self._made_like[result] = web.buffers[0]
        self._rotation.finish(self._done)
        return bool(self._done)

    def _plan(self, web: Web, claimed: dict[SSAValue, Web]) -> _RingPlan | None:
        # One ring can serve only allocations of one kind, in regions that it can be passed into.
        if not web.buffers or not self._are_alike(web) or not web.find_events():
            return None
        if (ages := web.ages({}, claimed)) is None:
            return None
        # A value in an isolated region could not be replaced by a buffer from outside it.
        if not all(self._is_in_reach(value, web) for value in ages):
            return None
        # A state that may be kept for any number of iterations has no greatest age.
        if (size := web.buffers_needed(ages, self._elementwise)) > MOST_BUFFERS:
            return None
        adopted: dict[int, FlowEdge] = {}
        seen: set[SSAValue] = set()
        for edge in self._entries(web)[:_MOST_ENTRIES]:
            age = ages.get(edge.receiver, size)
            if age < size and age not in adopted and self._flows.source(edge) not in seen:
                seen.add(self._flows.source(edge))
                if self._dies_in(web, edge, ages):
                    adopted[age] = edge
        if adopted:
            more = web.ages(
                {self._flows.source(edge): age for age, edge in adopted.items()}, claimed
            )
            if more is not None and web.buffers_needed(more, self._elementwise) <= size:
                return _RingPlan(more, size, adopted)
        return _RingPlan(ages, size, {})

    def _is_in_reach(self, value: SSAValue, web: Web) -> bool:
        first_op = block_of(value).first_op
        return first_op is None or self._motion.may_leave(first_op, web.op.parent_region())

    def _entries(self, web: Web) -> list[FlowEdge]:
        """The edges by which other buffers join the web."""
        members, arriving = set(web.members), self._flows.arriving
        known = members.intersection(arriving).union(web.buffers)
        return [
            e
            for value in web.members
            for e in arriving.get(value, ())
            if self._flows.source(e) not in known
        ]

    def _are_alike(self, web: Web) -> bool:
        first, *others = (cast(Operation, buffer.owner) for buffer in web.buffers)
        layout = BufferType.of(first.results[0].type)
        return (
            layout.is_identity
            and len(operands_of(first)) == layout.shape.count(None)
            and all(
                (type(op), op.result_types, op.properties, op.attributes)
                == (type(first), first.result_types, first.properties, first.attributes)
                for op in others
            )
            and all(self._motion.may_leave(op, web.op.parent_region()) for op in (first, *others))
        )

    def _dies_in(self, web: Web, edge: FlowEdge, ages: Mapping[SSAValue, int]) -> bool:
        """Whether the edge brings all of a buffer that only the web needs from here on."""
        flows, order, root = self._flows, self._order, self._flows.source(edge)
        start = order.position[web.op]
        is_sole = root in self._spares or (allocation_model(root) and root not in self._done)
        is_lent = not is_sole and is_idle_until_overwritten(flows, root, web.op)
        if not (is_sole or is_lent) or order.defined_at(edge.value) >= start:
            return False
        return (
            edge.value.type == web.buffers[0].type
            and flows.places.of(edge.value).is_whole
            and self._stand_ins.may_stand_in(
                self._ring_member(edge.value), root, web.buffers[0], written=True
            )
            and order.outermost_loop(web.op, order.defined_at(root)) is None
            and all(
                other.value is edge.value and other.receiver in ages
                for other in flows.leaving[root]
            )
            and (is_lent or self._is_unused_after(root, web.op))
            and self._has_the_sizes(web, edge.value)
        )

    def _is_unused_after(self, root: SSAValue, op: Operation) -> bool:
        end = self._order.end(op)
        return all(
            use.position <= end or (use.access is Access.NONE and type(use.op) is not func.ReturnOp)
            for use in reversed(self._flows.uses[root])
        )

    def _ring_member(self, value: SSAValue) -> SSAValue:
        """For the result of an earlier ring, an allocation that is like all its members."""
        return self._made_like.get(self._flows.aliases.root(value), value)

    def _has_the_sizes(self, web: Web, model: SSAValue) -> bool:
        """Whether each allocation of the web always has the sizes of `model`."""
        if BufferType.of(model.type).is_static:
            return True
        wanted = self._shapes(model)
        differing = [
            (axis, size)
            for buffer in web.buffers
            for axis, size in enumerate(self._sizes.shape(buffer))
            if size not in wanted[axis]
        ]
        if not differing:
            return True
        # By induction: a size that is taken from the state is kept, if all states start with it.
        entries, arriving = self._entries(web), self._flows.arriving
        states = [value for value in web.members if value in arriving]
        edges = [edge for value in states for edge in arriving[value]]
        if any(e.value.type != model.type for e in edges) or any(
            e.value is not self._flows.source(e) for e in set(edges).difference(entries)
        ):
            return False
        taken = {pair for value in states for pair in enumerate(self._sizes.shape(value))}
        return taken.issuperset(differing) and all(
            mine & theirs
            for edge in entries
            for mine, theirs in zip(self._shapes(edge.value), wanted, strict=True)
        )

    def _shapes(self, value: SSAValue) -> list[set[Size]]:
        """For each axis, the names of its size."""
        shapes = self._sizes.shape(value), self._sizes.shape(self._rotation.current(value))
        return [set(names) for names in zip(*shapes, strict=True)]

    def _mixed(self, web: Web, plan: _RingPlan) -> set[SSAValue]:
        """The values of the plan that may be anything but a whole ring member."""
        flows, wanted = self._flows, web.buffers[0].type
        entering = {edge.value for edge in plan.adopted.values()}
        pending = [
            value
            for value in plan.ages
            if flows.is_within(value, web.op)
            for edge in flows.arriving.get(value, ())
            if value.type != wanted
            or edge.op.successors
            or not (
                edge.value in entering
                or (
                    edge.value is self._flows.source(edge) and self._flows.source(edge) in plan.ages
                )
            )
        ]
        mixed = set(pending)
        for value in pending:
            if value.owner is web.op:
                continue
            for edge in flows.leaving.get(value, ()):
                if edge.receiver not in mixed:
                    mixed.add(edge.receiver)
                    pending.append(edge.receiver)
        return mixed

    def _pays(self, web: Web, plan: _RingPlan, mixed: set[SSAValue]) -> bool:
        """An allocation leaves a branch only where that saves an allocation or a copy."""
        if isinstance(model_of(web.op), LoopModel):
            return True
        if plan.size > 1 or mixed:
            return False
        uses = (
            use for v in web.members if v.owner is web.op for use in self._flows.uses.get(v, ())
        )
        return (
            bool(plan.adopted)
            or self._order.loop_around(web.op) is not None
            or any(isinstance(model_of(use.op), CopyModel) for use in uses)
        )

    def _make_ring(self, web: Web, plan: _RingPlan) -> list[SSAValue] | None:
        """The buffers by age, youngest first."""
        ring = {age: self._rotation.current(edge.value) for age, edge in plan.adopted.items()}
        spares = [
            s
            for edge in plan.adopted.values()
            for s in self._spares.get(self._flows.source(edge), ())
        ]
        spares = [spare for spare in spares if spare.type == web.buffers[0].type]
        missing = [age for age in range(plan.size) if age not in ring]
        while missing and spares:
            ring[missing.pop()] = spares.pop()
        if missing:
            if (found := self._dynamic_sizes(web)) is None:
                return None
            sizes, guards = found
            builder, like = self._rewriter.builder(web.op, self._allocator), web.buffers[0]
            for age in missing:
                allocation = builder.remake(cast(Operation, like.owner), sizes, [like.type])
                allocation.location = cast(Operation, like.owner).location
                self._order.insert([allocation])
                guard_sizes(self._rewriter, self._order, allocation, guards)
                ring[age] = allocation.results[0]
        return [ring[age] for age in range(plan.size)]

    def _dynamic_sizes(self, web: Web) -> tuple[Sequence[SSAValue], Sequence[Guard]] | None:
        """Computes before the op the sizes that all its allocations have, if they have any such."""
        like, start = web.buffers[0], self._order.position[web.op]
        allocation = cast(Operation, like.owner)
        if not (sizes := operands_of(allocation)):
            return (), ()
        is_invariant = self._motion.ready_at(sizes) < start and self._has_the_sizes(web, like)
        if is_invariant and (guards := self._guards(web)) is not None:
            compute_before(self._rewriter, self._order, sizes, web.op)
            return sizes, guards
        for edge in self._entries(web)[:1]:
            is_ready = self._order.defined_at(edge.value) < start and edge.value.type == like.type
            if is_ready and self._has_the_sizes(web, edge.value):
                sizes = self._rewriter.builder(web.op).sizes(edge.value)
                return [size for size in sizes if not isinstance(size, int)], ()
        return None

    def _guards(self, web: Web) -> Sequence[Guard] | None:
        """A ring serves all the allocations, so the condition of one of several will not do."""
        guards = self._size_guards.needed(cast(Operation, web.buffers[0].owner), web.op)
        blocks = {block_of(buffer) for buffer in web.buffers}
        return guards if not guards or len(blocks) == 1 else None
