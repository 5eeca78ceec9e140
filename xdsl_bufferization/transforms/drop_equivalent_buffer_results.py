"""`drop-equivalent-buffer-results`: removes private results that always are an argument."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.rewriter import Rewriter

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.origins import Origins
from xdsl_bufferization.compat.passes import BufferPass
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import Allocator, BufferBuilder
from xdsl_bufferization.transforms.module_pattern import Erase, ModulePattern
from xdsl_bufferization.transforms.signatures import (
    buffer_returning,
    can_cast,
    drop_results,
    replace_chained,
)

__all__ = ["DropEquivalentBufferResults", "DropEquivalentBufferResultsPass"]


def drop_equivalent_results(calls: CallGraph, erase: Erase) -> bool:
    """Says whether anything changed. `calls` stays true."""
    functions = [
        op for op in buffer_returning(calls) if calls.is_internal(op) or calls.calls_to[op]
    ]
    origins = Origins(calls, map(Aliases, functions))
    dropped: dict[func.FuncOp, set[int]] = {}
    replacements: dict[SSAValue, SSAValue] = {}
    for function in filter(calls.is_internal, functions):
        inputs, outputs = function.function_type.inputs.data, function.function_type.outputs.data
        for index, origin in origins.returned[function].items():
            if origin.same_as is None or not can_cast(inputs[origin.same_as], outputs[index]):
                continue
            dropped.setdefault(function, set()).add(index)
            for call in calls.calls_to[function]:
                if (result := call.results[index]).first_use:
                    operand = operands_of(call)[origin.same_as]
                    builder = BufferBuilder(call, Allocator())
                    replacements[result] = builder.cast(operand, result.type)
    replace_chained(replacements)
    for function, results in dropped.items():
        drop_results(function, calls.calls_to[function], results, erase)
    return bool(dropped)


class DropEquivalentBufferResults(ModulePattern):
    """Lets the callers of private functions use their own operand in place of such a result."""

    def rewrite_module(self, module: ModuleOp, erase: Erase = Rewriter.erase_op) -> bool:
        return drop_equivalent_results(CallGraph(module), erase)


@dataclass(frozen=True)
class DropEquivalentBufferResultsPass(BufferPass):
    """Removes each result of a private function that is the same argument at every return."""

    name = "drop-equivalent-buffer-results"

    def run(self, ctx: Context, module: ModuleOp) -> None:
        DropEquivalentBufferResults().rewrite_module(module)
