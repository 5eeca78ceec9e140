"""Traces each dimension of a buffer to where its size was first known, through loops too.

A size that a loop reads from its carried buffer then no longer looks as if it varied.
"""

from collections.abc import Sequence

from xdsl.ir import Operation

from xdsl_bufferization.analysis.extents import dimension_asked_by, extents_of
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces import BufferType, Jump
from xdsl_bufferization.interfaces.extents import Dimension, Product
from xdsl_bufferization.interfaces.slices import Index, constant_of
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.clean_up.region_values import sole_sources

_Extent = Index | Dimension
"""A size, as a number, a value, or a dimension of a buffer."""

_STEP_LIMIT = 16
"""Chains are short, since each `memref.dim` on the way is already folded."""


class Dimensions:
    """What is known of the sizes of one function's buffers."""

    def __init__(self, rewriter: IRRewriter) -> None:
        self._rewriter = rewriter
        self._of_receivers: dict[_Extent, _Extent] = {}
        self._measured: dict[Dimension, Index] = {}

    def fold(self, dim: Operation) -> Index | None:
        """What can stand for a `memref.dim`."""
        if (asked := dimension_asked_by(dim)) is None:
            return None
        extent = self._trace(asked, until_index=True)
        if not isinstance(extent, tuple):
            return extent
        return None if extent == asked else self._measure(extent)

    def _measure(self, dimension: Dimension) -> Index:
        """Asks right after the buffer's definition, so that it need not live any longer."""
        if dimension not in self._measured:
            owner = dimension[0].owner
            anchor = owner.next_op if isinstance(owner, Operation) else owner.first_op
            assert anchor is not None
            self._measured[dimension] = self._rewriter.builder(anchor).size(*dimension)
        return self._measured[dimension]

    def learn(self, jumps: Sequence[Jump], op: Operation | None) -> list[Operation]:
        """Takes all jumps of `op`, or else of a region. Returns the dims to fold again."""
        edges: list[tuple[_Extent, _Extent]] = [
            (self._trace(Dimension(value, axis)), Dimension(receiver, axis))
            for jump in jumps
            for value, receiver in zip(jump.values, jump.receivers, strict=True)
            if is_buffer(receiver)
            for axis, size in enumerate(BufferType.of(receiver.type).shape)
            if size is None
        ]

        def is_outer(extent: _Extent) -> bool:
            value = extent[0] if isinstance(extent, tuple) else extent
            return op is None or isinstance(value, int) or not op.is_ancestor(block_of(value))

        found = sole_sources(edges, is_outer)
        self._of_receivers |= found
        buffers = dict.fromkeys(extent[0] for extent in found if isinstance(extent, tuple))
        users = (use.operation for buffer in buffers for use in buffer.uses)
        return [user for user in users if type(user) is memref.DimOp]

    def _trace(self, extent: _Extent, until_index: bool = False) -> _Extent:
        for _ in range(_STEP_LIMIT):
            if until_index and not isinstance(extent, tuple):
                break
            if (earlier := self._of_receivers.get(extent, _step(extent))) is None:
                break
            extent = earlier
        return extent


def _step(extent: _Extent) -> _Extent | None:
    """The same size, one definition earlier."""
    if isinstance(extent, int):
        return None
    if isinstance(extent, Dimension):
        earlier = extents_of(extent.value)[extent.axis]
        return None if isinstance(earlier, Product) else earlier
    op = extent.owner
    return dimension_asked_by(op) if type(op) is memref.DimOp else constant_of(extent)
