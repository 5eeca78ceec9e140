"""xDSL's math dialect, completed."""

from xdsl.dialects.math import *  # noqa: F403
