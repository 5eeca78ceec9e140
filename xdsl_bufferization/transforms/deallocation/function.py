"""Carries out the plan of one function: frees what dies, and hands on the tokens of the rest."""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Block, Operation, Region, SSAValue

from xdsl_bufferization.analysis.number_sets import NumberSet, difference
from xdsl_bufferization.analysis.ownership.conventions import Plan, Returns
from xdsl_bufferization.analysis.ownership.existing_frees import guard_of, has_condition
from xdsl_bufferization.analysis.ownership.graph import (
    MARK,
    Body,
    Edge,
    Flow,
    Group,
    Kind,
    Root,
    Step,
)
from xdsl_bufferization.compat.raw_ir import operands_of, ops_of, successors_of
from xdsl_bufferization.dialects import cf, func
from xdsl_bufferization.interfaces import BufferType, Flag
from xdsl_bufferization.transforms.deallocation.builder import FreeBuilder, mark
from xdsl_bufferization.transforms.deallocation.editor import Editor
from xdsl_bufferization.transforms.deallocation.flags import Flags, ownership_model
from xdsl_bufferization.transforms.deallocation.shared_exits import SharedExits
from xdsl_bufferization.transforms.module_pattern import Erase, erase_unused


class FunctionRewrite:
    """First lists all that must be built, so that only the flags that this needs are made."""

    def __init__(self, plan: Plan, editor: Editor) -> None:
        self._plan, self._editor = plan, editor
        self._flags = Flags(plan, editor)
        self._exits = SharedExits(plan)
        self._asked: list[Root] = []
        self._frees: list[tuple[Operation | Block, list[Root]]] = []
        self._choices: list[tuple[Operation, list[Flow]]] = []
        self._taken: dict[Operation, dict[int, Root]] = {}
        self._edges: list[tuple[Edge, list[Root]]] = []
        self._stale_frees: list[Operation] = []
        self._stale_flags: list[SSAValue] = []
        self._needs_flag: set[Flow] = set()
        self._flagged_groups: set[Group] = set()

    def run(self, erase: Erase) -> None:
        self._list_returned_flags()
        for body in self._plan.scan.bodies.values():
            self._list_frees(body.block, body.dying)
            for step in body.steps:
                self._list_step(step)
            for edge, target in body.edges:
                shared = self._exits.take_frees(body, edge, target)
                self._list_edge(edge, target, difference(edge.dying, shared))
        for _, frees, _ in self._exits.ladders():
            self._asked += self._ours(frees)

        self._flags.define(self._asked, self._taken)
        for op, roots in self._taken.items():
            ownership_model(op).process(
                op, self._flags.handed_to(op, roots), self._editor.after(op)
            )
            mark(op)
        for op, flows in self._choices:
            self._free_what_is_not_chosen(op, flows)
        for place, roots in self._frees:
            builder = self._editor.after(place)
            for root in roots:
                self._free(builder, root, root.value, self._flags[root])
        self._flags.feed_jumps({(e.op, e.successor): self._leave(e, r) for e, r in self._edges})
        self._complete_unreachable_returns()
        self._exits.build(self._free_before, erase)
        for op in self._stale_frees:
            self._editor.changed = True
            erase_free(op, erase)
        erase_unused(self._stale_flags, erase)

    def _list_returned_flags(self) -> None:
        plan = self._plan
        for flow in (flow for edge in plan.scan.returns for flow in edge.flows):
            flagged = (
                not plan.returns.clones and plan.convention.results[flow.index].flag is not None
            )
            if flagged or not plan.needs_no_clone(flow):
                self._needs_flag.add(flow)
                self._flagged_groups.add(flow.source.group)
                self._asked.append(flow.source)

    def _list_frees(self, place: Operation | Block, dying: Sequence[Root]) -> None:
        if roots := [root for root in dying if _is_ours(root)]:
            self._frees.append((place, roots))
            self._asked += roots

    def _list_step(self, step: Step) -> None:
        dying = step.dying
        if (freed := step.freed) and freed.tracked and not freed.group.manual:
            if dying and freed.flag is True and not has_condition(step.op):
                return
            self._stale_frees.append(step.op)
        if step.consumed or step.taken:
            left = dict.fromkeys(dying)
            for root in step.consumed:
                left.pop(root, None)
            if step.taken and not _is_processed(step):
                self._list_taken(step, left)
            dying = list(left)
        if dying:
            self._list_frees(step.op, dying)
        if (edge := step.edge) and edge.jump:
            self._edges.append((edge, []))
        elif edge and (moved := [f for f in edge.flows if edge.moves(f) and _is_ours(f.source)]):
            self._choices.append((step.op, moved))
            self._asked += [flow.source for flow in moved]

    def _list_taken(self, step: Step, dying: dict[Root, None]) -> None:
        taken = self._taken[step.op] = {}
        for i, root in step.taken:
            if root in dying and _is_ours(root):
                del dying[root]
                taken[i] = root
                self._asked.append(root)

    def _list_edge(self, edge: Edge, target: Body | None, dying: NumberSet) -> None:
        if not dying and not edge.flows:
            return
        moved = {flow.source for flow in edge.flows if edge.moves(flow)}
        left = [root for root in self._ours(dying) if root not in moved]
        heirs = [root for root in edge.heirs if self._is_handed_over(root)]
        self._asked += left + [root for root in heirs if root not in moved or self._covers(edge)]
        if edge.after:
            self._list_frees(edge.op, left)
            return
        if target and len(target.predecessors) == 1 and len(successors_of(edge.op)) > 1:
            self._list_frees(target.block, left)
            left = []
        elif target and (left or any(root not in moved for root in heirs)):
            _make_room(edge, target.block)
        self._edges.append((edge, left))

    def _ours(self, roots: NumberSet) -> list[Root]:
        return [root for root in self._plan.liveness.members(roots) if _is_ours(root)]

    def _is_handed_over(self, lender: Root) -> bool:
        followed = not lender.group.manual or lender.group in self._flagged_groups
        return lender.tracked and lender.flag is not False and followed

    def _covers(self, edge: Edge) -> bool:
        """Whether a result needs no token of its own, if another result has that of its buffer."""
        may_share = self._plan.returns is Returns.OWNED and type(edge.op) is func.ReturnOp
        return may_share and bool(self._needs_flag)

    def _free(self, builder: FreeBuilder, root: Root, buffer: SSAValue, flag: Flag) -> None:
        """Frees `buffer`, which is `root` or something else that flows into it."""
        if flag is False:
            return
        is_allocation = root.kind is Kind.NEW and root not in self._plan.scan.call_results
        if not is_allocation and (root.group.has_views or BufferType.of(buffer.type).strides):
            buffer = builder.base(buffer)
        self._editor.free(builder, buffer, flag, foreseen=root.flag is True)

    def _free_before(self, op: Operation, roots: NumberSet) -> None:
        for root in self._ours(roots):
            self._free(self._editor.before(op), root, root.value, self._flags[root])

    def _free_what_is_not_chosen(self, op: Operation, moved: Sequence[Flow]) -> None:
        builder, model = self._editor.after(op), ownership_model(op)
        operands, (result,) = list(operands_of(op)), moved[0].targets
        if len(moved) == len(result.sources) == 2:
            # The same choice between swapped operands gives the other one.
            a, b = moved
            operands[a.index], operands[b.index] = b.value, a.value
            mark(other := builder.remake(op, operands, op.result_types))
            owned = self._flags.handed_to(op, {a.index: b.source, b.index: a.source})
            flag = model.ownership(other, other.results[0], owned, builder)
            self._free(builder, result, other.results[0], flag)
            return
        for flow in moved:
            others: list[Flag] = [i != flow.index for i in range(len(operands))]
            passed_over = model.ownership(op, result.value, others, builder)
            flag = builder.both(self._flags[flow.source], passed_over)
            self._free(builder, flow.source, flow.source.value, flag)

    def _leave(self, edge: Edge, dying: Sequence[Root]) -> dict[int, Flag]:
        """Builds the code of an edge, and returns the flags that it hands on."""
        builder, is_return = self._editor.before(edge.op), type(edge.op) is func.ReturnOp
        flags: dict[Flow, Flag] = {}
        for flow in edge.flows:
            if flow in self._needs_flag if is_return else self._flags.is_carried(flow):
                flags[flow] = flow.surely_owned or (edge.moves(flow) and self._flags[flow.source])
        remaining = {
            lender: self._hand_over(builder, edge, lender, flags)
            for lender in edge.heirs
            if self._is_handed_over(lender) and (lender not in edge.holder or self._covers(edge))
        }
        if is_return:
            self._return(builder, edge.op, {flow.index: flag for flow, flag in flags.items()})
        for root in dying:
            self._free(builder, root, root.value, remaining.get(root, self._flags[root]))
        return {flow.index: flag for flow, flag in flags.items()}

    def _hand_over(
        self, builder: FreeBuilder, edge: Edge, lender: Root, flags: dict[Flow, Flag]
    ) -> Flag:
        """Gives the token to the first heir that shows its buffer. Returns whether none does."""
        owned = remaining = self._flags[lender]
        may_free, covers = lender not in edge.holder, self._covers(edge)
        for flow in edge.heirs[lender]:
            lacks_token = flags.get(flow, True) is not True
            if not (may_free or lacks_token):
                continue
            shows = self._flags.shows(builder, flow, lender)
            if lacks_token:
                gift = builder.both(owned if covers else remaining, shows)
                flags[flow] = builder.either(flags[flow], gift)
            if may_free:
                remaining = builder.both(remaining, builder.negate(shows))
        return remaining

    def _return(self, builder: FreeBuilder, op: Operation, flags: dict[int, Flag]) -> None:
        values = list(operands_of(op))
        for i, flag in flags.items():
            if self._plan.returns.clones:
                values[i] = self._editor.clone_unless(builder, values[i], flag)
            elif (place := cast(int, self._plan.convention.results[i].flag)) < len(values):
                self._stale_flags.append(values[place])
                values[place] = builder.value(flag)
            else:
                values.append(builder.value(flag))
        if flags:
            op.operands = values

    def _complete_unreachable_returns(self) -> None:
        function = self._plan.scan.function
        if type(function) is not func.FuncOp:
            return
        for block in function.body.blocks:
            if block not in self._plan.scan.bodies and type(op := block.last_op) is func.ReturnOp:
                missing = len(function.function_type.outputs) - len(operands_of(op))
                falsehoods = [self._editor.before(op).value(False) for _ in range(missing)]
                op.operands = [*operands_of(op), *falsehoods]


