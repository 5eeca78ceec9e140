"""Writes into the IR what `analysis.ownership` has planned. The passes that use it lie beside it."""
