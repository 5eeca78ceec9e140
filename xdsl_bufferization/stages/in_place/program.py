"""Finds the tensors of one function, and checks that each op on them can be handled."""

from collections.abc import Iterable
from enum import IntEnum
from functools import cached_property
from typing import cast

from xdsl.dialects.builtin import FunctionType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.order import ProgramOrder
from xdsl_bufferization.analysis.scopes import SCOPES
from xdsl_bufferization.analysis.symbols import symbol_name
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import (
    AwaitModel,
    ChoiceModel,
    ConstantModel,
    DestinationModel,
    GlobalLoadModel,
    Jump,
    Model,
    NewTensorModel,
    SharedOutputsModel,
    TaskModel,
    ToBufferModel,
    ToTensorModel,
    ViewModel,
)
from xdsl_bufferization.interfaces.control import CallModel, ControlModel, landing
from xdsl_bufferization.interfaces.type_models import FUTURE_TYPES
from xdsl_bufferization.interfaces.types import TENSOR_TYPES
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.ir.raw import operands_of, successors_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.stages.in_place.options import InPlaceOptions, refuse_sparse

HANDS_ON = ControlModel()
"""Stands in as the model of terminators that yield or return tensors."""
FILLS_FUTURES, OPENS_FUTURES = Model(), Model()
"""Stand in for the terminator of a task that gives tensors, and for an op that gets those."""

_DEFINE_TENSORS = (
    CallModel,
    ChoiceModel,
    ConstantModel,
    DestinationModel,
    GlobalLoadModel,
    NewTensorModel,
    ToTensorModel,
    ViewModel,
)


class Event(IntEnum):
    """In the order in which those of one position happen."""

    BLOCK = 0
    OP = 1
    LOOP_END = 2
    OP_END = 3


def _has_tensors(values: Iterable[SSAValue]) -> bool:
    return any(type(value.type) in TENSOR_TYPES for value in values)


def _mentions_tensors(block: Block) -> bool:
    ops = block.walk()
    return _has_tensors(block.args) or any(_has_tensors((*op.operands, *op.results)) for op in ops)


def has_tensors(signature: FunctionType) -> bool:
    return any(type(t) in TENSOR_TYPES for t in (*signature.inputs, *signature.outputs))


def holds_tensor(type_: Attribute) -> bool:
    """Whether it is the type of a future tensor."""
    model = FUTURE_TYPES.get(type(type_))
    return model is not None and type(model.content(type_)) in TENSOR_TYPES


