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

    A walker never visits the module that it is given, so this matches the very last op in the
    module. By then, the patterns beside it have seen all the others.
    """

    @abstractmethod
    def rewrite_module(self, module: ModuleOp, erase: Erase = Rewriter.erase_op) -> bool:
        """Does the work, in nested modules too, and says whether anything changed."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        module = _module_ended_by(op)
        if module is not None and self.rewrite_module(module, rewriter.erase):
            rewriter.has_done_action = True


def _module_ended_by(op: Operation) -> ModuleOp | None:
    """A nested module counts as one op."""
    last_block = op.regions[-1].last_block if op.regions else None
    if last_block is not None and last_block.last_op is not None and type(op) is not ModuleOp:
        return None
    while op.next_op is None and (block := op.parent) is not None and block.next_block is None:
        if (owner := block.parent_op()) is None or block.parent is not owner.regions[-1]:
            break
        if isinstance(owner, ModuleOp):
            return owner
        op = owner
    return None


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
