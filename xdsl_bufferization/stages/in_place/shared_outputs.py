"""Parallel loops whose iterations insert slices into shared tensors, such as `scf.forall`.

An iteration must not see the insertions of the others. So the body works in the output only if it
keeps to the slices that it inserts. Otherwise it reads the initial tensor, and the insertions go to
a copy:

    scf.forall (%i) in (8) shared_outs(%o = %t) {
      %mine = tensor.extract_slice %o[%i] [1] [1]     // in place
      %first = tensor.extract %o[%c0]                 // iteration 0 may have written this already
      ...
      scf.forall.in_parallel { tensor.parallel_insert_slice %new into %o[%i] [1] [1] }
    }
"""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.analysis.slices import Ranges, contains, ranges_of
from xdsl_bufferization.interfaces import Access, Jump, SharedOutputsModel, ViewModel
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.rewriting.carried_values import remove_receivers
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.in_place.control_flow import TensorFlow
from xdsl_bufferization.stages.in_place.memory import BufferAssignment, Subset
from xdsl_bufferization.stages.in_place.plan import OpOperand
from xdsl_bufferization.stages.in_place.program import TensorProgram
from xdsl_bufferization.stages.in_place.state import InPlaceState
from xdsl_bufferization.stages.in_place.tensor_buffers import TensorBuffers

_FEW = 8
"""Among more insertions than this, slices are not compared pair by pair."""


def _initial_operands(loop: Operation) -> list[OpOperand]:
    count = len(operands_of(loop))
    return [(loop, index) for index in range(count - len(loop.results), count)]


def accesses_of_loop(
    program: TensorProgram, loop: Operation, model: SharedOutputsModel
) -> Sequence[Access]:
    accesses = [Access.READ] * (len(operands_of(loop)) - len(loop.results))
    for shared in model.shared_outputs(loop):
        accesses.append(Access.UPDATE if _keeps_to_own_slices(program, shared) else Access.READ)
    return accesses


def _keeps_to_own_slices(program: TensorProgram, shared: SSAValue) -> bool:
    """Whether an iteration touches only the parts of `shared` that it inserts."""
    inserted: list[Ranges | None] = []
    touched: list[Ranges | None] = []
    for use in shared.uses:
        op, model = use.operation, program.models.get(use.operation)
        if model is None:
            return False
        part = model.slice(op) if isinstance(model, ViewModel) else model.part(op, use.index)
        ranges = None if part is None else ranges_of(part)
        if op in program.loop_of_insertion and use.index == 1:
            inserted.append(ranges)
        elif isinstance(model, ViewModel) or model.accesses(op)[use.index] is Access.READ:
            touched.append(ranges)
        elif model.accesses(op)[use.index] is not Access.NONE:
            touched.append(None)
    exact = set(inserted)
    if None in exact:
        return True
    first_few = cast(list[Ranges], inserted[:_FEW])
    return all(
        part in exact or (part is not None and any(contains(own, part) for own in first_few))
        for part in touched
    )


class SharedOutputs:
    """The analysis."""

    def __init__(self, state: InPlaceState, flow: TensorFlow) -> None:
        self._state, self._flow = state, flow
        self._outputs: dict[SSAValue, BufferAssignment] = {}

    def enter(self, loop: Operation, model: SharedOutputsModel) -> None:
        state = self._state
        pairs = zip(model.shared_outputs(loop), _initial_operands(loop), strict=True)
        for shared, operand in pairs:
            self._outputs[shared] = self._flow.assume_own_buffer(shared, [operand])
            if state.accesses(loop)[operand[1]] is Access.UPDATE:
                state.plan.stationary[shared] = operand
                state.define(shared, self._outputs[shared])
            else:
                initial = state.plan.assignments[operands_of(loop)[operand[1]]]
                state.pin(operand, state.order.end(loop), initial)
                state.define(shared, BufferAssignment(initial.subset, initial.type))
                state.copy_because(operand, "iterations read parts that others may write")

    def leave(self, loop: Operation, model: SharedOutputsModel) -> None:
        state, operands = self._state, _initial_operands(loop)
        self._decide_insertions(model.insertions(loop))
        outer, start = state.order.loop_around(loop), state.order.position[loop]
        self._flow.check_entry(operands, [True] * len(operands), start, outer.start if outer else 0)
        for result, operand in zip(loop.results, operands, strict=True):
            output = state.operand(*operand)
            state.define(result, BufferAssignment(output.subset, output.type))

    def _decide_insertions(self, insertions: Sequence[Operation]) -> None:
        """They run one by one, so none may overwrite the source of another."""
        state = self._state
        targets: dict[Operation, Subset] = {}
        for op in insertions:
            output = self._outputs[operands_of(op)[1]]
            targets[op] = output.subset.sliced(state.program.models[op].part(op, 1))
        copied_to = [
            target
            for op, target in targets.items()
            if state.operand(op, 0).subset.base is not target.base
        ]
        overwritten = {target.root.alias_set for target in copied_to}
        for op, target in targets.items():
            source = state.operand(op, 0).subset
            may_be_overwritten = source.root.alias_set in overwritten
            if may_be_overwritten and (
                len(copied_to) > _FEW or any(map(source.overlaps, copied_to))
            ):
                state.copy_because((op, 0), "an insertion overwrites it")
            elif source.base is target.base:
                state.plan.no_ops.add(op)


class SharedOutputsRewrite:
    def __init__(self, buffers: TensorBuffers) -> None:
        self._buffers = buffers
        self._loops: list[tuple[Operation, SharedOutputsModel]] = []
        self._outputs: dict[SSAValue, SSAValue] = {}
        self._pending: dict[Operation, Sequence[Operation]] = {}

    def enter(self, loop: Operation, model: SharedOutputsModel, given: list[SSAValue]) -> None:
        """`given` are the loop's operands as buffers."""
        buffers = self._buffers
        self._loops.append((loop, model))
        self._pending[loop] = model.insertions(loop)
        for shared, (_, index), result in zip(
            model.shared_outputs(loop), _initial_operands(loop), loop.results, strict=True
        ):
            output = self._outputs[shared] = given[index]
            works_in_output = shared in buffers.plan.stationary
            buffers.assign(shared, output if works_in_output else buffers.of(loop.operands[index]))
            buffers.assign(result, output)

    def insert(self, loop: Operation) -> None:
        """Builds all the insertions of `loop`, once. The copies of their sources come first."""
        buffers = self._buffers
        operands_by_op = {op: buffers.operands(op) for op in self._pending.pop(loop, ())}
        for op, operands in operands_by_op.items():
            if op not in buffers.plan.no_ops:
                operands[1] = self._outputs[operands_of(op)[1]]
                buffers.program.models[op].bufferize(op, operands, buffers.builder_outside(op))

    def drop_shared_outputs(self, rewriter: IRRewriter) -> None:
        """Call it when the ops on tensors have been erased."""
        for loop, model in self._loops:
            shared = model.shared_outputs(loop)
            entry = Jump(loop, loop.regions[0].block, _initial_operands(loop)[0][1], shared)
            remove_receivers(rewriter, [entry], set(shared))
            rewriter.set_results(loop, ())
