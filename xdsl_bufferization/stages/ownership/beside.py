"""Lets one more value travel beside each of some buffers, through the same jumps."""

from collections.abc import Callable, Sequence
from typing import cast

from xdsl.ir import Attribute, Block, Operation, SSAValue

from xdsl_bufferization.interfaces.control import Jump, landing
from xdsl_bufferization.ir.graphs import reachable
from xdsl_bufferization.rewriting.carried_values import add_operands, add_receivers
from xdsl_bufferization.rewriting.free_builder import FreeBuilder
from xdsl_bufferization.stages.ownership.editor import FreeEditor
from xdsl_bufferization.stages.ownership.nodes import ControlEdge, OwnershipRoot, RootFlow
from xdsl_bufferization.stages.ownership.task_results import jumps_of, type_beside


def is_jumped_to(root: OwnershipRoot) -> bool:
    edge = root.sources[0].edge if root.sources else None
    return edge is not None and edge.is_jump


class ValuesBeside:
    """The IR is not valid between `add_receivers` and `feed`."""

    def __init__(self, editor: FreeEditor) -> None:
        self._editor = editor
        self.receivers: dict[OwnershipRoot, SSAValue] = {}
        self._buffers: set[SSAValue] = set()
        self._jumps: list[tuple[Jump, int | None]] = []

    def add_receivers(self, merges: Sequence[OwnershipRoot], type_: Attribute) -> None:
        # The targets of one flow get the same operands, so all need a receiver if one does.
        roots = reachable(merges, lambda root: [t for flow in root.sources for t in flow.targets])
        roots.sort(key=lambda root: root.number)
        self._buffers = {root.value for root in roots}
        places: dict[Block | Operation, list[OwnershipRoot]] = {}
        for root in roots:
            places.setdefault(root.value.owner, []).append(root)
        for op in dict.fromkeys(op for place in places for op in _ops_that_jump_to(place)):
            for i, jump in enumerate(jumps_of(op)):
                if landing(jump) in places:
                    self._jumps.append((jump, None if op.regions else i))
        for place, members in places.items():
            types = [type_beside(root.value, type_) for root in members]
            added = add_receivers(self._editor.rewriter, place, types)
            self.receivers.update(zip(members, added, strict=True))

    def travels_with(self, flow: RootFlow) -> bool:
        return flow.targets[0] in self.receivers

    def feed(
        self,
        edges: Sequence[ControlEdge],
        value_for: Callable[[FreeBuilder, RootFlow | None], SSAValue],
    ) -> None:
        """`value_for` gets no flow for a jump that never runs."""
        flows = {(e.op, e.successor, flow.index): flow for e in edges for flow in e.flows}
        built: dict[tuple[Operation, int | None, int], SSAValue] = {}
        additions: list[tuple[Jump, list[SSAValue]]] = []
        for jump, successor in self._jumps:
            builder = self._editor.before(jump.op)
            places = [i for i, value in enumerate(jump.receivers) if value in self._buffers]
            keys = [(jump.op, successor, i) for i in places]
            for key in keys:
                if key not in built:
                    built[key] = value_for(builder, flows.get(key))
            additions.append((jump, [built[key] for key in keys]))
        add_operands(self._editor.rewriter, additions)


def _ops_that_jump_to(place: Block | Operation) -> list[Operation]:
    """Those whose models list the jumps."""
    if isinstance(place, Operation):
        return [place]
    if place.prev_block is None:
        return [cast(Operation, place.parent_op())]
    return [use.operation for use in place.uses]
