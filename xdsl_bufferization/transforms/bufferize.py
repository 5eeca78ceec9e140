"""`bufferize`: from a tensor program to a buffer program that frees all it allocates."""

from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from xdsl_bufferization.compat.errors import BufferizationError
from xdsl_bufferization.compat.passes import BufferPass
from xdsl_bufferization.interfaces import Allocator
from xdsl_bufferization.transforms.buffer_loop_hoisting import hoist_temporaries
from xdsl_bufferization.transforms.buffer_results_to_out_params._destinations import (
    give_results_destinations,
)
from xdsl_bufferization.transforms.clean_up import clean_up
from xdsl_bufferization.transforms.coalescing import coalesce_buffers, overlapping_arguments
from xdsl_bufferization.transforms.deallocation.module import deallocate
from xdsl_bufferization.transforms.early_reads import early_reads
from xdsl_bufferization.transforms.explanations import explain_new_copies, print_remarks
from xdsl_bufferization.transforms.one_shot_bufferize._driver import carry_out
from xdsl_bufferization.transforms.one_shot_bufferize._functions import ModulePlan
from xdsl_bufferization.transforms.one_shot_bufferize._options import Options
from xdsl_bufferization.transforms.plan_buffers._arena import plan_arenas
from xdsl_bufferization.transforms.plan_buffers._reuse import reuse_buffers

__all__ = ["BufferizePass"]


@dataclass(frozen=True, kw_only=True)
class BufferizePass(BufferPass):
    """Runs the whole job, in the right order."""

    name = "bufferize"

    keep_inputs: bool = False
    """Write no tensor argument of a function that others can call."""
    arena: bool = False
    """Pack each function's temporaries into one allocation."""
    max_bytes: int | None = None
    """With `arena`, refuse a plan with a larger one."""
    explain: bool = False
    """Say on standard error why each copy is there."""
    allocator: Allocator = field(default_factory=Allocator, metadata={"python_only": True})

    def run(self, ctx: Context, module: ModuleOp) -> None:
        if self.max_bytes is None:
            self._run_stages(module)
            return
        if not self.arena:
            raise BufferizationError("error: option 'max-bytes' of bufferize needs 'arena'")
        # Whether the plan fits shows only late, and a refusal must leave the module as it was.
        self._run_stages(trial := module.clone())
        module.body.erase_block(module.body.block, safe_erase=False)
        trial.body.move_blocks(module.body)

    def _run_stages(self, module: ModuleOp) -> None:
        allocator, overlapping = self.allocator, overlapping_arguments(module)
        with early_reads(module):
            plan = ModulePlan(module, self._options())
        carry_out(plan)
        self._explain(module, "the input has it")
        clean_up(module)
        give_results_destinations(module, allocator)
        coalesce_buffers(module, allocator, overlapping)
        self._explain(module, "a loop keeps its state in fixed buffers", "a carried value")
        if self.arena:
            plan_arenas(module, allocator, self.max_bytes)
        else:
            reuse_buffers(module, allocator)
        hoist_temporaries(module)
        deallocate(module, allocator)
        clean_up(module)
        self._explain(module, "the caller must own each result, in a buffer of its own", "a result")
        if self.explain:
            print_remarks(module)

    def _options(self) -> Options:
        return Options(
            function_boundaries=True,
            boundary_layout="identity-layout-map",
            loops_may_change_buffers=True,
            whole_program=True,
            keep_inputs=self.keep_inputs,
            explain=self.explain,
            allocator=self.allocator,
        )

    def _explain(self, module: ModuleOp, rule: str, purpose: str = "") -> None:
        if self.explain:
            explain_new_copies(module, rule, purpose)
