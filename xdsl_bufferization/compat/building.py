"""Under xDSL's `ImplicitBuilder`, each new op goes to the builder's block as it is made."""

# pyright: reportPrivateUsage=false

from collections.abc import Generator
from contextlib import contextmanager

from xdsl.builder import _current_builder
from xdsl.ir import Operation


def detached(op: Operation) -> Operation:
    """For a constructor that takes `op` into its own body: a builder may have inserted it."""
    if op.parent is not None:
        op.detach()
    return op


@contextmanager
def outside_implicit_builder() -> Generator[None]:
    """For a constructor that makes the ops of its own body, and inserts them itself."""
    builder, _current_builder.builder = _current_builder.builder, None
    try:
        yield
    finally:
        _current_builder.builder = builder
