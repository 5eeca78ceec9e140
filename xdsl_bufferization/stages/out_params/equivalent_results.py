"""Removes the results that always are an argument."""

from xdsl.ir import SSAValue

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.call_graph import CallGraph, buffer_returning
from xdsl_bufferization.analysis.layouts import can_cast
from xdsl_bufferization.analysis.origins import Origins
from xdsl_bufferization.analysis.scopes import is_public
from xdsl_bufferization.dialects import func
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.signatures import drop_results, replace_chained


def drop_equivalent_results(
    calls: CallGraph, rewriter: IRRewriter, modify_public: bool = False
) -> None:
    """`calls` stays true."""

    def may_change(function: func.FuncOp) -> bool:
        # A call through its address would still expect the result.
        return (modify_public or not is_public(function)) and function not in calls.address_taken

    functions = [op for op in buffer_returning(calls) if may_change(op) or calls.calls_to[op]]
    origins = Origins(calls, map(Aliases, functions))
    dropped: dict[func.FuncOp, set[int]] = {}
    replacements: dict[SSAValue, SSAValue] = {}
    for function in filter(may_change, functions):
        inputs, outputs = function.function_type.inputs.data, function.function_type.outputs.data
        for index, origin in origins.returned[function].items():
            if origin.same_as is None or not can_cast(inputs[origin.same_as], outputs[index]):
                continue
            dropped.setdefault(function, set()).add(index)
            for call in calls.calls_to[function]:
                if (result := call.results[index]).first_use:
                    operand = operands_of(call)[origin.same_as]
                    builder = rewriter.builder(call)
                    replacements[result] = builder.cast(operand, result.type)
    replace_chained(rewriter, replacements)
    for function, results in dropped.items():
        drop_results(rewriter, function, calls.calls_to[function], results)
