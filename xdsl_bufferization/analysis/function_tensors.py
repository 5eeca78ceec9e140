"""The estimate of `live_tensors` for a whole function: what its blocks get from each other."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue

from xdsl_bufferization.analysis.calling_convention import (
    DONATION_MARKS,
    argument_attribute,
    is_writable,
    mark_that_gives_up,
)
from xdsl_bufferization.analysis.live_tensors import LiveTensors, Storage, Surroundings, TensorUses
from xdsl_bufferization.analysis.order import Repetition, repetition
from xdsl_bufferization.analysis.scopes import SCOPES, is_public
from xdsl_bufferization.analysis.tensor_steps import MOST_USES, Step, step_of
from xdsl_bufferization.interfaces.control import LoopModel
from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.ir.raw import operands_of, ops_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import model_of

_MOST_HOMES = 8
"""How many tensors of its type are tried as the home of a result."""


class FunctionTensors:
    """The live bytes in each block of a function. Its callees are left out."""

    def __init__(self, function: Operation) -> None:
        owners = [function]
        for owner in owners:
            ops = (op for block in _blocks_of(owner) for op in ops_of(block))
            owners += [op for op in ops if op.regions and type(op) not in SCOPES]
        rows, crossing = _rows_of(owners)
        outside = _surroundings(rows, crossing)
        peaks: dict[Operation, int] = {}
        found: dict[Block, LiveTensors] = {}
        for owner in reversed(owners):
            for block in _blocks_of(owner):
                steps = [
                    s._replace(scratch=peaks[s.op]) if s.op in peaks else s for s in rows[block]
                ]
                if any(step.new or step.scratch for step in steps):
                    found[block] = live = LiveTensors(steps, outside[block])
                    peaks[owner] = max(peaks.get(owner, 0), live.peak)
        self.peak = peaks.get(function, 0)
        self.blocks = dict(reversed(found.items()))
        """Those that have tensors of their own, outer blocks first."""
        self.around = dict.fromkeys(self.blocks, 0)
        """The bytes that the blocks around a block hold while it runs."""
        for block, live in self.blocks.items():
            for step, during in zip(live.steps, live.during, strict=True):
                for nested in _blocks_of(step.op):
                    if nested in self.blocks:
                        self.around[nested] = self.around[block] + during - step.scratch


def _blocks_of(op: Operation) -> list[Block]:
    return [block for region in op.regions for block in region.blocks]


def _rows_of(owners: Sequence[Operation]) -> tuple[dict[Block, list[Step]], set[SSAValue]]:
    """The steps of each block, inner blocks first, and the values that a sibling block uses."""
    rows: dict[Block, list[Step]] = {}
    crossing: set[SSAValue] = set()
    inner: dict[Operation, Step] = {}
    for owner in reversed(owners):
        own = {b: [inner.get(op) or step_of(op) for op in ops_of(b)] for b in _blocks_of(owner)}
        foreign = dict.fromkeys(
            value
            for block, steps in own.items()
            for step in steps
            for value in step.uses
            if block_of(value) is not block
        )
        crossing.update(value for value in foreign if block_of(value) in own)
        captured = [value for value in foreign if block_of(value) not in own]
        pure = all(step.pure for steps in own.values() for step in steps)
        inner[owner] = step_of(owner, captured, pure)
        rows |= own
    return rows, crossing


def _surroundings(
    rows: dict[Block, list[Step]], crossing: set[SSAValue]
) -> dict[Block, Surroundings]:
    """From the outside in: an arm of a branch may overwrite what nothing needs after the branch."""
    found: dict[Block, Surroundings] = {}
    left_to: dict[Block, dict[SSAValue, Storage]] = {}
    for block, steps in reversed(rows.items()):
        given = {m.value: m for m in _arguments_of(block) if m.value not in crossing}
        given |= left_to.get(block, {})
        tenants = {memory.value: memory for memory in given.values()}
        homes = _homes_of(block, given) if given else {}
        found[block] = Surroundings(
            incoming=given.get,
            tenant=tenants.get,
            needed_later=crossing.__contains__,
            homes=homes.get,
        )
        branches = [(position, s) for position, s in enumerate(steps) if _is_branch(s.op)]
        if not branches:
            continue
        uses = TensorUses(steps, found[block])
        for position, step in branches:
            seen = ((value, uses.storage.get(value)) for value in step.uses)
            dying = [(v, m) for v, m in seen if m is not None and m.last == position][:MOST_USES]
            for arm in (r.block for r in step.op.regions if len(r.blocks) == 1):
                own = {
                    memory: Storage(memory.value, reserved=memory.reserved) for _, memory in dying
                }
                left_to[arm] = {value: own[memory] for value, memory in dying}
    return found


def _is_branch(op: Operation) -> bool:
    return bool(op.regions) and repetition(op, model_of(op)) is Repetition.ONCE


def _function_entered_by(block: Block) -> Operation | None:
    owner = cast(Operation, block.parent_op())
    return owner if type(owner) in SCOPES and block is owner.regions[0].first_block else None


def _arguments_of(block: Block) -> list[Storage]:
    """The tensor arguments that the block may write. Callers may give up any of a private one."""
    arguments = [argument for argument in block.args if is_tensor(argument)]
    if (function := _function_entered_by(block)) is None:
        return [Storage(argument) for argument in arguments]
    if is_public(function):
        return [Storage(a) for a in arguments if mark_that_gives_up(function, a.index)]
    return [Storage(a, reserved=True) for a in arguments if is_writable(function, a.index)]


def _homes_of(block: Block, given: dict[SSAValue, Storage]) -> dict[SSAValue, list[SSAValue]]:
    """For each tensor that leaves the block, which of those that it was given it may end up in."""
    leaving = operands_of(block.last_op) if block.last_op else ()
    function = _function_entered_by(block)
    if function is not None and is_public(function):
        return {
            leaving[number.value.data]: [argument]
            for argument in block.args
            for mark in DONATION_MARKS
            if isinstance(number := argument_attribute(function, argument.index, mark), IntegerAttr)
            and 0 <= number.value.data < len(leaving)
        }
    if isinstance(model_of(cast(Operation, block.parent_op())), LoopModel):
        pairs = zip(filter(is_tensor, leaving), given, strict=False)
        return {value: [state] for value, state in pairs}
    by_type: dict[Attribute, list[SSAValue]] = {}
    for value, memory in given.items():
        by_type.setdefault(value.type, []).append(memory.value)
    return {value: by_type.get(value.type, [])[:_MOST_HOMES] for value in leaving}
