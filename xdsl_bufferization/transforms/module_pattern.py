"""The base of patterns that must see a whole module at once."""

from abc import abstractmethod
from collections.abc import Callable, Iterable

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import Rewriter
from xdsl.transforms.dead_code_elimination import is_trivially_dead

from xdsl_bufferization.analysis.sizes import is_arithmetic
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.interfaces import ViewModel
from xdsl_bufferization.interfaces.registry import model_of

Erase = Callable[[Operation], None]
"""Erases an op, and tells whoever still means to visit it."""


class ModulePattern(RewritePattern):
    """Analyzes and rewrites a whole module within one match.

    A walker never visits the module that it is given, so this matches the module's first op.
    """

    @abstractmethod
    def rewrite_module(self, module: ModuleOp, erase: Erase = Rewriter.erase_op) -> bool:
        """Does the work, in nested modules too, and says whether anything changed."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if op.prev_op is not None or not isinstance(module := op.parent_op(), ModuleOp):
            return
        if self.rewrite_module(module, rewriter.erase):
            rewriter.has_done_action = True


def erase_unused(values: Iterable[SSAValue], erase: Erase) -> None:
    """Erases the ops that only served to compute `values`, where those have lost all uses."""
    pending = list(values)
    while pending:
        value = pending.pop()
        if not isinstance(value, OpResult) or value.first_use or (op := value.op).parent is None:
            continue
        if op.regions or any(result.first_use for result in op.results):
            continue
        if isinstance(model_of(op), ViewModel) or is_arithmetic(op) or is_trivially_dead(op):
            pending += operands_of(op)
            erase(op)
