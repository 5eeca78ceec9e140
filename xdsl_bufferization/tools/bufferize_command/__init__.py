"""`xdsl-bufferize`, a command that stands in for `mlir-opt`."""

from xdsl_bufferization.tools.bufferize_command._command import main as main
