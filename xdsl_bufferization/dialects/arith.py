"""xDSL's arith dialect, completed."""

from xdsl.dialects.arith import *  # noqa: F403
