"""The tensor dialect."""

from xdsl.dialects.tensor import *  # noqa: F403
