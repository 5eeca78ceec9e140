"""Runs a stage within the targets of a transform op, so that other handles stay good."""

from collections.abc import Callable, Container, Sequence
from functools import partial

from xdsl.ir import Operation

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.scopes import MODULES, scope_of, scopes_in
from xdsl_bufferization.analysis.symbols import table_of
from xdsl_bufferization.ir.nesting import refuse_deep_nesting, room_to_recurse
from xdsl_bufferization.rewriting.passes import sweep
from xdsl_bufferization.rewriting.patterns import FunctionPattern
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.sweep_cache import SweepCache
from xdsl_bufferization.stages.empty_tensors.elimination import eliminate_empty_tensors
from xdsl_bufferization.stages.hoisting.driver import hoist_within

_Rewrite = Callable[[Operation, SweepCache, IRRewriter], None]


class _InScopes(FunctionPattern):
    def __init__(self, scopes: Container[Operation], rewrite: _Rewrite) -> None:
        self._scopes, self._rewrite = scopes, rewrite

    def rewrite_scope(self, scope: Operation, cache: SweepCache, rewriter: IRRewriter) -> None:
        if scope in self._scopes:
            self._rewrite(scope, cache, rewriter)


def _run_in(targets: Sequence[Operation], rewrite: _Rewrite) -> None:
    """In each scope that has a target in it, or is in one."""
    scopes = [scope_of(target) for target in targets]
    scopes += [s for target in targets if type(target) in MODULES for s in scopes_in(target)]
    for module in dict.fromkeys(map(table_of, scopes)):
        refuse_deep_nesting(module)
        with room_to_recurse():
            sweep(_InScopes(set(scopes), rewrite), module.regions[0])


def hoist_in_targets(targets: Sequence[Operation]) -> None:
    """A target may be any op. Nothing leaves it."""
    _run_in(targets, partial(hoist_within, set(targets)))


def eliminate_in_targets(targets: Sequence[Operation]) -> None:
    def eliminate(scope: Operation, cache: SweepCache, rewriter: IRRewriter) -> None:
        eliminate_empty_tensors(CallGraph(cache.symbols, [scope]), rewriter)

    _run_in(targets, eliminate)
