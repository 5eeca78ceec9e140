"""`plan-buffers`: packs each function's temporaries into one allocation, by offset."""

from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.compat.errors import BufferizationError
from xdsl_bufferization.compat.passes import BufferPass
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces.allocator import Allocator
from xdsl_bufferization.transforms.plan_buffers._arena import ArenaPlan, plan_arenas
from xdsl_bufferization.transforms.plan_buffers._function import FunctionBuffers

__all__ = ["PlanBuffersPass", "PlanFunctionBuffers"]


@dataclass(frozen=True)
class PlanFunctionBuffers(RewritePattern):
    """Packs the temporaries of a function. It sees no callee, so what a call gets stays out."""

    max_bytes: int | None = None
    allocator: Allocator = field(default_factory=Allocator)

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: func.FuncOp, rewriter: PatternRewriter) -> None:
        plan = ArenaPlan(FunctionBuffers(Aliases(op), self.allocator))
        plan.check_fits(self.max_bytes)
        known = set[Operation](op.walk())
        for dead in plan.apply():
            rewriter.erase_op(dead)
        for new in op.walk():
            if new not in known:
                rewriter.handle_operation_insertion(new)


@dataclass(frozen=True)
class PlanBuffersPass(BufferPass):
    """Packs temporaries into one allocation for each function and memory space."""

    name = "plan-buffers"

    max_bytes: int | None = None
    """Refuse a plan with a larger arena."""
    allocator: Allocator = field(default_factory=Allocator, metadata={"python_only": True})

    def run(self, ctx: Context, module: ModuleOp) -> None:
        if self.max_bytes is not None and self.max_bytes < 0:
            raise BufferizationError(
                f"error: option 'max-bytes' of {self.name} cannot be '{self.max_bytes}'; "
                "it takes: an integer from 0 up"
            )
        plan_arenas(module, self.allocator, self.max_bytes)
