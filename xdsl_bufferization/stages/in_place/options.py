"""What the analysis and the rewrite need to know of the user's choices."""

from dataclasses import dataclass, field
from typing import Literal

from xdsl.dialects.builtin import NoneAttr, TensorType
from xdsl.ir import Attribute, Operation

from xdsl_bufferization.interfaces import Allocator, BufferType
from xdsl_bufferization.interfaces.type_models import attribute_name
from xdsl_bufferization.ir.errors import BufferizationError, op_name

Layout = Literal["infer-layout-map", "identity-layout-map", "fully-dynamic-layout-map"]


@dataclass(frozen=True)
class Policies:
    """Choices between right programs. The defaults suit a pass that nothing has to follow."""

    reuse_loop_scratch: bool = True
    """A loop may overwrite a dead tensor from outside it, and so allocate nothing."""
    free_at_dealloc_tensor: bool = True
    """A `bufferization.dealloc_tensor` becomes a free where that is safe."""
    split_filled_tensors: bool = False
    """Each use of an empty or filled tensor gets its own buffer, which keeps lifetimes short."""
    keep_results_out_of_arguments: bool = False
    """A result is not computed in an argument, from which it would have to be copied."""
    copy_only_what_is_read: bool = False
    """The copy for an insertion leaves out the parts that nothing reads."""
    choose_private_layouts: bool = False
    """A private function takes slices as they lie, so that its callers need not copy."""
    shield_arguments_from_declarations: bool = False
    """A function without a body gets a copy of what may be an argument of its caller."""
    declarations_return_new_buffers: bool = False
    """The results of a function without a body share memory with nothing."""


BEFORE_LATER_STAGES = Policies(
    reuse_loop_scratch=False,
    free_at_dealloc_tensor=False,
    split_filled_tensors=True,
    keep_results_out_of_arguments=True,
    copy_only_what_is_read=True,
    choose_private_layouts=True,
    shield_arguments_from_declarations=True,
    declarations_return_new_buffers=True,
)
"""For `bufferize`, whose later stages merge, reuse and free buffers better than this one could."""


@dataclass(frozen=True)
class InPlaceOptions:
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
    keep_inputs: bool = False
    """A function that others can call writes only the arguments that they give up."""
    donate: bool = False
    converts_futures: bool = True
    """False for a unit in which a future of a tensor crosses a signature that must stay."""
    explain: bool = False
    policies: Policies = Policies()
    allocator: Allocator = field(default_factory=Allocator)

    def covers(self, op: Operation) -> bool:
        return not self.dialects or op_name(op).partition(".")[0] in self.dialects

    def covers_future(self, type_: Attribute) -> bool:
        dialect = attribute_name(type_).partition(".")[0]
        return self.converts_futures and (not self.dialects or dialect in self.dialects)

    def buffer_type(
        self, tensor: Attribute, op: Operation, space: Attribute | None = None
    ) -> BufferType:
        """The identity layout for `tensor`, in `space` or else in the default memory space."""
        refuse_sparse(tensor, op)
        if space is None and self.encoding_is_memory_space:
            space = _encoding_of(tensor)
        if space is None and self.must_infer_memory_space:
            raise BufferizationError.at(
                op,
                "has a tensor whose memory space cannot be inferred. Make it with "
                "bufferization.alloc_tensor and a memory_space, or drop must-infer-memory-space.",
            )
        plain = BufferType.of(tensor)
        space = self.allocator.memory_space if space is None else space
        if space is plain.space:
            return plain
        placed = plain._replace(space=space)
        # Reading the type back turns an explicit space 0 into the default one.
        return BufferType.of(placed.memref()) if plain.ranked else placed

    def outside_type(self, tensor: Attribute, op: Operation, layout: Layout) -> BufferType:
        """The type for a tensor whose buffer somebody else chooses."""
        plain = self.buffer_type(tensor, op)
        return plain if layout == "identity-layout-map" else plain.with_any_layout()


def _encoding_of(tensor: Attribute) -> Attribute | None:
    if type(tensor) is not TensorType:
        return None
    encoding = tensor.encoding
    return None if type(encoding) is NoneAttr else encoding


def refuse_sparse(tensor: Attribute, op: Operation) -> None:
    """A sparse tensor is several arrays, so one dense buffer would mean something else."""
    if (encoding := _encoding_of(tensor)) is None:
        return
    if attribute_name(encoding).startswith("sparse_tensor."):
        raise BufferizationError.at(
            op,
            "has a tensor with a sparse encoding, which is not supported. Lower it first, as "
            "`mlir-opt --sparsifier` does, or make it dense.",
        )
