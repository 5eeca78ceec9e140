"""`buffer-results-to-out-params`: turns buffer results into arguments that the caller allocates."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from xdsl_bufferization.analysis.aliases import ModuleAliases
from xdsl_bufferization.analysis.call_graph import CallGraph, is_public
from xdsl_bufferization.analysis.origins import Origins
from xdsl_bufferization.compat.passes import BufferPass
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import Allocator, BufferBuilder, BufferType
from xdsl_bufferization.transforms.buffer_results_to_out_params._callers import (
    allocate_before,
)
from xdsl_bufferization.transforms.buffer_results_to_out_params._hoisting import (
    HoistPlanner,
    replace_allocations,
)
from xdsl_bufferization.transforms.buffer_results_to_out_params._plan import (
    Conversion,
    Plan,
    candidates,
)
from xdsl_bufferization.transforms.buffer_results_to_out_params._returns import free_copied
from xdsl_bufferization.transforms.layouts import fits_new_buffer
from xdsl_bufferization.transforms.module_pattern import Erase, ModulePattern
from xdsl_bufferization.transforms.signatures import (
    add_parameters,
    buffer_returning,
    drop_results,
    pass_arguments,
    replace_chained,
)

__all__ = ["BufferResultsToOutParams", "BufferResultsToOutParamsPass"]

# Each out-parameter gets the alignment of the allocations that it stands for.
_UNALIGNED = Allocator(alignment=None)


@dataclass(frozen=True, kw_only=True)
class BufferResultsToOutParams(ModulePattern):
    """Rewrites the functions of a module and all their calls. See the pass for the fields."""

    add_result_attr: bool = False
    hoist_static_allocs: bool = False
    hoist_dynamic_allocs: bool = False
    modify_public_functions: bool = False
    allocator: Allocator = _UNALIGNED
    warn: bool = False
    """Says on standard error why a function keeps its results."""

    def rewrite_module(self, module: ModuleOp, erase: Erase = Rewriter.erase_op) -> bool:
        calls = CallGraph(module)
        if not (functions := candidates(calls, self.modify_public_functions)):
            return False
        plan = Plan(calls, functions)
        for warning in plan.warnings if self.warn else ():
            print(warning, file=sys.stderr)
        if not plan.conversions:
            return False

        # Callers come first. What they allocate is then hoisted and freed as any allocation is.
        marks = {"bufferize.result": UnitAttr()} if self.add_result_attr else {}
        parameters = {
            c.function: add_parameters(c.function, c.results, marks) for c in plan.conversions
        }
        self._rewrite_calls(plan.conversions, calls)
        aliases = ModuleAliases(module, calls)
        copied = {f: self._fill(f, given, aliases, erase) for f, given in parameters.items()}
        if any(copied.values()):
            origins = Origins(calls, map(aliases.of, buffer_returning(calls)))
            for function, returns in copied.items():
                for end, results in returns.items():
                    free_copied(end, results, aliases.of(function), origins, self.allocator)
        for function, given in parameters.items():
            drop_results(function, calls.calls_to[function], given, erase)
        return True

    def _rewrite_calls(self, conversions: Sequence[Conversion], calls: CallGraph) -> None:
        replacements: dict[SSAValue, SSAValue] = {}
        for conversion in conversions:
            for call in calls.calls_to[conversion.function]:
                made = allocate_before(call, conversion.destinations, self.allocator)
                pass_arguments(call, [view for _, view in made])
                for index, (allocation, view) in zip(conversion.results, made, strict=True):
                    result = call.results[index]
                    view.name_hint = result.name_hint
                    if (stand_in := conversion.stand_ins.get(result)) is not None:
                        after = BufferBuilder(cast(Operation, call.next_op), self.allocator)
                        view = after.cast(stand_in, result.type)
                    replacements[result] = view
                    if (anchor := conversion.free_before.get(result)) is not None:
                        BufferBuilder(anchor, self.allocator).insert(
                            self.allocator.free(allocation)
                        )
        replace_chained(replacements)

    def _fill(
        self,
        function: func.FuncOp,
        parameters: Mapping[int, SSAValue],
        module: ModuleAliases,
        erase: Erase,
    ) -> dict[Operation, list[int]]:
        """Makes `function` write its out-parameters, and says which each return copies to."""
        aliases = module.of(function)
        planner = HoistPlanner(aliases, self.hoist_static_allocs, self.hoist_dynamic_allocs)
        # Only our own calls are sure to pass a dense buffer where the type allows others.
        hoists = {
            index: planner.plan(index)
            for index, parameter in parameters.items()
            if BufferType.of(parameter.type).is_identity
            or (fits_new_buffer(parameter.type) and not is_public(function))
        }
        for index, hoist in hoists.items():
            replace_allocations(hoist, parameters[index], erase)
            if hoist.allocations:
                module.forget(function)
        copied: dict[Operation, list[int]] = {}
        for end in aliases.returns:
            for index, parameter in parameters.items():
                if index not in hoists or end not in hoists[index].returns:
                    BufferBuilder(end, self.allocator).copy(operands_of(end)[index], parameter)
                    copied.setdefault(end, []).append(index)
        return copied


@dataclass(frozen=True, kw_only=True)
class BufferResultsToOutParamsPass(BufferPass):
    """Turns each ranked buffer result into a last argument, which the caller allocates."""

    name = "buffer-results-to-out-params"

    add_result_attr: bool = False
    """Marks each out-parameter with `bufferize.result`."""
    hoist_static_allocs: bool = False
    """Builds a returned allocation of static shape in the out-parameter, with no copy."""
    hoist_dynamic_allocs: bool = False
    """The same for dynamic shapes."""
    modify_public_functions: bool = False
    """Changes the signatures of public functions too."""
    allocator: Allocator = field(default=_UNALIGNED, metadata={"python_only": True})

    def run(self, ctx: Context, module: ModuleOp) -> None:
        BufferResultsToOutParams(
            add_result_attr=self.add_result_attr,
            hoist_static_allocs=self.hoist_static_allocs,
            hoist_dynamic_allocs=self.hoist_dynamic_allocs,
            modify_public_functions=self.modify_public_functions,
            allocator=self.allocator,
            warn=True,
        ).rewrite_module(module)
