"""Follows buffers against the direction in which they are handed on.

A `Group` has no direction: a temporary that meets a carried buffer in a `select` is in that
buffer's group. Here an allocation is charged only with what happens to the values it may become.
"""

from collections.abc import Callable, Iterable

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases, BufferUse, ModuleAliases
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.interfaces.data import Access
from xdsl_bufferization.interfaces.types import is_tensor


class BufferFlow:
    """The flow of buffers through one function. It speaks of view roots only."""

    def __init__(self, scope: Operation, module: ModuleAliases) -> None:
        self.aliases: Aliases = module.of(scope)
        self.order = self.aliases.order
        self.uses = [use for g in self.aliases.groups if g.allocations for use in g.uses]
        """The uses of all that may be memory of this function."""
        self._sources = dict(self.aliases.incoming)
        for call in module.calls.calls_in[scope]:
            summary, first_of = module.of_call(call), dict[int, SSAValue]()
            for result, known in zip(
                call.results, summary.results if summary else (), strict=False
            ):
                if known is None:
                    continue
                if (first := first_of.setdefault(known.group, result)) is result:
                    self._sources[result] = [operands_of(call)[i] for i in known.arguments]
                elif known.arguments:
                    self._sources[result] = [first]

    def upstream(
        self,
        values: Iterable[SSAValue],
        seen: set[SSAValue] | None = None,
        admits: Callable[[SSAValue], bool] | None = None,
    ) -> list[SSAValue]:
        """The roots that may become one of `values`, by way of roots that `admits` accepts.

        It passes over those in `seen` and adds the others, so that many calls share one sweep.
        """
        seen = set() if seen is None else seen
        found: list[SSAValue] = []
        pending = list(values)
        while pending:
            root = self.aliases.root(pending.pop())
            if root not in seen and (admits is None or admits(root)):
                seen.add(root)
                found.append(root)
                pending += self._sources.get(root, ())
        return found

    def reaching(self, is_wanted: Callable[[BufferUse], bool]) -> set[SSAValue]:
        """The roots that may get to such a use."""
        return set(self.upstream(use.value for use in self.uses if is_wanted(use)))


def escapes(use: BufferUse) -> bool:
    """Whether the buffer may be known afterwards by other means than buffer values."""
    return bool(use.access & _ESCAPES) or any(map(is_tensor, use.op.results[:1]))


_ESCAPES = Access.CAPTURE | Access.ADDRESS
