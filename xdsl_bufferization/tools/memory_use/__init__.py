"""Where each function's memory goes, read from the IR alone, for the report and the picture.

Time is counted in steps: the ops that make or use a buffer, in program order, from 1.
`records` holds the figures, `reading` takes them from the IR, and `arenas` finds an arena's parts.
"""
