"""xDSL's cf dialect, completed."""

from xdsl.dialects.cf import *  # noqa: F403
