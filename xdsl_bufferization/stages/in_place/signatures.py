"""Rewrites the types of functions, and those of function pointers and futures."""

from xdsl.dialects.builtin import DictionaryAttr, FunctionType, StringAttr
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufferization.analysis.calling_convention import WRITABLE
from xdsl_bufferization.analysis.scopes import has_body
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import BufferType
from xdsl_bufferization.interfaces.type_models import FUTURE_TYPES
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.signatures import attribute_lists, set_attribute_lists
from xdsl_bufferization.stages.in_place.donation import donations, mark_donated_results
from xdsl_bufferization.stages.in_place.functions import InPlaceAnalysis
from xdsl_bufferization.stages.in_place.options import InPlaceOptions
from xdsl_bufferization.stages.in_place.program import has_tensors, holds_tensor
from xdsl_bufferization.stages.in_place.summaries import TensorSummary, worst_case

_ACCESS = "bufferization.access"
_ONLY_FOR_TENSORS = (WRITABLE, "bufferization.buffer_layout", _ACCESS)


def rewrite_signatures(analysis: InPlaceAnalysis, rewriter: IRRewriter) -> None:
    calls, options = analysis.calls, analysis.options
    functions = [op for op in calls.functions if _involves_tensors(op.function_type)]
    if options.function_boundaries:
        for function in functions:
            summary = analysis.summaries[function]
            mark_donated_results(rewriter, function, donations(function, calls, options))
            new = _converted(function.function_type, summary, function, options)
            rewriter.set_property(function, "function_type", new)
            _rewrite_argument_attributes(function, summary, rewriter)
    if not functions and not analysis.plans:
        return
    for program in analysis.programs.values():
        values: list[SSAValue] = [value for block in program.order.loop_of for value in block.args]
        for value in values + [result for op in program.order.ops for result in op.results]:
            if type(value.type) is FunctionType or type(value.type) in FUTURE_TYPES:
                rewriter.retype(value, _with_buffers_inside(value.type, program.scope, options))


def _involves_tensors(type_: Attribute) -> bool:
    if type(type_) is not FunctionType:
        return holds_tensor(type_)
    return has_tensors(type_) or any(map(_involves_tensors, (*type_.inputs, *type_.outputs)))


def _converted(
    old: FunctionType, summary: TensorSummary, op: Operation, options: InPlaceOptions
) -> FunctionType:
    def convert(type_: Attribute, buffer_type: BufferType | None) -> Attribute:
        return buffer_type.memref() if buffer_type else _with_buffers_inside(type_, op, options)

    return FunctionType.from_lists(
        list(map(convert, old.inputs, summary.parameters)),
        list(map(convert, old.outputs, summary.results)),
    )


def _with_buffers_inside(old: Attribute, op: Operation, options: InPlaceOptions) -> Attribute:
    """A function pointer or a future gets the buffers that its type alone gives."""
    if type(old) is FunctionType and options.function_boundaries:
        return _converted(old, worst_case(old, op, options), op, options)
    if holds_tensor(old) and options.covers_future(old):
        model = FUTURE_TYPES[type(old)]
        return model.with_content(old, options.buffer_type(model.content(old), op).memref())
    return old


def _rewrite_argument_attributes(
    function: func.FuncOp, summary: TensorSummary, rewriter: IRRewriter
) -> None:
    """A declaration is done with a tensor when it returns. For a buffer, that must be said."""
    old = attribute_lists(function, "arg_attrs", len(summary.parameters))
    entries = [dict(entry.data) for entry in old]
    for i, parameter in enumerate(summary.parameters):
        if parameter is None:
            continue
        entries[i] = {k: v for k, v in entries[i].items() if k not in _ONLY_FOR_TENSORS}
        if not has_body(function):
            entries[i][_ACCESS] = StringAttr(summary.access_in_words(i))
    set_attribute_lists(rewriter, function, "arg_attrs", list(map(DictionaryAttr, entries)))
