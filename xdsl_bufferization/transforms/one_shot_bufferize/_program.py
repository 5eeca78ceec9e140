"""Finds the tensors of one function, and checks that each op on them can be handled."""

from collections.abc import Iterable
from enum import IntEnum
from functools import cached_property
from typing import cast

from xdsl.dialects.builtin import FunctionType
from xdsl.ir import Block, Operation, Region, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.call_graph import is_public
from xdsl_bufferization.analysis.order import SCOPES, ProgramOrder
from xdsl_bufferization.compat.errors import BufferizationError
from xdsl_bufferization.compat.raw_ir import operands_of, successors_of
from xdsl_bufferization.dialects import func, scf, tensor
from xdsl_bufferization.interfaces import (
    ChoiceModel,
    DestinationModel,
    Jump,
    Model,
    NewTensorModel,
    ViewModel,
)
from xdsl_bufferization.interfaces.control import CallModel, ControlModel
from xdsl_bufferization.interfaces.types import TENSOR_TYPES
from xdsl_bufferization.models.arith import ConstantModel
from xdsl_bufferization.models.bufferization import ToBufferModel, ToTensorModel
from xdsl_bufferization.models.control_flow import ForallModel
from xdsl_bufferization.transforms.carried_values import landing
from xdsl_bufferization.transforms.one_shot_bufferize._options import Options

HANDS_ON = ControlModel()
"""Stands in as the model of terminators that yield or return tensors."""

_DEFINE_TENSORS = (
    CallModel,
    ChoiceModel,
    ConstantModel,
    DestinationModel,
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


class Program:
    """The ops on tensors in one function or module body. Those without a model here stay."""

    def __init__(
        self, scope: Operation, options: Options, is_called: bool, globals_vary: bool
    ) -> None:
        self.scope, self.options, self.is_called = scope, options, is_called
        self.globals_vary = globals_vary
        """Whether the module has a global buffer that is no constant."""
        self.order = ProgramOrder(scope, with_unreachable=False)
        self.converts_signature = (
            options.function_boundaries
            and isinstance(scope, func.FuncOp)
            and has_tensors(scope.function_type)
        )
        self.models: dict[Operation, Model] = {}
        self.jumps: dict[Block | Operation, list[Jump]] = {}
        """The jumps that hand tensors to a block, or to the results of an op."""
        self.returns: list[Operation] = []
        self.events: list[tuple[int, Event, Block | Operation]] = []
        """Where something happens to tensors. The end of a loop names the block that it repeats."""
        self._find_jumps()
        self._find_ops()
        self._find_blocks()
        self.events.sort(key=lambda event: event[:2])

    @cached_property
    def aliases(self) -> Aliases:
        """Of the buffers that the input already has."""
        return Aliases(self.scope)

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

    @property
    def is_public(self) -> bool:
        return is_public(self.scope)

    def stays_tensor(self, value: SSAValue) -> bool:
        """Whether `value` is still a tensor after the rewrite."""
        owner = value.owner
        if isinstance(owner, Operation):
            return owner not in self.models
        if owner is self.scope.regions[0].first_block:
            return not self.converts_signature
        shared = isinstance(self.models.get(cast(Operation, owner.parent_op())), ForallModel)
        return not shared and owner not in self.jumps

    def is_backward(self, jump: Jump) -> bool:
        position = self.order.position
        return jump.target is not None and position[jump.target] < position[jump.op]

    def _find_jumps(self) -> None:
        found: list[tuple[Operation, ControlModel]] = []
        unknown_branches = set[Region | None]()
        for op, model in zip(self.order.ops, self.order.models, strict=True):
            if op.regions or successors_of(op):
                if isinstance(model, ControlModel) and self.options.covers(op):
                    found.append((op, model))
                elif any(_has_tensors(block.args) for block in successors_of(op)):
                    unknown_branches.add(op.parent_region())
        for op, model in found:
            if not op.regions and op.parent_region() in unknown_branches:
                continue
            if isinstance(model, ForallModel) and op.results:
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
            elif (model := self._usable(op, model)) is not None:
                models[op] = model
            self.events.append((order.position[op], Event.OP, op))

    def _usable(self, op: Operation, model: Model | None) -> Model | None:
        """`model` if `op` is to be bufferized, and `None` if it may stay."""
        options, parent = self.options, cast(Operation, op.parent_op())
        if type(op) is func.ReturnOp and parent is self.scope:
            self.returns.append(op)
            return HANDS_ON if options.function_boundaries else None
        if isinstance(model, CallModel) and not options.function_boundaries:
            return None
        if type(op) is tensor.ParallelInsertSliceOp and type(parent) is scf.InParallelOp:
            return model if parent.parent_op() in self.models else None
        if not options.covers(op):
            return None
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

    def _find_blocks(self) -> None:
        entry = self.scope.regions[0].first_block
        for block, loop in self.order.loop_of.items():
            if block is entry or not _has_tensors(block.args):
                continue
            self.events.append((self.order.position[block], Event.BLOCK, block))
            if any(map(self.is_backward, self.jumps.get(block, ()))):
                assert loop is not None, "only a LoopModel may jump backwards"
                self.events.append((loop.end, Event.LOOP_END, block))
