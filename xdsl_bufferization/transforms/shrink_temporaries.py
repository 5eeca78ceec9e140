"""`shrink-temporaries`: rewrites a tensor program so that fewer bytes are live at its peak."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.ir import Operation
from xdsl.pattern_rewriter import RewritePattern

from xdsl_bufferization.dialects import func
from xdsl_bufferization.rewriting.options import Count
from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.rewriting.patterns import FunctionPattern
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.sweep_cache import SweepCache
from xdsl_bufferization.stages.shrinking.driver import Means, shrink

__all__ = [
    "ComputeInStrips",
    "OrderForMemory",
    "ReadThrough",
    "ShrinkTemporaries",
    "ShrinkTemporariesPass",
]


@dataclass(frozen=True, kw_only=True)
class ShrinkTemporariesPass(BufferPass):
    """Lowers the peak of live tensor bytes in each function. Results stay the same bit for bit."""

    name = "shrink-temporaries"

    target_bytes: Count | None = None
    """Stop once the estimated peak is this low."""
    explain: bool = False
    """Say on standard error what was done, and what sets the peak now."""

    def patterns(self) -> Sequence[RewritePattern]:
        return [ShrinkTemporaries(target_bytes=self.target_bytes, explain=self.explain)]


@dataclass(frozen=True, kw_only=True)
class ShrinkTemporaries(FunctionPattern):
    """Uses all three means toward one goal, so that none does more than that goal needs."""

    means: ClassVar[Means] = Means(read_through=True, order=True, strips=True)

    target_bytes: Count | None = None
    explain: bool = False

    def rewrite_scope(self, scope: Operation, cache: SweepCache, rewriter: IRRewriter) -> None:
        if isinstance(scope, func.FuncOp):
            shrink(scope, self.means, self.target_bytes or 0, self.explain, rewriter)


class ReadThrough(ShrinkTemporaries):
    """Fuses transposes, broadcasts, widenings and other elementwise ops into their consumers."""

    means = Means(read_through=True)


class OrderForMemory(ShrinkTemporaries):
    """Runs independent ops in an order that keeps fewer bytes live."""

    means = Means(order=True)


class ComputeInStrips(ShrinkTemporaries):
    """Runs the producers and consumers of a large temporary in one loop over strips of it."""

    means = Means(strips=True)
