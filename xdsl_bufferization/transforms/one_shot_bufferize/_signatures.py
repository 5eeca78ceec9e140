"""Rewrites the types of functions, and of the values that name functions."""

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufferization.compat.raw_ir import retype
from xdsl_bufferization.dialects import func
from xdsl_bufferization.transforms.one_shot_bufferize._functions import ModulePlan
from xdsl_bufferization.transforms.one_shot_bufferize._plan import Summary
from xdsl_bufferization.transforms.one_shot_bufferize._program import has_tensors

_SPENT = ("bufferization.writable", "bufferization.buffer_layout", "bufferization.access")


def _converted(
    module: ModulePlan, old: FunctionType, summary: Summary, op: Operation
) -> FunctionType:
    sides = [
        [new.memref() if new else _pointer(module, t, op) for t, new in zip(*side, strict=True)]
        for side in ((old.inputs, summary.parameters), (old.outputs, summary.results))
    ]
    return FunctionType.from_lists(*sides)


def _pointer(module: ModulePlan, old: Attribute, op: Operation) -> Attribute:
    """A function whose address is taken has the signature that its type alone gives."""
    if type(old) is not FunctionType:
        return old
    return _converted(module, old, module.worst_case(old, op, None), op)


def names_tensor_function(type_: Attribute) -> bool:
    if type(type_) is not FunctionType:
        return False
    return has_tensors(type_) or any(map(names_tensor_function, (*type_.inputs, *type_.outputs)))


def rewrite_signatures(module: ModulePlan) -> bool:
    """Returns whether there was any to rewrite."""
    changed = False
    for function in module.calls.functions if module.options.function_boundaries else ():
        if names_tensor_function(old := function.function_type):
            function.function_type = _converted(module, old, module.summaries[function], function)
            _drop_spent_attributes(function)
            changed = True
    for program in module.programs.values() if changed else ():
        order = program.order
        values: list[SSAValue] = [value for block in order.loop_of for value in block.args]
        for value in values + [result for op in order.ops for result in op.results]:
            if type(value.type) is FunctionType:
                retype(value, _pointer(module, value.type, program.scope))
    return changed


def _drop_spent_attributes(function: func.FuncOp) -> None:
    if function.arg_attrs is not None:
        lists = [
            {k: v for k, v in old.data.items() if k not in _SPENT} for old in function.arg_attrs
        ]
        function.arg_attrs = ArrayAttr(map(DictionaryAttr, lists)) if any(lists) else None
