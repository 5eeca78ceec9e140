"""Cleans one function, and then drops the constants that nothing names any more."""

from xdsl.ir import Operation

from xdsl_bufferization.analysis.scopes import is_public
from xdsl_bufferization.analysis.symbols import SymbolIndex
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.clean_up.dead_code import DeadCode
from xdsl_bufferization.stages.clean_up.folding import Folder


def clean_up(scope: Operation, symbols: SymbolIndex, rewriter: IRRewriter) -> None:
    named = dict.fromkeys(use.target for use in symbols.uses_in(scope))
    Folder(rewriter).fold_region(scope.regions[0])
    DeadCode(rewriter).sweep(scope.regions[0])
    for op in named:
        erase_if_unused_constant(op, symbols, rewriter)


def erase_if_unused_constant(op: Operation, symbols: SymbolIndex, rewriter: IRRewriter) -> None:
    is_private_constant = type(op) is memref.GlobalOp and op.constant and not is_public(op)
    if is_private_constant and op.parent is not None and not symbols.is_named(op):
        rewriter.erase(op)
