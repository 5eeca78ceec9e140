"""Finds where each root dies: at an op, on an edge, or as a block starts.

A root is live while it, or one of its borrowers, may still be used. What a loop uses from outside
lives through the whole loop. Only roots that dominate a point can be live there, so "defined
before this point" is "has a lower number".
"""

from collections.abc import Iterable, Sequence

from xdsl.ir import Operation
from xdsl.traits import is_side_effect_free

from xdsl_bufferization.analysis.frees import is_marked
from xdsl_bufferization.analysis.number_sets import EMPTY, NumberSet, NumberSets, difference, union
from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.stages.ownership.nodes import BlockBody, ControlEdge, OpStep, OwnershipRoot


class RootLiveness:
    """`mark` fills in each `dying`, and makes a lender of each root that outlives a flow of it."""

    def __init__(self, roots: Sequence[OwnershipRoot]) -> None:
        self.sets = NumberSets(len(roots))
        self._roots = roots
        self._only = [self.sets.only(root.number) if root.tracked else EMPTY for root in roots]
        self._held: dict[BlockBody, NumberSet] = {}

    def mark(self, blocks: Sequence[BlockBody]) -> None:
        self._region(blocks, EMPTY)

    def members(self, numbers: NumberSet) -> Sequence[OwnershipRoot]:
        return [self._roots[n] for n in self.sets.members(numbers)] if numbers else ()

    def _needed(self, roots: Iterable[OwnershipRoot], before: int) -> NumberSet:
        """`roots`, their lenders, and what is stored in them and has a number below `before`."""
        found = EMPTY
        for root in roots:
            found = union(found, self._only[root.number])
            if root.borrows_from:
                found = union(found, root.borrows_from)
            if root.contents:
                found = union(found, self.sets.below(root.contents.borrows_from, before))
        return found

    def _forwarded(self, edge: ControlEdge) -> NumberSet:
        return self._needed([flow.source for flow in edge.flows], 0) if edge.flows else EMPTY

    def _find_lenders(self, edge: ControlEdge, live_after: NumberSet) -> None:
        for flow in edge.flows:
            if self.sets.has(live_after, flow.source.number):
                flow.source.lender = True

    def _region(self, bodies: Sequence[BlockBody], outer: NumberSet) -> NumberSet:
        """What is live as the region starts, if `outer` is live when it ends."""
        self._find_held(bodies)
        if len(bodies) < 2:
            return self._block(bodies[0], outer, {}) if bodies else outer
        live_in = self._solve(bodies, outer)
        for body in bodies:
            self._block(body, outer, live_in)
        return live_in[bodies[0]]

    def _find_held(self, bodies: Sequence[BlockBody]) -> None:
        """What must live to the end of each block, for its own sake or for a dominator's."""
        onward: dict[BlockBody | None, NumberSet] = {None: EMPTY}
        of_list: dict[int, NumberSet] = {}
        for body in bodies:
            if id(body.held_onward) not in of_list:
                of_list[id(body.held_onward)] = self._needed(body.held_onward, body.end)
            onward[body] = union(onward[body.dominator], of_list[id(body.held_onward)])
            held = union(onward[body], self._needed(body.held, body.end))
            self._held[body] = held and difference(held, self._freed_at_end(body))

    def _freed_at_end(self, body: BlockBody) -> NumberSet:
        """A free that no work follows is at the end of its block, and so may stay where it is."""
        freed = {step.op: step.freed for step in body.steps if step.freed}
        found, last = EMPTY, body.block.last_op
        op = last and last.prev_op if body.edges and not body.edges[0][0].after else last
        while op is not None and (op in freed or _does_no_work(op)):
            if op in freed:
                found = union(found, self._only[freed[op].number])
            op = op.prev_op
        return found

    def _solve(self, bodies: Sequence[BlockBody], outer: NumberSet) -> dict[BlockBody, NumberSet]:
        """Sweeps up and down by turns, so that a run of jumps either way takes one sweep."""
        below = self.sets.below
        live_in = {body: union(outer, below(self._all_uses(body), body.first)) for body in bodies}
        changed, order = set(bodies), list(bodies)
        while changed:
            order.reverse()
            for body in (body for body in order if body in changed):
                changed.remove(body)
                for before in body.predecessors:
                    old = live_in[before]
                    live_in[before] = union(old, below(live_in[body], before.first))
                    if live_in[before] is not old:
                        changed.add(before)
        return live_in

    def _all_uses(self, body: BlockBody) -> NumberSet:
        found = self._held[body]
        for step in body.steps:
            found = union(found, self._needed(step.uses, step.first))
            if step.entering:
                found = union(found, self._needed(step.entering, step.first))
            if step.edge:
                found = union(found, self._forwarded(step.edge))
            if step.freed:
                found = union(found, self._only[step.freed.number])
        for edge, _ in body.edges:
            found = union(found, self._forwarded(edge))
        return found

    def _block(
        self, body: BlockBody, outer: NumberSet, live_in: dict[BlockBody, NumberSet]
    ) -> NumberSet:
        live = union(outer, self._held[body])
        for edge, target in body.edges:
            live = union(union(live, self._forwarded(edge)), live_in[target] if target else outer)
        for edge, target in body.edges:
            after = live_in[target] if target else outer
            edge.dying = difference(live, after)
            self._find_lenders(edge, after)
        for step in reversed(body.steps):
            live = self._step(step, live)
        body.dying, live = self._define(body.arguments, live)
        return live

    def _define(
        self, roots: Sequence[OwnershipRoot], live: NumberSet
    ) -> tuple[list[OwnershipRoot], NumberSet]:
        """The `roots` that are never used, and what is live before their definition."""
        unused: list[OwnershipRoot] = []
        for root in roots:
            if not (only := self._only[root.number]):
                continue
            if self.sets.has(live, root.number):
                live = difference(live, only)
            else:
                unused.append(root)
        return unused, live

    def _step(self, step: OpStep, live: NumberSet) -> NumberSet:
        step.dying, after = self._define(step.results, live)
        live = union(after, self._needed(step.uses, step.first))
        if step.freed:
            live = union(live, self._only[step.freed.number])
        if edge := step.edge:
            self._find_lenders(edge, live)
            # A lender outlives the op, and what moves is gone once the op starts.
            for flow in edge.flows:
                lent = self._only[flow.source.number] if flow.source.lender else EMPTY
                live = union(union(live, flow.source.borrows_from), lent)
        if live is not after:
            step.dying += self.members(difference(live, after))
        entries = [(bodies[0], self._region(bodies, live)) for bodies in step.regions if bodies]
        for _, entry in entries:
            live = union(live, entry)
        if step.exclusive:
            # What only the other regions need dies as this one starts.
            for body, entry in entries:
                body.dying += self.members(difference(live, entry))
        return union(live, self._forwarded(edge)) if edge else live


def _does_no_work(op: Operation) -> bool:
    """Such as what deallocation puts between its frees. A tensor may show a buffer's memory."""
    is_bookkeeping = is_marked(op) or (not op.regions and is_side_effect_free(op))
    return is_bookkeeping and not any(map(is_tensor, operands_of(op)))
