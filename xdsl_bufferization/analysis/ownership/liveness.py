"""Finds where each root dies: at an op, on an edge, or as a block starts.

A root is live while it, or a root that keeps it, may still be used. What a loop uses from outside
lives through the whole loop. Only roots that dominate a point can be live there, so "defined
before this point" is "has a lower number".
"""

from collections.abc import Iterable, Sequence

from xdsl_bufferization.analysis.number_sets import EMPTY, NumberSet, NumberSets, difference, union
from xdsl_bufferization.analysis.ownership.graph import Body, Edge, Root, Step


class Liveness:
    """`mark` fills in each `dying`, and makes a lender of each root that outlives a flow of it."""

    def __init__(self, roots: Sequence[Root]) -> None:
        self.sets = NumberSets(len(roots))
        self._roots = roots
        self._only = [self.sets.only(root.number) if root.tracked else EMPTY for root in roots]

    def mark(self, blocks: Sequence[Body]) -> None:
        self._region(blocks, EMPTY)

    def members(self, numbers: NumberSet) -> Sequence[Root]:
        return [self._roots[n] for n in self.sets.members(numbers)] if numbers else ()

    def _needed(self, roots: Iterable[Root], before: int) -> NumberSet:
        found = EMPTY
        for root in roots:
            found = union(found, self._only[root.number])
            if root.keeps:
                found = union(found, root.keeps)
            if root.contents:
                found = union(found, self.sets.below(root.contents.keeps, before))
        return found

    def _handed_on(self, edge: Edge) -> NumberSet:
        return self._needed([flow.source for flow in edge.flows], 0) if edge.flows else EMPTY

    def _find_lenders(self, edge: Edge, live_after: NumberSet) -> None:
        for flow in edge.flows:
            if self.sets.has(live_after, flow.source.number):
                flow.source.lender = True

    def _region(self, bodies: Sequence[Body], outer: NumberSet) -> NumberSet:
        """What is live as the region starts, if `outer` is live when it ends."""
        if len(bodies) < 2:
            return self._block(bodies[0], outer, {}) if bodies else outer
        live_in = self._solve(bodies, outer)
        for body in bodies:
            self._block(body, outer, live_in)
        return live_in[bodies[0]]

    def _solve(self, bodies: Sequence[Body], outer: NumberSet) -> dict[Body, NumberSet]:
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

    def _all_uses(self, body: Body) -> NumberSet:
        found = self._needed(body.held, body.end)
        for step in body.steps:
            found = union(found, self._needed(step.uses, step.first))
            if step.entering:
                found = union(found, self._needed(step.entering, step.first))
            if step.edge:
                found = union(found, self._handed_on(step.edge))
            if step.freed:
                found = union(found, self._only[step.freed.number])
        for edge, _ in body.edges:
            found = union(found, self._handed_on(edge))
        return found

    def _block(self, body: Body, outer: NumberSet, live_in: dict[Body, NumberSet]) -> NumberSet:
        live = union(outer, self._needed(body.held, body.end))
        for edge, target in body.edges:
            live = union(union(live, self._handed_on(edge)), live_in[target] if target else outer)
        for edge, target in body.edges:
            after = live_in[target] if target else outer
            edge.dying = difference(live, after)
            self._find_lenders(edge, after)
        for step in reversed(body.steps):
            live = self._step(step, live)
        body.dying, live = self._define(body.arguments, live)
        return live

    def _define(self, roots: Sequence[Root], live: NumberSet) -> tuple[list[Root], NumberSet]:
        """The `roots` that are never used, and what is live before their definition."""
        unused: list[Root] = []
        for root in roots:
            if not (only := self._only[root.number]):
                continue
            if self.sets.has(live, root.number):
                live = difference(live, only)
            else:
                unused.append(root)
        return unused, live

    def _step(self, step: Step, live: NumberSet) -> NumberSet:
        step.dying, after = self._define(step.results, live)
        live = union(after, self._needed(step.uses, step.first))
        if step.freed:
            live = union(live, self._only[step.freed.number])
        if edge := step.edge:
            self._find_lenders(edge, live)
            # A lender outlives the op, and what moves is gone once the op starts.
            for flow in edge.flows:
                lent = self._only[flow.source.number] if flow.source.lender else EMPTY
                live = union(union(live, flow.source.keeps), lent)
        if live is not after:
            step.dying += self.members(difference(live, after))
        entries = [(bodies[0], self._region(bodies, live)) for bodies in step.regions if bodies]
        for _, entry in entries:
            live = union(live, entry)
        for body, entry in entries if step.exclusive else ():
            body.dying += self.members(difference(live, entry))
        return union(live, self._handed_on(edge)) if edge else live
