"""`memcpy_op = "linalg.copy"` of the transform ops."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufferization.dialects import linalg
from xdsl_bufferization.interfaces.allocator import Allocator, with_alignment
from xdsl_bufferization.interfaces.types import BufferType


@dataclass(frozen=True, kw_only=True)
class _WithLinalgCopies(Allocator):
    others: Allocator

    def allocate(self, buffer_type: Attribute, sizes: Sequence[SSAValue]) -> Operation:
        return with_alignment(self.others, self.alignment).allocate(buffer_type, sizes)

    def copy(self, source: SSAValue, target: SSAValue) -> Operation:
        if not all(_linalg_takes(buffer) for buffer in (source, target)):
            return self.others.copy(source, target)
        return linalg.CopyOp([source], [target], ())

    def free(self, buffer: SSAValue) -> Operation:
        return self.others.free(buffer)


def _linalg_takes(buffer: SSAValue) -> bool:
    return BufferType.of(buffer.type).ranked


def with_linalg_copies(allocator: Allocator) -> Allocator:
    """It allocates and frees as `allocator` does."""
    return _WithLinalgCopies(allocator.alignment, allocator.memory_space, others=allocator)
