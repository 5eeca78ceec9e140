"""Goes through one function in order, and decides which memory each tensor gets."""

from collections.abc import Callable, Sequence
from typing import cast

from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufferization.interfaces import (
    Access,
    ChoiceModel,
    ConstantModel,
    DestinationModel,
    FreeTensorModel,
    GlobalLoadModel,
    GlobalStoreModel,
    InsertSliceModel,
    LoopModel,
    MaterializeModel,
    Model,
    NewTensorModel,
    SharedOutputsModel,
    TaskModel,
    ToBufferModel,
    ToTensorModel,
    ViewModel,
)
from xdsl_bufferization.interfaces.control import CallModel, ControlModel
from xdsl_bufferization.interfaces.types import STORAGE_OF, is_tensor
from xdsl_bufferization.ir.constants import splat_element
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.stages.in_place.boundary.buffers import TensorBufferBoundary
from xdsl_bufferization.stages.in_place.boundary.destinations import MaterializationTargets
from xdsl_bufferization.stages.in_place.boundary.global_tensors import GlobalTensors
from xdsl_bufferization.stages.in_place.boundary.inputs import ExternalInputs
from xdsl_bufferization.stages.in_place.boundary.materialization import Materializations
from xdsl_bufferization.stages.in_place.boundary.unknown_ops import UnknownOps
from xdsl_bufferization.stages.in_place.calls import Widen, accesses_of_call, visit_call
from xdsl_bufferization.stages.in_place.control_flow import TensorFlow
from xdsl_bufferization.stages.in_place.futures import define_contents, fill_futures
from xdsl_bufferization.stages.in_place.memory import BufferAssignment, new_root
from xdsl_bufferization.stages.in_place.new_tensors import visit_new_tensors
from xdsl_bufferization.stages.in_place.plan import CopyReason, RetryState
from xdsl_bufferization.stages.in_place.program import (
    FILLS_FUTURES,
    OPENS_FUTURES,
    Event,
    TensorProgram,
)
from xdsl_bufferization.stages.in_place.results import FunctionResults
from xdsl_bufferization.stages.in_place.scratch import reuse_scratch
from xdsl_bufferization.stages.in_place.shapes import TensorShapes
from xdsl_bufferization.stages.in_place.shared_outputs import SharedOutputs, accesses_of_loop
from xdsl_bufferization.stages.in_place.state import InPlaceState
from xdsl_bufferization.stages.in_place.summaries import TensorSummary
from xdsl_bufferization.stages.in_place.unit_facts import UnitFacts
from xdsl_bufferization.stages.in_place.views import may_repeat_elements
from xdsl_bufferization.stages.in_place.writes import InPlaceWrites


