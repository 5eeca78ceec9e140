"""Importing this applies the patches that belong to no one dialect."""

# pyright: reportUnusedImport=false

from xdsl_bufferization.compat import (  # noqa: F401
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
