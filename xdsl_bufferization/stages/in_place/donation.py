"""Reads the marks by which a caller donates an argument, and records the outcome in a signature."""

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, i64
from xdsl.ir import Operation

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.calling_convention import (
    DONATED,
    DONATION_MARKS,
    argument_attribute,
    is_writable,
)
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import BufferType
from xdsl_bufferization.interfaces.types import TENSOR_TYPES
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.signatures import attribute_lists
from xdsl_bufferization.stages.in_place.options import InPlaceOptions


def donations(function: Operation, calls: CallGraph, options: InPlaceOptions) -> dict[int, int]:
    """For each result that must come back in the buffer of an argument, that argument.

    No caller can tell for a function whose callers are all known, so it has none.
    """
    if not options.donate or not isinstance(function, func.FuncOp) or calls.is_internal(function):
        return {}
    found: dict[int, int] = {}
    for argument, type_ in enumerate(function.function_type.inputs):
        if type(type_) not in TENSOR_TYPES:
            continue
        for mark in DONATION_MARKS:
            if (number := argument_attribute(function, argument, mark)) is None:
                continue
            result = number.value.data if isinstance(number, IntegerAttr) else -1
            problem = _why_not(function, argument, result, found)
            if not problem and function in calls.address_taken:
                problem = "an indirect call could not know of that"
            if problem:
                raise BufferizationError.at(
                    function,
                    f"donates argument {argument} by {mark}, but {problem}. "
                    "Mend or drop the mark, or drop the option 'donate'.",
                )
            found[result] = argument
    return found


def _why_not(function: func.FuncOp, argument: int, result: int, found: dict[int, int]) -> str:
    given, outputs = function.function_type.inputs.data[argument], function.function_type.outputs
    if not 0 <= result < len(outputs):
        return "the mark is not the number of a result"
    if outputs.data[result] != given:
        return f"its type is {given}, and that of result {result} is {outputs.data[result]}"
    if not BufferType.of(given).ranked:
        return "it has no rank"
    if not is_writable(function, argument):
        return "it is marked as not writable"
    if found.get(result, argument) != argument:
        return f"argument {found[result]} is donated to result {result} too"
    if result not in found and argument == next(reversed(found.values()), None):
        return "its two marks name different results"
    return ""


def mark_donated_results(
    rewriter: IRRewriter, function: func.FuncOp, found: dict[int, int]
) -> None:
    if not found:
        return
    old = attribute_lists(function, "res_attrs", len(function.function_type.outputs))
    entries = [dict(entry.data) for entry in old]
    for result, argument in found.items():
        entries[result][DONATED] = IntegerAttr(argument, i64)
    rewriter.set_property(function, "res_attrs", ArrayAttr(map(DictionaryAttr, entries)))
