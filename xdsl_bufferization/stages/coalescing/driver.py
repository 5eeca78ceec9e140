"""Takes the functions of a unit through the steps of coalescing, callees first."""

from xdsl.ir import OpResult, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases, ModuleAliases
from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.calling_convention import is_distinct
from xdsl_bufferization.analysis.groups import Group
from xdsl_bufferization.analysis.scopes import has_body
from xdsl_bufferization.analysis.symbols import SymbolIndex
from xdsl_bufferization.dialects import func, memref
from xdsl_bufferization.interfaces import Allocator, CopyModel, DestinationModel
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.models.lookup import allocation_model, model_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.coalescing.elementwise import Elementwise
from xdsl_bufferization.stages.coalescing.filled_starts import fill_starts_again
from xdsl_bufferization.stages.coalescing.memory import Memory
from xdsl_bufferization.stages.coalescing.merging import Merger
from xdsl_bufferization.stages.coalescing.parameters import Parameters
from xdsl_bufferization.stages.coalescing.rings import Rings
from xdsl_bufferization.stages.coalescing.webs import StateFlows


class Coalescing:
    def __init__(
        self, calls: CallGraph, rewriter: IRRewriter, allocator: Allocator, peak_first: bool
    ) -> None:
        self._peak_first = peak_first
        self._calls, self._rewriter, self._allocator = calls, rewriter, allocator
        self._analysis = ModuleAliases(calls)
        self._elementwise, self._parameters = Elementwise(calls.callee), Parameters(calls)

    def run(self) -> None:
        callees_first = self._calls.callees_first
        for function in callees_first:
            if isinstance(function, func.FuncOp) and has_body(function):
                self._coalesce(function)
        self._parameters.finish(reversed(callees_first), self._rewriter)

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
        flows = StateFlows(analysis.of(function))
        if fill_starts_again(flows, self._rewriter, self._allocator):
            analysis.forget(function)
            flows = StateFlows(analysis.of(function))
        if Rings(flows, self._elementwise, self._rewriter, self._allocator).run():
            analysis.forget(function)

    def _memory(self, function: func.FuncOp) -> Memory:
        aliases = self._analysis.of(function)
        return Memory(aliases, _shared_roots(function, aliases, self._calls.symbols))

    def _merger(self, memory: Memory) -> Merger:
        return Merger(
            memory,
            self._elementwise,
            self._parameters,
            self._rewriter,
            self._allocator,
            self._peak_first,
        )


def _has_work(aliases: Aliases) -> bool:
    """Without an allocation, it takes an op that joins two buffers."""
    return any(group.allocations for group in aliases.groups) or any(
        isinstance(model, DestinationModel | CallModel) for model in aliases.order.models
    )


def _shared_roots(function: func.FuncOp, aliases: Aliases, symbols: SymbolIndex) -> set[SSAValue]:
    """A root of each group whose memory may be that of another group too."""

    def is_known(root: SSAValue) -> bool:
        if isinstance(root, OpResult) and type(root.op) is memref.GetGlobalOp:
            target = symbols.lookup(function, root.op.name_)
            return target is not None and "constant" in target.properties
        return root in aliases.flow.arriving or allocation_model(root) is not None

    return {
        group.roots[0]
        for group in aliases.groups
        if not all(is_distinct(function, index) for index in group.arguments)
        or (group.opaque and not all(map(is_known, group.roots)))
    }
