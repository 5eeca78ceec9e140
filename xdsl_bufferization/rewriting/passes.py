"""The base class of our passes."""

import gc
from abc import abstractmethod
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Region
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriteWalker, RewritePattern
from xdsl.utils.arg_spec import ArgSpec

from xdsl_bufferization.dialects.validation import refuse_invalid
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.ir.nesting import refuse_deep_nesting, room_to_recurse
from xdsl_bufferization.rewriting.checkpoint import undone_on_refusal
from xdsl_bufferization.rewriting.options import check_options, read_options


@contextmanager
def _rare_garbage_collection() -> Generator[None]:
    """What a pass makes mostly stays alive, and each full collection visits the whole IR."""
    before = gc.get_threshold()
    gc.set_threshold(before[0] and max(before[0], 50_000), *before[1:])
    try:
        yield
    finally:
        gc.set_threshold(*before)


@dataclass(frozen=True)
class BufferPass(ModulePass):
    """Runs patterns, each in one sweep of its own. A refusal leaves the module as it was."""

    def __post_init__(self) -> None:
        check_options(self)

    @abstractmethod
    def patterns(self) -> Sequence[RewritePattern]:
        """In the order in which they run."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        refuse_deep_nesting(op)
        with room_to_recurse(), _rare_garbage_collection(), undone_on_refusal(op):
            refuse_invalid(op, verified=True)
            for pattern in self.patterns():
                sweep(pattern, op.body)

    @classmethod
    def from_spec(cls, spec: ArgSpec) -> Self:
        return cls(**read_options(cls, spec))


def sweep(pattern: RewritePattern, region: Region) -> None:
    """Shows `pattern` each op of `region` once."""
    try:
        PatternRewriteWalker(pattern, apply_recursively=False).rewrite_region(region)
    except BufferizationError as refusal:
        # The walker adds the text of the whole module, half rewritten.
        refusal.__notes__ = []
        raise