class InPlaceSweep:
    """One attempt at a plan. If an assumption turns out wrong, another attempt follows."""

    def __init__(
        self,
        program: TensorProgram,
        unit: UnitFacts,
        summary_of: Callable[[Operation], TensorSummary],
        widen: Widen,
        retry: RetryState,
    ) -> None:
        self.program, self._unit = program, unit
        self._summary_of, self._widen = summary_of, widen
        self.state = state = InPlaceState(program, retry, self._accesses)
        self.inputs = inputs = ExternalInputs(state)
        self.unknown_ops = UnknownOps(state)
        self.targets = MaterializationTargets(program, unit.updates)
        shapes = TensorShapes(program)
        self._writes = writes = InPlaceWrites(state)
        self._flow = TensorFlow(state, writes, shapes)
        self._shared_outputs = SharedOutputs(state, self._flow)
        self._buffers = TensorBufferBoundary(
            state, writes, inputs, lambda: unit.aliases.of(program.scope)
        )
        self._materializations = Materializations(state, writes, inputs, self.targets)
        self._globals = GlobalTensors(state, inputs, unit.globals)
        self.results = FunctionResults(state, self._flow, inputs, shapes)

    def run(self) -> bool:
        """Whether the plan holds."""
        state, program = self.state, self.program
        for position, event, node in program.events:
            state.position = position
            if event is Event.OP:
                self._visit(cast(Operation, node), program.models.get(cast(Operation, node)))
            elif event is Event.LOOP_END:
                self._flow.close_loop(cast(Block, node))
            elif node in program.jumps:
                self._flow.arrive(program.jumps[node])
            elif isinstance(node, Block):
                self._enter_block(node)
            elif isinstance(model := program.models[node], SharedOutputsModel):
                self._shared_outputs.leave(node, model)
        self._check_assumptions()
        if state.must_retry:
            return False
        if program.options.policies.reuse_loop_scratch and not program.always_copies:
            reuse_scratch(state)
        return True

    def _check_assumptions(self) -> None:
        state = self.state
        self._materializations.finish(self._flow.initial_of)
        self._buffers.finish()
        self._globals.finish()
        self.results.return_in_donated_arguments()
        # This one only saves bytes, so it gets no more than one further attempt.
        if self._writes.conflicts.better_copied_earlier and state.retry.attempts == 1:
            state.retry.copied_first = self._writes.conflicts.better_copied_earlier
            state.must_retry = True

    def _accesses(self, op: Operation) -> Sequence[Access]:
        """Here a value that is handed on is read, and a loop's initial value may be written."""
        model, count = self.program.models.get(op), len(operands_of(op))
        if isinstance(model, SharedOutputsModel):
            return accesses_of_loop(self.program, op, model)
        if isinstance(model, LoopModel):
            return [Access.UPDATE] * count
        if model is None or isinstance(model, ControlModel | ChoiceModel | ToBufferModel):
            return [Access.READ] * count
        if isinstance(model, CallModel):
            return accesses_of_call(op, self._summary_of(op))
        if op in self.program.loop_of_insertion:
            return [Access.READ] + [Access.NONE] * (count - 1)
        return model.accesses(op)

    def _enter_block(self, block: Block) -> None:
        """For one that no jump hands tensors to."""
        owner = cast(Operation, block.parent_op())
        if isinstance(model := self.program.models.get(owner), SharedOutputsModel):
            self._shared_outputs.enter(owner, model)
        elif model is OPENS_FUTURES:
            define_contents(self.state, owner, block.args)
        else:
            self.unknown_ops.define(block.args, owner)

    def _visit(self, op: Operation, model: Model | None) -> None:
        state = self.state
        tensors = [index for index, value in enumerate(operands_of(op)) if is_tensor(value)]
        for index in tensors:
            if operands_of(op)[index] not in state.plan.assignments:
                raise BufferizationError.at(op, "uses a tensor that is not defined before it.")
            if type(operands_of(op)[index].type) in STORAGE_OF:
                self.unknown_ops.refuse_conversion(op, index)
            if state.needs_refill and (reason := state.needs_refill.get((op, index))):
                state.put_out_of_place((op, index), reason)
        for value, reason in state.retry.copied_first.get(op, {}).items():
            state.copy_reader_first(op, value, reason)
        if isinstance(model, TaskModel) and model.is_asynchronous(op):
            self._visit_task(op, model, tensors)
        else:
            self._dispatch(op, model)

    def _dispatch(self, op: Operation, model: Model | None) -> None:
        state = self.state
        if model is None:
            self.unknown_ops.visit(op)
        elif isinstance(model, DestinationModel):
            if op not in self.program.loop_of_insertion:
                self._visit_destinations(op, model)
        elif isinstance(model, ViewModel):
            if is_tensor(op.results[0]) and op.results[0] not in state.plan.assignments:
                self._visit_view_of_copy(op, model)
        elif isinstance(model, NewTensorModel):
            visit_new_tensors(state, op, model, self._unit.updates)
        elif isinstance(model, ConstantModel):
            buffer_type = state.options.buffer_type(op.results[0].type, op)
            assignment = new_root(buffer_type, state.position, "it is a constant")
            assignment.fill = splat_element(model.value(op))
            state.define(op.results[0], assignment)
        elif isinstance(model, ChoiceModel):
            (assignment,) = self._flow.merge([[(op, index)] for index in model.choices(op)])
            state.define(op.results[0], assignment)
        elif isinstance(model, CallModel):
            visit_call(state, self._writes, op, self._summary_of(op), self._widen)
        elif isinstance(model, ToTensorModel):
            self._buffers.visit_to_tensor(op, model)
        elif isinstance(model, ToBufferModel):
            self._buffers.visit_to_buffer(op, model)
        elif isinstance(model, GlobalLoadModel):
            self._globals.visit_load(op)
        elif isinstance(model, GlobalStoreModel):
            self._globals.visit_store(op)
        elif isinstance(model, FreeTensorModel):
            self._visit_free(op)
        elif model is FILLS_FUTURES:
            fill_futures(state, op)
        elif model is OPENS_FUTURES:
            define_contents(state, op, op.results)

    def _visit_task(self, op: Operation, model: TaskModel, tensors: list[int]) -> None:
        """The op goes on with the memory of its operands, so it cannot be given a temporary."""
        state = self.state
        for index in model.dense_operands(op):
            if index in tensors and not state.operand(op, index).type.is_identity:
                state.copy_because((op, index), "its op needs the identity layout")
        self._dispatch(op, model)
        for index in tensors:
            state.retain((op, index), state.order.task_end(op, state.position - 1))

    def _visit_free(self, op: Operation) -> None:
        """Frees a whole local buffer that nothing needs. Any other is left to deallocation."""
        state = self.state
        subset, loop = state.operand(op, 0).subset, state.order.loop_around(op)
        root = subset.root
        root.alias_set.forget_reads_before(state.position)
        is_own = state.is_local(root) and not root.why_read_only
        is_of_this_iteration = root.made_at > (loop.start if loop else 0)
        is_dead = subset.parent is None and not root.alias_set.reads
        if (
            state.options.policies.free_at_dealloc_tensor
            and is_own
            and is_of_this_iteration
            and is_dead
        ):
            root.forbid_writes("its buffer has been freed")
        else:
            state.plan.no_ops.add(op)

    def _visit_view_of_copy(self, op: Operation, model: ViewModel) -> None:
        state, operand = self.state, (op, 0)
        reason = CopyReason(operand, "this view needs a contiguous source")
        source = state.put_out_of_place(operand, reason)
        if (view_type := model.view_type(op, source.type)) is None:
            raise BufferizationError.at(op, "has a view_type that refuses the identity layout.")
        view = new_root(view_type, state.position)
        view.subset.repeats_elements = may_repeat_elements(op, model, view_type)
        state.define(op.results[0], view)

    def _visit_destinations(self, op: Operation, model: DestinationModel) -> None:
        state, operands = self.state, operands_of(op)
        indices = [index for index in model.destinations(op) if is_tensor(operands[index])]
        results: list[SSAValue] = [result for result in op.results if is_tensor(result)]
        if len(results) != len(indices):
            raise BufferizationError.at(op, "needs one tensor result for each tensor destination.")
        if isinstance(model, MaterializeModel):
            if indices:
                self._materializations.visit(op)
            else:
                self._buffers.visit_copy_to_buffer(op)
        elif indices and isinstance(model, InsertSliceModel) and self._is_inserted_already(op):
            state.plan.no_ops.add(op)
        fill = model.uniform_value(op) if indices else None
        assignments: list[BufferAssignment] = []
        for index, result in zip(indices, results, strict=True):
            if op in state.plan.written_through:
                memory = state.operand(op, 0)
            elif op in state.plan.no_ops:
                memory = state.operand(op, index)
            else:
                if (op, index) not in self._writes.granted:
                    self.results.keep_out_of_arguments((op, index), result)
                memory = self._writes.write((op, index))
            # linalg.generic outs(%t, %t): the two results need two buffers.
            if len(indices) > 1:
                state.pin((op, index), state.position)
            assignments.append(BufferAssignment(memory.subset, memory.type, fill))
        for result, assignment in zip(results, assignments, strict=True):
            state.define(result, assignment)

    def _is_inserted_already(self, op: Operation) -> bool:
        """Whether the source was computed in the very slice that it goes to."""
        source, destination = (self.state.operand(op, index).subset for index in (0, 1))
        if source.root is not destination.root:
            return False
        return source.base is destination.sliced(self.program.models[op].part(op, 1)).base
