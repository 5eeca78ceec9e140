"""xDSL's affine dialect, completed."""

from xdsl.dialects.affine import *  # noqa: F403
