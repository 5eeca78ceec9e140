"""What the matches of one sweep of a walker share, so that none has to read the whole module.

xDSL's walker makes one `PatternRewriter` for each sweep. The cache is one of its listeners: it
hears what any pattern changes, and goes away with the sweep. So the patterns keep nothing.
"""

from collections.abc import Generator
from contextlib import contextmanager

from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter

from xdsl_bufferization.analysis.aliases import ModuleAliases
from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.summaries import Summary
from xdsl_bufferization.analysis.symbols import SymbolIndex
from xdsl_bufferization.ir.graphs import reachable


class SweepCache:
    def __init__(self, op: Operation) -> None:
        self.symbols = SymbolIndex(op)
        self._summaries: dict[Operation, Summary] = {}
        self.rewritten: set[Operation] = set()
        """The scopes of the units that a pattern has rewritten in this sweep."""

    @staticmethod
    def of(walk: PatternRewriter, op: Operation) -> "SweepCache":
        """The cache of the sweep that has reached `op`."""
        for handler in walk.operation_insertion_handler:
            if isinstance(handler, SweepCache) and handler.symbols.root.is_ancestor(op):
                return handler
        cache = SweepCache(op)
        walk.operation_insertion_handler.append(cache)
        walk.operation_modification_handler.append(cache)
        walk.operation_removal_handler.append(cache._note_removal)
        return cache

    def __call__(self, changed: Operation) -> None:
        self._forget_summaries_after(self.symbols.note_change(changed))

    def _note_removal(self, op: Operation) -> None:
        self._forget_summaries_after(self.symbols.note_removal(op))

    def _forget_summaries_after(self, changed_scope: Operation) -> None:
        if changed_scope in self._summaries:
            self._summaries = {}

    def aliases_with_callees(self, op: Operation) -> ModuleAliases:
        """The analysis of a function or a loop, and of the callees that have no summary yet."""

        def new_callees(scope: Operation) -> list[Operation]:
            uses = self.symbols.uses_in(scope)
            return [use.target for use in uses if use.is_call and use.target not in self._summaries]

        return ModuleAliases(CallGraph(self.symbols, reachable([op], new_callees)), self._summaries)

    @contextmanager
    def keeping_summaries(self) -> Generator[None]:
        """For changes that no caller can tell, such as moving an allocation."""
        summaries = self._summaries
        yield
        self._summaries = summaries
