"""What the analysis decides, and the rewrite carries out."""

from dataclasses import dataclass, field
from typing import NamedTuple, cast

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.interfaces import BufferType
from xdsl_bufferization.stages.in_place.memory import BufferAssignment, Fill, Read

OpOperand = tuple[Operation, int]
"""An op, and the index of one of its operands."""


class CopyReason(NamedTuple):
    """Why memory could not be used as it is."""

    operand: OpOperand
    """The operand that needed memory of its own."""
    rule: str = ""
    read: Read | None = None
    """The read that a write in place would have clobbered, where no rule is the reason."""
    is_read_only: bool = False


class OutOfPlace(NamedTuple):
    """A tensor gets a new buffer, which is filled if the fill is known, and else copied."""

    type: BufferType
    fill: Fill | None
    reason: CopyReason


class CopyBack(NamedTuple):
    """A yielded or returned tensor is copied into the buffer that `target` had at first."""

    target: SSAValue
    why: str
    check_shape: bool = False
    """The two shapes are not provably equal, so the program must assert that they are."""


class MemoryPath(NamedTuple):
    """Names memory as the buffer that `tensor` had at first, or as a view of another path."""

    tensor: SSAValue
    view_of: "MemoryPath | None" = None
    """If so, `tensor` is the result of the view."""

    def steps(self) -> tuple[SSAValue, list[Operation]]:
        """The tensor at which it starts, and the views in the order in which they apply."""
        path, views = self, list[Operation]()
        while path.view_of is not None:
            views.append(cast(Operation, path.tensor.owner))
            path = path.view_of
        return path.tensor, views[::-1]


@dataclass
class InPlacePlan:
    """The decisions for one function. An operand that is not named here is used in place."""

    out_of_place: dict[OpOperand, OutOfPlace] = field(default_factory=dict[OpOperand, OutOfPlace])
    """Operands that their op sees in a new buffer."""
    copied_first: dict[Operation, dict[SSAValue, OutOfPlace]] = field(
        default_factory=dict[Operation, dict[SSAValue, OutOfPlace]]
    )
    """Tensors that get a new buffer for good before the op, which then overwrites the old one."""
    copied_inputs: dict[SSAValue, BufferType] = field(default_factory=dict[SSAValue, BufferType])
    """Tensors over memory from outside that are copied at once, since that memory will change."""
    copy_backs: dict[OpOperand, CopyBack] = field(default_factory=dict[OpOperand, CopyBack])
    written_through: dict[Operation, MemoryPath] = field(
        default_factory=dict[Operation, MemoryPath]
    )
    """Materializations that copy their source to this memory. Their result is the source."""
    stationary: dict[SSAValue, OpOperand] = field(default_factory=dict[SSAValue, OpOperand])
    """Loop arguments that always are the buffer of their initial value."""
    no_ops: set[Operation] = field(default_factory=set[Operation])
    """Ops with nothing left to do, such as an insertion of what was computed in its place."""
    rejoined: dict[Operation, SSAValue] = field(default_factory=dict[Operation, SSAValue])
    """Concatenations whose pieces lie side by side in the buffer of this tensor."""
    types: dict[SSAValue, BufferType] = field(default_factory=dict[SSAValue, BufferType])
    """For each tensor but views, a type that its buffer fits when it is defined."""
    assignments: dict[SSAValue, BufferAssignment] = field(
        default_factory=dict[SSAValue, BufferAssignment]
    )


@dataclass
class RetryState:
    """What the failed attempts at a plan have taught about one function. It only grows."""

    attempts: int = 0
    carried_types: dict[SSAValue, BufferType] = field(default_factory=dict[SSAValue, BufferType])
    """Loop arguments that need a less exact layout than their initial value has."""
    copied_inputs: set[SSAValue] = field(default_factory=set[SSAValue])
    read_only_loads: set[Operation] = field(default_factory=set[Operation])
    """Loads of globals that were updated in place on a path with no store."""
    loops_leave_destinations: bool = False
    """Some loop does not carry the destination of a materialization in its own memory."""
    copied_first: dict[Operation, dict[SSAValue, CopyReason]] = field(
        default_factory=dict[Operation, dict[SSAValue, CopyReason]]
    )
