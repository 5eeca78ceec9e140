"""Importing this registers the models of all the dialects that the package knows."""

from xdsl_bufferization.models import (
    arith,
    bufferization,
    control_flow,
    linalg,
    memref,
    relayouts,
    tensor,
    vector,
    views,
)

MODULES = (arith, bufferization, control_flow, linalg, memref, relayouts, tensor, vector, views)
