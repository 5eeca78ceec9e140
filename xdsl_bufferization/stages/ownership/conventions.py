"""Plans each function of a unit, callees first, and chooses how each returns its buffers.

A function whose callers own its results clones a result that it does not own. That is allowed only
where no caller in the module can tell the clone from the original:

    %head = call @head(%m)
    memref.store %x, %head[%c0]     // must change `%m`

Otherwise the function returns its buffers as they are, with flags. If others can call it too, the
callers in the module get a private version of it.
"""

from collections.abc import Sequence
from functools import cached_property, reduce

from xdsl.ir import Attribute, Operation

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.calling_convention.ownership import (
    GIVES_UP,
    CallOwnership,
    OperandEffect,
    ResultOwnership,
    ReturnConvention,
    donated_results,
    of_unknown_callee,
    owned_results,
    same_as_argument,
)
from xdsl_bufferization.analysis.copied_results import CopiedResults
from xdsl_bufferization.analysis.frees import MARK, flag_results
from xdsl_bufferization.analysis.scopes import MODULES, has_body, nested_ops
from xdsl_bufferization.analysis.units import member_of
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces.types import BUFFER_TYPES
from xdsl_bufferization.ir.raw import operands_of, ops_of
from xdsl_bufferization.stages.ownership.nodes import OwnershipRoot, sources_of
from xdsl_bufferization.stages.ownership.plan import FunctionOwnership, plan_function
from xdsl_bufferization.stages.ownership.reading import is_other_function
from xdsl_bufferization.stages.ownership.summaries import buffer_results, summarize

# An effect may go round all the arguments of a recursive function, one in each round.
_MOST_ROUNDS = 4


