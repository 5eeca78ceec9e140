"""Decides where ownership moves and where a buffer is lent, and which flags are constants."""

from collections.abc import Sequence
from heapq import heappop, heappush

from xdsl_bufferization.analysis.frees import flag_results
from xdsl_bufferization.analysis.number_sets import NumberSet, difference, union
from xdsl_bufferization.ir.graphs import components, reachable
from xdsl_bufferization.stages.ownership.earlier_runs import ownership_as_left
from xdsl_bufferization.stages.ownership.graph import OwnershipGraph
from xdsl_bufferization.stages.ownership.liveness import RootLiveness
from xdsl_bufferization.stages.ownership.nodes import (
    OWNERS,
    ControlEdge,
    FlowGroup,
    OwnershipRoot,
    RootFlow,
    RootKind,
    targets_of,
)


def find_lenders(
    graph: OwnershipGraph, groups: Sequence[FlowGroup], liveness: RootLiveness
) -> None:
    """Leaves `liveness` up to date. It may run again when the roots have got more uses."""
    for flow in graph.flows:
        # An allocation is not freed through a view with another pointer, if that can be helped.
        flow.source.lender |= not flow.is_first or flow.value in graph.shifted
    liveness.mark(graph.blocks)
    for group in groups:
        if len(group.roots) > 1 and _is_better_lent(group):
            for root in group.roots:
                root.lender |= root.kind is not RootKind.MERGE
    if any(root.lender and root.tracked for root in graph.roots):
        _spread_lenders([root for root in graph.roots if root.tracked and root.flows], liveness)
        liveness.mark(graph.blocks)


def _is_better_lent(group: FlowGroup) -> bool:
    """Whether moving ownership would need flags, and gain little.

    It gains little if all the allocations are made before any is merged: all are live at once then.
    """
    merges = [root for root in group.roots if root.kind is RootKind.MERGE]
    if group.returned or not merges or not merges[0].tracked:
        return False
    flows = [flow for root in merges for flow in root.sources]
    newest = max(root.number for root in group.roots if root.kind is not RootKind.MERGE)
    return all(newest < flow.limit for flow in flows) and any(map(_would_need_a_flag, flows))


def _would_need_a_flag(flow: RootFlow) -> bool:
    is_choice = flow.edge is not None and not flow.edge.is_jump
    return flow.source.lender or flow.source.foreign or is_choice


def _spread_lenders(roots: Sequence[OwnershipRoot], liveness: RootLiveness) -> None:
    """Finds `borrows_from`, and the borrowers on each edge. Sets only grow, in flow order.

    A cycle is swept in program order. What flows backwards waits for the next sweep, or else each
    such flow would start a sweep of its own.
    """
    sets = liveness.sets
    rank = {root: -i for i, cycle in enumerate(components(roots, targets_of)) for root in cycle}
    pending: list[tuple[int, int, int]] = []
    queued: dict[int, OwnershipRoot] = {}
    sweep, number = 0, -1

    def revisit(root: OwnershipRoot) -> None:
        if root.number not in queued:
            queued[root.number] = root
            its_sweep = sweep if root.number > number else sweep + 1
            heappush(pending, (rank[root], its_sweep, root.number))

    def borrow(root: OwnershipRoot, lenders: NumberSet) -> None:
        if (grown := union(root.borrows_from, lenders)) is not root.borrows_from:
            root.borrows_from = grown
            revisit(root)

    def outlive(edge: ControlEdge, lender: OwnershipRoot, flow: RootFlow) -> None:
        """`flow` may show the buffer of `lender`, which goes out of scope on `edge`.

        Ownership passes to the operand that forwards the lender itself, or else to the first
        forwarded operand that aliases it at run time. So `flow` now borrows from those.
        """
        own = edge.first_flow.get(lender)
        if own is flow or flow in (borrowers := edge.borrowers.setdefault(lender, {})):
            return
        for new_owner in [own] if own else borrowers:
            for target, sibling in zip(flow.targets, new_owner.targets, strict=True):
                borrow(target, sets.only(sibling.number))
                if not sibling.lender:
                    sibling.lender = True
                    revisit(sibling)
        borrowers[flow] = None

    for root in roots:
        if root.lender:
            revisit(root)
    while pending:
        _, sweep, number = heappop(pending)
        root = queued.pop(number)
        lenders = root.borrows_from
        if root.lender:
            lenders = union(lenders, sets.only(root.number))
        for flow in root.flows:
            in_scope = sets.below(lenders, flow.limit)
            for target in flow.targets:
                borrow(target, in_scope)
            if flow.edge and in_scope is not lenders:
                for lender in liveness.members(difference(lenders, in_scope)):
                    outlive(flow.edge, lender, flow)


def find_constant_flags(graph: OwnershipGraph, liveness: RootLiveness) -> None:
    """A root may own if ownership can reach it, and may not own if the lack of it can."""
    owning: list[OwnershipRoot] = []
    lacking: list[OwnershipRoot] = []
    for root in graph.roots:
        root.may_own = root.may_not_own = False
        if root.tracked and root.kind in OWNERS:
            owning.append(root)
        if _may_start_without_ownership(root):
            lacking.append(root)

    handed_over: dict[OwnershipRoot, list[OwnershipRoot]] = {}
    for edge in graph.edges:
        for lender, flows in edge.borrowers.items():
            if lender not in edge.first_flow:
                handed_over.setdefault(lender, []).extend(t for f in flows for t in f.targets)
        for flow in edge.flows:
            flow.surely_owned = _is_surely_owned(flow, edge, liveness)
            if flow.surely_owned:
                owning += flow.targets
            elif not flow.source.group.done and not (flow.moves and flow.source.tracked):
                lacking += flow.targets
    flags = flag_results(graph.function)
    for flow in (flow for flow in graph.returned if flow.source.group.done):
        owned = ownership_as_left(flow, flags)
        flow.surely_owned = owned is True
        if owned is not False:
            owning += flow.targets
        if owned is not True:
            lacking += flow.targets

    def moved_to(root: OwnershipRoot) -> list[OwnershipRoot]:
        flows = [] if root.group.done else root.flows
        return [t for flow in flows if flow.moves and not flow.surely_owned for t in flow.targets]

    def next_owners(root: OwnershipRoot) -> list[OwnershipRoot]:
        return [] if root.left_to_program else moved_to(root) + handed_over.get(root, [])

    for root in reachable(owning, next_owners):
        root.may_own = not root.left_to_program
    for root in reachable(lacking, moved_to):
        root.may_not_own = True


def _may_start_without_ownership(root: OwnershipRoot) -> bool:
    if root.left_to_program or root.has_drop_flag:
        return True
    if root.kind is RootKind.MERGE:
        return not root.sources
    return root.kind is not RootKind.NEW or not root.tracked


def _is_surely_owned(flow: RootFlow, edge: ControlEdge, liveness: RootLiveness) -> bool:
    """Whether some root must own its buffer, and each such root hands it to this flow."""
    source = flow.source
    if source.foreign or not source.borrows_from or not flow.moves:
        return False
    if liveness.sets.below(source.borrows_from, flow.limit):
        return False
    return all(
        edge.first_flow.get(lender, next(iter(edge.borrowers.get(lender, ())), None)) is flow
        for lender in liveness.members(source.borrows_from)
    )
