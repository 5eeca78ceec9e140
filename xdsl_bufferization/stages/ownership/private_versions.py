"""Gives the callers in the module a copy of a function, whose convention we are free to change."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.calling_convention import DISTINCT
from xdsl_bufferization.dialects import func
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.signatures import drop_argument_attributes


def add_private_versions(
    functions: Sequence[func.FuncOp],
    redirected: Sequence[Operation],
    calls: CallGraph,
    rewriter: IRRewriter,
) -> dict[Operation, Operation]:
    """Returns the copy of each function, and of each op in it.

    The calls in `redirected` then go to the copies, and so do the copies of those calls.
    """
    copy_of: dict[Operation, Operation] = {}
    for function in functions:
        version, module = function.clone(), cast(Operation, function.parent_op())
        name = calls.symbols.unused_name(module, f"{function.sym_name.data}_internal")
        version.properties.update(sym_name=StringAttr(name), sym_visibility=StringAttr("private"))
        rewriter.insert(version, InsertPoint.before(function))
        drop_argument_attributes(rewriter, version, [DISTINCT])
        copy_of.update(zip(function.walk(), version.walk(), strict=True))
    for call in redirected:
        redirect(call, copy_of[calls.callee[call]], rewriter)
    for original, call in copy_of.items():
        if original in calls.callee and calls.callee[original] in copy_of:
            redirect(call, copy_of[calls.callee[original]], rewriter)
    return copy_of


def redirect(call: Operation, callee: Operation, rewriter: IRRewriter) -> None:
    rewriter.set_property(call, "callee", SymbolRefAttr(cast(func.FuncOp, callee).sym_name))