def _is_ours(root: Root) -> bool:
    return root.tracked and root.flag is not False and not root.group.manual


def _is_processed(step: Step) -> bool:
    roots = [root for _, root in step.taken]
    is_open = any(root.tracked for root in roots) and not any(root.group.done for root in roots)
    return MARK in step.op.attributes and not is_open


def _make_room(edge: Edge, target: Block) -> None:
    """Gives the edge a block of its own, unless code right before its branch runs only for it."""
    op = edge.op
    if type(op) is cf.BranchOp:
        return
    block = Block(arg_types=target.arg_types)
    cast(Region, target.parent).insert_block_after(block, cast(Block, op.parent))
    block.add_op(branch := cf.BranchOp(target, *block.args))
    branch.location = op.location
    op.successors[cast(int, edge.successor)] = block
    edge.op, edge.successor = branch, 0


def erase_free(free: Operation, erase: Erase) -> None:
    """Takes with it the guard and the flag that served only this free."""
    guard, operands = guard_of(free), operands_of(free)
    erase(free)
    erase_unused(operands, erase)
    blocks = [block for region in guard.regions for block in region.blocks] if guard else []
    if guard and all(len(ops_of(block)) == 1 for block in blocks):
        condition = operands_of(guard)
        erase(guard)
        erase_unused(condition, erase)
