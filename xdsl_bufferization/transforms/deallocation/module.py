"""Deallocates a whole module."""

import sys
from collections.abc import Sequence
from functools import cache
from typing import cast

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType, ModuleOp, i1
from xdsl.ir import Attribute, Operation
from xdsl.rewriter import Rewriter

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.order import scope_of
from xdsl_bufferization.analysis.ownership.consumed_arguments import (
    doubtful_calls,
    frees_for_callers,
)
from xdsl_bufferization.analysis.ownership.conventions import ModulePlan, Plan, Returns
from xdsl_bufferization.analysis.ownership.graph import MARK, OWNERS
from xdsl_bufferization.compat.errors import describe, op_name
from xdsl_bufferization.compat.ir_tree import ops_by_block
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import bufferization, func, memref
from xdsl_bufferization.interfaces import Allocator
from xdsl_bufferization.transforms.buffer_deallocation_simplification import SimplifyDeallocs
from xdsl_bufferization.transforms.bufferization_lower_deallocations import LowerDealloc
from xdsl_bufferization.transforms.carried_values import add_receivers
from xdsl_bufferization.transforms.convert_bufferization_to_memref import LowerClone
from xdsl_bufferization.transforms.deallocation.builder import mark
from xdsl_bufferization.transforms.deallocation.editor import Editor
from xdsl_bufferization.transforms.deallocation.function import FunctionRewrite, erase_free
from xdsl_bufferization.transforms.expand_realloc import ExpandRealloc
from xdsl_bufferization.transforms.module_pattern import Erase

_SPECIAL = frozenset[type]((memref.ReallocOp, bufferization.DeallocOp, bufferization.CloneOp))


def deallocate(module: ModuleOp, allocator: Allocator) -> None:
    """The last stage of `bufferize`. It leaves no bufferization op that works on buffers alone."""
    insert_frees(module, allocator, Returns.DISTINCT, Returns.INFERRED, lower=True)


def insert_frees(
    module: ModuleOp,
    allocator: Allocator,
    external: Returns,
    internal: Returns,
    lower: bool,
    erase: Erase = Rewriter.erase_op,
) -> bool:
    """Says whether anything changed. See `ModulePlan` and `Editor` for the parameters."""
    editor = Editor(allocator, lower)
    editor.changed = _prepare(module, allocator, lower, erase)
    plans = ModulePlan(module, external, internal)
    if frees := frees_for_callers(plans):
        for free in frees:
            erase_free(free, erase)
        editor.changed, plans = True, ModulePlan(module, external, internal)
    for step in doubtful_calls(plans):
        problem = "is left to free a buffer, and its callee may not do so on every path"
        print(f"warning: {describe(step.op)} {problem}", file=sys.stderr)
    for function, plan in plans.plans.items():
        _warn_of_leaks(plan)
        if type(function) is func.FuncOp:
            editor.changed |= _add_flag_results(function, plan, plans.calls.calls_to[function])
    for plan in plans.plans.values():
        FunctionRewrite(plan, editor).run(erase)
    return editor.changed


def _prepare(module: ModuleOp, allocator: Allocator, lower: bool, erase: Erase) -> bool:
    """Takes apart the ops that do several things at once, so that each free stands alone."""
    found = _special_ops(module)
    changed = any(map(_is_compound_dealloc, found))
    if changed:
        SimplifyDeallocs().rewrite_module(module, erase)
        found = _special_ops(module)
    of_arguments = _reallocs_of_arguments(found)
    for op in found:
        if isinstance(op, memref.ReallocOp):
            ExpandRealloc(emit_deallocs=op not in of_arguments, allocator=allocator).rewrite(
                op, erase
            )
        elif isinstance(op, bufferization.DeallocOp) and (lower or _is_compound_dealloc(op)):
            LowerDealloc(allocator=allocator).rewrite(op, erase)
        elif isinstance(op, bufferization.CloneOp) and lower:
            LowerClone(allocator=allocator).rewrite(op, erase)
        else:
            continue
        changed = True
    return changed


def _reallocs_of_arguments(ops: Sequence[Operation]) -> set[Operation]:
    """These leave the old buffer to the caller. The free of any other is one like the rest."""
    aliases_of, found = cache(Aliases), set[Operation]()
    for op in (op for op in ops if type(op) is memref.ReallocOp):
        if aliases_of(scope_of(op)).group(operands_of(op)[0]).arguments:
            found.add(op)
    return found


def _is_compound_dealloc(op: Operation) -> bool:
    return type(op) is bufferization.DeallocOp and bool(op.results or len(operands_of(op)) != 2)


def _special_ops(module: ModuleOp) -> list[Operation]:
    return [op for ops in ops_by_block(module) for op in ops if type(op) in _SPECIAL]


def _warn_of_leaks(plan: Plan) -> None:
    freed = dict.fromkeys(step.freed for step in plan.scan.releases if step.freed)
    with_frees = {root.group for root in freed}
    for group in plan.groups:
        if group.escape:
            problem = "gets no more frees than it has" if group in with_frees else "is not freed"
            problem += f": after '{op_name(group.escape)}', there is no telling when "
            problem += "its last use comes"
        elif group.manual and not group.done:
            problem = "gets no more frees than it has: one of them may free another's buffer"
        else:
            continue
        for root in group.roots:
            if root.kind in OWNERS and not (group.escape and root in freed):
                print(f"warning: the buffer of {describe(root.maker)} {problem}", file=sys.stderr)


def _add_flag_results(function: func.FuncOp, plan: Plan, calls: Sequence[Operation]) -> bool:
    signature = function.function_type
    places = [result.flag for result in plan.convention.results.values()]
    flags = [i1 for place in places if place is not None and place >= len(signature.outputs)]
    if not flags:
        return False
    if plan.returns is Returns.FLAGGED:
        mark(function)
    else:
        function.attributes.pop(MARK, None)
    outputs = [*signature.outputs, *flags]
    function.function_type = FunctionType.from_lists(signature.inputs.data, outputs)
    for call in calls:
        add_receivers(call, flags)
    empty = [DictionaryAttr({})] * len(flags)
    for op in (function, *calls):
        if isinstance(old := op.properties.get("res_attrs"), ArrayAttr):
            op.properties["res_attrs"] = ArrayAttr([*cast(ArrayAttr[Attribute], old), *empty])
    return True
