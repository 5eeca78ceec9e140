"""The bases of our patterns, one for each size of the work that a match does.

A pattern for more than one op matches the last op of its unit of work, so that the patterns beside
it in a forward walk have seen all the others. It analyzes and rewrites within that match, and
changes nothing where its work is already done.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.scopes import MODULES, has_body
from xdsl_bufferization.analysis.units import member_of
from xdsl_bufferization.ir.nesting import room_to_recurse
from xdsl_bufferization.ir.tree import ancestors, ops_ended_by
from xdsl_bufferization.rewriting.options import check_options
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.sweep_cache import SweepCache


@dataclass(frozen=True)
class BufferPattern(RewritePattern):
    """Its fields are options, which are checked as those of a pass are."""

    def __post_init__(self) -> None:
        check_options(self)


class OpPattern(BufferPattern):
    """Replaces one op by others, and needs nothing but that op."""

    matches: ClassVar[type[Operation]]

    @abstractmethod
    def build(self, op: Operation, rewriter: IRRewriter) -> Sequence[SSAValue]:
        """Inserts the new ops before `op`, and returns what replaces each result."""

    def match_and_rewrite(self, op: Operation, walk: PatternRewriter, /) -> None:
        if isinstance(op, self.matches):
            rewriter = IRRewriter(walk)
            rewriter.replace(op, self.build(op, rewriter))


class FunctionPattern(BufferPattern):
    """Rewrites the body of one function, or the ops right in a module, as no caller can tell."""

    @abstractmethod
    def rewrite_scope(self, scope: Operation, cache: SweepCache, rewriter: IRRewriter) -> None: ...

    def match_and_rewrite(self, op: Operation, walk: PatternRewriter, /) -> None:
        if (ended := top_level_op_ended_by(op)) is None or (scope := member_of(ended)) is None:
            return
        if scope is ended and not has_body(scope):
            return
        if scope is not ended and not _is_last_of_its_module(ended):
            return
        cache = SweepCache.of(walk, op)
        with room_to_recurse(), cache.keeping_summaries():
            self.rewrite_scope(scope, cache, IRRewriter(walk))


class UnitPattern(BufferPattern):
    """Rewrites all the functions that calls and symbol uses join."""

    @abstractmethod
    def rewrite_unit(self, calls: CallGraph, rewriter: IRRewriter) -> None:
        """`calls.scopes` are the functions of the unit."""

    def match_and_rewrite(self, op: Operation, walk: PatternRewriter, /) -> None:
        if (ended := top_level_op_ended_by(op)) is None:
            return
        if member_of(ended) is not ended and not _is_last_of_its_module(ended):
            return
        cache = SweepCache.of(walk, op)
        # A rewritten unit waits for the next sweep, which shows it to all patterns from the start.
        if member_of(ended) in cache.rewritten:
            return
        if (unit := cache.symbols.unit_ended_by(ended)) is not None:
            with room_to_recurse():
                self.rewrite_unit(CallGraph(cache.symbols, unit.scopes), IRRewriter(walk))
            if walk.has_done_action:
                cache.rewritten.update(unit.scopes)


def top_level_op_ended_by(op: Operation) -> Operation | None:
    """The op right in a module, or the function on its own, whose last op is `op`."""
    if op.next_op is not None and type(op.parent_op()) not in MODULES:
        return None
    for ended in ops_ended_by(op):
        if all(type(outer) in MODULES for outer in ancestors(ended)):
            return ended
    return None


def _is_last_of_its_module(op: Operation) -> bool:
    """Whether `op` is one of a module's own ops, and only functions and globals follow it."""
    module, later = member_of(op), op.next_op
    while module is not None and later is not None and member_of(later) is not module:
        later = later.next_op
    return module is not None and later is None
