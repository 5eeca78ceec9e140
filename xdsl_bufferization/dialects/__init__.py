"""xDSL's dialects, completed to MLIR 22. Importing one applies the patches that it needs."""

from xdsl_bufferization.compat import core as _core  # noqa: F401  # pyright: ignore[reportUnusedImport]
