"""Teaches xDSL's `transform-interpreter` our transform ops, and the passes of every plugin.

It is imported when the transform dialect is loaded, and imports a pass only to run it.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, cast

from xdsl.context import Context
from xdsl.dialects.builtin import (
    ArrayAttr,
    FloatAttr,
    IntegerAttr,
    ModuleOp,
    StringAttr,
    UnitAttr,
    i1,
)
from xdsl.dialects.transform import ApplyRegisteredPassOp
from xdsl.interpreter import Interpreter, PythonValues, impl, register_impls
from xdsl.interpreters.transform import OperationHandle, TransformFunctions
from xdsl.ir import Attribute, Operation, Region
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.universe import Universe
from xdsl.utils.arg_spec import ArgSpec, ParameterListType, parse_pipeline
from xdsl.utils.exceptions import InterpretationError
from xdsl.utils.hints import isa

from xdsl_bufferization.dialects import bufferization, func, tensor
from xdsl_bufferization.dialects.transform import (
    BufferizeToAllocationOp,
    BufferLoopHoistingOp,
    EliminateEmptyTensorsOp,
    EmptyTensorToAllocTensorOp,
    OneShotBufferizeOp,
    Transform,
)
from xdsl_bufferization.interfaces import Allocator
from xdsl_bufferization.ir.errors import BufferizationError, describe
from xdsl_bufferization.scripting.linalg_copies import with_linalg_copies

DIALECT = Transform
"""What the registry loads. Loading it from here installs the interpreter's functions too."""

_LAYOUTS = ("infer-layout-map", "identity-layout-map", "fully-dynamic-layout-map")


class _WrongTargetError(BufferizationError, InterpretationError):
    """Users of xDSL's interpreter catch the second, and match its words."""


@impl(BufferLoopHoistingOp)
def _run_hoisting(
    _: TransformFunctions, __: Interpreter, op: BufferLoopHoistingOp, args: PythonValues
) -> PythonValues:
    from xdsl_bufferization.scripting.in_targets import hoist_in_targets

    hoist_in_targets(cast(OperationHandle, args[0]).ops)
    return ()


@impl(OneShotBufferizeOp)
def _run_one_shot(
    functions: TransformFunctions, _: Interpreter, op: OneShotBufferizeOp, args: PythonValues
) -> PythonValues:
    from xdsl_bufferization.transforms.one_shot_bufferize import OneShotBufferizePass

    options: dict[str, Any] = {
        name: bool(value.value.data)
        for name, value in op.properties.items()
        if isa(value, IntegerAttr) and value.type == i1
    }
    if (layout := op.function_boundary_type_conversion) is not None:
        options["function_boundary_type_conversion"] = _LAYOUTS[layout.value.data]
    if op.memcpy_op.data == "linalg.copy":
        options["allocator"] = with_linalg_copies(Allocator())
    _apply([OneShotBufferizePass(**options)], functions.ctx, op, args[0])
    return args


@impl(EliminateEmptyTensorsOp)
def _run_elimination(
    _: TransformFunctions, __: Interpreter, op: EliminateEmptyTensorsOp, args: PythonValues
) -> PythonValues:
    from xdsl_bufferization.scripting.in_targets import eliminate_in_targets

    targets = cast(OperationHandle, args[0]).ops
    _require_scopes(op, targets)
    eliminate_in_targets(targets)
    return ()


@impl(EmptyTensorToAllocTensorOp)
def _run_empty_to_alloc_tensor(
    _: TransformFunctions, __: Interpreter, op: EmptyTensorToAllocTensorOp, args: PythonValues
) -> PythonValues:
    made: list[Operation] = []
    for target in cast(OperationHandle, args[0]).ops:
        if not isinstance(target, tensor.EmptyOp):
            raise BufferizationError.at(
                op, f"takes tensor.empty, but was given {describe(target)}."
            )
        new = bufferization.AllocTensorOp(target.tensor.type, target.dynamic_sizes)
        new.location = target.location
        PatternRewriter(target).replace(target, new)
        made.append(new)
    return (OperationHandle(*made),)


@impl(BufferizeToAllocationOp)
def _run_to_allocation(
    _: TransformFunctions, __: Interpreter, op: BufferizeToAllocationOp, args: PythonValues
) -> PythonValues:
    from xdsl_bufferization.scripting.to_allocation import bufferize_to_allocation

    made = [bufferize_to_allocation(op, target) for target in cast(OperationHandle, args[0]).ops]
    new_ops = [new for _, ops in made for new in ops if new.parent is not None]
    return tuple(buffer for buffer, _ in made), OperationHandle(*new_ops)


