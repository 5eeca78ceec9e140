"""xDSL's linalg dialect, completed."""

from xdsl.dialects.linalg.ops import *  # noqa: F403
