"""Decides which tokens move and which are lent, and which flags are constants."""

from collections.abc import Sequence
from heapq import heappop, heappush

from xdsl_bufferization.analysis.control_flow import components
from xdsl_bufferization.analysis.number_sets import NumberSet, difference, union
from xdsl_bufferization.analysis.ownership.graph import (
    OWNERS,
    Edge,
    Flow,
    Group,
    Kind,
    Root,
    spread,
    targets_of,
)
from xdsl_bufferization.analysis.ownership.groups import set_aside
from xdsl_bufferization.analysis.ownership.liveness import Liveness
from xdsl_bufferization.analysis.ownership.scan import Scan


def place_tokens(scan: Scan, groups: Sequence[Group]) -> Liveness:
    liveness = Liveness(scan.roots)
    for flow in scan.flows:
        first = flow.edge is not None and flow.edge.holder.setdefault(flow.source, flow) is flow
        # An allocation is not freed through a view with another pointer, if that can be helped.
        flow.source.lender |= not first or flow.value in scan.shifted
    liveness.mark(scan.blocks)
    for group in groups:
        if len(group.roots) > 1 and _is_better_lent(group):
            for root in group.roots:
                root.lender |= root.kind is not Kind.MERGE
    if any(root.lender and root.tracked for root in scan.roots):
        _spread_lenders([root for root in scan.roots if root.tracked and root.flows], liveness)
        if _give_up_on_shifted_pointers(scan):
            liveness = Liveness(scan.roots)
        liveness.mark(scan.blocks)
    _find_constant_flags(scan, liveness)
    for step in scan.releases:
        dying = set(step.dying)
        for root in step.consumed:
            root.group.manual |= root.flag is not True or root not in dying
    return liveness


def _is_better_lent(group: Group) -> bool:
    """Whether moving tokens would need flags, and gain little.

    It gains little if all the allocations are made before any is merged: all are live at once then.
    """
    merges = [root for root in group.roots if root.kind is Kind.MERGE]
    if group.returned or not merges or not merges[0].tracked:
        return False
    flows = [flow for root in merges for flow in root.sources]
    newest = max(root.number for root in group.roots if root.kind is not Kind.MERGE)
    return all(newest < flow.limit for flow in flows) and any(
        flow.source.lender or flow.source.foreign or (flow.edge and not flow.edge.jump)
        for flow in flows
    )


def _spread_lenders(roots: Sequence[Root], liveness: Liveness) -> None:
    """Finds `keeps`, and the heirs on each edge. Sets only grow, and are visited in flow order.

    A cycle is swept in program order. What flows backwards waits for the next sweep, or else each
    such flow would start a sweep of its own.
    """
    sets = liveness.sets
    rank = {root: -i for i, cycle in enumerate(components(roots, targets_of)) for root in cycle}
    pending: list[tuple[int, int, int]] = []
    queued: dict[int, Root] = {}
    sweep, number = 0, -1

    def revisit(root: Root) -> None:
        if root.number not in queued:
            queued[root.number] = root
            heappush(pending, (rank[root], sweep + (root.number <= number), root.number))

    def keep(root: Root, kept: NumberSet) -> None:
        if (grown := union(root.keeps, kept)) is not root.keeps:
            root.keeps = grown
            revisit(root)

    def inherit(edge: Edge, lender: Root, flow: Flow) -> None:
        """The token goes to its holder if it has one, and else to the first heir that shows it."""
        holder = edge.holder.get(lender)
        if holder is flow or flow in (heirs := edge.heirs.setdefault(lender, {})):
            return
        for other in [holder] if holder else heirs:
            for target, sibling in zip(flow.targets, other.targets, strict=True):
                keep(target, sets.only(sibling.number))
                if not sibling.lender:
                    sibling.lender = True
                    revisit(sibling)
        heirs[flow] = None

    for root in roots:
        if root.lender:
            revisit(root)
    while pending:
        _, sweep, number = heappop(pending)
        root = queued.pop(number)
        lent = union(root.keeps, sets.only(root.number)) if root.lender else root.keeps
        for flow in root.flows:
            in_scope = sets.below(lent, flow.limit)
            for target in flow.targets:
                keep(target, in_scope)
            if flow.edge and in_scope is not lent:
                for lender in liveness.members(difference(lent, in_scope)):
                    inherit(flow.edge, lender, flow)


def _give_up_on_shifted_pointers(scan: Scan) -> bool:
    """A pointer tells whether it lies in an allocation, but not whether two views share one."""
    found = False
    for edge in scan.edges:
        for lender in edge.heirs:
            group, whole = lender.group, not lender.sources and lender.value not in scan.shifted
            if group.shifted and lender.tracked and not whole and lender not in edge.holder:
                group.escape, found = edge.op, True
                set_aside(group)
    return found


def _find_constant_flags(scan: Scan, liveness: Liveness) -> None:
    """A root may own if a token can reach it, and may not own if the lack of one can."""
    owning = [root for root in scan.roots if root.tracked and root.kind in OWNERS]
    lacking = [root for root in scan.roots if root.kind is not Kind.NEW or not root.tracked]
    lacking = [root for root in lacking if root.kind is not Kind.MERGE or not root.sources]
    gifts: dict[Root, list[Root]] = {}
    for edge in scan.edges:
        for lender, heirs in edge.heirs.items():
            if lender not in edge.holder:
                gifts.setdefault(lender, []).extend(t for flow in heirs for t in flow.targets)
        for flow in edge.flows:
            flow.surely_owned = _is_surely_owned(flow, edge, liveness)
            if flow.surely_owned:
                owning += flow.targets
            elif not edge.moves(flow) or not flow.source.tracked:
                lacking += flow.targets

    def moved_to(root: Root) -> list[Root]:
        moving = [f for f in root.flows if f.edge and f.edge.moves(f) and not f.surely_owned]
        return [target for flow in moving for target in flow.targets]

    for root in spread(owning, lambda root: moved_to(root) + gifts.get(root, [])):
        root.may_own = True
    for root in spread(lacking, moved_to):
        root.may_not_own = True


def _is_surely_owned(flow: Flow, edge: Edge, liveness: Liveness) -> bool:
    """Whether some root must hold the token of its buffer, and each such root gives it here."""
    source = flow.source
    if source.group.done:
        return True
    if source.foreign or not source.keeps or not edge.moves(flow):
        return False
    if liveness.sets.below(source.keeps, flow.limit):
        return False
    return all(
        edge.holder.get(lender) is flow
        or (lender not in edge.holder and next(iter(edge.heirs[lender])) is flow)
        for lender in liveness.members(source.keeps)
    )
