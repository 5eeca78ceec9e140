"""How often a parallel loop runs, where that is a constant."""

import sys

from xdsl.ir import Operation

from xdsl_bufferization.interfaces.control import ParallelLoopModel
from xdsl_bufferization.interfaces.slices import constant_of
from xdsl_bufferization.models.lookup import model_of


def constant_ranges(loop: Operation) -> list[range] | None:
    """The values of each of its counters."""
    model = model_of(loop)
    if not isinstance(model, ParallelLoopModel) or (bounds := model.ranges(loop)) is None:
        return None
    ranges: list[range] = []
    for start, end, step in (map(constant_of, axis) for axis in bounds):
        if start is None or end is None or step is None or step <= 0:
            return None
        if end - start > sys.maxsize:
            return None
        ranges.append(range(start, end, step))
    return ranges
