"""`xdsl-check-buffers`, and `check_buffers`, which does the same from Python."""

from xdsl_bufferization.tools.check_buffers._check import Report, Run, check_buffers
from xdsl_bufferization.tools.check_buffers._command import main

__all__ = ["Report", "Run", "check_buffers", "main"]
