"""Builds the `i1` of each root whose ownership is known only at run time, if it is asked for."""

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.interfaces import Flag
from xdsl_bufferization.ir.graphs import reachable
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.rewriting.free_builder import FreeBuilder
from xdsl_bufferization.stages.ownership.beside import ValuesBeside, is_jumped_to
from xdsl_bufferization.stages.ownership.drop_flags import (
    allocate_drop_flag,
    load_drop_flag,
    store_drop_flag,
)
from xdsl_bufferization.stages.ownership.editor import FreeEditor
from xdsl_bufferization.stages.ownership.identities import Identities, ownership_model
from xdsl_bufferization.stages.ownership.nodes import ControlEdge, OwnershipRoot, RootFlow, RootKind
from xdsl_bufferization.stages.ownership.plan import FunctionOwnership
from xdsl_bufferization.stages.ownership.task_results import awaited

TakenOperands = Mapping[Operation, Mapping[int, OwnershipRoot]]
"""For an op with an `OwnershipModel`, the roots that it takes over, by operand."""


class OwnershipFlags:
    """Call `define` first, and `feed_jumps` when the flags on all edges are known."""

    def __init__(self, plan: FunctionOwnership, editor: FreeEditor) -> None:
        self._plan, self._editor = plan, editor
        self._beside = ValuesBeside(editor)
        self._flags: dict[OwnershipRoot, Flag] = {}
        self._drop_flags: dict[OwnershipRoot, SSAValue] = {}

    def read(self, builder: FreeBuilder, root: OwnershipRoot) -> Flag:
        """Whether `root` owns at the place of `builder`."""
        if not _is_dynamic(root):
            return root.may_be_ours
        if root in self._drop_flags:
            return load_drop_flag(builder, self._drop_flags[root])
        flag = self._flags[root]
        return flag if isinstance(flag, bool) else awaited(builder, flag)

    def travels_with(self, flow: RootFlow) -> bool:
        """Whether its edge must forward a flag."""
        return self._beside.travels_with(flow)

    def define(self, asked: Iterable[OwnershipRoot], taken: TakenOperands) -> None:
        """Gives a flag to the roots in `asked`, and to those whose flags go into these."""
        needed = reachable(filter(_is_dynamic, asked), _depends_on)
        needed.sort(key=lambda root: root.number)
        self._beside.add_receivers(list(filter(is_jumped_to, needed)), i1)
        self._flags.update(self._beside.receivers)
        for root in needed:
            if root not in self._flags:
                self._flags[root] = self._of_result(root, taken)
            if root.has_drop_flag:
                builder = self._editor.after(root.value.owner)
                variable = allocate_drop_flag(self._editor, root.body.block)
                store_drop_flag(builder, variable, self.read(builder, root))
                self._drop_flags[root] = variable

    def clear_at_releases(self, identities: Identities) -> None:
        """Clears the drop flag of whichever root owns a buffer that the program gives up."""
        for step in self._plan.graph.releasing if self._drop_flags else ():
            builder = self._editor.before(step.op)
            for root, _, _, condition in step.releases:
                for owner in (root, *self._plan.liveness.members(root.borrows_from)):
                    if owner in self._drop_flags:
                        when = builder.both(
                            identities.shows(builder, root, owner), condition or True
                        )
                        store_drop_flag(builder, self._drop_flags[owner], False, when)

    def handed_to(self, op: Operation, roots: Mapping[int, OwnershipRoot]) -> list[Flag]:
        """For each operand of `op`, the flag of its entry in `roots`, if it has one."""
        builder, count = self._editor.before(op), len(operands_of(op))
        return [self.read(builder, roots[i]) if i in roots else False for i in range(count)]

    def feed_jumps(self, edges: Sequence[ControlEdge], flags: Mapping[RootFlow, Flag]) -> None:
        self._beside.feed(
            edges, lambda builder, flow: builder.value(flags[flow] if flow else False)
        )

    def _of_result(self, root: OwnershipRoot, taken: TakenOperands) -> Flag:
        if root.kind is RootKind.NEW:
            return True
        result, op = root.value, root.maker
        builder = self._editor.after(result.owner)
        if known := self._plan.graph.call_results.get(root):
            if known.flag is not None:
                return op.results[known.flag]
            pointer, shared = builder.pointer(result), cast(Flag, False)
            for i in known.siblings:
                same = builder.compare("eq", pointer, builder.pointer(op.results[i]))
                shared = builder.either(shared, same)
            return builder.negate(shared)
        moved = {flow.index: flow.source for flow in root.sources if flow.moves}
        owned = self.handed_to(op, taken.get(op, moved))
        return ownership_model(op).ownership(op, result, owned, builder)


def _is_dynamic(root: OwnershipRoot) -> bool:
    return root.tracked and root.flag is None


def _depends_on(root: OwnershipRoot) -> list[OwnershipRoot]:
    """Lenders that hand their ownership over are not listed: they are asked for in any case."""
    moved = [flow.source for flow in root.sources if flow.moves and not flow.surely_owned]
    siblings = [target for flow in root.sources if flow.edge for target in flow.targets]
    return list(filter(_is_dynamic, moved + siblings))
