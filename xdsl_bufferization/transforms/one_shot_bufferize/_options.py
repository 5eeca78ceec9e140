"""What the analysis and the rewrite need to know of the user's choices."""

from dataclasses import dataclass, field
from typing import Literal

from xdsl.dialects.builtin import NoneAttr, TensorType
from xdsl.ir import Attribute, Operation

from xdsl_bufferization.compat.errors import BufferizationError, op_name
from xdsl_bufferization.interfaces import Allocator, BufferType

Layout = Literal["infer-layout-map", "identity-layout-map", "fully-dynamic-layout-map"]


@dataclass(frozen=True)
class Options:
    function_boundaries: bool = False
    boundary_layout: Layout = "infer-layout-map"
    unknown_layout: Layout = "fully-dynamic-layout-map"
    allow_unknown_ops: bool = False
    loops_may_change_buffers: bool = False
    copy_before_write: bool = False
    unanalyzed_functions: tuple[str, ...] = ()
    dialects: tuple[str, ...] = ()
    must_infer_memory_space: bool = False
    encoding_is_memory_space: bool = False
    whole_program: bool = False
    """Later stages of `bufferize` follow. They merge buffers, so this one keeps them apart."""
    keep_inputs: bool = False
    explain: bool = False
    allocator: Allocator = field(default_factory=Allocator)

    def covers(self, op: Operation) -> bool:
        return not self.dialects or op_name(op).partition(".")[0] in self.dialects

    def buffer_type(
        self, tensor: Attribute, op: Operation, space: Attribute | None = None
    ) -> BufferType:
        """The identity layout for `tensor`, in `space` or else in the default memory space."""
        if space is None and self.encoding_is_memory_space and isinstance(tensor, TensorType):
            space = None if isinstance(tensor.encoding, NoneAttr) else tensor.encoding
        if space is None and self.must_infer_memory_space:
            raise BufferizationError.at(
                op,
                "has a tensor whose memory space cannot be inferred. Make it with "
                "bufferization.alloc_tensor and a memory_space, or drop must-infer-memory-space.",
            )
        plain = BufferType.of(tensor)  # pyright: ignore[reportUnknownArgumentType]
        space = self.allocator.memory_space if space is None else space
        if space is plain.space:
            return plain
        return (
            BufferType.of(plain._replace(space=space).memref())
            if plain.ranked
            else plain._replace(space=space)
        )

    def outside_type(self, tensor: Attribute, op: Operation, layout: Layout) -> BufferType:
        """The type for a tensor whose buffer somebody else chooses."""
        plain = self.buffer_type(tensor, op)
        return plain if layout == "identity-layout-map" else plain.with_any_layout()
