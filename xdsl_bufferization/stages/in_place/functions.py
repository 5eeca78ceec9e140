"""Plans all functions of a unit, callees before their callers, and chooses their signatures.

Invariant: a function is planned again whenever a summary that it used has changed. Summaries of
recursive functions only grow and layouts only widen, so that comes to an end.
"""

from collections import Counter
from dataclasses import replace
from typing import cast

from xdsl.dialects.builtin import FunctionType
from xdsl.ir import BlockArgument, Operation

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.calling_convention import is_writable, mark_that_gives_up
from xdsl_bufferization.analysis.scopes import has_body
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import BufferType, CallModel
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.stages.in_place.constants import plan_global_buffers
from xdsl_bufferization.stages.in_place.donation import donations
from xdsl_bufferization.stages.in_place.memory import REPEATS_ELEMENTS, new_root
from xdsl_bufferization.stages.in_place.options import InPlaceOptions
from xdsl_bufferization.stages.in_place.plan import InPlacePlan, RetryState
from xdsl_bufferization.stages.in_place.program import TensorProgram
from xdsl_bufferization.stages.in_place.summaries import (
    TensorSummary,
    has_requested_layout,
    with_requested_layouts,
    worst_case,
)
from xdsl_bufferization.stages.in_place.sweep import InPlaceSweep
from xdsl_bufferization.stages.in_place.unit_facts import UnitFacts
from xdsl_bufferization.stages.in_place.views import surely_repeats_elements

_MOST_ROUNDS = 4


class InPlaceAnalysis:
    """The plans of the functions of a unit. `run` makes them, and changes no IR."""

    def __init__(self, calls: CallGraph, options: InPlaceOptions) -> None:
        self._unit = UnitFacts(calls, options)
        self.calls, self.options = calls, self._unit.options
        self.programs = self._unit.programs
        self.plans: dict[Operation, InPlacePlan] = {}
        self.summaries: dict[Operation, TensorSummary] = {}
        self.global_buffers: list[tuple[Operation, Operation]] = []
        """Each global tensor, and the op that is to replace it."""
        self._outdated: list[Operation] = []
        self._rounds = Counter[Operation]()

    def run(self) -> "InPlaceAnalysis":
        if self.options.function_boundaries:
            for function in self.calls.functions:
                self.summaries[function] = self._first_summary(function)
        for program in self.programs.values():
            self.global_buffers += plan_global_buffers(program)
        self.calls.solve(self.programs, self._plan_scope)
        return self

    def summary_of(self, call: Operation) -> TensorSummary:
        if (callee := self.calls.callee.get(call)) is not None:
            return self.summaries[callee]
        is_indirect = cast(CallModel, model_of(call)).callee(call) is None
        arguments = operands_of(call)[1 if is_indirect else 0 :]
        signature = FunctionType.from_lists([value.type for value in arguments], call.result_types)
        return worst_case(signature, call, self.options)

    def _first_summary(self, function: func.FuncOp) -> TensorSummary:
        """For a function with a body, the search starts from one that does nothing."""
        summary = worst_case(function.function_type, function, self.options, marked=function)
        requested = with_requested_layouts(summary, function)
        if requested != summary and function in self.calls.address_taken:
            raise BufferizationError.at(
                function,
                "asks for a bufferization.buffer_layout, but its address is taken, and an indirect "
                "call knows only the function's type. Drop the attribute, or take the address of "
                "a function that calls this one.",
            )
        if has_body(function):
            return TensorSummary(requested.parameters, requested.results)
        donated = donations(function, self.calls, self.options)
        results = list(requested.results)
        for result, argument in donated.items():
            results[result] = requested.parameters[argument]
        writes = requested.writes | frozenset(donated.values())
        return replace(requested, results=tuple(results), writes=writes, equivalent=donated)

    # Layouts

    def _may_choose_layouts(self, function: Operation) -> bool:
        return (
            self.options.policies.choose_private_layouts
            and self.calls.is_internal(function)
            and function not in self.calls.recursive
        )

    def _widen(self, call: Operation, index: int, given: BufferType) -> bool:
        """Lets a private function take a slice as it lies, so that its caller need not copy."""
        callee = self.calls.callee.get(call)
        if callee is None or not self._may_choose_layouts(callee):
            return False
        parameters = list(self.summaries[callee].parameters)
        wanted = cast(BufferType, parameters[index])
        if wanted.space != given.space or given.is_opaque or has_requested_layout(callee, index):
            return False
        parameters[index] = wanted.join(given)
        self.summaries[callee] = replace(self.summaries[callee], parameters=tuple(parameters))
        self._outdated += [callee, self.calls.caller[call]]
        return True

    def _fixed_results(self, function: func.FuncOp) -> tuple[BufferType | None, ...] | None:
        """The types of its results, unless those follow from its body."""
        is_known_early = function in self.calls.recursive or function in self.calls.address_taken
        if self.options.boundary_layout == "infer-layout-map" and not is_known_early:
            return None
        return worst_case(function.function_type, function, self.options).results

    # One function

    def _plan_scope(self, scope: Operation) -> list[Operation]:
        """Returns the scopes whose plans no longer hold."""
        self._outdated = []
        if self.programs[scope].has_work:
            self._plan(self.programs[scope])
        return self._outdated

    def _plan(self, program: TensorProgram) -> None:
        scope, retry = program.scope, RetryState()
        while True:
            retry.attempts += 1
            sweep = InPlaceSweep(program, self._unit, self.summary_of, self._widen, retry)
            reads = self._define_arguments(sweep)
            if sweep.run():
                break
        self.plans[scope] = sweep.state.plan
        if not program.converts_signature:
            return
        old, fixed = self.summaries[scope], self._fixed_results(cast(func.FuncOp, scope))
        unshared = TensorSummary(old.parameters, old.results, reads)
        new = sweep.results.summarize(unshared, fixed, self._may_choose_layouts(scope))
        if scope in self.calls.recursive:
            new = old.joined(new)
            self._rounds[scope] += 1
            # A function that rotates its arguments would else take one round for each.
            if new != old and self._rounds[scope] > _MOST_ROUNDS:
                new = new.widened()
        if new != old:
            self.summaries[scope] = new
            self._outdated += self.calls.callers_of(scope)

    def _define_arguments(self, sweep: InPlaceSweep) -> frozenset[int]:
        """Returns those that are read."""
        scope, values = sweep.program.scope, sweep.program.entry.args
        if not sweep.program.converts_signature:
            sweep.unknown_ops.define(values, scope)
            return frozenset()
        reads: set[int] = set()
        for value, parameter in zip(values, self.summaries[scope].parameters, strict=True):
            if parameter is not None:
                memory = new_root(parameter, 0, self._why_read_only(sweep, value, parameter))
                sweep.inputs.define(value, memory)
                if memory.alias_set.reads or sweep.inputs.is_copied(value):
                    reads.add(value.index)
        return frozenset(reads)

    def _why_read_only(
        self, sweep: InPlaceSweep, argument: BlockArgument, type_: BufferType
    ) -> str:
        function = sweep.program.scope
        if not is_writable(function, argument.index):
            return "the argument is not writable"
        if self.options.keep_inputs and not self.calls.is_internal(function):
            is_marked = mark_that_gives_up(function, argument.index) is not None
            if not is_marked and not sweep.targets.is_materialized_into(argument):
                return "the caller keeps the argument (see bufferization.writable and keep-inputs)"
        return REPEATS_ELEMENTS if surely_repeats_elements(type_) else ""
