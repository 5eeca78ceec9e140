"""Gives the state of loops and the results of branches a fixed ring of buffers.

A ring of one buffer carries the state in place, and a ring of two swaps. Ring members are made
before the loop, or are buffers that die there, such as the initial state. An initial state that is
read-only or still needed is neither copied nor written: the loop just leaves it after one trip.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.analysis.sizes import Size, Sizes
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import (
    Access,
    Allocator,
    BufferBuilder,
    BufferType,
    CopyModel,
    LoopModel,
)
from xdsl_bufferization.interfaces.registry import allocation_model, model_of
from xdsl_bufferization.transforms.coalescing.elementwise import Elementwise
from xdsl_bufferization.transforms.coalescing.memory import may_replace
from xdsl_bufferization.transforms.coalescing.rotation import Rotation
from xdsl_bufferization.transforms.coalescing.webs import MOST_BUFFERS, Edge, Flows, Web
from xdsl_bufferization.transforms.moving_allocations import Mover, clamp_sizes

_MOST_ENTRIES = 16
"""How many ways into a web are searched for a buffer that dies."""


class _Plan(NamedTuple):
    ages: dict[SSAValue, int]
    size: int
    adopted: dict[int, Edge]
    """For some ages, the edge by which a buffer that dies here enters as that ring member."""


class Rings:
    def __init__(self, flows: Flows, elementwise: Elementwise, allocator: Allocator) -> None:
        self._flows = flows
        self._order = flows.order
        self._elementwise = elementwise
        self._allocator = allocator
        self._sizes = Sizes()
        self._mover = Mover(flows.order)
        self._rotation = Rotation()
        self._done: dict[SSAValue, None] = {}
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
        self._rotation.finish(self._done)
        return bool(self._done)

    def _plan(self, web: Web, claimed: dict[SSAValue, Web]) -> _Plan | None:
        if not web.buffers or not self._are_alike(web) or not web.find_events():
            return None
        if (ages := web.ages({}, claimed)) is None:
            return None
        if (size := web.buffers_needed(ages, self._elementwise)) > MOST_BUFFERS:
            return None
        adopted: dict[int, Edge] = {}
        seen: set[SSAValue] = set()
        for edge in self._entries(web)[:_MOST_ENTRIES]:
            age = ages.get(edge.receiver, size)
            if age < size and age not in adopted and edge.source not in seen:
                seen.add(edge.source)
                if self._dies_in(web, edge, ages):
                    adopted[age] = edge
        if adopted:
            more = web.ages({edge.source: age for age, edge in adopted.items()}, claimed)
            if more is not None and web.buffers_needed(more, self._elementwise) <= size:
                return _Plan(more, size, adopted)
        return _Plan(ages, size, {})

    def _entries(self, web: Web) -> list[Edge]:
        """The edges by which other buffers join the web."""
        members, arriving = set(web.members), self._flows.arriving
        known = members.intersection(arriving).union(web.buffers)
        return [
            e for value in web.members for e in arriving.get(value, ()) if e.source not in known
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
            and all(self._mover.may_leave(op, web.op.parent_region()) for op in (first, *others))
        )

    def _dies_in(self, web: Web, edge: Edge, ages: Mapping[SSAValue, int]) -> bool:
        """Whether the edge brings all of a buffer that only the web needs from here on."""
        flows, order, root = self._flows, self._order, edge.source
        start, end = order.position[web.op], order.end(web.op)
        is_sole = root in self._spares or (allocation_model(root) and root not in self._done)
        if not is_sole or order.defined_at(edge.value) >= start:
            return False
        return (
            edge.value.type == web.buffers[0].type
            and flows.places.of(edge.value).is_whole
            and may_replace(web.buffers[0], root, self._allocator)
            and order.outermost_loop(web.op, order.defined_at(root)) is None
            and all(
                other.value is edge.value and other.receiver in ages
                for other in flows.leaving[root]
            )
            and all(
                use.position <= end
                or (use.access is Access.NONE and type(use.op) is not func.ReturnOp)
                for use in reversed(flows.uses[root])
            )
            and self._has_the_sizes(web, edge.value)
        )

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
            e.value is not e.source for e in set(edges).difference(entries)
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

    def _mixed(self, web: Web, plan: _Plan) -> set[SSAValue]:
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
                edge.value in entering or (edge.value is edge.source and edge.source in plan.ages)
            )
        ]
        mixed = set(pending)
        for value in pending:
            for edge in flows.leaving.get(value, ()) if value.owner is not web.op else ():
                if edge.receiver not in mixed:
                    mixed.add(edge.receiver)
                    pending.append(edge.receiver)
        return mixed

    def _pays(self, web: Web, plan: _Plan, mixed: set[SSAValue]) -> bool:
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

    def _make_ring(self, web: Web, plan: _Plan) -> list[SSAValue] | None:
        """The buffers by age, youngest first."""
        ring = {age: self._rotation.current(edge.value) for age, edge in plan.adopted.items()}
        spares = [s for edge in plan.adopted.values() for s in self._spares.get(edge.source, ())]
        spares = [spare for spare in spares if spare.type == web.buffers[0].type]
        missing = [age for age in range(plan.size) if age not in ring]
        while missing and spares:
            ring[missing.pop()] = spares.pop()
        if missing:
            if (sizes := self._dynamic_sizes(web)) is None:
                return None
            builder, like = BufferBuilder(web.op, self._allocator), web.buffers[0]
            for age in missing:
                allocation = builder.remake(cast(Operation, like.owner), sizes, [like.type])
                allocation.location = cast(Operation, like.owner).location
                clamp_sizes(allocation, trust_arguments=True)
                ring[age] = allocation.results[0]
        return [ring[age] for age in range(plan.size)]

    def _dynamic_sizes(self, web: Web) -> Sequence[SSAValue] | None:
        """Computes before the op the sizes that all its allocations have, if they have any such."""
        like, start = web.buffers[0], self._order.position[web.op]
        allocation, builder = cast(Operation, like.owner), BufferBuilder(web.op, self._allocator)
        if not operands_of(allocation):
            return ()
        if self._mover.ready_at(allocation) < start and self._has_the_sizes(web, like):
            self._mover.move(allocation, web.op, start - 1)
            return operands_of(allocation)
        for edge in self._entries(web)[:1]:
            is_ready = self._order.defined_at(edge.value) < start and edge.value.type == like.type
            if is_ready and self._has_the_sizes(web, edge.value):
                return [size for size in builder.sizes(edge.value) if not isinstance(size, int)]
        return None
