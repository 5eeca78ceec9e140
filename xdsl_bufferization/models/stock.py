"""Importing this registers the models of all the dialects that the package knows."""

from xdsl_bufferization.models import (
    arith,
    bufferization,
    control_flow,
    csl_stencil,
    futures,
    gpu_memory,
    linalg,
    memref,
    ml_program,
    relayouts,
    tasks,
    tensor,
    vector,
    views,
)

REGISTERED = (
    arith,
    bufferization,
    control_flow,
    csl_stencil,
    futures,
    gpu_memory,
    linalg,
    memref,
    ml_program,
    relayouts,
    tasks,
    tensor,
    vector,
    views,
)
