"""Lets the callers of a function allocate the buffers that it may return.

    %r = func.call @step(%old)          %spare = memref.alloc()
                                        %r = func.call @step(%old, %spare)

The result stays, so it may be the spare buffer on one path and `%old` on another, with no copy.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import cast

from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases, ModuleAliases
from xdsl_bufferization.analysis.availability import CodeMotion
from xdsl_bufferization.analysis.call_graph import CallGraph, buffer_returning
from xdsl_bufferization.analysis.escape import Escape
from xdsl_bufferization.analysis.frees import MANUAL, MARK
from xdsl_bufferization.analysis.groups import Group
from xdsl_bufferization.analysis.size_formulas import Formula, SizeFormulas
from xdsl_bufferization.analysis.size_guards import SizeGuards
from xdsl_bufferization.analysis.stand_ins import StandIns
from xdsl_bufferization.analysis.summaries import Summary
from xdsl_bufferization.dialects import func, memref
from xdsl_bufferization.interfaces.allocator import Allocator
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import allocation_model
from xdsl_bufferization.rewriting.result_buffers import ResultAllocation, allocate_before
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.signatures import append_parameters, pass_arguments

_TOLERATED = frozenset({Escape.RETURNED, Escape.ADDRESS_COMPARED})
_MOST_LIFTED = 32
"""For one function. Each level of calls may double their number."""


class Lifting:
    """Take all functions callees first: `refresh` each, and then `lift` from it."""

    def __init__(self, calls: CallGraph, rewriter: IRRewriter, allocator: Allocator) -> None:
        self._calls, self._rewriter, self._allocator = calls, rewriter, allocator
        self._summaries: dict[Operation, Summary] = {}
        self.module = ModuleAliases(calls, self._summaries)
        self._outdated: set[Operation] = set()
        self._fixed: set[Operation] = set()
        for function in reversed(buffer_returning(calls)):
            is_fixed = function in calls.recursive or function in calls.address_taken
            if is_fixed or MARK in function.attributes or self._callers_take_over(function):
                self._fixed.add(function)

    def _callers_take_over(self, function: Operation) -> bool:
        """Whether they free or keep a result, or may hand it to someone who does."""
        for call in self._calls.calls_to[function]:
            caller = self._calls.caller[call]
            groups = map(self.module.of(caller).group, filter(is_buffer, call.results))
            if MANUAL in call.attributes or any(
                not group.escapes <= _TOLERATED or (group.results and caller in self._fixed)
                for group in groups
            ):
                return True
        return False

    def callers_allow(self, function: Operation) -> bool:
        return bool(self._calls.calls_to[function]) and function not in self._fixed

    def changed(self, function: Operation) -> None:
        """Call it after any change of its body."""
        self.module.forget(function)
        # A recursive one keeps its signature, and does to its arguments what it did.
        if function in self._summaries and function not in self._calls.recursive:
            self._summaries[function] = self.module.of(function).summary()
        self._outdated.update(self._calls.callers_of(function))

    def refresh(self, function: Operation) -> None:
        if function in self._outdated:
            self.changed(function)

    def lift(
        self,
        function: func.FuncOp,
        is_wanted: Callable[[Group], bool],
        marks: Mapping[str, Attribute],
    ) -> None:
        """Of each returned group that is wanted, all allocations or none. They get `marks`."""
        if not self._calls.is_internal(function) or not self.callers_allow(function):
            return
        aliases = self.module.of(function)
        groups = [one for one in aliases.groups if one.results and one.allocations]
        if plan := self._plan(aliases, list(filter(is_wanted, groups))):
            self._apply(function, aliases, plan, marks)
            self.changed(function)

    def _plan(self, aliases: Aliases, groups: Sequence[Group]) -> dict[OpResult, ResultAllocation]:
        if not groups:
            return {}
        order, stand_ins = aliases.order, StandIns(aliases, self._allocator)
        formulas = SizeFormulas(self._calls, [aliases]).facts
        guards, entry = SizeGuards(order, CodeMotion(order)), aliases.scope.regions[0].blocks[0]

        def in_caller(buffer: OpResult) -> ResultAllocation | None:
            op, model, sizes = buffer.op, allocation_model(buffer), formulas.get(buffer, (None,))
            if model is None or model.on_stack(op) or not stand_ins.is_interchangeable(buffer):
                return None
            if order.loop_around(op) is not None or None in sizes:
                return None
            # The caller allocates it also where the function would not have.
            if op.parent is not entry and not guards.is_sane_at(op, order.ops[0]):
                return None
            sizes = cast(Sequence[Formula], sizes)
            return ResultAllocation(buffer.type, sizes, model.alignment(op) or 0)

        plan: dict[OpResult, ResultAllocation] = {}
        for group in groups:
            # Callers could not tell a `memref.view` of their buffer by its address.
            shifts = any(type(use.op) is memref.ViewOp for use in group.uses)
            buffers = cast(list[OpResult], group.allocations)
            if group.escapes <= _TOLERATED and not shifts and not group.in_task:
                found = {buffer: made for buffer in buffers if (made := in_caller(buffer))}
                if len(found) == len(buffers) <= _MOST_LIFTED - len(plan):
                    plan |= found
        return plan

    def _apply(
        self,
        function: func.FuncOp,
        aliases: Aliases,
        plan: dict[OpResult, ResultAllocation],
        marks: Mapping[str, Attribute],
    ) -> None:
        rewriter, numbers = self._rewriter, {buffer: n for n, buffer in enumerate(plan)}
        columns = enumerate(zip(*map(operands_of, aliases.returns), strict=True))
        always = {i: numbers[v] for i, (v, *rest) in columns if v in numbers and set(rest) <= {v}}
        replacements: dict[SSAValue, SSAValue] = {}
        parameters = append_parameters(rewriter, function, [one.type for one in plan], marks)
        for buffer, parameter in zip(plan, parameters, strict=True):
            parameter.name_hint = buffer.name_hint
            replacements[buffer] = parameter
        for call in self._calls.calls_to[function]:
            made = allocate_before(rewriter, call, list(plan.values()), self._allocator)
            pass_arguments(rewriter, call, [one.view for one in made])
            replacements.update((call.results[i], made[n].view) for i, n in always.items())
        rewriter.replace_uses(replacements)
        for buffer in plan:
            rewriter.erase(buffer.op)
