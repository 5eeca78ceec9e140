"""The stage of `bufferize` that removes copies and allocations from a program on buffers.

Each function goes through two steps, callees first: `rings` gives loops and branches fixed
buffers, and `merging` gives the two sides of a copy or an elementwise op the same memory.
"""

from collections.abc import Container
from itertools import chain

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases, ModuleAliases
from xdsl_bufferization.analysis.call_graph import has_body, scopes_in
from xdsl_bufferization.dialects import func, memref
from xdsl_bufferization.interfaces import Allocator, DestinationModel
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.transforms.coalescing.elementwise import Elementwise
from xdsl_bufferization.transforms.coalescing.filled_starts import fill_starts_again
from xdsl_bufferization.transforms.coalescing.memory import Memory, allocation_model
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
    analysis = ModuleAliases(module)
    calls, elementwise = analysis.calls, Elementwise(analysis.calls.callee)
    constants = _constants(calls.scopes)
    parameters, callees_first = Parameters(calls), list(chain.from_iterable(calls.components))
    for function in callees_first:
        if not isinstance(function, func.FuncOp) or not has_body(function):
            continue
        aliases = analysis.of(function)
        if aliases.order.unreachable or not _has_work(aliases):
            continue
        if any(group.allocations and len(group.roots) > 1 for group in aliases.groups):
            aliases = _make_rings(function, analysis, elementwise, allocator)
        memory = Memory(aliases, _shared_roots(function, aliases, overlapping, constants))
        Merger(memory, elementwise, parameters, allocator).run()
        if calls.calls_to[function] and function not in calls.recursive:
            elementwise.summarize(function, memory)
    parameters.finish(reversed(callees_first), allocator)


def _make_rings(
    function: func.FuncOp, analysis: ModuleAliases, elementwise: Elementwise, allocator: Allocator
) -> Aliases:
    """Gives the analysis of the function as it is afterwards."""
    flows = Flows(analysis.of(function))
    if fill_starts_again(flows, allocator):
        analysis.forget(function)
        flows = Flows(analysis.of(function))
    if Rings(flows, elementwise, allocator).run():
        analysis.forget(function)
    return analysis.of(function)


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
