"""Goes through one function in order, and decides where each tensor is held."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import cast

from xdsl.dialects.builtin import (
    ComplexType,
    DenseIntOrFPElementsAttr,
    IntegerType,
    Signedness,
    VectorType,
)
from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufferization.compat.errors import BufferizationError
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import arith, func, scf, tensor, vector
from xdsl_bufferization.interfaces import (
    Access,
    BufferType,
    ChoiceModel,
    DestinationModel,
    LoopModel,
    Model,
    NewTensorModel,
    ViewModel,
)
from xdsl_bufferization.interfaces.control import CallModel, ControlModel
from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.models.arith import ConstantModel
from xdsl_bufferization.models.bufferization import (
    DeallocTensorModel,
    MaterializeModel,
    ToBufferModel,
    ToTensorModel,
)
from xdsl_bufferization.models.tensor import InsertSliceModel
from xdsl_bufferization.models.vector import TransferWriteModel
from xdsl_bufferization.transforms.one_shot_bufferize._borders import Borders
from xdsl_bufferization.transforms.one_shot_bufferize._flows import Flows, keeps_to_own_slices
from xdsl_bufferization.transforms.one_shot_bufferize._memory import (
    SEPARATE,
    UNDEFINED,
    Held,
    Recipe,
    Root,
    separate,
)
from xdsl_bufferization.transforms.one_shot_bufferize._plan import Cause, Summary
from xdsl_bufferization.transforms.one_shot_bufferize._program import Event, Program
from xdsl_bufferization.transforms.one_shot_bufferize._scratch import reuse_scratch
from xdsl_bufferization.transforms.one_shot_bufferize._writes import Tensors


class Sweep:
    """One attempt at a plan. If a guess turns out wrong, `run` says so, and it is done again."""

    def __init__(
        self,
        program: Program,
        summary_of: Callable[[Operation], Summary],
        widen: Callable[[Operation, int, BufferType], bool],
        guesses: "Guesses",
    ) -> None:
        """`widen` asks the callee of a call to take another layout for an operand."""
        self.program, self.options, self.order = program, program.options, program.order
        self.tensors = Tensors(program, self._accesses)
        self.flows = Flows(self.tensors, guesses.carried_types, guesses.attempts > 2)
        self.borders = Borders(self.tensors, guesses.copied_inputs)
        self._summary_of, self._widen, self._guesses = summary_of, widen, guesses

    def run(self) -> bool:
        tensors, models, jumps = self.tensors, self.program.models, self.program.jumps
        for position, event, node in self.program.events:
            tensors.position = position
            if event is Event.OP:
                self._visit(cast(Operation, node), models.get(cast(Operation, node)))
            elif event is Event.LOOP_END:
                self.flows.close_loop(cast(Block, node))
            elif node in jumps:
                self.flows.arrive(jumps[node])
            elif isinstance(node, scf.ForallOp):
                self.flows.leave_forall(node)
            elif isinstance(node, Block):
                if isinstance(owner := node.parent_op(), scf.ForallOp) and owner in models:
                    self.flows.enter_forall(node, owner)
                else:
                    self.borders.define_unknown(node.args, cast(Operation, owner))
        holds = self.borders.inputs_stay_unchanged() and not self.flows.must_repeat
        if tensors.missed_rescues and self._guesses.attempts == 1:
            # Only once, which keeps the number of attempts small.
            self._guesses.rescues = tensors.missed_rescues
            return False
        # `bufferize` plans scratch buffers later, and better.
        if holds and not (self.options.whole_program or tensors.always_copy):
            reuse_scratch(tensors, self.flows.on_credit)
        return holds

    def _accesses(self, op: Operation) -> Sequence[Access]:
        """Here a value that is handed on is read, and a loop's initial value may be written."""
        model, count = self.program.models.get(op), len(operands_of(op))
        if isinstance(op, scf.ForallOp) and model is not None:
            own = [keeps_to_own_slices(self.program, shared) for shared in op.shared_outputs]
            last = [Access.UPDATE if in_place else Access.READ for in_place in own]
            return [Access.READ] * (count - len(own)) + last
        if model is None or isinstance(model, ControlModel | ChoiceModel | ToBufferModel):
            return [Access.UPDATE if isinstance(model, LoopModel) else Access.READ] * count
        if isinstance(model, CallModel):
            summary = self._summary_of(op)
            return [Access.READ] * (count - len(summary.parameters)) + [
                (Access.UPDATE if i in summary.writes else Access.READ)
                if i in summary.reads
                else (Access.OVERWRITE if i in summary.writes else Access.NONE)
                for i in range(len(summary.parameters))
            ]
        if type(op) is tensor.ParallelInsertSliceOp:
            return [Access.READ] + [Access.NONE] * (count - 1)
        return model.accesses(op)

    def _visit(self, op: Operation, model: Model | None) -> None:
        tensors = self.tensors
        for index, value in enumerate(operands_of(op)):
            if is_tensor(value):
                if value not in tensors.plan.held:
                    raise BufferizationError.at(op, "uses a tensor that is not defined before it.")
                if tensors.spoiled and (cause := tensors.spoiled.get((op, index))):
                    tensors.move((op, index), cause)
        for value, cause in self._guesses.rescues.get(op, {}).items():
            tensors.rescue(op, value, cause)
        if model is None:
            self.borders.visit_unknown(op)
        elif isinstance(model, DestinationModel):
            if type(op) is not tensor.ParallelInsertSliceOp:
                self._destinations(op, model)
        elif isinstance(model, ViewModel):
            if is_tensor(op.results[0]) and op.results[0] not in tensors.plan.held:
                self._view_of_copy(op, model)
        elif isinstance(model, NewTensorModel):
            self._new_tensor(op, model)
        elif isinstance(model, ConstantModel):
            buffer_type = self.options.buffer_type(op.results[0].type, op)
            held = separate(buffer_type, tensors.position, "it is a constant")
            held.recipe = _splat_of(op)
            tensors.define(op.results[0], held)
        elif isinstance(model, ChoiceModel):
            (held,) = self.flows.merge([[(op, index)] for index in model.choices(op)])
            tensors.define(op.results[0], held)
        elif isinstance(model, CallModel):
            self._call(op)
        elif isinstance(model, ToTensorModel):
            self.borders.visit_to_tensor(op)
        elif isinstance(model, ToBufferModel):
            self.borders.visit_to_buffer(op)
        elif isinstance(model, DeallocTensorModel):
            self._release(op)

    def _release(self, op: Operation) -> None:
        """Frees a whole local buffer that nothing needs. Any other is left to deallocation."""
        held = self.tensors.operand(op, 0)
        root, loop = held.place.root, self.order.loop_around(op)
        root.pool.forget_before(self.tensors.position)
        is_own = (
            self._is_local(root) and not root.read_only and root.born > (loop.start if loop else 0)
        )
        if (
            is_own
            and held.place.parent is None
            and not (root.pool.reads or self.options.whole_program)
        ):
            root.forbid_writes("its buffer has been freed")
        else:
            self.tensors.plan.idle.add(op)

    def _new_tensor(self, op: Operation, model: NewTensorModel) -> None:
        tensors, space = self.tensors, model.memory_space(op)
        if space is None and (first := next(filter(is_tensor, operands_of(op)), None)) is not None:
            space = tensors.plan.held[first].type.space
        buffer_type = self.options.buffer_type(op.results[0].type, op, space)
        if not buffer_type.ranked:
            raise BufferizationError.at(op, "makes a tensor of unknown rank. Give it a rank.")
        held = separate(buffer_type, tensors.position)
        held.recipe = UNDEFINED if model.is_undefined(op) else model.fill_value(op)
        tensors.define(op.results[0], held)

    def _view_of_copy(self, op: Operation, model: ViewModel) -> None:
        cause = Cause((op, 0), "this view needs a contiguous source")
        source = self.tensors.move((op, 0), cause)
        if (view_type := model.view_type(op, source.type)) is None:
            raise BufferizationError.at(op, "has a view_type that refuses the identity layout.")
        self.tensors.define(op.results[0], separate(view_type, self.tensors.position))

    def _destinations(self, op: Operation, model: DestinationModel) -> None:
        tensors, operands = self.tensors, operands_of(op)
        indices = [index for index in model.destinations(op) if is_tensor(operands[index])]
        results = [result for result in op.results if is_tensor(result)]
        if len(results) != len(indices):
            raise BufferizationError.at(op, "needs one tensor result for each tensor destination.")
        if indices and isinstance(model, InsertSliceModel):
            self._insertion(op, model)
        elif isinstance(model, MaterializeModel):
            self.borders.visit_materialization(op)
        helds: list[Held] = []
        for index, result in zip(indices, results, strict=True):
            if op in tensors.plan.idle:
                held = tensors.operand(op, index)
            else:
                self._spare_returned_argument(op, index, result)
                held = tensors.write((op, index))
            if len(indices) > 1:
                tensors.pin(op, index, held, tensors.position)
            helds.append(Held(held.place, held.type, _recipe_of(op, model)))
        for result, held in zip(results, helds, strict=True):
            tensors.define(result, held)

    def _insertion(self, op: Operation, model: InsertSliceModel) -> None:
        tensors, slot = self.tensors, (op, 1)
        source, target = tensors.operand(op, 0).place, tensors.operand(op, 1).place
        if source.root is target.root and source.base is target.sliced(model.part(op, 1)).base:
            tensors.plan.idle.add(op)
        elif isinstance(model, MaterializeModel) and not self.options.keep_inputs:
            if (cause := tensors.obstacle(slot, insist=True)) is None:
                tensors.settled.add(slot)
            elif target.root.visible and not self.options.whole_program:
                why = cause.rule or "its old contents are read later"
                raise BufferizationError.at(
                    op, f"cannot write its destination in place: {why}. Use another destination."
                )

    def _spare_returned_argument(self, op: Operation, index: int, result: SSAValue) -> None:
        """The caller must own a result. Computing it in an argument would cost a copy later."""
        tensors, slot = self.tensors, (op, index)
        if not self.options.whole_program or not tensors.operand(op, index).place.root.visible:
            return
        needs_contents = tensors.needs_contents(op, index, tensors.accesses(op)[index])
        if not needs_contents and result in self._returned and slot not in tensors.settled:
            tensors.move(slot, Cause(slot, "the result is returned"))

    @cached_property
    def _returned(self) -> set[SSAValue]:
        """Tensors that a public function returns, as they are or after updates."""
        program = self.program
        if not program.is_public:
            return set()
        pending = [value for op in program.returns for value in operands_of(op)]
        sources: dict[SSAValue, list[SSAValue]] = {}
        for jumps in program.jumps.values():
            for jump in jumps:
                for receiver, value in zip(jump.receivers, jump.values, strict=True):
                    sources.setdefault(receiver, []).append(value)
        found: set[SSAValue] = set()
        while pending:
            if (value := pending.pop()) in found:
                continue
            found.add(value)
            pending += sources.get(value, ())
            model = program.models.get(op := cast(Operation, value.owner))
            if isinstance(model, DestinationModel) and len(op.results) == 1:
                pending += [operands_of(op)[index] for index in model.destinations(op)]
            elif isinstance(model, ViewModel) and model.is_reshape(op):
                pending.append(operands_of(op)[0])
        return found

    def _call(self, op: Operation) -> None:
        tensors, summary = self.tensors, self._summary_of(op)
        first = len(operands_of(op)) - len(summary.parameters)
        for index, wanted in enumerate(summary.parameters, first):
            if wanted is None or (given := tensors.operand(op, index).type).fits(wanted):
                continue
            if not (isinstance(op, func.CallOp) and self._widen(op, index, given)):
                rule = f"the callee takes it as {wanted.memref()}"
                tensors.move((op, index), Cause((op, index), rule), wanted)
        for k in sorted(summary.writes):
            slot = (op, first + k)
            root = tensors.operand(*slot).place.root
            if summary.guessed and self.options.whole_program and not self._is_local(root):
                tensors.move(slot, Cause(slot, "a function without a body may write it"))
            held = tensors.write(slot)
            if slot in tensors.plan.moves:
                held = tensors.move(slot, tensors.plan.moves[slot].cause, summary.parameters[k])
            tensors.pin(*slot, held, tensors.position)
        helds = {
            i: separate(result_type, tensors.position)
            for i, result_type in enumerate(summary.results)
            if result_type is not None
        }
        for i, k in summary.same.items():
            argument = tensors.operand(op, first + k)
            helds[i] = Held(argument.place, argument.type)
        for sharing in summary.sharing:
            hub = Root(tensors.position, "a call may give read-only memory" * sharing.read_only)
            hub.may_be([tensors.operand(op, first + k).place.root for k in sharing.arguments])
            for i in sharing.results:
                helds[i].place.root.may_be([hub])
        for i, held in helds.items():
            tensors.define(op.results[i], held)

    def _is_local(self, root: Root) -> bool:
        """Whether `root` is surely none of the function's arguments."""
        return root.family is SEPARATE and not root.visible and root not in self.flows.on_credit


