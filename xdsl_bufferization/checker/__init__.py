"""The checking interpreter. It shares no logic with the passes.

`xdsl_bufferization.tools.check_buffers` runs it on a file, before and after a pipeline.
"""

from xdsl_bufferization.checker.faults import CannotCheck, Fault, FaultKind
from xdsl_bufferization.checker.user_ops import Execution, register_op

__all__ = ["CannotCheck", "Execution", "Fault", "FaultKind", "register_op"]
