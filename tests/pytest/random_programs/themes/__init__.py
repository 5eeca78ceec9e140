"""Statements for the edges of bufferization, one theme in each file.

A theme's `STATEMENTS` give, for tensors and for buffers, functions that take a writer `w` and add
a few ops to its function, each with its weight.
"""

from random_programs.themes import (
    accesses,
    aliases,
    borders,
    donation,
    elements,
    elementwise,
    frees,
    globals_,
    holders,
    layouts,
    loop_state,
    placement,
    regions,
    scattering,
    sizes,
    structured,
    tasks,
    unknown_ops,
)

_MODULES = (accesses, aliases, borders, donation, elements, elementwise, frees, globals_, holders)
_MODULES += (layouts, placement, regions, scattering, sizes, structured, tasks, unknown_ops)
_MODULES += (loop_state,)

THEMES = {
    module.__name__.rpartition(".")[2].strip("_").replace("_", "-"): module.STATEMENTS
    for module in _MODULES
}
