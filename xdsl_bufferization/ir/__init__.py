"""Errors, ways through the tree of ops, and the nesting limit."""
