"""`elevate-allocs-to-globals`: gives static allocations a global each, where that is safe."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.pattern_rewriter import RewritePattern

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.rewriting.patterns import UnitPattern
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.globals.rewrite import use_globals
from xdsl_bufferization.stages.globals.static_storage import StaticStorage

__all__ = ["ElevateAllocsToGlobals", "ElevateAllocsToGlobalsPass"]


@dataclass(frozen=True, kw_only=True)
class ElevateAllocsToGlobals(UnitPattern):
    """Replaces static allocations by private globals, and removes their frees."""

    explain: bool = False
    """Says on standard error why each remaining allocation stayed."""

    def rewrite_unit(self, calls: CallGraph, rewriter: IRRewriter) -> None:
        storage = StaticStorage(calls)
        if self.explain:
            storage.print_remarks()
        use_globals(storage, calls.symbols, rewriter)


@dataclass(frozen=True, kw_only=True)
class ElevateAllocsToGlobalsPass(BufferPass):
    """Turns static allocations into globals. No two threads may enter the module at once."""

    name = "elevate-allocs-to-globals"

    explain: bool = False
    """Says on standard error why each remaining allocation stayed."""

    def patterns(self) -> Sequence[RewritePattern]:
        return [ElevateAllocsToGlobals(explain=self.explain)]
