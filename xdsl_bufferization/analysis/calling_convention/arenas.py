"""The arenas that a public function takes from its caller, one for each memory space.

func.func @main(%x: memref<4xf32>, %arena: memref<?xi8>
    {bufferize.arena_alignment = 64 : i64, bufferize.arena_size = 2048 : i64})
"""

from collections.abc import Iterator

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import BlockArgument, Operation

from xdsl_bufferization.analysis.calling_convention import argument_attribute

ARENA_ALIGNMENT = "bufferize.arena_alignment"
ARENA_SIZE = "bufferize.arena_size"
"""The bytes, or the name of a function that computes them from the arguments that are no arenas."""


def arena_arguments(function: Operation) -> Iterator[tuple[BlockArgument, int | None]]:
    """Each with its size, where that is static."""
    entry = function.regions[0].first_block
    for argument in entry.args if entry else ():
        size = argument_attribute(function, argument.index, ARENA_SIZE)
        if size is not None:
            yield argument, size.value.data if isinstance(size, IntegerAttr) else None