class UnitOwnership:
    """`internal` is for functions whose callers are all known, and `external` for the others."""

    def __init__(
        self, calls: CallGraph, external: ReturnConvention, internal: ReturnConvention
    ) -> None:
        self.calls = calls
        self.plans: dict[Operation, FunctionOwnership] = {}
        self.keep_aliases: dict[func.FuncOp, None] = {}
        """The functions that must not clone for the direct calls in the module."""
        self.lost_aliases: dict[func.FuncOp, Operation] = {}
        """The functions whose results must stay aliases for an indirect call, and that call."""
        self._external, self._internal = external, internal
        self._conventions: dict[Operation, CallOwnership] = {}
        self._rounds: dict[Operation, int] = {}
        self._indirect: dict[Attribute, dict[Operation, Sequence[OperandEffect]]] = {}
        """For a function type, the effects of each function of it whose address is taken."""

    def plan_all(self) -> "UnitOwnership":
        bodies = [scope for scope in self.calls.scopes if has_body(scope)]
        for function in self.calls.functions:
            if function in self.calls.recursive and has_body(function):
                self._conventions[function] = self._worst_results(function)
        self.calls.solve(bodies, self._visit)
        return self

    def convention_of(self, call: Operation) -> CallOwnership:
        callee = self.calls.callee.get(call)
        if callee is not None and callee in self._conventions:
            return self._conventions[callee]
        convention = of_unknown_callee(call, callee, self._external)
        if type(call) is func.CallIndirectOp and (known := self._indirect.get(call.callee.type)):
            effects = map(_any_of, zip(*known.values(), strict=True))
            return convention._replace(effects=[OperandEffect.NONE, *effects])
        return convention

    def _visit(self, scope: Operation) -> Sequence[Operation]:
        """Plans `scope`, and returns the scopes whose plans that makes out of date."""
        if not isinstance(scope, func.FuncOp):
            self._plan_module(scope)
            return ()
        old = self._conventions.get(scope)
        plan = self._plan(scope)
        if self._needs_to_keep_aliases(scope, plan):
            self.keep_aliases[scope] = None
            if scope in self.calls.recursive:
                self._conventions[scope] = self._worst_results(scope)
                return [scope, *self.calls.callers_of(scope)]
            plan = self._plan(scope)
        if not self.calls.is_called(scope) and plan.returns.clones:
            return ()
        is_direct = scope not in self.calls.recursive and scope not in self.calls.address_taken
        plan.convention = summarize(scope, plan, with_stores=is_direct)
        if old is not None and scope in self.calls.recursive:
            plan.convention = self._widened(scope, old, plan.convention)
        self._conventions[scope] = plan.convention
        outdated = self.calls.callers_of(scope) if plan.convention != old else []
        return [*outdated, *self._tell_indirect_callers(scope, plan.convention.effects)]

    def _plan_module(self, module: Operation) -> None:
        own = [op for op in ops_of(module.regions[0].blocks[0]) if member_of(op) is module]
        functions = list(filter(is_other_function, own))
        for scope in [*functions, module] if own and type(module) in MODULES else functions:
            self.plans[scope] = plan_function(scope, self._external, self.convention_of, False)

    def _plan(self, function: func.FuncOp) -> FunctionOwnership:
        calls, returns = self.calls, self._return_convention(function)
        plan = plan_function(function, returns, self.convention_of, calls.is_called(function))
        lent = set(donated_results(function, buffer_results(function)))
        has_known_callers = calls.calls_to[function] and calls.is_internal(function)
        if has_known_callers and function not in calls.recursive:
            lent.update(i for i, root in plan.graph.results.items() if _is_never_owned(root))
        plan.lent = lent
        self.plans[function] = plan
        return plan

    def _return_convention(self, function: func.FuncOp) -> ReturnConvention:
        is_internal = self.calls.is_internal(function)
        returns = self._internal if is_internal else self._external
        has_flags = bool(flag_results(function)) or function in self.keep_aliases
        if returns is ReturnConvention.FLAGGED:
            return returns
        if function in self.calls.recursive:
            # Its callers are planned before it is known which results it owns.
            return ReturnConvention.FLAGGED if has_flags else ReturnConvention.DISTINCT
        ends = [block.last_op for block in function.body.blocks] if is_internal else []
        if has_flags or any(op is not None and MARK in op.attributes for op in ends):
            return ReturnConvention.INFERRED
        return returns

    # Clones that a caller could tell

    @cached_property
    def _copies(self) -> CopiedResults:
        return CopiedResults.of(self.calls)

    @cached_property
    def _indirect_calls(self) -> dict[Attribute, list[tuple[Operation, Operation]]]:
        """For a function type, each indirect call and its scope."""
        found: dict[Attribute, list[tuple[Operation, Operation]]] = {}
        for scope in self.calls.scopes:
            for op in nested_ops(scope):
                if type(op) is func.CallIndirectOp:
                    found.setdefault(operands_of(op)[0].type, []).append((op, scope))
        return found

    def _needs_to_keep_aliases(self, function: func.FuncOp, plan: FunctionOwnership) -> bool:
        if not self.calls.is_called(function):
            return False
        cloned = dict.fromkeys(
            flow.index for flow in plan.graph.returned if plan.may_need_clone(flow)
        )
        if function in self.calls.address_taken:
            for call, _ in self._indirect_calls.get(function.function_type, ()):
                if plan.lent or any(self._copies.can_tell(call.results[i]) for i in cloned):
                    self.lost_aliases.setdefault(function, call)
        calls = self.calls.calls_to[function]
        return any(self._copies.can_tell(call.results[i]) for i in cloned for call in calls)

    # Recursion and function pointers

    def _worst_results(self, function: func.FuncOp) -> CallOwnership:
        """Where planning a recursive function starts. Its effects grow from there."""
        inputs, buffers = function.function_type.inputs.data, buffer_results(function)
        results = owned_results(buffers)
        flags = flag_results(function)
        new_flags: list[int] = []
        if self._return_convention(function) is ReturnConvention.FLAGGED:
            new_flags = [i for i in buffers if i not in flags]
            flags = flags | {
                i: n for n, i in enumerate(new_flags, len(function.function_type.outputs))
            }
        arguments = tuple(i for i, type_ in enumerate(inputs) if type(type_) in BUFFER_TYPES)
        for i, flag in flags.items():
            siblings = tuple(j for j in buffers if j != i)
            results[i] = ResultOwnership(None, flag, arguments, siblings, foreign=True)
        for i, argument in donated_results(function, buffer_results(function)).items():
            results[i] = same_as_argument(argument)._replace(flag=flags.get(i))
        return CallOwnership([OperandEffect.NONE] * len(inputs), results, changed=bool(new_flags))

    def _widened(
        self, function: Operation, old: CallOwnership, found: CallOwnership
    ) -> CallOwnership:
        effects = [a | b for a, b in zip(old.effects, found.effects, strict=True)]
        if effects != old.effects:
            self._rounds[function] = self._rounds.get(function, 0) + 1
            if self._rounds[function] > _MOST_ROUNDS:
                effects = [_any_of([*effects, OperandEffect.NONE])] * len(effects)
        shifted = any(result.shifted for result in found.results.values())
        results = {
            i: result._replace(
                shifted=result.shifted or shifted,
                filled=result.filled or found.results[i].filled,
                freed_by=result.freed_by or found.results[i].freed_by,
            )
            for i, result in old.results.items()
        }
        return CallOwnership(effects, results, (), old.changed or found.changed)

    def _tell_indirect_callers(
        self, function: func.FuncOp, effects: Sequence[OperandEffect]
    ) -> list[Operation]:
        """An indirect call may do what any function of its type does whose address is taken."""
        if function not in self.calls.address_taken:
            return []
        known = self._indirect.setdefault(function.function_type, {})
        old = known.get(function)
        known[function] = [a | b for a, b in zip(old or effects, effects, strict=True)]
        if known[function] == old:
            return []
        return [scope for _, scope in self._indirect_calls.get(function.function_type, ())]


def _any_of(effects: Sequence[OperandEffect]) -> OperandEffect:
    """What holds of an operand that meets one of `effects`."""
    joined = reduce(OperandEffect.__or__, effects)
    if joined & GIVES_UP and not all(effect & GIVES_UP for effect in effects):
        joined |= OperandEffect.SOMETIMES
    return joined


def _is_never_owned(result: OwnershipRoot) -> bool:
    sources = sources_of(result)
    return all(root.foreign and not root.tracked and not root.group.done for root in sources)