class Guesses:
    """What the attempts so far have taught about one function."""

    def __init__(self) -> None:
        self.attempts = 0
        self.carried_types: dict[SSAValue, BufferType] = {}
        self.copied_inputs: set[Operation] = set()
        self.rescues: dict[Operation, dict[SSAValue, Cause]] = {}


def _recipe_of(op: Operation, model: DestinationModel) -> Recipe | None:
    """A vectorized fill is a transfer of equal lanes over the whole destination."""
    if not isinstance(model, TransferWriteModel):
        return model.fill_value(op)
    if not model.overwrites(op, 1) or model.part(op, 1) is not None:
        return None
    lanes = operands_of(op)[0].owner
    if type(lanes) is vector.BroadcastOp and not isinstance(lanes.source.type, VectorType):
        return lanes.source
    return _splat_of(lanes) if type(lanes) is arith.ConstantOp else None


def _splat_of(constant: Operation) -> Recipe | None:
    value = constant.properties["value"]
    if not isinstance(value, DenseIntOrFPElementsAttr):
        return None
    elements = cast(DenseIntOrFPElementsAttr, value)
    if not len(elements) or not elements.is_splat():
        return None
    # An `arith.constant` gives no scalar of these types.
    element = elements.get_element_type()
    if isinstance(element, ComplexType) or (
        isinstance(element, IntegerType) and element.signedness.data is not Signedness.SIGNLESS
    ):
        return None
    return next(iter(elements.iter_attrs()))
