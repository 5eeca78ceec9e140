"""`plan-buffers`: packs the temporaries of a program into one allocation, by offset."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from xdsl.pattern_rewriter import RewritePattern

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.interfaces.allocator import Allocator
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.rewriting.options import Count
from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.rewriting.patterns import UnitPattern
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.planning.driver import plan_arenas
from xdsl_bufferization.stages.planning.limits import check_plan
from xdsl_bufferization.stages.planning.options import PlanOptions, read_limits

__all__ = ["CheckMemoryPlan", "PlanBuffers", "PlanBuffersPass"]

ArenaMode = Literal["alloc", "arg"]


@dataclass(frozen=True, kw_only=True)
class PlanBuffers(UnitPattern):
    """Replaces temporaries by views of an arena. Private callees get theirs from their callers.

    With a limit or `arena_mode="arg"`, run its `check()` after all other patterns.
    """

    max_bytes: Count | None = None
    max_bytes_in: tuple[str, ...] = ()
    arena_mode: ArenaMode = "alloc"
    effort: int = 1
    use_results: bool = False
    """Keep the peak of separate allocations, as `bufferize` does: let returned buffers hold
    temporaries, and cut an arena where it would still raise the peak."""
    allocator: Allocator = field(default_factory=Allocator)

    def __post_init__(self) -> None:
        super().__post_init__()
        read_limits(self.max_bytes, self.max_bytes_in)
        if self.effort < 1:
            problem = f"option 'effort' cannot be '{self.effort}'; it takes: an integer from 1 up"
            raise BufferizationError(f"error: {problem}")

    def rewrite_unit(self, calls: CallGraph, rewriter: IRRewriter) -> None:
        options = PlanOptions(
            allocator=self.allocator,
            limits=read_limits(self.max_bytes, self.max_bytes_in),
            effort=self.effort,
            as_argument=self.arena_mode == "arg",
            keep_peak=self.use_results,
        )
        plan_arenas(calls, rewriter, options)

    def check(self) -> list[RewritePattern]:
        """The pattern that checks what its options promise, if they promise anything."""
        check = CheckMemoryPlan(
            max_bytes=self.max_bytes, max_bytes_in=self.max_bytes_in, arena_mode=self.arena_mode
        )
        return [] if check == CheckMemoryPlan() else [check]


@dataclass(frozen=True, kw_only=True)
class CheckMemoryPlan(UnitPattern):
    """Changes nothing. Refuses a program that may pass a limit, or allocate beside its argument."""

    max_bytes: Count | None = None
    max_bytes_in: tuple[str, ...] = ()
    arena_mode: ArenaMode = "alloc"

    def rewrite_unit(self, calls: CallGraph, rewriter: IRRewriter) -> None:
        limits = read_limits(self.max_bytes, self.max_bytes_in)
        check_plan(calls, limits, as_argument=self.arena_mode == "arg")


@dataclass(frozen=True, kw_only=True)
class PlanBuffersPass(BufferPass):
    """Packs temporaries into one allocation for each memory space."""

    name = "plan-buffers"

    max_bytes: Count | None = None
    """Refuse a program whose temporaries may take more bytes in any memory space."""
    max_bytes_in: tuple[str, ...] = ()
    """Limits of their own for some memory spaces, each as "SPACE:BYTES"."""
    arena_mode: ArenaMode = "alloc"
    """With `arg`, a public function takes its arena as a last argument."""
    effort: int = 1
    """How hard to search for a tight packing."""
    allocator: Allocator = field(default_factory=Allocator, metadata={"python_only": True})

    def __post_init__(self) -> None:
        super().__post_init__()
        self.patterns()

    def patterns(self) -> Sequence[RewritePattern]:
        plan = PlanBuffers(
            max_bytes=self.max_bytes,
            max_bytes_in=self.max_bytes_in,
            arena_mode=self.arena_mode,
            effort=self.effort,
            allocator=self.allocator,
        )
        return [plan, *plan.check()]