class TensorProgram:
    """The ops on tensors in one function or module body. Those that are not in `models` stay."""

    def __init__(self, scope: Operation, calls: CallGraph, options: InPlaceOptions) -> None:
        self.scope, self.calls, self.options = scope, calls, options
        self.order = ProgramOrder(scope, with_unreachable=False)
        self.models: dict[Operation, Model] = {}
        self.jumps: dict[Block | Operation, list[Jump]] = {}
        """The jumps that hand tensors to a block, or to the results of an op."""
        self.loop_of_insertion: dict[Operation, Operation] = {}
        """For each op that inserts into a shared output, its parallel loop."""
        self.returns: list[Operation] = []
        self.events: list[tuple[int, Event, Block | Operation]] = []
        """Where something happens to tensors. The end of a loop names the block that it repeats."""
        self._find_jumps()
        self._find_ops()
        self._find_blocks()
        self.events.sort(key=lambda event: event[:2])

    @cached_property
    def converts_signature(self) -> bool:
        is_function = isinstance(self.scope, func.FuncOp)
        if not (is_function and self.options.function_boundaries):
            return False
        return has_tensors(cast(func.FuncOp, self.scope).function_type)

    @property
    def is_called(self) -> bool:
        return self.calls.is_called(self.scope)

    @property
    def always_copies(self) -> bool:
        options = self.options
        return options.copy_before_write or symbol_name(self.scope) in options.unanalyzed_functions

    @property
    def entry(self) -> Block:
        return cast(Block, self.scope.regions[0].first_block)

    @property
    def has_work(self) -> bool:
        """False where all that remains are the conversions that an earlier run had to leave."""
        if self.converts_signature or any(map(_mentions_tensors, self.order.left_out)):
            return True
        for op, model in self.models.items():
            if isinstance(model, ToBufferModel):
                if not self.stays_tensor(operands_of(op)[0]):
                    return True
            elif not isinstance(model, ToTensorModel) or op.results[0].first_use is None:
                return True
        return False

    @cached_property
    def incoming(self) -> dict[SSAValue, list[tuple[Jump, SSAValue]]]:
        """For each receiver of `jumps`, the values that it may be."""
        found: dict[SSAValue, list[tuple[Jump, SSAValue]]] = {}
        for jumps in self.jumps.values():
            for jump in jumps:
                for receiver, value in zip(jump.receivers, jump.values, strict=True):
                    found.setdefault(receiver, []).append((jump, value))
        return found

    def stays_tensor(self, value: SSAValue) -> bool:
        """Whether `value` is still a tensor after the rewrite."""
        owner = value.owner
        if isinstance(owner, Operation):
            return owner not in self.models
        if owner is self.entry:
            return not self.converts_signature
        model = self.models.get(cast(Operation, owner.parent_op()))
        is_converted = isinstance(model, SharedOutputsModel) or model is OPENS_FUTURES
        return not is_converted and owner not in self.jumps

    def _find_jumps(self) -> None:
        found: list[tuple[Operation, ControlModel]] = []
        unknown_branches = set[Region | None]()
        for op, model in zip(self.order.ops, self.order.models, strict=True):
            if op.regions or successors_of(op):
                if isinstance(model, SharedOutputsModel) and op.results:
                    self.loop_of_insertion.update(dict.fromkeys(model.insertions(op), op))
                if isinstance(model, ControlModel) and self.options.covers(op):
                    found.append((op, model))
                elif any(_has_tensors(block.args) for block in successors_of(op)):
                    unknown_branches.add(op.parent_region())
        for op, model in found:
            if not op.regions and op.parent_region() in unknown_branches:
                continue
            if isinstance(model, SharedOutputsModel) and op.results:
                self.models[op] = model
            for jump in model.jumps(op):
                if jump.op in self.order.position and _has_tensors(jump.receivers):
                    self.jumps.setdefault(landing(jump), []).append(jump)
                    self.models[op] = model
                    self.models.setdefault(jump.op, HANDS_ON)

    def _find_ops(self) -> None:
        order, models = self.order, self.models
        for op, model in zip(order.ops, order.models, strict=True):
            values = [*operands_of(op), *op.results]
            if op.regions and type(op) not in SCOPES:
                values += [a for r in op.regions if r.first_block for a in r.first_block.args]
            if op in models:
                if op.regions:
                    self.events.append((order.end(op), Event.OP_END, op))
            elif not _has_tensors(values):
                continue
            elif (model := self._model_to_use(op, model)) is not None:
                models[op] = model
                for result in op.results:
                    refuse_sparse(result.type, op)
            self.events.append((order.position[op], Event.OP, op))

    def _model_to_use(self, op: Operation, model: Model | None) -> Model | None:
        """`model` if `op` is to be bufferized, and `None` if it may stay."""
        options, parent = self.options, cast(Operation, op.parent_op())
        if type(op) is func.ReturnOp and parent is self.scope:
            self.returns.append(op)
            return HANDS_ON if options.function_boundaries else None
        if isinstance(model, CallModel) and not options.function_boundaries:
            return None
        if op in self.loop_of_insertion:
            return model if self.loop_of_insertion[op] in self.models else None
        if not options.covers(op):
            return None
        if self._opens_futures(op, model):
            return OPENS_FUTURES
        ends_task = op.next_op is None and isinstance(model_of(parent), TaskModel)
        if ends_task and self._has_futures(parent.results):
            return FILLS_FUTURES
        if isinstance(model, ControlModel):
            if not _has_tensors(op.results) and not successors_of(op):
                return model
        elif isinstance(model, _DEFINE_TENSORS) or (model and not _has_tensors(op.results)):
            return model
        elif op.next_op is None and parent is not self.scope and not options.covers(parent):
            return None  # A terminator stays with its op.
        if options.allow_unknown_ops or (options.dialects and successors_of(op) and model):
            return None
        raise BufferizationError.at(
            op,
            "works on tensors, but has no model that says how to bufferize it. Lower it first, "
            "give it one with xdsl_bufferization.interfaces.register_model, or keep it on tensors "
            "with one-shot-bufferize{allow-unknown-ops}.",
        )

    def _opens_futures(self, op: Operation, model: Model | None) -> bool:
        if not isinstance(model, AwaitModel | TaskModel) or _has_tensors(operands_of(op)):
            return False
        return self._has_futures(operands_of(op))

    def _has_futures(self, values: Iterable[SSAValue]) -> bool:
        return any(holds_tensor(v.type) and self.options.covers_future(v.type) for v in values)

    def _find_blocks(self) -> None:
        for block, loop in self.order.loop_of.items():
            if block is self.entry or not _has_tensors(block.args):
                continue
            self.events.append((self.order.position[block], Event.BLOCK, block))
            if any(map(self.order.is_backward, self.jumps.get(block, ()))):
                assert loop is not None, "only a LoopModel may jump backwards"
                self.events.append((loop.end, Event.LOOP_END, block))
