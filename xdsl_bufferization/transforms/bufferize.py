"""`bufferize`: from a tensor program to a buffer program that frees all it allocates."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.calling_convention import DISTINCT
from xdsl_bufferization.analysis.calling_convention.ownership import ReturnConvention
from xdsl_bufferization.dialects import linalg, memref
from xdsl_bufferization.interfaces.allocator import Allocator
from xdsl_bufferization.interfaces.types import BufferType
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.rewriting.checkpoint import undone_on_refusal
from xdsl_bufferization.rewriting.explanations import ExplainNewCopies, PrintRemarks
from xdsl_bufferization.rewriting.options import Count
from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.rewriting.patterns import FunctionPattern, OpPattern, UnitPattern
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.signatures import drop_argument_attributes
from xdsl_bufferization.rewriting.sweep_cache import SweepCache
from xdsl_bufferization.stages.clean_up.scope import clean_up, erase_if_unused_constant
from xdsl_bufferization.stages.coalescing.driver import Coalescing
from xdsl_bufferization.stages.hoisting.driver import hoist_temporaries
from xdsl_bufferization.stages.in_place.driver import bufferize_for_later_stages
from xdsl_bufferization.stages.lowering.compound_ops import take_apart_compound_ops
from xdsl_bufferization.stages.out_params.destinations import give_results_destinations
from xdsl_bufferization.stages.ownership.driver import insert_frees
from xdsl_bufferization.stages.planning.reuse import reuse_buffers
from xdsl_bufferization.transforms.plan_buffers import ArenaMode, PlanBuffers

__all__ = [
    "AllocateResultsInCallers",
    "BufferizePass",
    "BufferizeTensors",
    "CleanUp",
    "CopyWithLinalg",
    "FreeBuffers",
    "HoistTemporaries",
    "RemoveCopies",
    "ReuseBuffers",
]


@dataclass(frozen=True, kw_only=True)
class BufferizePass(BufferPass):
    """Runs the whole job, in the right order."""

    name = "bufferize"

    keep_inputs: bool = True
    """Write only those tensor arguments of a public function that its callers give up."""
    donate: bool = False
    """Return a result in the very buffer of the argument that is marked as donated to it."""
    arena: bool = False
    """Pack the temporaries into one allocation."""
    max_bytes: Count | None = None
    """With `arena`, refuse a program whose temporaries may take more bytes in any memory space."""
    max_bytes_in: tuple[str, ...] = ()
    """With `arena`, limits of their own for some memory spaces, each as "SPACE:BYTES"."""
    arena_mode: ArenaMode = "alloc"
    """With `arena` and `arg`, a public function takes its arena as a last argument."""
    effort: int = 1
    """With `arena`, how hard to search for a tight packing."""
    explain: bool = False
    """Say on standard error why each copy is there."""
    linalg_copy: bool = False
    """Copy with `linalg.copy`, which lowers to loops and so needs no runtime library."""
    allocator: Allocator = field(default_factory=Allocator, metadata={"python_only": True})

    def __post_init__(self) -> None:
        super().__post_init__()
        self._plan()

    def patterns(self) -> Sequence[RewritePattern]:
        allocator, plan = self.allocator, self._plan()
        return [
            BufferizeTensors(
                keep_inputs=self.keep_inputs,
                donate=self.donate,
                explain=self.explain,
                allocator=allocator,
            ),
            *self._explain("the input has it"),
            CleanUp(),
            AllocateResultsInCallers(allocator=allocator),
            RemoveCopies(peak_first=self.arena, allocator=allocator),
            *self._explain("a loop keeps its state in fixed buffers", "a carried value"),
            plan if self.arena else ReuseBuffers(allocator=allocator),
            HoistTemporaries(),
            FreeBuffers(allocator=allocator),
            CleanUp(),
            *plan.check(),
            *self._explain("the caller must own each result, in a buffer of its own", "a result"),
            *([PrintRemarks()] if self.explain else []),
            *([CopyWithLinalg()] if self.linalg_copy else []),
        ]

    def _plan(self) -> PlanBuffers:
        names = ("max_bytes", "max_bytes_in", "arena_mode", "effort")
        options = {name: getattr(self, name) for name in names}
        for name, value in options.items():
            if not self.arena and value != getattr(BufferizePass, name):
                option = name.replace("_", "-")
                raise BufferizationError(f"error: option '{option}' of bufferize needs 'arena'")
        return PlanBuffers(**options, use_results=True, allocator=self.allocator)

    def _explain(self, rule: str, purpose: str = "") -> list[RewritePattern]:
        return [ExplainNewCopies(rule, purpose)] if self.explain else []


@dataclass(frozen=True, kw_only=True)
class BufferizeTensors(UnitPattern):
    """Replaces tensors with buffers. It keeps them apart where later patterns merge them better."""

    keep_inputs: bool = True
    donate: bool = False
    explain: bool = False
    """Leave the reason for each copy on it, for the pass to print."""
    allocator: Allocator = field(default_factory=Allocator)

    def rewrite_unit(self, calls: CallGraph, rewriter: IRRewriter) -> None:
        bufferize_for_later_stages(
            calls,
            rewriter,
            keep_inputs=self.keep_inputs,
            donate=self.donate,
            explain=self.explain,
            allocator=self.allocator,
        )


class CleanUp(FunctionPattern):
    """Folds casts and sizes, and erases dead ops, unread buffers and unused constants."""

    def match_and_rewrite(self, op: Operation, walk: PatternRewriter, /) -> None:
        if type(op) is memref.GlobalOp:
            erase_if_unused_constant(op, SweepCache.of(walk, op).symbols, IRRewriter(walk))
        else:
            super().match_and_rewrite(op, walk)

    def rewrite_scope(self, scope: Operation, cache: SweepCache, rewriter: IRRewriter) -> None:
        clean_up(scope, cache.symbols, rewriter)


@dataclass(frozen=True, kw_only=True)
class AllocateResultsInCallers(UnitPattern):
    """Gives a private function an out-parameter for each result for which that adds no copy."""

    allocator: Allocator = field(default_factory=Allocator)

    def rewrite_unit(self, calls: CallGraph, rewriter: IRRewriter) -> None:
        give_results_destinations(calls, rewriter, self.allocator)


@dataclass(frozen=True, kw_only=True)
class RemoveCopies(UnitPattern):
    """Computes values where they are going, and gives the state of loops fixed buffers."""

    peak_first: bool = False
    """Keep a copy even for a small gain in the peak, as with `arena`."""
    allocator: Allocator = field(default_factory=Allocator)

    def rewrite_unit(self, calls: CallGraph, rewriter: IRRewriter) -> None:
        Coalescing(calls, rewriter, self.allocator, self.peak_first).run()


@dataclass(frozen=True, kw_only=True)
class ReuseBuffers(UnitPattern):
    """Allocates late, and lets a new buffer take the place of a dead one, within the old peak."""

    allocator: Allocator = field(default_factory=Allocator)

    def rewrite_unit(self, calls: CallGraph, rewriter: IRRewriter) -> None:
        reuse_buffers(calls, rewriter, self.allocator)


class HoistTemporaries(UnitPattern):
    """Moves what is still allocated in a loop before it.

    Hoisted buffers all look live together, so unlike `HoistAllocationsFromLoops` it waits for the
    end of the unit, where the patterns that share buffers come first.
    """

    def rewrite_unit(self, calls: CallGraph, rewriter: IRRewriter) -> None:
        hoist_temporaries(calls, rewriter)


@dataclass(frozen=True, kw_only=True)
class FreeBuffers(UnitPattern):
    """Frees each buffer after its last use. A public function returns no allocation twice."""

    allocator: Allocator = field(default_factory=Allocator)

    def rewrite_unit(self, calls: CallGraph, rewriter: IRRewriter) -> None:
        conventions = ReturnConvention.DISTINCT, ReturnConvention.INFERRED
        with undone_on_refusal(*calls.scopes):
            take_apart_compound_ops(calls, rewriter, self.allocator, lower=True)
            insert_frees(calls, rewriter, self.allocator, *conventions, lower=True)
        for function in calls.functions:
            drop_argument_attributes(rewriter, function, [DISTINCT])


class CopyWithLinalg(OpPattern):
    """Turns each `memref.copy` into a `linalg.copy`. Copy removal knows only the first."""

    matches = memref.CopyOp

    def build(self, op: Operation, rewriter: IRRewriter) -> Sequence[SSAValue]:
        if not all(BufferType.of(type_).ranked for type_ in op.operand_types):
            raise BufferizationError.at(
                op,
                "copies a buffer of unknown rank, which linalg.copy cannot. "
                "Give it a rank, or drop the option linalg-copy.",
            )
        source, target = operands_of(op)
        rewriter.builder(op).insert(linalg.CopyOp([source], [target], ()))
        return ()
