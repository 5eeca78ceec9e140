"""Simplifies a function's graph, and finds the roots that may be ours to free."""

from collections.abc import Sequence

from xdsl_bufferization.dialects import memref
from xdsl_bufferization.ir.graphs import components, reachable
from xdsl_bufferization.ir.tree import is_isolated
from xdsl_bufferization.stages.ownership.graph import OwnershipGraph
from xdsl_bufferization.stages.ownership.nodes import (
    OWNERS,
    FlowGroup,
    OwnershipRoot,
    RootFlow,
    RootKind,
    sources_of,
    targets_of,
)

_DEEPEST_CYCLE = 64


def simplify_flows(graph: OwnershipGraph) -> None:
    """Links the flows to their roots and edges, but for those that need no thought."""
    _link(graph.flows)
    if graph.flows:
        _resolve_constant_merges(graph)
        _drop_idle_flows(graph)
    for flow in graph.flows:
        if flow.edge:
            flow.edge.first_flow.setdefault(flow.source, flow)


def add_flows(graph: OwnershipGraph, flows: Sequence[RootFlow]) -> None:
    _link(flows)
    graph.flows += flows


def form_groups(graph: OwnershipGraph) -> list[FlowGroup]:
    """Also sets `foreign` and `tracked`."""
    for root in reachable([root for root in graph.roots if root.foreign], targets_of):
        root.foreign = True
    for root in reachable([root for root in graph.roots if root.kind in OWNERS], targets_of):
        root.tracked = True
    results = set(graph.results.values())

    def neighbours(root: OwnershipRoot) -> list[OwnershipRoot]:
        """An argument that meets two allocations does not connect them, and nor does a result."""
        near = [*targets_of(root), *sources_of(root)]
        return [other for other in near if other.tracked == root.tracked and other not in results]

    groups: list[FlowGroup] = []
    seen: set[OwnershipRoot] = set()
    for root in graph.roots:
        if root not in seen:
            alone = root in results or not (root.flows or root.sources)
            groups.append(group := FlowGroup([root] if alone else reachable([root], neighbours)))
            seen.update(group.roots)
            for member in group.roots:
                member.group = group
    for root in graph.roots:
        if root.kind in OWNERS:
            root.group.freed_by = root.group.freed_by or graph.freed_by(root)
    for flow in graph.flows:
        group = flow.source.group
        group.returned |= flow.targets[0] in results
        group.shifted |= flow.value in graph.shifted
        if flow.value is not flow.source.value and type(flow.value.owner) is not memref.CastOp:
            group.has_views = True
    return groups


def _link(flows: Sequence[RootFlow]) -> None:
    for flow in flows:
        flow.source.flows.append(flow)
        for target in flow.targets:
            target.sources.append(flow)
        if flow.edge:
            flow.edge.flows.append(flow)


def _resolve_constant_merges(graph: OwnershipGraph) -> None:
    """A merge that always shows one root in its scope, as in an update in place, is that root.

        %r = scf.for ... iter_args(%x = %a) { ... scf.yield %x }     // `%x` and `%r` are `%a`

    That holds for a cycle of merges into which only one root flows. Where several do, it may still
    hold for a cycle among the merges that they do not reach directly.
    """
    results = set(graph.results.values())
    merges = [root for root in graph.roots if root.kind is RootKind.MERGE and root not in results]
    pending = [(cycle, 0) for cycle in _cycles_among(list(filter(_may_be_resolved, merges)))]
    while pending:
        cycle, depth = pending.pop()
        inside = set(cycle)
        outside = {flow.source.resolved for root in cycle for flow in root.sources} - inside
        if len(outside) == 1:
            (origin,) = outside
            for root in cycle:
                if all(origin.number < flow.limit for flow in root.sources):
                    root.same_as = origin
        elif len(cycle) > 1 and depth < _DEEPEST_CYCLE:
            inner = [root for root in cycle if all(f.source in inside for f in root.sources)]
            pending += [(part, depth + 1) for part in _cycles_among(inner)]
    # The targets of one flow share a flag, so they stay or go together.
    kept = [root for root in merges if not root.same_as]
    for root in reachable(kept, lambda root: [t for flow in root.sources for t in flow.targets]):
        root.same_as = None


def _may_be_resolved(merge: OwnershipRoot) -> bool:
    # It is foreign from the start only if an unknown branch also gives it a value.
    if merge.foreign:
        return False
    # An isolated region has no other name for an outer buffer.
    is_entry_argument = merge.value.owner is merge.body.block and merge.body.dominator is None
    return not (is_entry_argument and is_isolated(merge.maker))


def _cycles_among(roots: list[OwnershipRoot]) -> list[list[OwnershipRoot]]:
    """Those that others flow into come first."""
    among = set(roots)
    return components(roots, lambda r: [f.source for f in r.sources if f.source in among])[::-1]


def _drop_idle_flows(graph: OwnershipGraph) -> None:
    """Keeps only the flows into merges that are used, and that no other root stands for."""
    used = [root for body in graph.bodies.values() for step in body.steps for root in step.uses]
    used += [root for body in graph.bodies.values() for root in body.held]
    used += [step.freed for step in graph.releasing if step.freed]
    used += [loss.root for loss in graph.losses]
    used += [flow.targets[0] for flow in graph.flows if not flow.edge]
    used += graph.results.values()

    def needs(root: OwnershipRoot) -> list[OwnershipRoot]:
        if root.same_as:
            return [root.same_as]
        return [other for flow in root.sources for other in (flow.source, *flow.targets)]

    needed = {root for root in reachable(used, needs) if not root.same_as}
    flows = [flow for flow in graph.flows if flow.targets[0] in needed]
    if len(flows) == len(graph.flows):
        return
    graph.flows = flows
    for root in graph.roots:
        root.sources, root.flows = [], []
    for edge in graph.edges:
        edge.flows = []
    for flow in flows:
        flow.source = flow.source.resolved
    _link(flows)
