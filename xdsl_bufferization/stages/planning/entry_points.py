"""Parts what a public function is to its users from what it is to callers in the module."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import MemRefType, SymbolRefAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import BlockInsertPoint, InsertPoint

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.calling_convention import donated_argument
from xdsl_bufferization.analysis.escape import Escape
from xdsl_bufferization.analysis.groups import Group
from xdsl_bufferization.analysis.layouts import fits_new_buffer
from xdsl_bufferization.analysis.returned import surely_returned
from xdsl_bufferization.analysis.symbols import table_of
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces.allocator import Allocator, with_alignment
from xdsl_bufferization.interfaces.types import BufferType, is_buffer
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import allocation_model
from xdsl_bufferization.rewriting.rewriter import IRRewriter

_TOLERATED = frozenset({Escape.RETURNED, Escape.FREED, Escape.ADDRESS_COMPARED})


def move_to_private(
    functions: Sequence[func.FuncOp], calls: CallGraph, rewriter: IRRewriter
) -> CallGraph:
    """Gives the body and the calls of each to a new private function, which it then calls too."""
    names = {
        op: calls.symbols.unused_name(table_of(op), f"{op.sym_name.data}_internal")
        for op in functions
    }
    for function, name in names.items():
        for call in calls.calls_to[function]:
            rewriter.set_property(call, "callee", SymbolRefAttr(name))
    added: list[Operation] = []
    for function, name in names.items():
        body, signature = function.body.clone(), function.function_type
        private = func.FuncOp(name, signature, body, "private", arg_attrs=function.arg_attrs)
        private.location = function.location
        added.append(rewriter.insert(private, InsertPoint.before(function)))
        _only_call(function, name, rewriter)
    return CallGraph(calls.symbols, [*added, *calls.scopes])


def _only_call(function: func.FuncOp, callee: str, rewriter: IRRewriter) -> None:
    old, signature = list(function.body.blocks), function.function_type
    entry = Block([end := func.ReturnOp()], arg_types=signature.inputs.data)
    end.location = function.location
    for new, argument in zip(entry.args, old[0].args, strict=True):
        new.name_hint, new.location = argument.name_hint, argument.location
    rewriter.insert_block(entry, BlockInsertPoint.before(old[0]))
    rewriter.erase_blocks(old)
    builder = rewriter.builder(end)
    call = builder.insert(func.CallOp(callee, entry.args, signature.outputs.data))
    results = list[SSAValue](call.results)
    for index, result in enumerate(call.results):
        if (donor := donated_argument(function, index)) is not None:
            results[index] = builder.cast(entry.args[donor], result.type)
    rewriter.set_operands(end, results)


def copy_uncertain_results(aliases: Aliases, rewriter: IRRewriter, allocator: Allocator) -> None:
    """Where a buffer is returned only on some paths, it becomes a temporary on all."""
    sure = surely_returned(aliases)
    alignments = {
        group: _alignment(group)
        for group in aliases.groups
        if group.results and group.escapes <= _TOLERATED and not sure.issuperset(group.allocations)
    }
    for op in aliases.returns:
        for index, value in enumerate(operands_of(op)):
            if not is_buffer(value) or (alignment := alignments.get(aliases.group(value))) is None:
                continue
            can_allocate = type(value.type) is MemRefType and fits_new_buffer(value.type)
            if can_allocate and donated_argument(aliases.scope, index) is None:
                builder = rewriter.builder(op, allocator)
                if alignment > (allocator.alignment or 1):
                    builder.allocator = with_alignment(allocator, alignment)
                dense = BufferType.of(value.type).with_identity_layout()
                result = builder.allocate(dense, builder.sizes(value))
                builder.copy(value, result)
                rewriter.set_operand(op, index, builder.cast(result, value.type))


def _alignment(group: Group) -> int:
    """A caller may rely on that of any buffer that it used to get."""
    models = ((allocation_model(one), cast(Operation, one.owner)) for one in group.allocations)
    return max((model.alignment(op) or 1 for model, op in models if model), default=1)
