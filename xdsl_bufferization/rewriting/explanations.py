"""`explain=true`: one remark for each copy that the output has.

A reason travels with its copy as an attribute, until the remarks are printed. So a copy that a
later stage removes is not reported.
"""

import sys
from dataclasses import dataclass

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from xdsl_bufferization.analysis.scopes import scope_of
from xdsl_bufferization.analysis.sizes import static_bytes
from xdsl_bufferization.interfaces import BufferType, CopyModel
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.ir.errors import describe
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.patterns import FunctionPattern
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.sweep_cache import SweepCache

_REASON = "bufferization.reason"


def set_reason(rewriter: IRRewriter, copy: Operation, reason: str) -> None:
    rewriter.set_attribute(copy, _REASON, StringAttr(reason))


def _copies(scope: Operation) -> list[Operation]:
    ops = [op for op in scope.walk() if scope_of(op) is scope]
    copies = [op for op in ops if isinstance(model_of(op), CopyModel)]
    return [op for op in copies if is_buffer(op.operands[0])]


def explain_new_copies(
    rewriter: IRRewriter, scope: Operation, rule: str, purpose: str = ""
) -> None:
    """Gives `rule` as the reason for each copy that has none yet. `purpose` says what it is for."""
    for op in _copies(scope):
        if _REASON not in op.attributes:
            name, space, where = describe(op).partition(" ")
            set_reason(rewriter, op, f"for {purpose or name}{space}{where}, because {rule}")


def print_remarks(rewriter: IRRewriter, scope: Operation) -> None:
    """Prints the reasons, and takes them out of the IR."""
    explain_new_copies(rewriter, scope, "the input has it")
    for op in _copies(scope):
        reason, source = op.attributes[_REASON], op.operands[0].type
        rewriter.set_attribute(op, _REASON, None)
        assert isinstance(reason, StringAttr)
        buffer_type, size = BufferType.of(source), static_bytes(source)
        shape = "x".join([*("?" if n is None else str(n) for n in buffer_type.shape), ""])
        shape = shape if buffer_type.ranked else "*x"
        amount = "a run-time size" if size is None else f"{size} bytes"
        print(
            f"remark: copy of {amount} ({shape}{buffer_type.element}) {reason.data}",
            file=sys.stderr,
        )


@dataclass(frozen=True)
class ExplainNewCopies(FunctionPattern):
    """Stands after a pattern that makes copies for one reason alone."""

    rule: str
    purpose: str = ""

    def rewrite_scope(self, scope: Operation, cache: SweepCache, rewriter: IRRewriter) -> None:
        explain_new_copies(rewriter, scope, self.rule, self.purpose)


class PrintRemarks(FunctionPattern):
    """Stands last."""

    def rewrite_scope(self, scope: Operation, cache: SweepCache, rewriter: IRRewriter) -> None:
        print_remarks(rewriter, scope)
