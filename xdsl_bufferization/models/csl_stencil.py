"""The ops of xDSL's `csl_stencil`. They go by name, so that any version of the dialect will do.

`csl_stencil.apply` has no model. It exchanges its buffers with other processors, and runs its
regions when their data has come: what is assumed of an unknown op is just right for it.
"""

from xdsl.ir import Operation

from xdsl_bufferization.interfaces.data import Model, ViewModel
from xdsl_bufferization.interfaces.registry import register_stock
from xdsl_bufferization.interfaces.types import BufferType, is_buffer
from xdsl_bufferization.ir.raw import operands_of


class StencilAccessModel(ViewModel):
    """It shows the data of one neighbour, or the processor's own, and changes none."""

    def view_type(self, op: Operation, source: BufferType) -> BufferType | None:
        result = BufferType.of(op.results[0].type)._replace(space=source.space)
        return result if source.is_identity else None


_ACCESS = StencilAccessModel()


def _access(op: Operation) -> Model | None:
    """On tensors and stencil types, it is for `csl-stencil-bufferize` to convert."""
    return _ACCESS if is_buffer(operands_of(op)[0]) and is_buffer(op.results[0]) else None


register_stock(_access, "csl_stencil.access")
