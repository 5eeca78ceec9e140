"""Finds the frees of arguments that are better left to the callers.

A token moves into a call only if the callee surely frees it. Where that depends on the path, no
flag can say who must free. If all callers are known and own what they pass, the callee's frees can
go instead: the arguments then stay the callers', which free them as they do any buffer.
"""

from collections.abc import Iterator

from xdsl.ir import Operation

from xdsl_bufferization.analysis.control_flow import components
from xdsl_bufferization.analysis.ownership.conventions import ModulePlan, Plan
from xdsl_bufferization.analysis.ownership.existing_frees import has_condition
from xdsl_bufferization.analysis.ownership.graph import Kind, Root, Step, spread
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.interfaces.data import AllocationModel, GlobalModel
from xdsl_bufferization.interfaces.registry import model_of


def frees_for_callers(plans: ModulePlan) -> list[Operation]:
    """Functions that free each other's buffers lose those frees together, or not at all."""
    frees: list[Operation] = []
    for family in _families(plans):
        is_plain = all(_is_plain(step) for plan in family for step in _handing_over(plan))
        if len(family) > 1 and not is_plain and all(_may_change(plan, plans) for plan in family):
            frees += [s.op for plan in family for s in _handing_over(plan) if s.freed]
    return frees


def doubtful_calls(plans: ModulePlan) -> Iterator[Step]:
    """The calls that get a token, though their callee may not free the buffer."""
    for family in _families(plans):
        sure = all(_is_plain(step) for plan in family for step in _freeing_for_others(plan))
        for step in (step for plan in family for step in plan.scan.releases):
            is_ours = any(root.tracked and not root.group.manual for root in step.consumed)
            is_call = isinstance(model_of(step.op), CallModel)
            if is_ours and is_call and not (sure and step.op in plans.calls.callee):
                yield step


def _families(plans: ModulePlan) -> list[list[Plan]]:
    """Each function, together with those that free its buffers or whose buffers it frees."""
    if not any(plan.foreign_frees for plan in plans.plans.values()):
        return []
    ties: dict[Operation, list[Operation]] = {function: [] for function in plans.plans}
    for function, plan in plans.plans.items():
        for step in plan.scan.releases:
            if step.consumed and (callee := plans.calls.callee.get(step.op)) and callee in ties:
                ties[function].append(callee)
                ties[callee].append(function)
    return [[plans.plans[op] for op in family] for family in components(ties, ties.__getitem__)]


def _handing_over(plan: Plan) -> list[Step]:
    """The steps that give a buffer to be freed by another function, or free another's."""
    foreign = set(plan.foreign_frees)
    return [step for step in plan.scan.releases if step.consumed or step.freed in foreign]


def _freeing_for_others(plan: Plan) -> list[Step]:
    foreign = set(plan.foreign_frees)
    return [step for step in plan.scan.releases if not foreign.isdisjoint(_given_up(step))]


def _given_up(step: Step) -> list[Root]:
    return [step.freed] if step.freed else list(step.consumed)


def _is_plain(step: Step) -> bool:
    """Whether it gives up its buffers whenever they are defined."""
    return not any(
        root.sources
        or root.body.block is not step.op.parent
        or has_condition(step.op)
        or (root.tracked and root.group.manual)
        for root in _given_up(step)
    )


def _may_change(plan: Plan, plans: ModulePlan) -> bool:
    """Whether all that it gives up is its own, or an argument from a caller in the module."""
    scan, steps = plan.scan, _handing_over(plan)
    if any(step.consumed and step.op not in plans.calls.callee for step in steps):
        return False
    given_up = [root for step in steps for root in _given_up(step)]
    for root in spread(given_up, lambda root: [flow.source for flow in root.sources]):
        if root.group.escape or root.group.done:
            return False
        if root.value.owner is scan.blocks[0].block:
            if not plans.calls.is_internal(scan.function):
                return False
        elif known := scan.call_results.get(root):
            if known.foreign and not known.arguments:
                return False
        elif root.kind not in (Kind.NEW, Kind.MERGE) and not _is_never_freed(root):
            return False
    return True


def _is_never_freed(root: Root) -> bool:
    model = model_of(op := root.maker)
    on_stack = isinstance(model, AllocationModel) and model.on_stack(op)
    return on_stack or isinstance(model, GlobalModel)
