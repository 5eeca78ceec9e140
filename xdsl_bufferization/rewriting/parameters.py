"""Gives a function more parameters. Its calls must get operands for them next."""

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr
from xdsl.ir import Attribute, BlockArgument

from xdsl_bufferization.dialects import func
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.signatures import set_signature


def append_parameters(
    rewriter: IRRewriter,
    function: func.FuncOp,
    types: Sequence[Attribute],
    marks: Mapping[str, Attribute],
) -> list[BlockArgument]:
    inputs, entry = function.function_type.inputs.data, function.body.blocks[0]
    if marks or function.arg_attrs:
        old = function.arg_attrs.data if function.arg_attrs else [DictionaryAttr({})] * len(inputs)
        added = [DictionaryAttr(dict(marks))] * len(types)
        rewriter.set_property(function, "arg_attrs", ArrayAttr([*old, *added]))
    set_signature(rewriter, function, [*inputs, *types], function.function_type.outputs.data)
    parameters = [BlockArgument(type_, entry, 0, function.location) for type_ in types]
    rewriter.set_arguments(entry, [*entry.args, *parameters])
    return parameters
