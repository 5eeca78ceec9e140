"""Changes the signature of a function together with its calls. The IR stays valid at each step."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeVar, cast

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue

from xdsl_bufferization.analysis.frees import MARK
from xdsl_bufferization.dialects import func
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.rewriting.carried_values import add_receivers
from xdsl_bufferization.rewriting.rewriter import IRRewriter

_Item = TypeVar("_Item")
_NO_ATTRIBUTES = DictionaryAttr({})


def attribute_lists(op: Operation, name: str, count: int) -> list[DictionaryAttr]:
    """The attributes of each argument or result of a function or call."""
    entries = cast(ArrayAttr[DictionaryAttr] | None, op.properties.get(name))
    return list(entries.data) if entries else [_NO_ATTRIBUTES] * count


def set_attribute_lists(
    rewriter: IRRewriter, op: Operation, name: str, entries: Sequence[DictionaryAttr]
) -> None:
    has_any = any(entry.data for entry in entries)
    rewriter.set_property(op, name, ArrayAttr(entries) if has_any else None)


def set_signature(
    rewriter: IRRewriter,
    function: func.FuncOp,
    inputs: Sequence[Attribute],
    outputs: Sequence[Attribute],
) -> None:
    rewriter.set_property(function, "function_type", FunctionType.from_lists(inputs, outputs))


def mark_arguments(
    rewriter: IRRewriter,
    function: func.FuncOp,
    indices: Iterable[int],
    marks: Mapping[str, Attribute],
) -> None:
    entries = attribute_lists(function, "arg_attrs", len(function.function_type.inputs))
    for index in indices:
        entries[index] = DictionaryAttr({**entries[index].data, **marks})
    set_attribute_lists(rewriter, function, "arg_attrs", entries)


def drop_argument_attributes(
    rewriter: IRRewriter, function: Operation, names: Collection[str]
) -> None:
    entries = attribute_lists(function, "arg_attrs", 0)
    if any(name in entry.data for entry in entries for name in names):
        kept = [{k: v for k, v in entry.data.items() if k not in names} for entry in entries]
        set_attribute_lists(rewriter, function, "arg_attrs", [DictionaryAttr(one) for one in kept])


def _without(items: Iterable[_Item], dropped: Collection[int]) -> list[_Item]:
    return [item for index, item in enumerate(items) if index not in dropped]


def _append_arguments(
    rewriter: IRRewriter, function: func.FuncOp, types: Sequence[Attribute]
) -> list[BlockArgument]:
    signature, entry = function.function_type, function.body.blocks[0]
    set_signature(rewriter, function, [*signature.inputs, *types], signature.outputs.data)
    parameters = [BlockArgument(type_, entry, 0, function.location) for type_ in types]
    rewriter.set_arguments(entry, [*entry.args, *parameters])
    return parameters


def append_parameters(
    rewriter: IRRewriter,
    function: func.FuncOp,
    types: Sequence[Attribute],
    marks: Mapping[str, Attribute],
) -> list[BlockArgument]:
    """Appends arguments with `marks`. The function's calls must get operands for them next."""
    if marks or function.arg_attrs:
        old = attribute_lists(function, "arg_attrs", len(function.function_type.inputs))
        added = [DictionaryAttr(dict(marks))] * len(types)
        rewriter.set_property(function, "arg_attrs", ArrayAttr([*old, *added]))
    return _append_arguments(rewriter, function, types)


def add_parameters(
    rewriter: IRRewriter,
    function: func.FuncOp,
    results: Sequence[int],
    marks: Mapping[str, Attribute],
) -> dict[int, SSAValue]:
    """Appends an argument with the type and attributes of each of `results`, and with `marks`."""
    inputs, outputs = function.function_type.inputs.data, function.function_type.outputs.data
    if marks or function.properties.keys() & {"arg_attrs", "res_attrs"}:
        of_results = attribute_lists(function, "res_attrs", len(outputs))
        added = [DictionaryAttr({**of_results[index].data, **marks}) for index in results]
        set_attribute_lists(
            rewriter,
            function,
            "arg_attrs",
            attribute_lists(function, "arg_attrs", len(inputs)) + added,
        )
    parameters = _append_arguments(rewriter, function, [outputs[index] for index in results])
    return dict(zip(results, parameters, strict=True))


def pass_arguments(rewriter: IRRewriter, call: Operation, buffers: Sequence[SSAValue]) -> None:
    """Gives a call the operands for what `add_parameters` added."""
    if old := attribute_lists(call, "arg_attrs", 0):
        set_attribute_lists(rewriter, call, "arg_attrs", old + [_NO_ATTRIBUTES] * len(buffers))
    rewriter.set_operands(call, [*operands_of(call), *buffers])


def add_results(
    rewriter: IRRewriter,
    function: func.FuncOp,
    calls: Sequence[Operation],
    types: Sequence[Attribute],
) -> None:
    """Appends results to a function and its calls. Its returns must get operands for them next."""
    signature = function.function_type
    set_signature(rewriter, function, signature.inputs.data, [*signature.outputs, *types])
    for call in calls:
        add_receivers(rewriter, call, types)
    for op in (function, *calls):
        if old := attribute_lists(op, "res_attrs", 0):
            set_attribute_lists(rewriter, op, "res_attrs", old + [_NO_ATTRIBUTES] * len(types))


def drop_results(
    rewriter: IRRewriter,
    function: func.FuncOp,
    calls: Sequence[Operation],
    dropped: Collection[int],
) -> None:
    """Removes results that no call uses."""
    signature = function.function_type
    outputs = _without(signature.outputs.data, dropped)
    set_signature(rewriter, function, signature.inputs.data, outputs)
    # Its ownership flags, if it has any, no longer pair up with its buffers.
    rewriter.set_attribute(function, MARK, None)
    for op in (function, *calls):
        set_attribute_lists(
            rewriter, op, "res_attrs", _without(attribute_lists(op, "res_attrs", 0), dropped)
        )
    for block in function.body.blocks:
        if type(end := block.last_op) is func.ReturnOp:
            returned = operands_of(end)
            rewriter.set_operands(end, _without(returned, dropped))
            rewriter.erase_unused([returned[index] for index in dropped])
    for call in calls:
        rewriter.set_results(call, _without(call.results, dropped))


def replace_chained(rewriter: IRRewriter, replacements: dict[SSAValue, SSAValue]) -> None:
    """As `IRRewriter.replace_uses`, where a replacement may itself be replaced."""
    for value in replacements:
        chain: dict[SSAValue, None] = {}
        # Only unreachable code can go round in a circle.
        while value in replacements and value not in chain:
            chain[value] = None
            value = replacements[value]
        replacements.update(dict.fromkeys(chain, value))
    rewriter.replace_uses(replacements)
