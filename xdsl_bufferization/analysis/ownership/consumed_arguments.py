"""Finds the frees of arguments that are better left to the callers.

A token moves into a call only if the callee surely frees it. Where that depends on the path, no
flag can say who must free. If all callers are known and own what they pass, the callee's frees can
go instead: the arguments then stay the callers', which free them as they do any buffer.
"""

from xdsl.ir import Operation

from xdsl_bufferization.analysis.control_flow import components
from xdsl_bufferization.analysis.ownership.conventions import ModulePlan, Plan
from xdsl_bufferization.analysis.ownership.existing_frees import has_condition
from xdsl_bufferization.analysis.ownership.graph import Kind, Root, Step, spread


def frees_for_callers(plans: ModulePlan) -> list[Operation]:
    """Functions that free each other's buffers lose those frees together, or not at all."""
    if not any(plan.foreign_frees for plan in plans.plans.values()):
        return []
    ties: dict[Operation, list[Operation]] = {function: [] for function in plans.plans}
    for function, plan in plans.plans.items():
        for step in plan.scan.releases:
            if step.consumed and (callee := plans.calls.callee.get(step.op)) and callee in ties:
                ties[function].append(callee)
                ties[callee].append(function)
    frees: list[Operation] = []
    for functions in components(ties, ties.__getitem__):
        family = [plans.plans[function] for function in functions]
        if len(family) == 1 or all(map(_is_plain, family)):
            continue
        if all(_may_change(plan, plans) for plan in family):
            frees += [s.op for plan in family for s in _handing_over(plan) if s.freed]
    return frees


def _handing_over(plan: Plan) -> list[Step]:
    """The steps that give a buffer to be freed by another function, or free another's."""
    foreign = set(plan.foreign_frees)
    return [step for step in plan.scan.releases if step.consumed or step.freed in foreign]


def _given_up(step: Step) -> list[Root]:
    return [step.freed] if step.freed else list(step.consumed)


def _is_plain(plan: Plan) -> bool:
    """Whether each such buffer is given up whenever it is defined."""
    return not any(
        root.sources
        or root.body.block is not step.op.parent
        or has_condition(step.op)
        or (root.tracked and root.group.manual)
        for step in _handing_over(plan)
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
        if root.value.owner is scan.function.body.first_block:
            if not plans.calls.is_internal(scan.function):
                return False
        elif known := scan.call_results.get(root):
            if known.foreign and not known.arguments:
                return False
        elif root.kind not in (Kind.NEW, Kind.MERGE):
            return False
    return True
