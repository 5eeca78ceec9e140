"""Completes each step's uses: an op uses what its regions use, and an await what its task does."""

from collections.abc import Sequence

from xdsl_bufferization.ir.graphs import reachable
from xdsl_bufferization.stages.ownership.graph import Loss, OwnershipGraph, WhyLost
from xdsl_bufferization.stages.ownership.nodes import (
    BlockBody,
    OpStep,
    OwnershipRoot,
    TaskEnd,
    sources_of,
)
from xdsl_bufferization.stages.ownership.wide_branches import is_wide_op


def gather_uses(graph: OwnershipGraph, bodies: Sequence[BlockBody]) -> dict[OwnershipRoot, bool]:
    """The roots that `bodies` use, and for each whether it flows or is given up there."""
    used: dict[OwnershipRoot, bool] = {}
    for body in bodies:
        for step in body.steps:
            _gather_step(graph, step, body, used)
        body.held[:] = [root.resolved for root in body.held]
        for root in body.held:
            used.setdefault(root, False)
        for edge, _ in body.edges:
            used.update((flow.source, True) for flow in edge.flows)
    return used


def _gather_step(
    graph: OwnershipGraph, step: OpStep, body: BlockBody, used: dict[OwnershipRoot, bool]
) -> None:
    inner: dict[OwnershipRoot, bool] = {}
    for region in step.regions:
        for root, leaves in gather_uses(graph, region).items():
            if root.number < step.first:
                inner[root] = leaves or inner.get(root, False)
    uses = dict.fromkeys(root.resolved for root in step.uses)
    for root in uses:
        used.setdefault(root, False)
    if inner:
        step.entering = [root for root, leaves in inner.items() if leaves]
        step.exclusive = step.exclusive and not is_wide_op(step)
        for root, leaves in inner.items():
            used[root] = leaves or used.get(root, False)
            # Ownership can move into a region that runs once. Then the op needs the root no more.
            if not (leaves and step.exclusive):
                uses[root] = None
    if step.completion:
        _keep_for_task(graph, step, list(uses), step.completion)
    if step.is_last:
        graph.losses += [Loss(step.op, root, WhyLost.TERMINATOR, body.first) for root in uses]
    step.uses = [root for root in uses if root.tracked or root.contents]
    if step in graph.releasing:
        step.freed = step.freed and step.freed.resolved
        step.releases = [one._replace(root=one.root.resolved) for one in step.releases]
        step.taken = [(i, root.resolved) for i, root in step.taken]
        used.update(dict.fromkeys(step.given_up, True))
    if step.edge:
        used.update((flow.source, True) for flow in step.edge.flows)


def _keep_for_task(
    graph: OwnershipGraph, task: OpStep, roots: Sequence[OwnershipRoot], end: TaskEnd
) -> None:
    """A root that is out of scope where the task ends is kept alive through its sources."""
    for root in reachable(roots, lambda r: sources_of(r) if r.number >= end.limit else ()):
        if root.number < end.limit and end.keeps_alive is not None:
            end.keeps_alive.append(root)
    in_results = end.keeps_alive is None
    outlived = [root for root in roots if root.number >= end.limit]
    graph.losses += [
        Loss(task.op, root, WhyLost.TASK, end.limit, (), in_results) for root in outlived
    ]
    if end.keeps_alive is not None and end.limit == task.first:
        # To free a task's result, we must await it. That must not hold up the code in between.
        end.keeps_alive += [root.resolved for root in task.results]
