"""Says why a temporary of the finished program has an allocation of its own."""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Operation

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.escape import Escape, gravest
from xdsl_bufferization.analysis.groups import Group
from xdsl_bufferization.analysis.iterations import constant_ranges
from xdsl_bufferization.analysis.lifetimes import Lifetime
from xdsl_bufferization.analysis.scopes import is_public
from xdsl_bufferization.analysis.size_bounds import SizeBounds
from xdsl_bufferization.analysis.sizes import MOST_BYTES, Sizes
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.interfaces.types import BufferType
from xdsl_bufferization.ir.errors import op_name
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.stages.planning.early_sizes import SizeInputs

# Deallocation itself frees, and compares addresses.
_HARMLESS = frozenset({Escape.FREED, Escape.RETURNED, Escape.ADDRESS_COMPARED})
_LOWERED = "an op other than 'memref.alloc' or 'memref.dealloc' makes or frees it in the input"
"""A clone, a realloc or a callee that frees: deallocation has taken them apart by now."""


def first_obstacle(
    temporaries: Sequence[Lifetime], aliases: Aliases, calls: CallGraph
) -> tuple[Lifetime, str]:
    """A buffer with a cause of its own comes first: it keeps out all that it may alias."""
    obstacles = _Obstacles(aliases, calls)
    causes = obstacles.of_its_own, obstacles.of_its_uses, obstacles.of_its_paths
    for cause in (*causes, obstacles.of_last_resort):
        for lifetime in temporaries:
            if why := cause(lifetime):
                return lifetime, why
    return temporaries[0], _LOWERED


class _Obstacles:
    def __init__(self, aliases: Aliases, calls: CallGraph) -> None:
        self._aliases, self._calls, self._sizes = aliases, calls, Sizes()
        self._of_groups: dict[Group, str | None] = {}
        self._inputs = SizeInputs(aliases, self._sizes)
        self._bounds = SizeBounds(aliases.order, self._sizes)

    def of_its_own(self, lifetime: Lifetime) -> str | None:
        op = lifetime.buffer.op
        if why := self._of_function(self._aliases.scope) or self._of_place(op):
            return why
        if isinstance(model_of(op), CallModel):
            return self._of_call(op)
        if not BufferType.of(lifetime.buffer.type).is_identity:
            return "it has a layout"
        return self._of_size(lifetime)

    def of_its_uses(self, lifetime: Lifetime) -> str | None:
        if (group := lifetime.group) not in self._of_groups:
            found = ((use, reasons) for use in group.uses if (reasons := use.escapes - _HARMLESS))
            causes = (f"{gravest(reasons).value} '{op_name(use.op)}'" for use, reasons in found)
            self._of_groups[group] = next(causes, None)
        return self._of_groups[group]

    def of_its_paths(self, lifetime: Lifetime) -> str | None:
        if lifetime.group.results:
            return "it, or a buffer that it may alias, is returned on some paths"
        if lifetime.outlives_iteration:
            return "a loop keeps it for its next iteration, and no fixed buffers can serve that"
        return None

    def of_last_resort(self, lifetime: Lifetime) -> str | None:
        """These may also be true of a buffer that another one keeps out."""
        op = lifetime.buffer.op
        if self._parallel_loops_around(op):
            return "its size is dynamic, or it may alias a buffer from outside its parallel loop"
        if type(op) is memref.AllocOp and op.attributes:
            return "it has attributes"
        if Escape.ADDRESS_COMPARED in lifetime.group.escapes:
            return "it is one of several buffers that only their addresses tell apart"
        return None

    def _of_function(self, function: Operation) -> str | None:
        name = function.properties["sym_name"]
        if function in self._calls.recursive:
            return f"the function {name} is recursive"
        if function in self._calls.address_taken:
            return f"the address of the function {name} is taken"
        return None

    def _of_call(self, call: Operation) -> str:
        if (callee := self._calls.callee.get(call)) is None:
            return "a function that is called through a pointer allocates it"
        if is_public(callee):
            own = "the callee is public and allocates it, and a caller frees or keeps its results"
        else:
            own = "the callee allocates it, in a loop or with a size that its callers cannot know"
        return self._of_function(callee) or own

    def _parallel_loops_around(self, op: Operation) -> list[Operation]:
        found, loop = list[Operation](), self._aliases.order.loop_around(op)
        while loop is not None:
            if loop.parallel:
                found.append(cast(Operation, loop.op))
            loop = loop.parent
        return found

    def _of_place(self, op: Operation) -> str | None:
        for loop in self._parallel_loops_around(op):
            if constant_ranges(loop) is None:
                return f"any number of runs of the '{op_name(loop)}' around it may need it at once"
        return None

    def _of_size(self, lifetime: Lifetime) -> str | None:
        if (size := self._sizes.bytes(lifetime.buffer)) is None:
            return "the size of its elements is not known"
        if size.factor > MOST_BYTES:
            return "it is larger than any memory"
        entry = cast(Operation, self._aliases.scope.regions[0].blocks[0].first_op)
        if all(self._inputs.is_known_before(unknown, entry) for unknown in size.unknowns):
            return None
        if self._bounds.bytes_at_most(size, lifetime.buffer.op) is not None:
            return None
        return "its size neither follows from the function's arguments nor has a bound"
