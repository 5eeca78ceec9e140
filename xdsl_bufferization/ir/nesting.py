"""How deep regions may nest. xDSL and our passes both recurse on regions."""

import sys
from collections.abc import Generator
from contextlib import contextmanager

from xdsl.ir import Operation

from xdsl_bufferization.ir.errors import BufferizationError

PROMISED_DEPTH = 64
"""So many ops with regions may lie one within the other in a function."""

# The rest is for modules, the function, payloads, and the regions that an earlier pass added.
_DEPTH_LIMIT = PROMISED_DEPTH + 8

TOO_DEEP = (
    f"is nested too deep: regions may nest {PROMISED_DEPTH} deep in a function. "
    "Move the inner part to a function of its own."
)

_STACK_FRAMES = 10_000


def refuse_deep_nesting(root: Operation) -> None:
    """Raises an error if regions nest too deep for our passes. Does not recurse."""
    level = [root]
    for _ in range(_DEPTH_LIMIT):
        level = [
            op
            for parent in level
            for region in parent.regions
            for block in region.blocks
            for op in block.ops
            if op.regions
        ]
        if not level:
            return
    raise BufferizationError.at(level[0], TOO_DEEP)


@contextmanager
def room_to_recurse() -> Generator[None]:
    """Raises Python's recursion limit for a while: each level of regions takes many frames."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, _STACK_FRAMES))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)
