"""What each op does. Importing a module of this folder registers its handlers."""

# pyright: reportUnusedImport=false

from xdsl.ir import Operation

from xdsl_bufferization.checker.machine import Handler
from xdsl_bufferization.checker.ops import (  # noqa: F401
    affine,
    arithmetic,
    async_,
    bitcasts,
    bufferization,
    calls,
    control_flow,
    exact_integers,
    global_variables,
    gpu,
    linalg,
    linalg_unstructured,
    memref,
    memref_views,
    omp,
    parallel_loops,
    placeholders,
    pointers,
    printing,
    shape,
    tensor,
    tm_tensor,
    vector,
    vector_memory,
)


def handler_by_kind(op: Operation) -> Handler | None:
    """The handler of an op that has none under its own name."""
    return linalg.run_structured if linalg.is_structured(op) else None
