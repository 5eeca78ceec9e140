"""Simplifies a scanned graph, and finds the groups of roots that are not ours to free."""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Block, Region

from xdsl_bufferization.analysis.control_flow import components
from xdsl_bufferization.analysis.ownership.graph import (
    OWNERS,
    Body,
    Flow,
    Group,
    Kind,
    Root,
    spread,
    targets_of,
)
from xdsl_bufferization.analysis.ownership.scan import Scan
from xdsl_bufferization.analysis.ownership.stored_buffers import flows_through_holders
from xdsl_bufferization.dialects import memref

_DEEPEST_CYCLE = 64


def form_groups(scan: Scan) -> list[Group]:
    """Sets `same`, `foreign`, `tracked` and `group`, and completes the uses of each step."""
    _link(scan.flows)
    if scan.flows:
        _resolve_constant_merges(scan)
        _drop_idle_flows(scan)
    _link(stored := flows_through_holders(scan))
    scan.flows += stored
    for root in spread([root for root in scan.roots if root.foreign], targets_of):
        root.foreign = True
    owners = [root for root in scan.roots if root.kind in OWNERS]
    for root in spread(owners, targets_of):
        root.tracked = True
    groups = _connected_groups(scan)
    for op, root in scan.escapes:
        group = root.resolved.group
        group.escape = group.escape or op
    _keep_observed_buffers(scan)
    _gather_uses(scan, scan.blocks)
    return groups


def set_aside(group: Group) -> None:
    """Leaves the group without tokens."""
    for root in group.roots:
        root.tracked, root.foreign = False, not group.done


def _link(flows: Sequence[Flow]) -> None:
    for flow in flows:
        flow.source.flows.append(flow)
        for target in flow.targets:
            target.sources.append(flow)
        if flow.edge:
            flow.edge.flows.append(flow)


def _resolve_constant_merges(scan: Scan) -> None:
    """A merge that always shows one root in its scope, as in an update in place, is that root.

    That holds for a cycle of merges into which only one root flows. Where several do, it may still
    hold for a cycle among the merges that they do not reach directly.
    """
    results = set(scan.results.values())
    merges = [root for root in scan.roots if root.kind is Kind.MERGE and root not in results]
    pending = [(cycle, 0) for cycle in _cycles_among(merges)]
    while pending:
        cycle, depth = pending.pop()
        inside = set(cycle)
        outside = {flow.source.resolved for root in cycle for flow in root.sources} - inside
        if len(outside) == 1:
            (origin,) = outside
            for root in cycle:
                if all(origin.number < flow.limit for flow in root.sources):
                    root.same = origin
        elif len(cycle) > 1 and depth < _DEEPEST_CYCLE:
            inner = [root for root in cycle if all(f.source in inside for f in root.sources)]
            pending += [(part, depth + 1) for part in _cycles_among(inner)]
    # The targets of one flow share a flag, so they stay or go together.
    kept = [root for root in merges if not root.same]
    for root in spread(kept, lambda root: [t for flow in root.sources for t in flow.targets]):
        root.same = None


def _drop_idle_flows(scan: Scan) -> None:
    """Keeps only the flows into merges that are used, and that no other root stands for."""
    steps = [step for body in scan.bodies.values() for step in body.steps]
    used = [root for step in steps for root in step.uses]
    used += [step.freed for step in scan.releases if step.freed]
    used += [root for _, root in scan.escapes]
    used += [flow.targets[0] for flow in scan.flows if not flow.edge]

    def needs(root: Root) -> list[Root]:
        if root.same:
            return [root.same]
        return [other for flow in root.sources for other in (flow.source, *flow.targets)]

    needed = {root for root in spread([*used, *scan.results.values()], needs) if not root.same}
    flows = [flow for flow in scan.flows if flow.targets[0] in needed]
    if len(flows) == len(scan.flows):
        return
    scan.flows = flows
    for root in scan.roots:
        root.sources, root.flows = [], []
    for edge in scan.edges:
        edge.flows = []
    for flow in scan.flows:
        flow.source = flow.source.resolved
    _link(scan.flows)


def _cycles_among(roots: list[Root]) -> list[list[Root]]:
    """Those that others flow into come first."""
    among = set(roots)
    return components(roots, lambda r: [f.source for f in r.sources if f.source in among])[::-1]


def _connected_groups(scan: Scan) -> list[Group]:
    """An untracked root joins only the groups of its own kind, so that it connects no others."""
    results = set(scan.results.values())

    def neighbours(root: Root) -> list[Root]:
        near = [*targets_of(root), *(flow.source for flow in root.sources)]
        return [other for other in near if other.tracked == root.tracked and other not in results]

    groups: list[Group] = []
    seen: set[Root] = set()
    for root in scan.roots:
        if root not in seen:
            alone = root in results or not (root.flows or root.sources)
            groups.append(group := Group([root] if alone else spread([root], neighbours)))
            seen.update(group.roots)
            for member in group.roots:
                member.group = group
    for flow in scan.flows:
        group = flow.source.group
        group.returned |= flow.targets[0] in results
        group.shifted |= flow.value in scan.shifted
        if flow.value is not flow.source.value and type(flow.value.owner) is not memref.CastOp:
            group.has_views = True
    return groups


def _keep_observed_buffers(scan: Scan) -> None:
    """What an unknown op has seen, or whose address is known, lives to the end of its region."""
    seen: set[tuple[Root, Body]] = set()
    exits_of: dict[Region, list[Body]] = {}
    for op, root in scan.observed:
        root = root.resolved
        region, block = cast(Region, root.body.block.parent), cast(Block, op.parent)
        while block.parent is not region:
            block = cast(Block, block.parent_block())
        if not root.tracked or (root, body := scan.bodies[block]) in seen:
            continue
        seen.add((root, body))
        body.held.append(root)
        if op.results and (dominators := scan.dominators.get(region)):
            if region not in exits_of:
                bodies = [scan.bodies[block] for block in dominators.blocks]
                exits_of[region] = [b for b in bodies if not any(to for _, to in b.edges)]
            for end in exits_of[region]:
                if dominators.dominates(block, end.block):
                    end.held.append(root)


def _gather_uses(scan: Scan, bodies: Sequence[Body]) -> dict[Root, bool]:
    """The roots that `bodies` use, and for each whether it flows or is freed there.

    An op with regions uses what they use, unless the token can move in.
    """
    used: dict[Root, bool] = {}
    for body in bodies:
        for step in body.steps:
            uses = [root.resolved for root in step.uses]
            step.uses = [root for root in uses if root.tracked or root.contents]
            for root in step.uses:
                used.setdefault(root, False)
            if step.freed:
                step.freed = step.freed.resolved
                used[step.freed] = True
            if step.consumed or step.taken:
                step.consumed = [root.resolved for root in step.consumed]
                step.taken = [(i, root.resolved) for i, root in step.taken]
                used.update(dict.fromkeys(step.consumed, True))
            for flow in step.edge.flows if step.edge else ():
                used[flow.source] = True
            for region in step.regions:
                for root, leaves in _gather_uses(scan, region).items():
                    if root.number < step.first:
                        used[root] = leaves or used.get(root, False)
                        (step.entering if leaves else step.uses).append(root)
            if step.entering:
                entering = set(step.entering) if step.exclusive else set[Root]()
                own = set(uses)
                step.uses = [r for r in step.uses + step.entering if r in own or r not in entering]
            for root in step.uses if step.is_last else ():
                if root.body is body:
                    root.group.escape = root.group.escape or step.op
        for edge, _ in body.edges:
            used.update((flow.source, True) for flow in edge.flows)
    return used
