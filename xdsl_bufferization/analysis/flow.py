"""What flows into what: the one directed graph of a function's buffers.

    %r = scf.if %c -> memref<4xf32> {       // edges: %a -> %r and %b -> %r
      scf.yield %a : memref<4xf32>
    } else { scf.yield %b : memref<4xf32> }

Its nodes are *roots*: buffers that are no views. A view counts as the root that it shows. A root
that edges arrive at is a *receiver*.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.interfaces.control import Jump
from xdsl_bufferization.interfaces.data import ChoiceModel
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.ir.raw import operands_of


class FlowEdge(NamedTuple):
    """Operand `index` of `op`, which is `value`, may become `receiver`."""

    op: Operation
    index: int  # pyright: ignore[reportIncompatibleMethodOverride]
    value: SSAValue
    receiver: SSAValue
    jump: Jump | None
    """`None` for a choice, such as `arith.select`."""


def edges_of_jump(jump: Jump) -> list[FlowEdge]:
    """Those that hand buffers on."""
    pairs = enumerate(zip(jump.values, jump.receivers, strict=True), jump.first)
    return [FlowEdge(jump.op, i, value, to, jump) for i, (value, to) in pairs if is_buffer(to)]


def edges_of_choice(op: Operation, model: ChoiceModel) -> list[FlowEdge]:
    return [FlowEdge(op, i, operands_of(op)[i], op.results[0], None) for i in model.choices(op)]


class FlowGraph:
    def __init__(self) -> None:
        self.jumps: list[Jump] = []
        """All of the function's, also those that hand no buffer on."""
        self.edges: list[FlowEdge] = []
        self.arriving: dict[SSAValue, list[FlowEdge]] = {}
        """Its keys are the receivers."""
        self.through_calls: dict[SSAValue, list[SSAValue]] = {}
        """For a call's result, the operands and other results that it may show a part of."""
        self._roots: dict[SSAValue, SSAValue] = {}

    def add_view(self, view: SSAValue, source: SSAValue) -> None:
        self._roots[view] = self.root(source)

    def add_edges(self, edges: Iterable[FlowEdge]) -> None:
        for edge in edges:
            self.edges.append(edge)
            self.arriving.setdefault(edge.receiver, []).append(edge)

    def restricted_to(self, is_wanted: Callable[[FlowEdge], bool]) -> "FlowGraph":
        graph = FlowGraph()
        graph.jumps, graph.through_calls, graph._roots = self.jumps, self.through_calls, self._roots
        graph.add_edges(filter(is_wanted, self.edges))
        return graph

    def root(self, value: SSAValue) -> SSAValue:
        """The value that `value` is a view of, through any number of views, or else itself."""
        return self._roots.get(value, value)

    @cached_property
    def leaving(self) -> dict[SSAValue, list[FlowEdge]]:
        """The edges that hand on each root, or a view of it."""
        return self._edges_by(self.root)

    @cached_property
    def leaving_as_it_is(self) -> dict[SSAValue, list[FlowEdge]]:
        """The edges that hand on each very value."""
        return self._edges_by(lambda value: value)

    def _edges_by(self, key: Callable[[SSAValue], SSAValue]) -> dict[SSAValue, list[FlowEdge]]:
        found: dict[SSAValue, list[FlowEdge]] = {}
        for edge in self.edges:
            found.setdefault(key(edge.value), []).append(edge)
        return found

    def sources(self, root: SSAValue) -> list[SSAValue]:
        """The values that may become `root` in one step."""
        edges = self.arriving.get(root)
        return [edge.value for edge in edges] if edges else self.through_calls.get(root, [])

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
            root = self.root(pending.pop())
            if root not in seen and (admits is None or admits(root)):
                seen.add(root)
                found.append(root)
                pending += self.sources(root)
        return found