@impl(ApplyRegisteredPassOp)
def _run_pass(
    functions: TransformFunctions, _: Interpreter, op: ApplyRegisteredPassOp, args: PythonValues
) -> PythonValues:
    options = {name: _option(op, value) for name, value in op.options.data.items()}
    passes: list[ModulePass] = []
    for spec in parse_pipeline(op.pass_name.data):
        if (factory := functions.passes.get(spec.name) or _all_passes().get(spec.name)) is None:
            raise BufferizationError.at(op, f"names the unknown pass '{spec.name}'.")
        passes.append(factory().from_pass_spec(ArgSpec(spec.name, spec.parameters | options)))
    _apply(passes, functions.ctx, op, args[0])
    return args


@cache
def _all_passes() -> dict[str, Callable[[], type[ModulePass]]]:
    return Universe.get_multiverse().all_passes


def _option(op: Operation, value: Attribute) -> ParameterListType:
    """An option's attribute, as it would be read from a command line."""
    if isa(value, ArrayAttr):
        return tuple(part for element in value for part in _option(op, element))
    if isa(value, IntegerAttr):
        return (bool(value.value.data) if value.type == i1 else value.value.data,)
    if isa(value, FloatAttr):
        return (value.value.data,)
    if isinstance(value, StringAttr | UnitAttr):
        return (value.data,) if isinstance(value, StringAttr) else (True,)
    raise BufferizationError.at(
        op, f"has the option {value}. Give a boolean, a number, a string, or a list of those."
    )


def _require_scopes(op: Operation, targets: Sequence[Operation]) -> None:
    for target in targets:
        is_function = isinstance(target, func.FuncOp) and isinstance(target.parent_op(), ModuleOp)
        if not is_function and not isinstance(target, ModuleOp):
            raise _WrongTargetError(
                f"error: {op.name} currently supports only builtin.module targets and functions, "
                f"but was given {describe(target)}."
            )


def _apply(passes: Sequence[ModulePass], ctx: Context, op: Operation, handle: Any) -> None:
    functions_in: dict[Operation, dict[Operation, None]] = {}
    targets = cast(OperationHandle, handle).ops
    _require_scopes(op, targets)
    for target in targets:
        if isinstance(target, ModuleOp):
            for pass_ in passes:
                pass_.apply(ctx, target)
        else:
            functions_in.setdefault(cast(Operation, target.parent_op()), {})[target] = None
    for module, functions in functions_in.items():
        _apply_to_functions(passes, ctx, op, module, functions)


def _apply_to_functions(
    passes: Sequence[ModulePass],
    ctx: Context,
    op: Operation,
    module: Operation,
    targets: dict[Operation, None],
) -> None:
    """Runs the passes on a copy of `module` in which the other functions have no bodies."""
    body = module.regions[0].block
    symbols = {name: each for each in body.ops if (name := _name(each)) is not None}
    scratch = ModuleOp([_stand_in(each, each in targets) for each in symbols.values()])
    for pass_ in passes:
        pass_.apply(ctx, scratch)
    results = {_name(each): each for each in scratch.ops}
    for name, old in symbols.items():
        new = results.get(name)
        if isinstance(old, func.FuncOp) and (
            not isinstance(new, func.FuncOp) or new.function_type != old.function_type
        ):
            raise BufferizationError.at(
                op, f"would change the signature of @{name}. Give it the module as its target."
            )
    for name, new in results.items():
        if name is None or name not in symbols:
            new.detach()
            body.insert_op_before(new, next(iter(targets)))
        elif (old := symbols[name]) in targets:
            old.detach_region(0).erase()
            old.add_region(new.detach_region(0))


def _name(op: Operation) -> str | None:
    name = op.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else None


def _stand_in(op: Operation, is_target: bool) -> Operation:
    if not isinstance(op, func.FuncOp):
        return op.clone()
    # A target counts as public, since its callers are out of sight.
    visibility = StringAttr("public" if is_target and op.body.first_block else "private")
    return func.FuncOp.create(
        properties=op.properties | {"sym_visibility": visibility},
        attributes=op.attributes,
        regions=[op.body.clone() if is_target else Region()],
        location=op.location,
    )


# The stock method is replaced by name; `register_impls` then reads the class anew.
for _method, _implementation in {
    "run_apply_registered_pass_op": _run_pass,
    "run_buffer_loop_hoisting_op": _run_hoisting,
    "run_bufferize_to_allocation_op": _run_to_allocation,
    "run_eliminate_empty_tensors_op": _run_elimination,
    "run_empty_tensor_to_alloc_tensor_op": _run_empty_to_alloc_tensor,
    "run_one_shot_bufferize_op": _run_one_shot,
}.items():
    setattr(TransformFunctions, _method, _implementation)
register_impls(TransformFunctions)
