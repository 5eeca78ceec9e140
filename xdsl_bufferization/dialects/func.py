"""xDSL's func dialect, completed."""

from xdsl.dialects.func import *  # noqa: F403
