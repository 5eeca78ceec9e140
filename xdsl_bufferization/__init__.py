"""Turns tensor programs into buffer programs in xDSL, and manages those buffers."""
