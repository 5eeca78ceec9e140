"""What each op means for the memory of tensors, as `live_tensors` needs to know it."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import dropwhile
from math import prod
from typing import NamedTuple

from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue, Use

from xdsl_bufferization.analysis.scopes import SCOPES
from xdsl_bufferization.analysis.sizes import element_bytes, round_up
from xdsl_bufferization.dialects import tensor
from xdsl_bufferization.dialects.layouts import groups_of
from xdsl_bufferization.interfaces.control import CallModel, ControlModel, LoopModel
from xdsl_bufferization.interfaces.data import (
    DestinationModel,
    GlobalModel,
    Model,
    NewTensorModel,
    ViewModel,
)
from xdsl_bufferization.interfaces.types import BufferType, is_buffer, is_tensor
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import model_of

TYPICAL_EXTENT = 128
"""What a dynamic dimension is taken to be."""

MOST_USES = 32
"""The operands of a wider op are not compared with each other."""

_ALIGNMENT = 64
_PURE_DIALECTS = frozenset(("affine", "arith", "complex", "index", "linalg", "math", "tensor"))
_PURE_OPS = frozenset(("scf.for", "scf.forall", "scf.forall.in_parallel", "scf.if", "scf.yield"))


def aligned(size: int) -> int:
    return round_up(size, _ALIGNMENT)


@lru_cache(maxsize=4096)
def _type_bytes(type_: Attribute) -> int:
    shaped = BufferType.of(type_)
    extents = [TYPICAL_EXTENT if extent is None else extent for extent in shaped.shape]
    return prod(extents) * (element_bytes(shaped.element) or 8)


def tensor_bytes(value: SSAValue) -> int:
    return _type_bytes(value.type)


class NewTensor(NamedTuple):
    """A result that needs memory."""

    value: SSAValue
    hosts: Sequence[SSAValue] = ()
    """The operands whose memory it can take over, the best first."""
    destination: SSAValue | None = None
    """The one among `hosts` that the op itself names."""
    by_loop: bool = False
    in_carried_slice: bool = False
    """It is written straight into a part of what a loop carries."""


class Step(NamedTuple):
    """What one op means for memory, and for the order of the ops around it."""

    op: Operation
    uses: Sequence[SSAValue]
    """Its operands, and the values from outside that its regions use."""
    new: Sequence[NewTensor] = ()
    view: SSAValue | None = None
    """Its result, if that shows the memory of `uses[0]`."""
    pieces: Sequence[SSAValue] = ()
    """Operands that can be computed inside its result, as the source of a pad can."""
    inserts: bool = False
    """It puts `uses[0]` into a part of `uses[1]`, where that could have been computed."""
    scratch: int = 0
    """The peak within its regions."""
    yields: bool = False
    """Its regions make its results, so `scratch` includes them."""
    pure: bool = True
    """It does nothing but compute its results, or fail an assertion about them."""


def _is_blank(value: SSAValue) -> bool:
    """Whether each op that gets `value` as its destination starts from memory of its own.

    That holds for an empty tensor, and for a fill that several ops start from. A fill around an
    inserted tensor counts too: the two are made in one buffer, as a pad is.
    """
    if not isinstance(value, OpResult):
        return False
    if type(value.op) is tensor.EmptyOp:
        # The window of a pooling is only an input, and gets a buffer all the same.
        return value.first_use is None or not all(map(_is_input, value.uses))
    model = model_of(value.op)
    if not isinstance(model, DestinationModel) or model.fill_value(value.op) is None:
        return False
    padded = type(value.get_user_of_unique_use()) is tensor.InsertSliceOp
    return (padded or value.has_more_than_one_use()) and all(
        isinstance(user := model_of(use.operation), DestinationModel)
        and use.index in user.destinations(use.operation)
        for use in value.uses
    )


def _is_input(use: Use) -> bool:
    model = model_of(use.operation)
    return isinstance(model, DestinationModel) and use.index not in model.destinations(
        use.operation
    )


def step_of(op: Operation, captured: Sequence[SSAValue] = (), pure_inside: bool = True) -> Step:
    """`captured` is what its regions use from outside. Its `scratch` is left to the caller."""
    operands, model = operands_of(op), model_of(op)
    uses, pure = (*operands, *captured), pure_inside and _is_pure(op)
    results = [result for result in op.results if is_tensor(result)]
    if not results or isinstance(model, GlobalModel) or _is_blank(results[0]):
        return Step(op, uses, pure=pure)
    if isinstance(model, ViewModel) and not _joins_across_gaps(op):
        return Step(op, uses, view=results[0], pure=pure)
    inserts = type(op) is tensor.InsertSliceOp and _can_lie_in(operands[0], operands[1])
    pieces = operands if type(op) in (tensor.PadOp, tensor.ConcatOp) else operands[:inserts]
    yields = bool(op.regions) and not isinstance(model, LoopModel)
    new = _new_tensors(op, model, uses, results)
    return Step(op, uses, new, pieces=pieces, inserts=inserts, yields=yields, pure=pure)


def _joins_across_gaps(op: Operation) -> bool:
    """Whether it joins dimensions of a slice that has gaps between them, which takes a copy."""
    if not isinstance(op, tensor.CollapseShapeOp | tensor.ReshapeOp):
        return False
    if not isinstance(maker := op.operands[0].owner, tensor.ExtractSliceOp):
        return False
    part, whole = (BufferType.of(value.type).shape for value in (maker.result, maker.source))
    if len(part) != len(whole):
        return False
    groups = [list(range(len(part)))]
    if isinstance(op, tensor.CollapseShapeOp):
        groups = groups_of(op)
    moving = (list(dropwhile(lambda dimension: part[dimension] == 1, group)) for group in groups)
    return any(part[dimension] != whole[dimension] for group in moving for dimension in group[1:])


def _can_lie_in(part: SSAValue, whole: SSAValue) -> bool:
    """What is reshaped before it is inserted needs a place without gaps."""
    if not isinstance(part.owner, tensor.ExpandShapeOp | tensor.CollapseShapeOp | tensor.ReshapeOp):
        return True
    inner, outer = ([n for n in BufferType.of(v.type).shape if n != 1] for v in (part, whole))
    source = [n for n in BufferType.of(part.owner.operands[0].type).shape if n != 1]
    return source == inner or inner[1:] == outer[len(outer) - len(inner) + 1 :]


def _new_tensors(
    op: Operation, model: Model | None, uses: Sequence[SSAValue], results: Sequence[OpResult]
) -> list[NewTensor]:
    operands = operands_of(op)
    if isinstance(model, DestinationModel):
        written = [index for index in model.destinations(op) if is_tensor(operands[index])]
        pairs = zip(results, written, strict=False)
        return [_written(op, model, result, index) for result, index in pairs]
    if isinstance(model, LoopModel):
        starts = [operand for operand in operands if is_tensor(operand)]
        carried = [
            NewTensor(r, [start], start, by_loop=True)
            for r, start in zip(results, starts, strict=False)
        ]
        return carried + [NewTensor(result) for result in results[len(carried) :]]
    elementwise = isinstance(model, NewTensorModel) and op.dialect_name() in ("arith", "math")
    if elementwise or isinstance(model, CallModel | ControlModel):
        given = list(filter(is_tensor, uses))[:MOST_USES]
        return [NewTensor(r, [v for v in given if v.type == r.type]) for r in results]
    return [NewTensor(result) for result in results]


def _written(op: Operation, model: DestinationModel, result: OpResult, index: int) -> NewTensor:
    operands = operands_of(op)
    hosts = [operands[index]]
    if len(operands) <= MOST_USES and model.overwrites(op, index):
        same_type = [i for i, value in enumerate(operands) if value.type == result.type]
        apart = [operands[i] for i in same_type if not model.is_elementwise(op, i, index)]
        hosts += [operands[i] for i in same_type if operands[i] not in apart]
    maker = hosts[0].owner
    sliced = maker.operands[0] if type(maker) is tensor.ExtractSliceOp else None
    carried = isinstance(sliced, BlockArgument) and type(sliced.block.parent_op()) not in SCOPES
    return NewTensor(result, hosts, hosts[0], in_carried_slice=carried)


def _is_pure(op: Operation) -> bool:
    if op.name == "cf.assert":
        parent = op.parent_op()
        return parent is not None and parent.dialect_name() == "linalg"
    known = op.name in _PURE_OPS or op.name.partition(".")[0] in _PURE_DIALECTS
    return known and not any(map(is_buffer, (*operands_of(op), *op.results)))
