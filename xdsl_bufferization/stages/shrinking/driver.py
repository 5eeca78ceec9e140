"""Lowers the peak of one function, in rounds, with the means that it is given.

How low the peak can go is not known beforehand, and ops below it are to be left alone. So a round
first rewrites a copy of the function as far as it can, and reads the estimate. Then it rewrites the
function itself just enough to reach that. Each round must gain a fixed share, so there are few.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass

from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter

from xdsl_bufferization.analysis.function_tensors import FunctionTensors
from xdsl_bufferization.analysis.live_tensors import LiveTensors
from xdsl_bufferization.analysis.scopes import nested_ops
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import MaterializeModel
from xdsl_bufferization.interfaces.control import ControlModel
from xdsl_bufferization.interfaces.data import DestinationModel, NewTensorModel, ViewModel
from xdsl_bufferization.ir.errors import describe
from xdsl_bufferization.ir.tree import last_op_in
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.shrinking.groups import StripPlan
from xdsl_bufferization.stages.shrinking.ordering import reorder
from xdsl_bufferization.stages.shrinking.read_through import read_through
from xdsl_bufferization.stages.shrinking.respelling import slice_first, spell_pads
from xdsl_bufferization.stages.shrinking.search import choose_strips
from xdsl_bufferization.stages.shrinking.strip_loop import build_loops

_LEAST_GAIN = 1 / 32

_Change = Callable[[LiveTensors, int, IRRewriter], int]
"""Rewrites a block where more than so many bytes are live, and counts its changes."""


@dataclass(frozen=True, kw_only=True)
class Means:
    read_through: bool = False
    order: bool = False
    strips: bool = False


def shrink(
    function: Operation, means: Means, target: int, explain: bool, rewriter: IRRewriter
) -> None:
    if any(map(_says_where_a_tensor_lies, nested_ops(function))):
        means = Means(order=means.order)
    tensors = FunctionTensors(function)
    first_peak, remarks = tensors.peak, list[str]()
    while (peak := tensors.peak) > target:
        goal = _lowest_peak(function, means, target)
        if goal > max(target, peak * (1 - _LEAST_GAIN)):
            break
        tensors = _simplify(function, tensors, means, goal, rewriter, remarks)
        plans, _ = choose_strips(tensors, goal) if means.strips else ([], 0)
        if plans:
            remarks += map(_describe_loop, plans)
            build_loops(plans, rewriter)
            tensors = FunctionTensors(function)
        if tensors.peak > peak * (1 - _LEAST_GAIN):
            break
    if explain and tensors.blocks:
        remarks.append(_describe_peak(function, tensors, first_peak, target))
        print(*(f"remark: {remark}" for remark in remarks), sep="\n", file=sys.stderr)


def _says_where_a_tensor_lies(op: Operation) -> bool:
    """Fused ops and strips do not keep a result in the memory of its destination.

    That matters for a memory space, and for a result that is itself materialized into.
    """
    model = model_of(op)
    if isinstance(model, NewTensorModel):
        return model.memory_space(op) is not None
    if not isinstance(model, MaterializeModel):
        return False
    maker = op.operands[1].owner
    while isinstance(maker, Operation) and isinstance(model_of(maker), ViewModel):
        maker = maker.operands[0].owner
    if isinstance(maker, Operation):
        return isinstance(model_of(maker), DestinationModel | ControlModel)
    return not isinstance(maker.parent_op(), func.FuncOp) or maker.prev_block is not None


def _lowest_peak(function: Operation, means: Means, target: int) -> int:
    copy = function.clone()
    unheard = IRRewriter(PatternRewriter(last_op_in(copy)))
    tensors = _simplify(copy, FunctionTensors(copy), means, target, unheard, [])
    return choose_strips(tensors, target)[1] if means.strips else max(tensors.peak, target)


def _simplify(
    function: Operation,
    tensors: FunctionTensors,
    means: Means,
    limit: int,
    rewriter: IRRewriter,
    remarks: list[str],
) -> FunctionTensors:
    """Does all but strips where more than `limit` is live, and gives the new estimate."""

    def apply(change: _Change, remark: str) -> FunctionTensors:
        blocks = tensors.blocks.items()
        if not sum(change(live, limit - tensors.around[b], rewriter) for b, live in blocks):
            return tensors
        remarks.append(f"{remark} {describe(function)}")
        return FunctionTensors(function)

    if means.strips:
        tensors = apply(spell_pads, "made pads of insertions into fills in")
    if means.read_through:
        tensors = apply(slice_first, "took slices before elementwise ops of")
        removed = [
            remark
            for block, live in tensors.blocks.items()
            for remark in read_through(live, limit - tensors.around[block], rewriter)
        ]
        remarks += removed
        tensors = FunctionTensors(function) if removed else tensors
    if means.order:
        tensors = apply(reorder, "reordered independent ops of")
    return tensors


def _describe_loop(plan: StripPlan) -> str:
    working = [step.op for step in plan.group.members if step.new]
    heaviest = max(working or plan.group.axes, key=plan.group.arithmetic.__getitem__)
    size, extent = plan.windows[heaviest].size, plan.group.axes[heaviest].extent
    return (
        f"{len(working)} ops run in {plan.count} strips; each takes {size} of the {extent} rows "
        f"in dimension {plan.group.axes[heaviest].results[0]} of {describe(heaviest)}"
    )


def _describe_peak(function: Operation, tensors: FunctionTensors, was: int, target: int) -> str:
    # Of a loop and the op within it, the inner one comes last.
    block = [
        b for b, live in tensors.blocks.items() if tensors.around[b] + live.peak >= tensors.peak
    ][-1]
    live = tensors.blocks[block]
    position = live.during.index(live.peak)
    held = live.live_at(position)
    parts = [f"{memory.value.type} ({memory.bytes})" for memory in held[:3]]
    if (rest := tensors.peak - sum(memory.bytes for memory in held[:3])) > 0:
        parts.append(f"{rest} bytes of others")
    parts = parts or ["no tensor of its own"]
    missed = f", above the target of {target}" if 0 < target < tensors.peak else ""
    return (
        f"the estimated peak of {describe(function)} went from {was} to {tensors.peak} bytes"
        f"{missed}; it is now at {describe(live.steps[position].op)}, with {', '.join(parts)}"
    )
