"""Importing this applies the patches that belong to no one dialect."""

# pyright: reportUnusedImport=false

from xdsl_bufferization.compat import (  # noqa: F401
    builtin,
    command_line,
    elements,
    elements_syntax,
    locations,
    memref_types,
    names,
    numbers,
    parser,
    reading,
    resources,
    semi_affine,
    unregistered,
    verifier,
)
