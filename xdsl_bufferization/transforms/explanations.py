"""`explain=true`: one remark for each copy that the output has.

A reason travels with its copy as an attribute, until the remarks are printed. So a copy that a
later stage removes is not reported.
"""

import sys

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from xdsl_bufferization.analysis.sizes import static_bytes
from xdsl_bufferization.compat.errors import describe
from xdsl_bufferization.interfaces import BufferType, CopyModel
from xdsl_bufferization.interfaces.registry import model_of
from xdsl_bufferization.interfaces.types import is_buffer

_REASON = "bufferization.reason"


def set_reason(copy: Operation, reason: str) -> None:
    copy.attributes[_REASON] = StringAttr(reason)


def _copies(root: Operation) -> list[Operation]:
    copies = [op for op in root.walk() if isinstance(model_of(op), CopyModel)]
    return [op for op in copies if is_buffer(op.operands[0])]


def explain_new_copies(root: Operation, rule: str, purpose: str = "") -> None:
    """Gives `rule` as the reason for each copy that has none yet. `purpose` says what it is for."""
    for op in _copies(root):
        if _REASON not in op.attributes:
            name, space, where = describe(op).partition(" ")
            set_reason(op, f"for {purpose or name}{space}{where}, because {rule}")


def print_remarks(root: Operation) -> None:
    """Prints the reasons, and takes them out of the IR."""
    explain_new_copies(root, "the input has it")
    for op in _copies(root):
        reason, source = op.attributes.pop(_REASON), op.operands[0].type
        assert isinstance(reason, StringAttr)
        buffer_type, size = BufferType.of(source), static_bytes(source)
        shape = "x".join([*("?" if n is None else str(n) for n in buffer_type.shape), ""])
        shape = shape if buffer_type.ranked else "*x"
        amount = "a run-time size" if size is None else f"{size} bytes"
        print(
            f"remark: copy of {amount} ({shape}{buffer_type.element}) {reason.data}",
            file=sys.stderr,
        )
