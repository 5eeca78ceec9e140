"""How stock xDSL classes and tables are patched."""
