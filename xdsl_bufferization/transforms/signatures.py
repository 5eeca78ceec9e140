"""Changes the signature of a function together with its calls. The IR stays valid at each step."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeVar, cast

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType
from xdsl.ir import Attribute, Block, Operation, SSAValue

from xdsl_bufferization.analysis.call_graph import CallGraph, has_body
from xdsl_bufferization.analysis.ownership.graph import MARK
from xdsl_bufferization.compat.raw_ir import operands_of, replace_values, set_results
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces.types import BUFFER_TYPES, BufferType
from xdsl_bufferization.transforms.module_pattern import Erase, erase_unused

_Item = TypeVar("_Item")
_NO_ATTRIBUTES = DictionaryAttr({})


def returns_buffer(op: Operation) -> bool:
    """Whether it is a function with a body and a buffer result."""
    if type(op) is not func.FuncOp or not has_body(op):
        return False
    return any(type(type_) in BUFFER_TYPES for type_ in op.function_type.outputs.data)


def buffer_returning(calls: CallGraph) -> list[func.FuncOp]:
    """Those functions, callees first."""
    scopes = (op for component in calls.components for op in component)
    return cast(list[func.FuncOp], list(filter(returns_buffer, scopes)))


def can_cast(source: Attribute, target: Attribute) -> bool:
    """Whether one cast can stand for several. Not so where they contradict each other."""
    one, other = BufferType.of(source), BufferType.of(target)
    if not (one.ranked and other.ranked):
        return True
    mine, theirs = ((t.offset, *t.shape, *t.all_strides) for t in (one, other))
    return len(mine) == len(theirs) and all(
        a == b or None in (a, b) for a, b in zip(mine, theirs, strict=True)
    )


def _attributes(op: Operation, name: str, count: int) -> list[DictionaryAttr]:
    """The attributes of each argument or result of a function or call."""
    entries = cast(ArrayAttr[DictionaryAttr] | None, op.properties.get(name))
    return list(entries.data) if entries else [_NO_ATTRIBUTES] * count


def _set_attributes(op: Operation, name: str, entries: Sequence[DictionaryAttr]) -> None:
    if any(entry.data for entry in entries):
        op.properties[name] = ArrayAttr(entries)
    else:
        op.properties.pop(name, None)


def _without(items: Iterable[_Item], dropped: Collection[int]) -> list[_Item]:
    return [item for index, item in enumerate(items) if index not in dropped]


def add_parameters(
    function: func.FuncOp, results: Sequence[int], marks: Mapping[str, Attribute]
) -> dict[int, SSAValue]:
    """Appends an argument with the type and attributes of each of `results`, and with `marks`."""
    inputs, outputs = function.function_type.inputs.data, function.function_type.outputs.data
    if marks or function.properties.keys() & {"arg_attrs", "res_attrs"}:
        of_results = _attributes(function, "res_attrs", len(outputs))
        added = [DictionaryAttr({**of_results[index].data, **marks}) for index in results]
        _set_attributes(
            function, "arg_attrs", _attributes(function, "arg_attrs", len(inputs)) + added
        )
    types = [outputs[index] for index in results]
    function.function_type = FunctionType.from_lists([*inputs, *types], outputs)
    entry = cast(Block, function.body.first_block)
    return {
        index: entry.insert_arg(type_, len(entry.args), function.location)
        for index, type_ in zip(results, types, strict=True)
    }


def pass_arguments(call: Operation, buffers: Sequence[SSAValue]) -> None:
    """Gives a call the operands for what `add_parameters` added."""
    if old := _attributes(call, "arg_attrs", 0):
        _set_attributes(call, "arg_attrs", old + [_NO_ATTRIBUTES] * len(buffers))
    call.operands = [*operands_of(call), *buffers]


def drop_results(
    function: func.FuncOp, calls: Sequence[Operation], dropped: Collection[int], erase: Erase
) -> None:
    """Removes results that no call uses."""
    signature = function.function_type
    outputs = _without(signature.outputs.data, dropped)
    function.function_type = FunctionType.from_lists(signature.inputs.data, outputs)
    # Its ownership flags, if it has any, no longer pair up with its buffers.
    function.attributes.pop(MARK, None)
    for op in (function, *calls):
        _set_attributes(op, "res_attrs", _without(_attributes(op, "res_attrs", 0), dropped))
    for block in function.body.blocks:
        if type(end := block.last_op) is func.ReturnOp:
            returned = operands_of(end)
            end.operands = _without(returned, dropped)
            erase_unused([returned[index] for index in dropped], erase)
    for call in calls:
        set_results(call, _without(call.results, dropped))


def replace_chained(replacements: dict[SSAValue, SSAValue]) -> None:
    """As `replace_values`, where a replacement may itself be replaced."""
    for value in replacements:
        chain: dict[SSAValue, None] = {}
        # Only unreachable code can go round in a circle.
        while value in replacements and value not in chain:
            chain[value] = None
            value = replacements[value]
        replacements.update(dict.fromkeys(chain, value))
    replace_values(replacements)
