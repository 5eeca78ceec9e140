"""Follows the destination of a materialization back to the memory from outside that it names.

func.func @f(%state: tensor<8xf32>, ...) {
  %half = tensor.extract_slice %state[0] [4] [1]
  bufferization.materialize_in_destination %new in %half    // a view of the buffer of %state
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, cast

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.updates import Updates
from xdsl_bufferization.interfaces import (
    ChoiceModel,
    LoopModel,
    MaterializeModel,
    ToTensorModel,
    ViewModel,
)
from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.ir.graphs import reachable
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.stages.in_place.plan import MemoryPath
from xdsl_bufferization.stages.in_place.program import TensorProgram


class NamedMemory(NamedTuple):
    input: SSAValue
    """An argument, or the result of a `to_tensor`."""
    path: MemoryPath
    is_direct: bool
    """No loop or update lies between the two, which could have moved to a copy."""


class MaterializationTargets:
    def __init__(self, program: TensorProgram, updates: Updates) -> None:
        self._program, self._updates = program, updates
        self._named: dict[SSAValue, NamedMemory | None] = {}

    def memory_named_by(self, destination: SSAValue) -> NamedMemory | None:
        """`None` where that is local memory, or depends on control flow."""
        chain: list[SSAValue] = []
        value: SSAValue | None = destination
        while value is not None and value not in self._named:
            if self._is_input(value):
                self._named[value] = NamedMemory(value, MemoryPath(value), is_direct=True)
            else:
                chain.append(value)
                value = self._previous(value)
        named = None if value is None else self._named[value]
        for value in reversed(chain):
            model = self._program.models.get(cast(Operation, value.owner))
            if named is not None and isinstance(model, ViewModel):
                named = named._replace(path=MemoryPath(value, named.path))
            elif named is not None and not isinstance(model, MaterializeModel):
                named = named._replace(is_direct=False)
            self._named[value] = named
        return self._named[destination]

    def _is_input(self, value: SSAValue) -> bool:
        model = self._program.models.get(cast(Operation, value.owner))
        return value.owner is self._program.entry or isinstance(model, ToTensorModel)

    def _previous(self, value: SSAValue) -> SSAValue | None:
        """The tensor that `value` is a view or an updated form of."""
        if isinstance(value, BlockArgument):
            return self._initial_value(value)
        result = cast(OpResult, value)
        operands = operands_of(result.op)
        if isinstance(self._program.models.get(result.op), ViewModel):
            return None if any(map(is_tensor, operands[1:])) else operands[0]
        updated = self._updates.of(result) if result.op in self._program.models else None
        return None if updated is None else operands[updated]

    def _initial_value(self, argument: BlockArgument) -> SSAValue | None:
        """For the argument of a loop that only ever updates it."""
        loop, jumps = argument.block.parent_op(), self._program.jumps.get(argument.block)
        if loop is None or not jumps or jumps[0].op is not loop or len(loop.regions) > 1:
            return None
        entry = jumps[0]
        i = argument.index - cast(BlockArgument, entry.receivers[0]).index
        if not isinstance(self._program.models[loop], LoopModel) or not 0 <= i < len(loop.results):
            return None
        is_updated = self._updates.of(loop.results[i]) == entry.first + i
        return operands_of(loop)[entry.first + i] if is_updated else None

    # Through control flow too, but through no update

    def is_materialized_into(self, input_: SSAValue) -> bool:
        return input_ in self._sources_of_destinations

    def may_name_an_input(self, destination: SSAValue) -> bool:
        return destination in self._names_of_inputs

    @cached_property
    def _sources_of_destinations(self) -> dict[SSAValue, None]:
        models = self._program.models.items()
        destinations = [operands_of(op)[1] for op, m in models if isinstance(m, MaterializeModel)]
        return dict.fromkeys(reachable(list(filter(is_tensor, destinations)), self._sources))

    @cached_property
    def _names_of_inputs(self) -> set[SSAValue]:
        receivers: dict[SSAValue, list[SSAValue]] = {}
        for value in self._sources_of_destinations:
            for source in self._sources(value):
                receivers.setdefault(source, []).append(value)
        inputs = list(filter(self._is_input, self._sources_of_destinations))
        return set(reachable(inputs, lambda value: receivers.get(value, ())))

    def _sources(self, value: SSAValue) -> Sequence[SSAValue]:
        op = cast(Operation, value.owner)
        model = self._program.models.get(op)
        if isinstance(model, ViewModel):
            return operands_of(op)[:1]
        if isinstance(model, MaterializeModel):
            return operands_of(op)[1:2]
        if isinstance(model, ChoiceModel):
            return [operands_of(op)[i] for i in model.choices(op)]
        # A loop's result counts as what the body yields, and not as its initial value.
        return [
            source for jump, source in self._program.incoming.get(value, ()) if jump.op is not op
        ]
