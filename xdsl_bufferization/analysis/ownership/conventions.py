"""Plans each function of a module, callees first, and tells callers who owns its results."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import cast

from xdsl.dialects.builtin import ModuleOp, i1
from xdsl.ir import Attribute, Operation

from xdsl_bufferization.analysis.call_graph import CallGraph, has_body
from xdsl_bufferization.analysis.order import SCOPES
from xdsl_bufferization.analysis.ownership.existing_frees import review_existing_frees
from xdsl_bufferization.analysis.ownership.graph import MARK, Convention, Flow, Group, Result, Root
from xdsl_bufferization.analysis.ownership.groups import form_groups, set_aside
from xdsl_bufferization.analysis.ownership.liveness import Liveness
from xdsl_bufferization.analysis.ownership.scan import ALL_OPERANDS, Scan
from xdsl_bufferization.analysis.ownership.stored_buffers import opened_arguments
from xdsl_bufferization.analysis.ownership.tokens import place_tokens
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces.data import Access
from xdsl_bufferization.interfaces.types import BUFFER_TYPES, is_buffer


class Returns(Enum):
    """How a function returns its buffers."""

    OWNED = auto()
    """The caller owns each, though several may be one allocation."""
    DISTINCT = auto()
    """The caller owns each, and no two are one allocation."""
    FLAGGED = auto()
    """As they are, each with an `i1` that says whether the caller owns it."""
    INFERRED = auto()
    """As they are, with an `i1` only where the answer is not a constant."""

    @property
    def clones(self) -> bool:
        return self in (Returns.OWNED, Returns.DISTINCT)


@dataclass(eq=False, slots=True)
class Plan:
    """All that the rewriting of one function needs."""

    scan: Scan
    groups: Sequence[Group]
    liveness: Liveness
    returns: Returns
    convention: Convention
    foreign_frees: Sequence[Root]
    """The roots that the program frees though they may not be its own."""
    lent: Container[int] = ()
    """The results that go out as they are though it never owns them. All callers know of that."""

    def needs_no_clone(self, flow: Flow) -> bool:
        """Whether it is known at compile time that a returned buffer can go out as it is."""
        assert flow.edge is not None
        if not self.returns.clones or flow.surely_owned or flow.index in self.lent:
            return True
        if self.returns is Returns.OWNED and not flow.source.foreign:
            return True
        return flow.source.flag is True and flow.edge.moves(flow)


class ModulePlan:
    """`internal` is for functions whose callers are all known, and `external` for the others."""

    def __init__(self, module: Operation, external: Returns, internal: Returns) -> None:
        self.calls = CallGraph(module)
        self.plans: dict[Operation, Plan] = {}
        self._external, self._internal = external, internal
        self._conventions: dict[Operation, Convention] = {}
        self._indirect: dict[Attribute, Sequence[Access]] = {}
        self._plan_all()
        while self._learn_of_indirect_callees():
            self._plan_all()

    def _learn_of_indirect_callees(self) -> bool:
        """An indirect call may do what any function of its type does whose address is taken."""
        learned = False
        for function in self.calls.functions:
            if function in self.calls.address_taken and function in self._conventions:
                accesses = self._conventions[function].accesses
                old = self._indirect.get(function.function_type, [Access.NONE] * len(accesses))
                new = [a | b for a, b in zip(old, accesses, strict=True)]
                self._indirect[function.function_type] = new
                learned |= new != old
        return learned

    def _plan_all(self) -> None:
        for component in self.calls.components:
            functions = [op for op in component if isinstance(op, func.FuncOp) and has_body(op)]
            if functions and functions[0] in self.calls.recursive:
                self._plan_recursive(functions)
            elif functions:
                self._conventions[functions[0]] = self._plan(functions[0]).convention
        for module in (scope for scope in self.calls.scopes if type(scope) is ModuleOp):
            for op in filter(_is_other_function, module.regions[0].block.ops):
                self._plan_body(op, self._external)

    def convention_of(self, call: Operation) -> Convention:
        """An unknown callee only uses its arguments while it runs, and returns new buffers."""
        if (callee := self.calls.callee.get(call)) and callee in self._conventions:
            return self._conventions[callee]
        buffers = [i for i, result in enumerate(call.results) if is_buffer(result)]
        results = _owned_results([buffers] if self._external is Returns.OWNED else [], buffers)
        operands = operands_of(call)
        if operands and (accesses := self._indirect.get(operands[0].type)):
            return Convention([Access.NONE, *accesses], results, opens=ALL_OPERANDS)
        return Convention([Access.NONE] * len(operands), results)

    def _returns(self, function: func.FuncOp) -> Returns:
        returns = self._internal if self.calls.is_internal(function) else self._external
        unknown = function in self.calls.recursive and returns is not Returns.FLAGGED
        return Returns.DISTINCT if unknown else returns

    def _plan_recursive(self, functions: list[func.FuncOp]) -> None:
        """Results are assumed to be the worst, and accesses the least until they stop growing."""
        for function in functions:
            signature = function.function_type
            arguments = tuple(i for i, t in enumerate(signature.inputs) if type(t) in BUFFER_TYPES)
            buffers = [i for i, t in enumerate(signature.outputs) if type(t) in BUFFER_TYPES]
            results = _owned_results([], buffers)
            flagged = self._returns(function) is Returns.FLAGGED
            for flag, i in enumerate(buffers if flagged else (), _first_flag(function)):
                siblings = tuple(j for j in buffers if j != i)
                results[i] = Result(None, flag, arguments, siblings, foreign=True)
            nothing = [Access.NONE] * len(signature.inputs)
            self._conventions[function] = Convention(nothing, results, flagged, ALL_OPERANDS)
        members, pending = set(functions), functions
        while pending:
            stale: dict[func.FuncOp, None] = {}
            for function in pending:
                stale.pop(function, None)
                plan, old = self._plan(function), self._conventions[function]
                found = plan.convention
                accesses = [a | b for a, b in zip(old.accesses, found.accesses, strict=True)]
                shifted = any(result.shifted for result in found.results.values())
                results = {
                    i: result._replace(shifted=result.shifted or shifted)
                    for i, result in old.results.items()
                }
                changed = old.changed or found.changed
                plan.convention = Convention(accesses, results, changed, ALL_OPERANDS)
                if plan.convention != old:
                    self._conventions[function] = plan.convention
                    callers = [self.calls.caller[call] for call in self.calls.calls_to[function]]
                    stale.update((cast(func.FuncOp, op), None) for op in callers if op in members)
            pending = list(stale)

    def _plan_body(self, function: Operation, returns: Returns) -> Plan:
        scan = Scan(function, self.convention_of)
        groups = form_groups(scan)
        freed = review_existing_frees(scan, returns.clones)
        for group in groups:
            if group.escape or group.done:
                set_aside(group)
        liveness = place_tokens(scan, groups)
        if returns is Returns.OWNED and any(g.shifted and g.returned for g in groups):
            returns = Returns.DISTINCT
        plan = Plan(scan, groups, liveness, returns, Convention((), {}), freed)
        self.plans[function] = plan
        return plan

    def _plan(self, function: func.FuncOp) -> Plan:
        plan = self._plan_body(function, self._returns(function))
        scan, returns = plan.scan, plan.returns
        has_known_callers = self.calls.calls_to[function] and self.calls.is_internal(function)
        if has_known_callers and function not in self.calls.recursive:
            plan.lent = {i for i, root in scan.results.items() if _is_never_owned(root)}
        if self.calls.is_called(function) or not returns.clones:
            flows = [flow for edge in scan.returns for flow in edge.flows]
            changed = not returns.clones or not all(map(plan.needs_no_clone, flows))
            changed |= any(root.resolved.group.returned for root in scan.stale)
            opens = opened_arguments(scan)
            accesses, results = _accesses(function, plan), _results(function, plan)
            plan.convention = Convention(accesses, results, changed, opens)
        return plan


def _is_other_function(op: Operation) -> bool:
    """Whether it is a symbol with a body, such as an `llvm.func`. Its terminators are unknown."""
    is_symbol = op.get_attr_or_prop("sym_name") is not None and type(op) not in SCOPES
    return is_symbol and len(op.regions) == 1 and has_body(op)


def _first_flag(function: func.FuncOp) -> int:
    """Where `Returns.FLAGGED` puts the flags: over those of an earlier run, or else at the end."""
    outputs = function.function_type.outputs.data
    first = len(outputs) - sum(type(type_) in BUFFER_TYPES for type_ in outputs)
    has_flags = MARK in function.attributes and all(type_ == i1 for type_ in outputs[first:])
    return first if has_flags else len(outputs)


def _is_never_owned(result: Root) -> bool:
    return all(flow.source.foreign and not flow.source.tracked for flow in result.sources)


def _accesses(function: func.FuncOp, plan: Plan) -> list[Access]:
    scan = plan.scan
    observed = [root.resolved for op, root in scan.observed if op.results]
    accesses = [Access.NONE] * len(function.function_type.inputs)
    for access, roots in (
        (Access.FREE, plan.foreign_frees),
        (Access.CAPTURE, [root.resolved for _, root in scan.escapes]),
        (Access.ADDRESS, [root for root in observed if not root.group.done]),
    ):
        for i in scan.arguments_behind(roots) if roots else ():
            accesses[i] |= access
    return accesses


def _owned_results(sharing: Sequence[Sequence[int]], buffers: Sequence[int]) -> dict[int, Result]:
    """Of the results in one of the lists of `sharing`, the first with each pointer owns."""
    results = dict.fromkeys(buffers, Result())
    for indices in sharing:
        for count, i in enumerate(indices[1:], 1):
            results[i] = Result(None, siblings=tuple(indices[:count]))
    return results


def _results(function: func.FuncOp, plan: Plan) -> dict[int, Result]:
    scan, outputs = plan.scan, function.function_type.outputs
    buffers = [i for i, type_ in enumerate(outputs) if type(type_) in BUFFER_TYPES]
    roots = scan.results
    if plan.returns.clones:
        results = _owned_results(_sharing(plan) if plan.returns is Returns.OWNED else [], buffers)
        for i, root in roots.items():
            if i in plan.lent:
                results[i] = _as_it_is(plan, root, ())
            elif results[i].siblings and (twin := _twin(root, roots)) is not None:
                results[i] = Result(False, siblings=(twin,), exact=True)
            shifted = any(flow.source.group.shifted for flow in root.sources)
            results[i] = results[i]._replace(shifted=shifted)
        return results

    results: dict[int, Result] = {}
    index = {root: i for i, root in roots.items()}
    flag = _first_flag(function) if plan.returns is Returns.FLAGGED else len(outputs)
    for i in buffers:
        result = Result()
        if root := roots.get(i):
            siblings = tuple(index[other] for other in plan.liveness.members(root.keeps))
            result = _as_it_is(plan, root, siblings)
        if plan.returns is Returns.FLAGGED or result.owned is None:
            result, flag = result._replace(flag=flag), flag + 1
        results[i] = result
    return results


def _as_it_is(plan: Plan, root: Root, siblings: tuple[int, ...]) -> Result:
    """A result that is not cloned."""
    sources = list(dict.fromkeys(flow.source for flow in root.sources))
    arguments = tuple(plan.scan.arguments_behind(sources)) if root.flag is not True else ()
    return Result(
        owned=root.flag,
        arguments=arguments,
        siblings=siblings,
        exact=len(sources) == len(arguments) == 1 and not sources[0].sources,
        foreign=any(source.foreign for source in sources),
        shifted=any(source.group.shifted for source in sources),
    )


def _sharing(plan: Plan) -> list[list[int]]:
    """The sets of results that may be one allocation."""
    roots = {i: root for i, root in plan.scan.results.items() if i not in plan.lent}
    if len(roots) < 2:
        return []
    groups = {i: [flow.source.group for flow in root.sources] for i, root in roots.items()}
    shared = {g for i, root in roots.items() for g in groups[i] if root.keeps or g.done}
    results_of: dict[Group, list[int]] = {}
    for i in roots:
        for group in groups[i]:
            if group in shared:
                results_of.setdefault(group, []).append(i)
    found: list[list[int]] = []
    seen: set[int] = set()
    for first in roots:
        members = [] if first in seen else [first]
        seen.add(first)
        for i in members:
            for group in groups[i]:
                new = [j for j in dict.fromkeys(results_of.pop(group, ())) if j not in seen]
                seen.update(new)
                members += new
        found.append(sorted(members))
    return found


def _twin(root: Root, roots: dict[int, Root]) -> int | None:
    """The earlier result that always is the same allocation as `root`, without a clone."""
    holders = {
        cast(Flow, flow.edge and flow.edge.holder[flow.source]).index for flow in root.sources
    }
    if len(holders) > 1 or any(flow.source.foreign for flow in root.sources):
        return None
    return None if roots[twin := holders.pop()] is root else twin
