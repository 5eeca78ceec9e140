"""For each buffer that is no view, what happens to the values that it may become."""

from collections.abc import Callable

from xdsl.ir import BlockArgument, Operation, SSAValue

from xdsl_bufferization.analysis.aliases import BufferUse, ModuleAliases
from xdsl_bufferization.analysis.buffer_flow import BufferFlow
from xdsl_bufferization.interfaces.data import Access


class Fates:
    """Each question is one sweep against the flow, with the strongest answer first."""

    def __init__(self, scope: Operation, module: ModuleAliases) -> None:
        self._flow = flow = BufferFlow(scope, module)
        self.aliases = aliases = flow.aliases
        self._uses = [use for group in aliases.groups for use in group.uses]
        self._last: dict[SSAValue, int] = {}
        self.carried: set[SSAValue] = set()
        """Those that may still be needed when their op runs again."""
        order, seen = aliases.order, set[SSAValue]()

        def needed_until(use: BufferUse) -> int:
            defined_at = order.defined_at(aliases.root(use.value))
            ops = [use.op]
            if use.access is Access.ADDRESS:
                # An address tells buffers apart only while they live.
                ops += [other.operation for result in use.op.results for other in result.uses]
            ops = [op for op in ops if op in order.position]
            return max(max(order.needed_until(op, defined_at), order.end(op)) for op in ops)

        ends = [(needed_until(use), use.value) for use in self._uses]
        for end, value in sorted(ends, key=lambda pair: -pair[0]):
            self._last.update(dict.fromkeys(flow.upstream([value], seen), end))

        seen.clear()
        arguments = [value for value in aliases.incoming if isinstance(value, BlockArgument)]
        for argument in sorted(arguments, key=order.defined_at):
            start = order.defined_at(argument)
            roots = flow.upstream([argument], seen)
            self.carried.update(root for root in roots if order.defined_at(root) > start)

    def last_needed(self, root: SSAValue) -> int:
        """The position after which nothing uses or frees it."""
        return self._last.get(root) or self.aliases.order.defined_at(root)

    def reaching(self, is_wanted: Callable[[BufferUse], bool]) -> set[SSAValue]:
        """Those that may get to such a use."""
        return set(self._flow.upstream(use.value for use in self._uses if is_wanted(use)))
