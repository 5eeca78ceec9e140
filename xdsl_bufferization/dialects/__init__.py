"""xDSL's dialects, completed to MLIR 22."""
