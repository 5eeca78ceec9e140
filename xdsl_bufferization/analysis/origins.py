"""Whose memory a buffer may be, as its function sees it. Its own stack does not count."""

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.propagation import Propagation
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.interfaces.data import AllocationModel, CloneModel, Model, ViewModel
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.ir.raw import operands_of

_MOST_GLOBALS = 16


class Origin(NamedTuple):
    new: bool = False
    """It may be heap memory that the function or a callee allocated."""
    shared: bool = False
    """It may be other memory, such as a loaded buffer, that no address can be compared with."""
    unknown: bool = False
    """It may come from an op or a function that nothing is known of."""
    arguments: int = 0
    """One bit for each argument that it may be a view of."""
    globals: frozenset[tuple[str, Attribute]] = frozenset()
    """The name and type of each global that it may be a view of."""
    same_as: int | None = None
    """The argument that it always is, but for casts."""
    alignment: int = 0
    """The greatest that one of its allocations asks for."""

    @property
    def borrowed(self) -> bool:
        """Whether it may be memory that has other names outside the function."""
        return bool(self.shared or self.arguments or self.globals)

    @property
    def always_new(self) -> bool:
        return not (self.borrowed or self.unknown)


def set_bits(mask: int) -> Iterator[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


class Origins(Propagation[Origin]):
    """The `Origin` of each buffer."""

    def tracks(self, value: SSAValue) -> bool:
        return is_buffer(value)

    def meet(self, one: Origin, other: Origin) -> Origin:
        globals_ = one.globals | other.globals
        shared = one.shared or other.shared or len(globals_) > _MOST_GLOBALS
        return Origin(
            one.new or other.new,
            shared,
            one.unknown or other.unknown,
            one.arguments | other.arguments,
            frozenset() if shared else globals_,
            one.same_as if one.same_as == other.same_as else None,
            max(one.alignment, other.alignment),
        )

    def widened(self, returned: Origin, function: Operation) -> Origin:
        if returned.arguments.bit_count() < 2:
            return returned
        parameters = function.regions[0].blocks[0].args
        return returned._replace(arguments=sum(1 << p.index for p in parameters if is_buffer(p)))

    def unknown(self, value: SSAValue) -> Origin:
        return Origin(unknown=True)

    def of_argument(self, argument: BlockArgument) -> Origin:
        return Origin(arguments=1 << argument.index, same_as=argument.index)

    def of_result(self, result: OpResult, model: Model | None) -> Origin:
        op = result.op
        if isinstance(model, ViewModel) and is_buffer(source := operands_of(op)[0]):
            origin = self.facts[source]
            if type(op) is memref.ViewOp and origin.borrowed:
                # Its address differs from that of its source.
                origin = origin._replace(shared=True, globals=frozenset())
            return origin if type(op) is memref.CastOp else origin._replace(same_as=None)
        if isinstance(model, AllocationModel):
            return Origin(new=not model.on_stack(op), alignment=model.alignment(op) or 0)
        if type(op) is memref.GetGlobalOp:
            return Origin(globals=frozenset({(op.name_.string_value(), result.type)}))
        if isinstance(model, CloneModel):
            return Origin(new=True, alignment=AllocationModel().alignment(op) or 0)
        if model is None or isinstance(model, CallModel):
            return self.unknown(result)
        return Origin(shared=True)

    def of_call(self, result: OpResult, returned: Origin) -> Origin:
        operands = operands_of(result.op)
        if returned.same_as is not None:
            return self.facts[operands[returned.same_as]]
        origin = returned._replace(arguments=0)
        for index in set_bits(returned.arguments):
            origin = self.meet(origin, self.facts[operands[index]])
        return origin
