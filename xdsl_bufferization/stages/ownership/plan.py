"""Plans the frees of one function."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass

from xdsl.ir import Operation

from xdsl_bufferization.analysis.calling_convention.ownership import CallOwnership, ReturnConvention
from xdsl_bufferization.stages.ownership.containers import SharedContents, settle_stores
from xdsl_bufferization.stages.ownership.earlier_runs import find_finished_groups
from xdsl_bufferization.stages.ownership.graph import OwnershipGraph
from xdsl_bufferization.stages.ownership.groups import add_flows, form_groups, simplify_flows
from xdsl_bufferization.stages.ownership.lenders import find_constant_flags, find_lenders
from xdsl_bufferization.stages.ownership.lingering import follow_handles, hold_lingering_buffers
from xdsl_bufferization.stages.ownership.liveness import RootLiveness
from xdsl_bufferization.stages.ownership.nodes import FlowGroup, OwnershipRoot, RootFlow
from xdsl_bufferization.stages.ownership.reading import read_function
from xdsl_bufferization.stages.ownership.releases import ProgramReleases
from xdsl_bufferization.stages.ownership.uses import gather_uses
from xdsl_bufferization.stages.ownership.wide_branches import hold_across_wide_branches


@dataclass(eq=False, slots=True)
class FunctionOwnership:
    """All that the rewriting of one function needs."""

    graph: OwnershipGraph
    groups: Sequence[FlowGroup]
    liveness: RootLiveness
    releases: ProgramReleases
    contents: Mapping[OwnershipRoot, SharedContents]
    returns: ReturnConvention
    has_wide_branch: bool
    convention: CallOwnership = CallOwnership((), {})
    lent: Container[int] = ()
    """The results that go out as they are though it never owns them. All callers know of that."""

    def may_need_clone(self, flow: RootFlow) -> bool:
        """Whether a returned buffer may be one that the caller could not free as it is."""
        if not self.returns.clones or flow.index in self.lent:
            return False
        if flow.surely_owned or flow.source.group.done:
            return False
        if self.returns is ReturnConvention.OWNED and not flow.source.foreign:
            # If it is not the owner itself, then another result is.
            return False
        return not (flow.source.flag is True and flow.moves)


def plan_function(
    function: Operation,
    returns: ReturnConvention,
    convention_of: Callable[[Operation], CallOwnership],
    is_called: bool,
) -> FunctionOwnership:
    # Which roots there are, what flows into what, and who uses them.
    graph = read_function(function, convention_of)
    simplify_flows(graph)
    add_flows(graph, follow_handles(graph, is_called))
    through_containers, contents = settle_stores(graph)
    add_flows(graph, through_containers)
    groups = form_groups(graph)
    hold_lingering_buffers(graph)
    gather_uses(graph, graph.blocks)

    # What is seen to already: by an earlier run, or by the program itself.
    find_finished_groups(graph, returns)
    releases = ProgramReleases(graph)
    releases.find_manual_groups()
    releases.keep_frees_of_manual_groups()

    # Who owns the rest, and until when.
    liveness = RootLiveness(graph.roots)
    find_lenders(graph, groups, liveness)
    if has_wide_branch := hold_across_wide_branches(graph, liveness):
        find_lenders(graph, groups, liveness)
    find_constant_flags(graph, liveness)
    if releases.find_more_manual_groups():
        releases.keep_frees_of_manual_groups()
        find_lenders(graph, groups, liveness)
    if any(group.manual for group in groups):
        _give_drop_flags(graph, liveness)
        find_constant_flags(graph, liveness)
    _find_groups_that_need_identities(graph)

    if returns is ReturnConvention.OWNED and any(g.shifted and g.returned for g in groups):
        # A caller could not tell from their pointers that two results are one allocation.
        returns = ReturnConvention.DISTINCT
    return FunctionOwnership(graph, groups, liveness, releases, contents, returns, has_wide_branch)


def _give_drop_flags(graph: OwnershipGraph, liveness: RootLiveness) -> None:
    """To each root whose allocation may be given up while it lives on."""
    for step in graph.releasing:
        dying = set(step.dying) if step.releases else set[OwnershipRoot]()
        for release in step.releases:
            if release.root.group.manual:
                for lender in liveness.members(release.root.borrows_from):
                    lender.has_drop_flag = True
                release.root.has_drop_flag |= not (release.is_sure and release.root in dying)


def _find_groups_that_need_identities(graph: OwnershipGraph) -> None:
    """A pointer tells whether it lies in a whole allocation, but not if two views share one."""
    compared = [root for root in graph.roots if root.has_drop_flag and root.lender]
    for edge in graph.edges:
        compared += [lender for lender in edge.borrowers if lender not in edge.first_flow]
    for lender in compared:
        is_whole = not lender.sources and lender.value not in graph.shifted
        if lender.group.shifted and lender.tracked and not is_whole:
            lender.group.needs_identities = True
