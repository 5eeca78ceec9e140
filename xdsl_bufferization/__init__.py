"""Turns tensor programs into buffer programs in xDSL, and manages those buffers."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xdsl.context import Context

__all__ = ["register"]


def register(ctx: "Context") -> None:
    """Gives `ctx` the dialects that this package completes, and `builtin`.

    Call it after loading any of xDSL's dialects by hand. Calling it again is harmless.
    """
    from xdsl_bufferization.dialects.registry import register_dialects
    from xdsl_bufferization.scripting import scripted_dialects

    register_dialects(ctx, scripted_dialects())
