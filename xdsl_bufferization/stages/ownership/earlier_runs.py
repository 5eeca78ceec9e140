"""Recognizes the groups that an earlier run has seen to, so that a second run changes nothing.

A group whose buffers are all freed without a condition needs no recognizing: the same analysis
finds its frees where they belong. One with flags has marks (see `analysis.frees.MARK`). It is
*done*, unless it shows a sign that the program has changed since. Then its marked frees give way to
new ones.
"""

from xdsl.ir import Operation

from xdsl_bufferization.analysis.calling_convention.ownership import ReturnConvention
from xdsl_bufferization.analysis.frees import MARK, constant_truth, flag_results, is_marked
from xdsl_bufferization.ir.graphs import reachable
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.stages.ownership.graph import OwnershipGraph
from xdsl_bufferization.stages.ownership.nodes import (
    OWNERS,
    ControlEdge,
    FlowGroup,
    OpStep,
    OwnershipRoot,
    RootFlow,
    RootKind,
    sources_of,
)


def find_finished_groups(graph: OwnershipGraph, returns: ReturnConvention) -> None:
    """Sets `done` on them, and takes their roots out of the analysis."""
    disposed = [root for step in graph.releasing for root in _disposed_by(step)]
    if not (marked := _marked_groups(graph, set(disposed))):
        return
    changed = _changed_groups(graph, marked, disposed, returns)
    for group in marked:
        if group not in changed:
            group.done = True
            for root in group.roots:
                root.tracked = False


def acts_on_a_flag(step: OpStep) -> bool:
    return is_marked(step.op) or (step.freed is not None and _is_marked_result(step.freed))


def ownership_as_left(flow: RootFlow, flags: dict[int, int]) -> bool | None:
    """Whether the caller owns a result from a finished group. `None` if only its flag can say."""
    if flow.edge is None or flow.index not in flags:
        return flow.is_first
    return constant_truth(operands_of(flow.edge.op)[flags[flow.index]])


def groups_returned_twice(edge: ControlEdge) -> list[FlowGroup]:
    """The groups that more than one result comes from."""
    first_of: dict[FlowGroup, RootFlow] = {}
    flows = [flow for flow in edge.flows if flow.source.tracked]
    return [f.source.group for f in flows if first_of.setdefault(f.source.group, f) is not f]


def _disposed_by(step: OpStep) -> list[OwnershipRoot]:
    return [*step.given_up, *(root for _, root in step.taken)]


def _is_marked_result(root: OwnershipRoot) -> bool:
    """Such as a buffer that is cloned unless a flag says that it is owned."""
    owner = root.value.owner
    return bool(root.sources) and isinstance(owner, Operation) and MARK in owner.attributes


def _marked_groups(graph: OwnershipGraph, disposed: set[OwnershipRoot]) -> dict[FlowGroup, None]:
    roots = [
        root for step in graph.releasing if acts_on_a_flag(step) for root in _disposed_by(step)
    ]
    roots += [root.resolved for root in graph.settled]
    flags = flag_results(graph.function)
    for flow in graph.returned:
        source = flow.source
        # The flag of a plain allocation is a constant, and is simply worked out again.
        is_plain = source.kind is RootKind.NEW and source not in disposed
        if _is_marked_result(source) or (flow.index in flags and not is_plain):
            roots.append(source)
    return dict.fromkeys(root.group for root in roots if root.tracked)


def _changed_groups(
    graph: OwnershipGraph,
    marked: dict[FlowGroup, None],
    disposed: list[OwnershipRoot],
    returns: ReturnConvention,
) -> set[FlowGroup]:
    changed = {root.resolved.group for root in graph.stale}
    changed.update(root.group for root in _used_after_their_free(graph))

    # An allocation that nothing frees or returns has come since.
    returned = [flow.source for flow in graph.returned]
    seen_to = set(reachable([*disposed, *returned], sources_of))
    for group in marked:
        owners = [root for root in group.roots if root.kind in OWNERS]
        forgotten = [root for root in owners if root not in seen_to]
        if len(forgotten) == len(owners) or any(root.kind is RootKind.NEW for root in forgotten):
            changed.add(group)

    flags = flag_results(graph.function)
    for edge in graph.returns:
        # Under `OWNED`, two results may be one allocation and both count as owned.
        if returns is not ReturnConvention.OWNED and MARK not in edge.op.attributes:
            changed.update(groups_returned_twice(edge))
        for flow in edge.flows:
            counts_as_owned = flow.index not in flags and (returns.clones or flow.is_first)
            if counts_as_owned and flow.source.foreign and not _is_marked_result(flow.source):
                changed.add(flow.source.group)
    return changed


def _used_after_their_free(graph: OwnershipGraph) -> list[OwnershipRoot]:
    found: list[OwnershipRoot] = []
    for body in graph.bodies.values():
        freed: set[OwnershipRoot] = set()
        for step in body.steps:
            found += [root for root in step.uses if root in freed]
            if step.freed:
                freed.add(step.freed)
            elif MARK in step.op.attributes and not step.op.results:
                freed.update(step.entering)
    return found
