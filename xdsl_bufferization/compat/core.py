"""Importing this applies the patches that belong to no one dialect."""

from xdsl_bufferization.compat import elements, locations, memref_types, parser, verifier

__all__ = ["elements", "locations", "memref_types", "parser", "verifier"]
