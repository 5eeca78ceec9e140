"""The stage of `bufferize` that removes copies and allocations from a program on buffers.

Each function goes through two steps, callees first: `rings` gives loops and branches fixed
buffers, and `merging` gives the two sides of a copy or an elementwise op the same memory.
"""

from collections.abc import Container
from itertools import chain

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases, Group, ModuleAliases
from xdsl_bufferization.analysis.call_graph import has_body, scopes_in
from xdsl_bufferization.dialects import func, memref
from xdsl_bufferization.interfaces import Allocator, CopyModel, DestinationModel
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.interfaces.registry import allocation_model, model_of
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.transforms.coalescing.elementwise import Elementwise
from xdsl_bufferization.transforms.coalescing.filled_starts import fill_starts_again
from xdsl_bufferization.transforms.coalescing.memory import Memory
from xdsl_bufferization.transforms.coalescing.merging import Merger
from xdsl_bufferization.transforms.coalescing.parameters import Parameters
from xdsl_bufferization.transforms.coalescing.rings import Rings
from xdsl_bufferization.transforms.coalescing.webs import Flows

__all__: list[str] = []

Argument = tuple[str, int]
"""A function's name, and an index."""


def overlapping_arguments(module: ModuleOp) -> frozenset[Argument]:
    """The arguments that may overlap others. Ask before bufferization: tensors never do."""
    found: list[Argument] = []
    for function in scopes_in(module):
        if isinstance(function, func.FuncOp) and has_body(function):
            buffers = [value for value in function.body.blocks[0].args if is_buffer(value)]
            users = (use.operation for value in buffers for use in value.uses)
            if not all("restrict" in op.properties for op in users):
                found += [(function.sym_name.data, value.index) for value in buffers]
    return frozenset(found)


def coalesce_buffers(
    module: ModuleOp, allocator: Allocator, overlapping: Container[Argument] | None = None
) -> None:
    """`overlapping` is what `overlapping_arguments` gave for the source, or else for `module`."""
    if overlapping is None:
        overlapping = overlapping_arguments(module)
    _Stage(module, allocator, overlapping).run()


class _Stage:
    def __init__(
        self, module: ModuleOp, allocator: Allocator, overlapping: Container[Argument]
    ) -> None:
        self._allocator, self._overlapping = allocator, overlapping
        self._analysis = ModuleAliases(module)
        self._calls = calls = self._analysis.calls
        self._elementwise, self._parameters = Elementwise(calls.callee), Parameters(calls)
        self._constants = _constants(calls.scopes)

    def run(self) -> None:
        callees_first = list(chain.from_iterable(self._calls.components))
        for function in callees_first:
            if isinstance(function, func.FuncOp) and has_body(function):
                self._coalesce(function)
        self._parameters.finish(reversed(callees_first), self._allocator)

    def _coalesce(self, function: func.FuncOp) -> None:
        aliases = self._analysis.of(function)
        if aliases.order.unreachable or not _has_work(aliases):
            return
        if states := [group for group in aliases.groups if group.allocations and group.roots[1:]]:
            self._make_rings(function, states)
        self._merger(memory := self._memory(function)).run()
        if self._calls.calls_to[function] and function not in self._calls.recursive:
            self._elementwise.summarize(function, memory)

    def _make_rings(self, function: func.FuncOp, states: list[Group]) -> None:
        analysis = self._analysis
        # A state that is put together from parts takes them in first, or its ring would have no
        # room to make them while the old state is still read.
        writers = (use.op for group in states for use in group.uses if use.index == 1)
        has_parts = any(isinstance(model_of(op), CopyModel) for op in writers)
        if has_parts and self._merger(self._memory(function)).move_sources_of_copies():
            analysis.forget(function)
        flows = Flows(analysis.of(function))
        if fill_starts_again(flows, self._allocator):
            analysis.forget(function)
            flows = Flows(analysis.of(function))
        if Rings(flows, self._elementwise, self._allocator).run():
            analysis.forget(function)

    def _memory(self, function: func.FuncOp) -> Memory:
        aliases = self._analysis.of(function)
        return Memory(aliases, _shared_roots(function, aliases, self._overlapping, self._constants))

    def _merger(self, memory: Memory) -> Merger:
        return Merger(memory, self._elementwise, self._parameters, self._allocator)


def _has_work(aliases: Aliases) -> bool:
    """Without an allocation, it takes an op that joins two buffers."""
    return any(group.allocations for group in aliases.groups) or any(
        isinstance(model, DestinationModel | CallModel) for model in aliases.order.models
    )


def _constants(scopes: list[Operation]) -> set[tuple[Operation | None, str]]:
    """The globals that never change, each by its module and its name."""
    return {
        (scope, op.sym_name.data)
        for scope in scopes
        if isinstance(scope, ModuleOp)
        for op in scope.ops
        if type(op) is memref.GlobalOp and "constant" in op.properties
    }


def _shared_roots(
    function: func.FuncOp,
    aliases: Aliases,
    overlapping: Container[Argument],
    constants: Container[tuple[Operation | None, str]],
) -> set[SSAValue]:
    """A root of each group whose memory may be that of another group too."""

    def is_known(root: SSAValue) -> bool:
        if isinstance(root, OpResult) and type(root.op) is memref.GetGlobalOp:
            return (function.parent_op(), root.op.name_.string_value()) in constants
        return root in aliases.incoming or allocation_model(root) is not None

    name = function.sym_name.data
    return {
        group.roots[0]
        for group in aliases.groups
        if any((name, index) in overlapping for index in group.arguments)
        or (group.opaque and not all(map(is_known, group.roots)))
    }
