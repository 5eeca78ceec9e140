"""The bufferization dialect."""

from xdsl.dialects.bufferization import *  # noqa: F403
