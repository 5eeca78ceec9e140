"""Decides what becomes of the frees that a program already has, and of its other releases.

As a rule a free counts as a use: one that stands where its buffer dies is kept, and any other gives
way to ours. Some must stay, and then their whole group is *manual*:

    %m = arith.select %c, %own, %given
    memref.dealloc %m                       // we could not free `%given` in its place

In a manual group, a root that the program gives up on every path is left to it. The others get a
drop flag, and we free what the program has not.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import cast

from xdsl.ir import Block, BlockArgument, Operation

from xdsl_bufferization.analysis.frees import condition_of, guard_of
from xdsl_bufferization.ir.graphs import reachable
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import ancestors
from xdsl_bufferization.stages.ownership.earlier_runs import acts_on_a_flag
from xdsl_bufferization.stages.ownership.graph import Loss, OwnershipGraph, WhyLost
from xdsl_bufferization.stages.ownership.nodes import (
    OWNERS,
    BlockBody,
    OpStep,
    OwnershipRoot,
    Release,
    RootKind,
    sources_of,
)
from xdsl_bufferization.stages.ownership.task_results import end_of_single_run


class ProgramReleases:
    """The ways in which one function gives up buffers by itself."""

    def __init__(self, graph: OwnershipGraph) -> None:
        self._graph = graph
        self.lost: list[tuple[OwnershipRoot, Loss]] = []
        """The owners that neither we nor the program can be shown to free."""

    def is_surely_given_up(self, root: OwnershipRoot) -> bool:
        """Whether every path from its definition frees it, or leaves it to others."""
        return root in self._given_up

    def is_surely_freed(self, root: OwnershipRoot) -> bool:
        return root in self._freed

    @cached_property
    def _given_up(self) -> set[OwnershipRoot]:
        return _on_every_path(self._graph, lambda release: True)

    @cached_property
    def _freed(self) -> set[OwnershipRoot]:
        return _on_every_path(self._graph, lambda release: release.frees)

    def find_manual_groups(self) -> None:
        """Those that are known before liveness is."""
        graph = self._graph
        for step in _frees_that_must_stay(graph):
            cast(OwnershipRoot, step.freed).group.manual = True
        for step in graph.releasing:
            for release in step.releases:
                release.root.group.manual |= release.root.foreign or release.sometimes
        self._settle_losses()

    def find_more_manual_groups(self) -> bool:
        """A release needs no more thought only if its root is the sure owner, and dies there."""
        found = False
        for step in self._graph.releasing:
            dying = set(step.dying) if step.releases else set[OwnershipRoot]()
            for root in (release.root for release in step.releases):
                if root.tracked and not root.group.manual:
                    root.group.manual = root.flag is not True or root not in dying
                    found |= root.group.manual
        return found

    def keep_frees_of_manual_groups(self) -> None:
        for step in self._graph.releasing:
            if (root := step.freed) and root.group.manual and not acts_on_a_flag(step):
                step.freed, step.releases = None, [_release_by(step, root)]
                step.uses.append(root)
        for root in (root for root in self._graph.roots if root.group.manual):
            # No root can count on one of its lenders to own the allocation.
            root.foreign = True
            root.left_to_program |= root.tracked and self.is_surely_given_up(root)

    def _settle_losses(self) -> None:
        seen: dict[int, set[OwnershipRoot]] = {}
        for loss in self._graph.losses:
            if not (root := loss.root.resolved).tracked or root.group.done:
                continue
            # The program may free the buffer under its new name.
            is_freed_later = any(map(self.is_surely_given_up, loss.receivers))
            for owner in _owners_behind(root, loss.limit, seen.setdefault(loss.limit, set())):
                owner.group.manual = owner.left_to_program = True
                if is_freed_later or self.is_surely_given_up(owner):
                    continue
                if (end := self._task_that_can_free(owner, loss)) is not None:
                    self._graph.task_frees.append((end, owner))
                else:
                    self.lost.append((owner, loss))

    def _task_that_can_free(self, owner: OwnershipRoot, loss: Loss) -> Operation | None:
        """The end of the task that outlives `owner`, if nothing else may use it from then on."""
        is_alone = owner.kind is RootKind.NEW and len(owner.group.roots) == 1 and not owner.flows
        if loss.why is not WhyLost.TASK or not is_alone or loss.op.parent is not owner.body.block:
            return None
        return end_of_single_run(loss.op) if self._last_tasks.get(owner) is loss.op else None

    @cached_property
    def _last_tasks(self) -> dict[OwnershipRoot, Operation | None]:
        """For a root, the one task that uses it, if nothing else does once that has started."""
        graph, found = self._graph, dict[OwnershipRoot, Operation | None]()
        steps = [step for body in graph.bodies.values() for step in body.steps]
        for step in sorted(steps, key=lambda step: step.position):
            for root in (*step.uses, *step.entering):
                if root not in found and step.completion:
                    found[root] = step.op
                elif (task := found.get(root)) and not task.is_ancestor(step.op):
                    found[root] = None
        for body in graph.bodies.values():
            found.update(dict.fromkeys(body.held + body.held_onward))
        found.update(dict.fromkeys(root for step in graph.releasing for root in step.given_up))
        return found


def _owners_behind(
    root: OwnershipRoot, limit: int, seen: set[OwnershipRoot]
) -> list[OwnershipRoot]:
    """The owners from `limit` on that may flow into `root`, but for those `seen` before."""

    def is_new(one: OwnershipRoot) -> bool:
        return one.number >= limit and one not in seen

    behind = reachable(filter(is_new, [root]), lambda one: filter(is_new, sources_of(one)))
    seen.update(behind)
    return [one for one in behind if one.kind in OWNERS]


def _release_by(free: OpStep, root: OwnershipRoot) -> Release:
    return Release(root, frees=True, condition=condition_of(free.op))


def _frees_that_must_stay(graph: OwnershipGraph) -> list[OpStep]:
    frees = [step for step in graph.releasing if step.freed and not acts_on_a_flag(step)]
    not_ours: set[OwnershipRoot] = set()
    if any(step.freed and step.freed.foreign for step in frees):
        # A call's result is not among them: its convention says when to free it.
        others = [r for r in graph.roots if r.kind is RootKind.BORROWED]
        others = [root for root in others if root not in graph.call_results]
        not_ours.update(
            reachable(others, lambda r: [t for flow in r.flows if flow.edge for t in flow.targets])
        )
    found: list[OpStep] = []
    for step in frees:
        root = cast(OwnershipRoot, step.freed)
        if (
            (root.foreign and not root.tracked)
            or (root in not_ours and not _stands_under_a_flag(step.op, root, graph.blocks[0].block))
            or _is_freed_by_a_task(step.op, root)
        ):
            found.append(step)
    return found


def _is_freed_by_a_task(free: Operation, root: OwnershipRoot) -> bool:
    """A free of ours outside the task would have to wait for it."""
    if free.parent is root.body.block:
        return False
    tasks = (op for op in ancestors(free) if end_of_single_run(op) is not None)
    return any(not task.is_ancestor(root.body.block) for task in tasks)


def _stands_under_a_flag(free: Operation, root: OwnershipRoot, entry: Block) -> bool:
    """Whether it is a guarded free of a merge, as MLIR's deallocation leaves them.

    Such a guard spares what is not ours. A request from the caller is no such guard.
    """
    guard = guard_of(free)
    condition = operands_of(guard)[0] if guard else condition_of(free)
    if root.kind is not RootKind.MERGE or condition is None:
        return False
    is_parameter = isinstance(condition, BlockArgument) and condition.block is entry
    return not (is_parameter and condition.has_one_use())


def _on_every_path(graph: OwnershipGraph, counts: Callable[[Release], bool]) -> set[OwnershipRoot]:
    """The roots for which each path from their definition meets a release that `counts`."""
    bit_of: dict[OwnershipRoot, int] = {}
    masks: dict[OpStep, int] = {}
    for step in graph.releasing:
        releases = [_release_by(step, step.freed)] if step.freed else step.releases
        for release in releases:
            if release.is_sure and counts(release) and not (step.freed and acts_on_a_flag(step)):
                bit = bit_of.setdefault(release.root, 1 << len(bit_of))
                masks[step] = masks.get(step, 0) | bit
    defined: dict[BlockBody, int] = {}
    for root, bit in bit_of.items():
        defined[root.body] = defined.get(root.body, 0) | bit
    ahead: dict[BlockBody, int] = {}

    def in_block(body: BlockBody) -> int:
        mask = 0
        for step in body.steps:
            mask |= masks.get(step, 0)
            arms = [in_region(bodies) for bodies in step.regions]
            if arms and (step.exclusive or end_of_single_run(step.op)):
                mask |= _in_all(arms)
        return mask

    def in_region(bodies: Sequence[BlockBody]) -> int:
        """Starts from "all", so that a loop which is left only through a release counts."""
        own = {body: in_block(body) for body in bodies}
        ahead.update(dict.fromkeys(bodies, -1))
        pending = dict.fromkeys(bodies)
        while pending:
            body, _ = pending.popitem()
            # Where a root is defined anew, a release is that of another buffer.
            onward = [ahead[to] & ~defined.get(to, 0) if to else 0 for _, to in body.edges]
            if (mask := own[body] | _in_all(onward or [0])) != ahead[body]:
                ahead[body] = mask
                pending.update(dict.fromkeys(body.predecessors))
        return ahead[bodies[0]] if bodies else 0

    if bit_of:
        in_region(graph.blocks)
    return {root for root, bit in bit_of.items() if ahead.get(root.body, 0) & bit}


def _in_all(masks: Sequence[int]) -> int:
    common = -1
    for mask in masks:
        common &= mask
    return common
