"""`optimize-allocation-liveness`: moves each free up to the last use of its buffer."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.rewriter import Rewriter

from xdsl_bufferization.analysis.aliases import Aliases, BufferUse, Group, ModuleAliases
from xdsl_bufferization.compat.passes import BufferPass
from xdsl_bufferization.compat.raw_ir import operands_of, ops_of
from xdsl_bufferization.dialects import bufferization
from xdsl_bufferization.interfaces import FreeModel
from xdsl_bufferization.interfaces.registry import model_of
from xdsl_bufferization.transforms.module_pattern import Erase, ModulePattern

__all__ = ["FreeAfterLastUse", "OptimizeAllocationLivenessPass"]


class FreeAfterLastUse(ModulePattern):
    """Moves a free up its block, to right after the last op there that may use the buffer."""

    def rewrite_module(self, module: ModuleOp, erase: Erase = Rewriter.erase_op) -> bool:
        analysis = ModuleAliases(module)
        moves = [move for scope in analysis.calls.scopes for move in _moves(analysis.of(scope))]
        for free, last_use in reversed(moves):
            free.detach()
            cast(Block, last_use.parent).insert_op_after(free, last_use)
        return bool(moves)


def _is_free(op: Operation) -> bool:
    return isinstance(model_of(op), FreeModel)


def _moves(aliases: Aliases) -> Iterator[tuple[Operation, Operation]]:
    """Each free that can move, and the op that it should follow."""
    order = aliases.order
    uses = {group: _uses(group) for group in aliases.groups}
    for block in order.loop_of:
        others: list[Operation] = []
        for op in ops_of(block):
            if not _is_free(op):
                others.append(op)
            elif others and (known := uses[aliases.group(operands_of(op)[0])]) is not None:
                before = bisect_left(known, order.position[op], key=lambda use: use.position)
                needed = max(map(order.defined_at, operands_of(op)))
                needed = max(needed, known[before - 1].position if before else 0)
                last = bisect_left(others, needed, key=order.end)
                if last < len(others) - 1:
                    yield op, others[last]


def _uses(group: Group) -> list[BufferUse] | None:
    """All uses but the frees, or `None` if the memory may be used in ways that are not listed."""
    as_tensor = any(type(use.op) is bufferization.ToTensorOp for use in group.uses)
    if group.foreign or group.escaping or as_tensor:
        return None
    return [use for use in group.uses if not _is_free(use.op)]


@dataclass(frozen=True)
class OptimizeAllocationLivenessPass(BufferPass):
    """Frees each buffer as early in its block as it can, to lower the peak."""

    name = "optimize-allocation-liveness"

    def run(self, ctx: Context, module: ModuleOp) -> None:
        FreeAfterLastUse().rewrite_module(module)
