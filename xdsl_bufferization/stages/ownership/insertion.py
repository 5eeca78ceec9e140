"""Carries out the plan of one function: frees what dies, and passes ownership on."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import BlockInsertPoint

from xdsl_bufferization.analysis.calling_convention.ownership import ReturnConvention
from xdsl_bufferization.analysis.frees import MARK, condition_of, guard_of
from xdsl_bufferization.analysis.number_sets import NumberSet, difference
from xdsl_bufferization.dialects import cf, func
from xdsl_bufferization.interfaces import BufferType, Flag
from xdsl_bufferization.ir.raw import operands_of, ops_of, successors_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.rewriting.free_builder import FreeBuilder
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.ownership.editor import FreeEditor
from xdsl_bufferization.stages.ownership.flags import OwnershipFlags
from xdsl_bufferization.stages.ownership.identities import Identities, ownership_model
from xdsl_bufferization.stages.ownership.nodes import (
    BlockBody,
    ControlEdge,
    OpStep,
    OwnershipRoot,
    RootFlow,
    RootKind,
)
from xdsl_bufferization.stages.ownership.plan import FunctionOwnership
from xdsl_bufferization.stages.ownership.returns import ReturnRewrite
from xdsl_bufferization.stages.ownership.shared_exits import SharedExits
from xdsl_bufferization.stages.ownership.task_results import awaited


class FreeInsertion:
    """First lists all that must be built, so that only the flags that this needs are made."""

    def __init__(self, plan: FunctionOwnership, editor: FreeEditor) -> None:
        self._plan, self._editor, self._rewriter = plan, editor, editor.rewriter
        self._flags, self._identities = OwnershipFlags(plan, editor), Identities(plan, editor)
        self._exits, self._returns = SharedExits(plan), ReturnRewrite(plan, editor)
        self._asked: list[OwnershipRoot] = []
        """The roots whose flags are needed."""
        self._frees: list[tuple[Operation | Block, list[OwnershipRoot]]] = []
        self._choices: list[tuple[Operation, list[RootFlow]]] = []
        self._taken: dict[Operation, dict[int, OwnershipRoot]] = {}
        self._edges: list[tuple[ControlEdge, list[OwnershipRoot]]] = []
        self._stale_frees: list[Operation] = []

    def run(self) -> None:
        self._list_all()
        self._identities.define()
        self._flags.define(self._asked, self._taken)
        self._flags.clear_at_releases(self._identities)
        for op, roots in self._taken.items():
            owned = self._flags.handed_to(op, roots)
            ownership_model(op).process(op, owned, self._editor.after(op))
            self._rewriter.set_attribute(op, MARK, UnitAttr())
        for op, flows in self._choices:
            self._free_what_is_not_chosen(op, flows)
        for place, roots in self._frees:
            for root in roots:
                self._free_if_owned(self._editor.after(place), root)
        for end, root in self._plan.graph.task_frees:
            self._editor.before(end).free(root.value, by=root.group.freed_by)
        forwarded: dict[RootFlow, Flag] = {}
        for edge, dying in self._edges:
            forwarded.update(self._leave(edge, dying))
        self._flags.feed_jumps([edge for edge, _ in self._edges], forwarded)
        self._exits.build(self._free_before, self._rewriter)
        for op in self._stale_frees:
            erase_free(op, self._rewriter)
        self._returns.finish()

    # What must be built

    def _list_all(self) -> None:
        self._asked += [flow.source for flow in self._returns.needs_flag]
        for body in self._plan.graph.bodies.values():
            self._list_frees(body.block, body.dying)
            for step in body.steps:
                self._list_step(step)
            for edge, target in body.edges:
                shared = self._exits.take_frees(body, edge, target)
                self._list_edge(edge, target, difference(edge.dying, shared))
        for _, frees, _ in self._exits.ladders():
            self._asked += self._ours(frees)

    def _list_frees(self, place: Operation | Block, dying: Sequence[OwnershipRoot]) -> None:
        if roots := [root for root in dying if root.may_be_ours]:
            self._frees.append((place, roots))
            self._asked += roots

    def _list_step(self, step: OpStep) -> None:
        dying = step.dying
        if (freed := step.freed) and freed.tracked:
            if dying and freed.flag is True and condition_of(step.op) is None:
                # The program's own free stands just where ours would.
                return
            self._stale_frees.append(step.op)
        if step.releases or step.taken:
            left = dict.fromkeys(dying)
            for release in step.releases:
                if release.is_sure:
                    left.pop(release.root, None)
            if step.taken and not _is_processed(step):
                self._list_taken(step, left)
            dying = list(left)
        if dying:
            self._list_frees(step.op, dying)
        if (edge := step.edge) and edge.is_jump:
            self._edges.append((edge, []))
        elif edge and (moved := [f for f in edge.flows if f.moves and f.source.may_be_ours]):
            self._choices.append((step.op, moved))
            self._asked += [flow.source for flow in moved]

    def _list_taken(self, step: OpStep, dying: dict[OwnershipRoot, None]) -> None:
        taken = self._taken[step.op] = {}
        for i, root in step.taken:
            if root in dying and root.may_be_ours:
                del dying[root]
                taken[i] = root
                self._asked.append(root)

    def _list_edge(self, edge: ControlEdge, target: BlockBody | None, dying: NumberSet) -> None:
        if not dying and not edge.flows:
            return
        moved = {flow.source for flow in edge.flows if flow.moves}
        left = [root for root in self._ours(dying) if root not in moved]
        lenders = self._lenders_handing_over(edge)
        self._asked += left + lenders
        if edge.after:
            self._list_frees(edge.op, left)
            return
        if target and len(target.predecessors) == 1 and len(successors_of(edge.op)) > 1:
            self._list_frees(target.block, left)
            left = []
        elif target and (left or lenders):
            _make_room(edge, target.block, self._rewriter)
        self._edges.append((edge, left))

    def _ours(self, roots: NumberSet) -> list[OwnershipRoot]:
        return [root for root in self._plan.liveness.members(roots) if root.may_be_ours]

    def _lenders_handing_over(self, edge: ControlEdge) -> list[OwnershipRoot]:
        """One that is itself forwarded takes its ownership along, so it is not among them."""
        lenders = [lender for lender in edge.borrowers if lender.may_be_ours]
        if self._all_count_as_owned(edge):
            return lenders
        return [lender for lender in lenders if lender not in edge.first_flow]

    def _all_count_as_owned(self, edge: ControlEdge) -> bool:
        """Whether a result needs no clone if another result owns its allocation."""
        may_share = self._plan.returns is ReturnConvention.OWNED and type(edge.op) is func.ReturnOp
        return may_share and bool(self._returns.needs_flag)

    # Building it

    def _free(
        self, builder: FreeBuilder, root: OwnershipRoot, buffer: SSAValue, flag: Flag
    ) -> None:
        """Frees `buffer`, which is `root` or something else that flows into it."""
        if flag is False:
            return
        buffer = awaited(builder, buffer)
        is_allocation = root.kind is RootKind.NEW and root not in self._plan.graph.call_results
        if not is_allocation and (root.group.has_views or BufferType.of(buffer.type).strides):
            buffer = builder.base(buffer)
        self._editor.free(builder, buffer, flag, root)

    def _free_if_owned(self, builder: FreeBuilder, root: OwnershipRoot) -> None:
        self._free(builder, root, root.value, self._flags.read(builder, root))

    def _free_before(self, op: Operation, roots: NumberSet) -> None:
        for root in self._ours(roots):
            self._free_if_owned(self._editor.before(op), root)

    def _free_what_is_not_chosen(self, op: Operation, moved: Sequence[RootFlow]) -> None:
        builder, model = self._editor.after(op), ownership_model(op)
        operands, (result,) = list(operands_of(op)), moved[0].targets
        if len(moved) == len(result.sources) == 2 and not result.has_drop_flag:
            # The same choice between swapped operands gives the other one.
            a, b = moved
            operands[a.index], operands[b.index] = b.value, a.value
            other = builder.remake(op, operands, op.result_types)
            self._rewriter.set_attribute(other, MARK, UnitAttr())
            owned = self._flags.handed_to(op, {a.index: b.source, b.index: a.source})
            flag = model.ownership(other, other.results[0], owned, builder)
            self._free(builder, result, other.results[0], flag)
            return
        for flow in moved:
            others: list[Flag] = [i != flow.index for i in range(len(operands))]
            passed_over = model.ownership(op, result.value, others, builder)
            flag = builder.both(self._flags.read(builder, flow.source), passed_over)
            self._free(builder, flow.source, flow.source.value, flag)

    def _leave(self, edge: ControlEdge, dying: Sequence[OwnershipRoot]) -> dict[RootFlow, Flag]:
        """Builds the code of an edge, and returns the flags that it forwards."""
        builder, flags = self._editor.before(edge.op), dict[RootFlow, Flag]()
        for flow in edge.flows:
            if flow in self._returns.needs_flag or self._flags.travels_with(flow):
                is_known = flow.surely_owned or not flow.moves
                flags[flow] = (
                    flow.surely_owned if is_known else self._flags.read(builder, flow.source)
                )
        still_owns = {
            lender: self._hand_over(builder, edge, lender, flags)
            for lender in self._lenders_handing_over(edge)
        }
        if type(edge.op) is func.ReturnOp:
            self._returns.rewrite(builder, edge.op, flags)
        for root in dying:
            if root in still_owns:
                self._free(builder, root, root.value, still_owns[root])
            else:
                self._free_if_owned(builder, root)
        return flags

    def _hand_over(
        self,
        builder: FreeBuilder,
        edge: ControlEdge,
        lender: OwnershipRoot,
        flags: dict[RootFlow, Flag],
    ) -> Flag:
        """Makes the first borrower that shows the lender's buffer its owner, by adding to `flags`.

        Returns whether the lender still owns, since none does.
        """
        owned = remaining = self._flags.read(builder, lender)
        may_free, for_all = lender not in edge.first_flow, self._all_count_as_owned(edge)
        for flow in edge.borrowers[lender]:
            is_open = flags.get(flow, True) is not True
            if not (may_free or is_open):
                continue
            shows = self._identities.shows(builder, flow.source, lender)
            if is_open:
                receives = builder.both(owned if for_all else remaining, shows)
                flags[flow] = builder.either(flags[flow], receives)
            if may_free:
                remaining = builder.both(remaining, builder.negate(shows))
        return remaining


def _is_processed(step: OpStep) -> bool:
    """Whether an earlier run has handed its operands to the op, and that still holds."""
    roots = [root for _, root in step.taken]
    is_open = any(root.tracked for root in roots) and not any(root.group.done for root in roots)
    return MARK in step.op.attributes and not is_open


def _make_room(edge: ControlEdge, target: Block, rewriter: IRRewriter) -> None:
    """Gives the edge a block of its own, unless code right before its branch runs only for it."""
    op = edge.op
    if type(op) is cf.BranchOp:
        return
    block = Block(arg_types=target.arg_types)
    block.add_op(branch := cf.BranchOp(target, *block.args))
    branch.location = op.location
    rewriter.insert_block(block, BlockInsertPoint.after(block_of(op)))
    rewriter.set_successor(op, cast(int, edge.successor), block)
    edge.op, edge.successor = branch, 0


def erase_free(free: Operation, rewriter: IRRewriter) -> None:
    """Takes with it the guard and the flag that served only this free."""
    guard, operands = guard_of(free), operands_of(free)
    rewriter.erase(free)
    rewriter.erase_unused(operands)
    if guard is None:
        return
    if all(len(ops_of(block)) == 1 for region in guard.regions for block in region.blocks):
        condition = operands_of(guard)
        rewriter.erase(guard)
        rewriter.erase_unused(condition)
