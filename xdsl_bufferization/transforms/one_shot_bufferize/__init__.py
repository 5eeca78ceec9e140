"""`one-shot-bufferize`: decides for every write whether it can be in place, then makes buffers.

The analysis changes no IR. `_program` finds the tensors of a function, `_sweep` goes through them
in order, `_writes` and `_flows` decide, and `_functions` joins functions by summaries. The result
is a `_plan`, which `_rewrite` carries out with the help of each op's model.
"""

from dataclasses import dataclass, field
from typing import Literal

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from xdsl_bufferization.compat.errors import BufferizationError
from xdsl_bufferization.compat.passes import BufferPass
from xdsl_bufferization.compat.raw_ir import discard
from xdsl_bufferization.interfaces import Allocator
from xdsl_bufferization.interfaces.allocator import with_alignment
from xdsl_bufferization.transforms.explanations import print_remarks
from xdsl_bufferization.transforms.module_pattern import Erase, ModulePattern
from xdsl_bufferization.transforms.one_shot_bufferize import _annotations
from xdsl_bufferization.transforms.one_shot_bufferize._driver import carry_out
from xdsl_bufferization.transforms.one_shot_bufferize._functions import ModulePlan
from xdsl_bufferization.transforms.one_shot_bufferize._options import Layout, Options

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

    def _plan(self, root: Operation) -> ModulePlan:
        if self.must_infer_memory_space and self.use_encoding_for_memory_space:
            raise _conflict("must-infer-memory-space", "use-encoding-for-memory-space")
        if self.unknown_type_conversion == "infer-layout-map":
            raise BufferizationError(
                "error: option 'unknown-type-conversion' of one-shot-bufferize has nothing to "
                "infer from; it takes: identity-layout-map, fully-dynamic-layout-map"
            )
        dialects = self.dialect_filter
        options = Options(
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
        return ModulePlan(root, options)

    def _aligned_allocator(self) -> Allocator:
        if (alignment := self.buffer_alignment) is None:
            return self.allocator
        if alignment < 0 or alignment & (alignment - 1):
            raise BufferizationError(
                f"error: option 'buffer-alignment' of one-shot-bufferize cannot be '{alignment}'; "
                "it takes: 0 or a power of two"
            )
        return with_alignment(self.allocator, alignment or None)

    def _bufferize(self, root: Operation, erase: Erase) -> bool:
        changed = carry_out(self._plan(root), erase)
        if changed and self.explain:
            print_remarks(root)
        return changed


def _conflict(one: str, other: str) -> BufferizationError:
    return BufferizationError(f"error: one-shot-bufferize takes '{one}' or '{other}', not both")


@dataclass(frozen=True, kw_only=True)
class OneShotBufferize(_Settings, ModulePattern):
    """Analyzes a module and replaces its tensors with buffers, all within one match."""

    def rewrite_module(self, module: ModuleOp, erase: Erase = Rewriter.erase_op) -> bool:
        return self._bufferize(module, erase)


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

    def run(self, ctx: Context, module: ModuleOp) -> None:
        if not self.test_analysis_only:
            if self.print_conflicts or self.dump_alias_sets:
                option = "print-conflicts" if self.print_conflicts else "dump-alias-sets"
                raise BufferizationError(
                    f"error: option '{option}' of {self.name} needs 'test-analysis-only'"
                )
            self._bufferize(module, discard)
            return
        if self.copy_before_write:
            raise _conflict("copy-before-write", "test-analysis-only")
        plan = self._plan(module)
        _annotations.annotate_decisions(plan)
        if self.print_conflicts:
            _annotations.annotate_conflicts(plan)
        if self.dump_alias_sets:
            _annotations.annotate_alias_sets(plan)
