"""`eliminate-empty-tensors`: computes a tensor in the slice that it is then inserted into.

The elements of an empty tensor are undefined, so any tensor of its shape can stand in for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.rewriter import Rewriter

from xdsl_bufferization.analysis.call_graph import scopes_in
from xdsl_bufferization.analysis.order import ProgramOrder
from xdsl_bufferization.analysis.sizes import never_fails
from xdsl_bufferization.compat.passes import BufferPass
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import arith, bufferization, tensor, vector
from xdsl_bufferization.interfaces import (
    Allocator,
    BufferBuilder,
    BufferType,
    DestinationModel,
    LoopModel,
)
from xdsl_bufferization.interfaces.builder import segment_sizes
from xdsl_bufferization.interfaces.registry import model_of
from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.models.tensor import InsertSliceModel
from xdsl_bufferization.transforms.module_pattern import Erase, ModulePattern, erase_unused

__all__ = ["EliminateEmptyTensors", "EliminateEmptyTensorsPass"]

_MOST_RECOMPUTED = 16


class _Eliminator:
    def __init__(self, scope: Operation) -> None:
        self.order = ProgramOrder(scope, with_unreachable=False)
        self._visited: set[SSAValue] = set()
        self.operands: dict[Operation, list[SSAValue]] = {}
        """The new operands of each op that used an empty tensor."""

    def visit(self, insertion: Operation) -> None:
        if (start := self._start_of(operands_of(insertion)[0])) is None:
            return
        user, index = start
        if user.parent_op() is not insertion.parent_op() and (
            isinstance(user.parent_op(), vector.MaskOp) or not self._share_loop(user, insertion)
        ):
            return
        destination, *indices = operands_of(insertion)[1:]
        if not is_tensor(destination) and "restrict" not in insertion.properties:
            return
        if (recomputed := self._missing_at(user, [destination, *indices])) is None:
            return
        builder, copies = BufferBuilder(user, Allocator()), dict[SSAValue, SSAValue]()
        for op in recomputed:
            builder.insert(op.clone(copies))
        part = _destination_part(
            insertion, [copies.get(v, v) for v in (destination, *indices)], builder
        )
        wanted = operands_of(user)[index].type
        if part.type != wanted:
            part = builder.insert(tensor.CastOp.create(operands=[part], result_types=[wanted])).dest
        self.operands.setdefault(user, list(operands_of(user)))[index] = part

    def _share_loop(self, user: Operation, insertion: Operation) -> bool:
        if isinstance(insertion, tensor.ParallelInsertSliceOp):
            insertion = cast(Operation, insertion.parent_op())
        return self.order.loop_around(user) is self.order.loop_around(insertion)

    def _start_of(self, value: SSAValue) -> tuple[Operation, int] | None:
        """The use of an empty tensor from which `value` is computed by updates alone."""
        start: tuple[Operation, int] | None = None
        while isinstance(value, OpResult) and value not in self._visited:
            if type(op := value.op) is tensor.EmptyOp:
                return start
            self._visited.add(value)
            model, operands = model_of(op), operands_of(op)
            if isinstance(model, DestinationModel) and all(map(is_tensor, op.results)):
                start = (
                    op,
                    [i for i in model.destinations(op) if is_tensor(operands[i])][value.index],
                )
            elif type(op) is tensor.CastOp:
                start = op, 0
            elif isinstance(model, LoopModel) and len(op.regions) == 1:
                start = op, len(operands) - len(op.results) + value.index
                # A loop may change the shape of what it carries.
                if not (BufferType.of(value.type).is_static or model.is_parallel(op)):
                    return None
            else:
                return None
            value = operands[start[1]]
        return None

    def _missing_at(self, user: Operation, values: Sequence[SSAValue]) -> list[Operation] | None:
        """The arithmetic to repeat before `user`, in order, so that it has all of `values`."""
        missing: dict[Operation, None] = {}
        pending = list(values)
        while pending:
            if self.order.is_available(value := pending.pop(), user) or value.owner in missing:
                continue
            op = value.owner
            if not isinstance(op, Operation) or is_tensor(value) or len(missing) > _MOST_RECOMPUTED:
                return None
            if type(op) is not arith.ConstantOp and not never_fails(op):
                return None
            missing[op] = None
            pending += operands_of(op)
        return sorted(missing, key=self.order.position.__getitem__)


def _destination_part(
    insertion: Operation, operands: list[SSAValue], builder: BufferBuilder
) -> SSAValue:
    """The tensor that `insertion` replaces. `operands` are its destination and its indices."""
    result: list[Attribute] = [operands_of(insertion)[0].type]
    if not isinstance(insertion, bufferization.MaterializeInDestinationOp):
        whole = cast(tensor.InsertSliceOp, insertion)
        counts = map(len, (whole.offsets, whole.sizes, whole.strides))
        properties = {**insertion.properties, "operandSegmentSizes": segment_sizes(1, *counts)}
        op = tensor.ExtractSliceOp.create(
            operands=operands, result_types=result, properties=properties
        )
    elif is_tensor(operands[0]):
        return operands[0]
    else:
        # Only one op may promise that no other tensor is made from this buffer.
        promises = {"restrict": insertion.properties.pop("restrict"), "writable": UnitAttr()}
        op = bufferization.ToTensorOp.create(
            operands=operands, result_types=result, properties=promises
        )
    return builder.insert(op).results[0]


class EliminateEmptyTensors(ModulePattern):
    """Replaces the empty tensor that an inserted value starts from by the slice it ends up in."""

    def rewrite_module(self, module: ModuleOp, erase: Erase = Rewriter.erase_op) -> bool:
        changed = False
        for scope in scopes_in(module):
            eliminator = _Eliminator(scope)
            for op, model in zip(eliminator.order.ops, eliminator.order.models, strict=True):
                if isinstance(model, InsertSliceModel):
                    eliminator.visit(op)
            for op, operands in eliminator.operands.items():
                old, op.operands = operands_of(op), operands
                erase_unused([value for value in old if type(value.owner) is tensor.EmptyOp], erase)
                changed = True
        return changed


@dataclass(frozen=True)
class EliminateEmptyTensorsPass(BufferPass):
    """Run it before `one-shot-bufferize`, which then needs no buffer and no copy for the value."""

    name = "eliminate-empty-tensors"

    def run(self, ctx: Context, module: ModuleOp) -> None:
        EliminateEmptyTensors().rewrite_module(module)
