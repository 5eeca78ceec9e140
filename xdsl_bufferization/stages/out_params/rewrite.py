"""Carries out the plan: changes signatures and calls, and makes functions write their results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from xdsl.dialects.builtin import IntegerAttr, UnitAttr, i64
from xdsl.ir import BlockArgument, Operation, SSAValue

from xdsl_bufferization.analysis.aliases import ModuleAliases
from xdsl_bufferization.analysis.call_graph import CallGraph, buffer_returning
from xdsl_bufferization.analysis.layouts import fits_new_buffer
from xdsl_bufferization.analysis.origins import Origins
from xdsl_bufferization.analysis.scopes import is_public
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import Allocator, BufferType
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.rewriting.result_buffers import (
    allocate_before,
)
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.signatures import (
    add_parameters,
    drop_results,
    mark_arguments,
    pass_arguments,
    replace_chained,
)
from xdsl_bufferization.stages.out_params.hoisting import (
    HoistPlanner,
    replace_allocations,
)
from xdsl_bufferization.stages.out_params.plan import (
    FunctionConversion,
)
from xdsl_bufferization.stages.out_params.returns import free_copied


@dataclass(frozen=True)
class OutParameterRewrite:
    rewriter: IRRewriter
    allocator: Allocator
    add_result_attr: bool
    hoist_static_allocs: bool
    hoist_dynamic_allocs: bool

    def run(self, conversions: Sequence[FunctionConversion], calls: CallGraph) -> None:
        # Callers come first. What they allocate is then hoisted and freed as any allocation is.
        marks = {"bufferize.result": UnitAttr()} if self.add_result_attr else {}
        parameters = {
            c.function: add_parameters(self.rewriter, c.function, c.results, marks)
            for c in conversions
        }
        self._rewrite_calls(conversions, calls)
        aliases = ModuleAliases(calls)
        converted = cast(list[func.FuncOp], [f for f in calls.callees_first if f in parameters])
        copied = {
            function: self._fill(function, parameters[function], aliases) for function in converted
        }
        if any(copied.values()):
            origins = Origins(calls, map(aliases.of, buffer_returning(calls)))
            for function, returns in copied.items():
                for end, results in returns.items():
                    builder = self.rewriter.builder(end, self.allocator)
                    free_copied(builder, results, aliases.of(function), origins)
        for function, given in parameters.items():
            drop_results(self.rewriter, function, calls.calls_to[function], given)

    def _rewrite_calls(self, conversions: Sequence[FunctionConversion], calls: CallGraph) -> None:
        replacements: dict[SSAValue, SSAValue] = {}
        for conversion in conversions:
            for call in calls.calls_to[conversion.function]:
                made = allocate_before(self.rewriter, call, conversion.allocations, self.allocator)
                pass_arguments(self.rewriter, call, [view for _, view in made])
                for index, (allocation, view) in zip(conversion.results, made, strict=True):
                    result = call.results[index]
                    view.name_hint = result.name_hint
                    if (other_name := conversion.other_names.get(result)) is not None:
                        after = self.rewriter.builder(cast(Operation, call.next_op), self.allocator)
                        view = after.cast(other_name, result.type)
                    replacements[result] = view
                    if (anchor := conversion.free_before.get(result)) is not None:
                        self.rewriter.builder(anchor, self.allocator).insert(
                            self.allocator.free(allocation)
                        )
        replace_chained(self.rewriter, replacements)

    def _fill(
        self,
        function: func.FuncOp,
        parameters: Mapping[int, SSAValue],
        module: ModuleAliases,
    ) -> dict[Operation, list[int]]:
        """Makes `function` write its out-parameters, and says which each return copies to."""
        aliases = module.of(function)
        planner = HoistPlanner(
            aliases, self.allocator, self.hoist_static_allocs, self.hoist_dynamic_allocs
        )
        # Only our own calls are sure to pass a dense buffer where the type allows others.
        hoists = {
            index: planner.plan(index)
            for index, parameter in parameters.items()
            if BufferType.of(parameter.type).is_identity
            or (fits_new_buffer(parameter.type) and not is_public(function))
        }
        for index, hoist in hoists.items():
            assumed = max((aliases.group(one).alignment for one in hoist.allocations), default=1)
            if assumed > 1:
                # A caller may yet want to put its own out-parameter in this place.
                number = cast(BlockArgument, parameters[index]).index
                mark_arguments(
                    self.rewriter, function, [number], {"llvm.align": IntegerAttr(assumed, i64)}
                )
                for caller in module.calls.callers_of(function):
                    module.forget(caller)
            replace_allocations(hoist, parameters[index], self.rewriter)
            if hoist.allocations:
                module.forget(function)
        copied: dict[Operation, list[int]] = {}
        for end in aliases.returns:
            for index, parameter in parameters.items():
                if index not in hoists or end not in hoists[index].returns:
                    self.rewriter.builder(end, self.allocator).copy(
                        operands_of(end)[index], parameter
                    )
                    copied.setdefault(end, []).append(index)
        return copied
