"""Writes into the IR what `analysis.ownership` has planned. Its passes lie beside it."""
