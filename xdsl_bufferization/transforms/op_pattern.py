"""The base of patterns that replace one op by others, and need nothing but that op."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import Rewriter

from xdsl_bufferization.compat.raw_ir import replace_values
from xdsl_bufferization.transforms.module_pattern import Erase


class OpPattern(RewritePattern):
    matches: ClassVar[type[Operation]]

    @abstractmethod
    def build(self, op: Operation) -> Sequence[SSAValue]:
        """Inserts the new ops before `op`, and returns what replaces each result."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if not isinstance(op, self.matches):
            return
        last_old = op.prev_op
        values = self.build(op)
        new = op.prev_op
        while new is not None and new is not last_old:
            for inserted in new.walk():
                rewriter.handle_operation_insertion(inserted)
            new = new.prev_op
        rewriter.replace(op, [], values)

    def rewrite(self, op: Operation, erase: Erase = Rewriter.erase_op) -> None:
        """The same without a walker."""
        values = self.build(op)
        for old, new in zip(op.results, values, strict=True):
            new.name_hint = new.name_hint or old.name_hint
        replace_values(dict(zip(op.results, values, strict=True)))
        erase(op)

    def rewrite_all(self, root: Operation) -> None:
        for op in [op for op in root.walk() if type(op) is self.matches]:
            self.rewrite(op)
