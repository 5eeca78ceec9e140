"""xDSL's vector dialect, completed."""

from xdsl.dialects.vector import *  # noqa: F403
