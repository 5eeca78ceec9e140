"""`plan-buffers`: packs each function's temporaries into one allocation, by offset."""

from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.rewriter import Rewriter

from xdsl_bufferization.compat.passes import BufferPass
from xdsl_bufferization.interfaces.allocator import Allocator
from xdsl_bufferization.transforms.module_pattern import Erase, ModulePattern
from xdsl_bufferization.transforms.plan_buffers._arena import plan_arenas

__all__ = ["PlanBuffers", "PlanBuffersPass"]


@dataclass(frozen=True, kw_only=True)
class PlanBuffers(ModulePattern):
    """Replaces the temporaries of each function by views of an arena, which it frees."""

    max_bytes: int | None = None
    allocator: Allocator = field(default_factory=Allocator)

    def rewrite_module(self, module: ModuleOp, erase: Erase = Rewriter.erase_op) -> bool:
        return plan_arenas(module, self.allocator, self.max_bytes, erase, use_results=False)


@dataclass(frozen=True, kw_only=True)
class PlanBuffersPass(BufferPass):
    """Packs temporaries into one allocation for each function and memory space."""

    name = "plan-buffers"

    max_bytes: int | None = None
    """Refuse a plan with a larger arena."""
    allocator: Allocator = field(default_factory=Allocator, metadata={"python_only": True})

    def run(self, ctx: Context, module: ModuleOp) -> None:
        PlanBuffers(max_bytes=self.max_bytes, allocator=self.allocator).rewrite_module(module)
