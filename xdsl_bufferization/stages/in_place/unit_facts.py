"""What the analysis of each function asks about its whole unit. Each is found when first needed."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from xdsl.ir import Attribute, Operation

from xdsl_bufferization.analysis.aliases import ModuleAliases
from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.scopes import has_body, nested_ops
from xdsl_bufferization.analysis.updates import Updates
from xdsl_bufferization.interfaces.type_models import resolve_type_names
from xdsl_bufferization.stages.in_place.boundary.global_tensors import GlobalEffects
from xdsl_bufferization.stages.in_place.options import InPlaceOptions
from xdsl_bufferization.stages.in_place.program import TensorProgram, holds_tensor


class UnitFacts:
    def __init__(self, calls: CallGraph, options: InPlaceOptions) -> None:
        resolve_type_names(_types_in(calls))
        if not options.function_boundaries and any(map(holds_tensor, _signature_types(calls))):
            options = replace(options, converts_futures=False)
        self.calls, self.options = calls, options
        self.programs: dict[Operation, TensorProgram] = {
            scope: TensorProgram(scope, calls, options) for scope in filter(has_body, calls.scopes)
        }
        self.globals = GlobalEffects(calls, self.programs)
        self.updates = Updates(calls)

    @cached_property
    def aliases(self) -> ModuleAliases:
        """Of the buffers that the input already has."""
        return ModuleAliases(self.calls)


def _signature_types(calls: CallGraph) -> Iterator[Attribute]:
    for function in calls.functions:
        yield from function.function_type.inputs
        yield from function.function_type.outputs


def _types_in(calls: CallGraph) -> Iterator[Attribute]:
    yield from _signature_types(calls)
    for scope in calls.scopes:
        for op in nested_ops(scope):
            yield from op.result_types
