"""The algorithms behind the passes. Each plans, then rewrites, and none imports another."""
