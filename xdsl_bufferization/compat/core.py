"""Importing this applies the patches that belong to no one dialect."""

from xdsl_bufferization.compat import (
    builtin,
    elements,
    hashing,
    locations,
    memref_types,
    names,
    parser,
    semi_affine,
    verifier,
)

MODULES = (
    builtin,
    elements,
    hashing,
    locations,
    memref_types,
    names,
    parser,
    semi_affine,
    verifier,
)
