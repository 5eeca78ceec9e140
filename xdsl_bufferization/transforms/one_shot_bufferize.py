"""`one-shot-bufferize`: decides for every write whether it can be in place, then makes buffers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from xdsl.pattern_rewriter import RewritePattern

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.interfaces import Allocator
from xdsl_bufferization.interfaces.allocator import is_alignment, with_alignment
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.rewriting.explanations import print_remarks
from xdsl_bufferization.rewriting.options import check_options
from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.rewriting.patterns import UnitPattern
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.in_place.annotations import (
    annotate_alias_sets,
    annotate_conflicts,
    annotate_decisions,
)
from xdsl_bufferization.stages.in_place.driver import carry_out
from xdsl_bufferization.stages.in_place.functions import InPlaceAnalysis
from xdsl_bufferization.stages.in_place.options import InPlaceOptions, Layout

__all__ = ["OneShotBufferize", "OneShotBufferizePass"]


@dataclass(frozen=True, kw_only=True)
class _Settings:
    """The options of the pass and of the pattern. `docs/passes.md` describes them."""

    allow_return_allocs_from_loops: bool = False
    allow_unknown_ops: bool = False
    buffer_alignment: int | None = None
    bufferize_function_boundaries: bool = False
    copy_before_write: bool = False
    dialect_filter: tuple[str, ...] = ()
    explain: bool = False
    function_boundary_type_conversion: Layout = "infer-layout-map"
    must_infer_memory_space: bool = False
    no_analysis_func_filter: tuple[str, ...] = ()
    unknown_type_conversion: Layout = "fully-dynamic-layout-map"
    use_encoding_for_memory_space: bool = False
    allocator: Allocator = field(default_factory=Allocator, metadata={"python_only": True})

    def __post_init__(self) -> None:
        check_options(self)
        self._options()

    def _settings(self) -> dict[str, Any]:
        return {one.name: getattr(self, one.name) for one in fields(_Settings)}

    def _options(self) -> InPlaceOptions:
        if self.must_infer_memory_space and self.use_encoding_for_memory_space:
            raise _conflict("must-infer-memory-space", "use-encoding-for-memory-space")
        if self.unknown_type_conversion == "infer-layout-map":
            raise BufferizationError(
                "error: option 'unknown-type-conversion' of one-shot-bufferize has nothing to "
                "infer from; it takes: identity-layout-map, fully-dynamic-layout-map"
            )
        dialects = self.dialect_filter
        return InPlaceOptions(
            function_boundaries=self.bufferize_function_boundaries
            and (not dialects or "func" in dialects),
            boundary_layout=self.function_boundary_type_conversion,
            unknown_layout=self.unknown_type_conversion,
            allow_unknown_ops=self.allow_unknown_ops,
            loops_may_change_buffers=self.allow_return_allocs_from_loops,
            copy_before_write=self.copy_before_write,
            unanalyzed_functions=self.no_analysis_func_filter,
            dialects=dialects,
            must_infer_memory_space=self.must_infer_memory_space,
            encoding_is_memory_space=self.use_encoding_for_memory_space,
            explain=self.explain,
            allocator=self._aligned_allocator(),
        )

    def _aligned_allocator(self) -> Allocator:
        if (alignment := self.buffer_alignment) is None:
            return self.allocator
        if not is_alignment(alignment):
            raise BufferizationError.of_option(
                "buffer-alignment", "one-shot-bufferize", alignment, "0 or a power of two"
            )
        return with_alignment(self.allocator, alignment or None)


def _conflict(one: str, other: str) -> BufferizationError:
    return BufferizationError(f"error: one-shot-bufferize takes '{one}' or '{other}', not both")


@dataclass(frozen=True, kw_only=True)
class OneShotBufferize(_Settings, UnitPattern):
    """Analyzes a unit and replaces its tensors with buffers, all within one match."""

    def rewrite_unit(self, calls: CallGraph, rewriter: IRRewriter) -> None:
        analysis = InPlaceAnalysis(calls, self._options()).run()
        carry_out(analysis, rewriter)
        if self.explain and analysis.plans:
            for scope in calls.scopes:
                print_remarks(rewriter, scope)


@dataclass(frozen=True, kw_only=True)
class _AnnotateDecisions(_Settings, UnitPattern):
    print_conflicts: bool
    dump_alias_sets: bool

    def rewrite_unit(self, calls: CallGraph, rewriter: IRRewriter) -> None:
        analysis = InPlaceAnalysis(calls, self._options()).run()
        annotate_decisions(analysis, rewriter)
        if self.print_conflicts:
            annotate_conflicts(analysis, rewriter)
        if self.dump_alias_sets:
            annotate_alias_sets(analysis, rewriter)


@dataclass(frozen=True, kw_only=True)
class OneShotBufferizePass(_Settings, BufferPass):
    """Replaces tensors with buffers, and copies only where a write cannot be in place."""

    name = "one-shot-bufferize"

    test_analysis_only: bool = False
    print_conflicts: bool = False
    dump_alias_sets: bool = False

    # These tune MLIR's search, and have no effect here.
    analysis_fuzzer_seed: int = 0
    analysis_heuristic: Literal["bottom-up", "top-down", "bottom-up-from-terminators", "fuzzer"] = (
        "bottom-up"
    )
    check_parallel_regions: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.patterns()

    def patterns(self) -> Sequence[RewritePattern]:
        if not self.test_analysis_only:
            if self.print_conflicts or self.dump_alias_sets:
                option = "print-conflicts" if self.print_conflicts else "dump-alias-sets"
                raise BufferizationError(
                    f"error: option '{option}' of {self.name} needs 'test-analysis-only'"
                )
            return [OneShotBufferize(**self._settings())]
        if self.copy_before_write:
            raise _conflict("copy-before-write", "test-analysis-only")
        return [
            _AnnotateDecisions(
                **self._settings(),
                print_conflicts=self.print_conflicts,
                dump_alias_sets=self.dump_alias_sets,
            )
        ]
