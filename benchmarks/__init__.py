"""Measures the memory that our output uses, and the time that it takes to make."""
