"""The graph of one function, and the uses of its buffers that need a closer look."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from xdsl.ir import Block, BlockArgument, Operation, Region, SSAValue

from xdsl_bufferization.analysis.calling_convention.ownership import OperandEffect, ResultOwnership
from xdsl_bufferization.interfaces.control import Jump
from xdsl_bufferization.interfaces.ownership import OwnAllocatorModel
from xdsl_bufferization.ir.graphs import reachable
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.stages.ownership.nodes import (
    NO_LIMIT,
    BlockBody,
    ControlEdge,
    OpStep,
    OwnershipRoot,
    RootFlow,
    RootKind,
    sources_of,
)


class WhyLost(Enum):
    """Each value is said in a message, after the op."""

    TERMINATOR = "passes it on, and no model says where to"
    CONTAINER = "stores it in a buffer that does not tell when it is last loaded"
    ADDRESS = "takes its address out of its block"
    TENSOR = "takes a tensor of it out of its block"
    TASK = "starts a task that may use it beyond its block"
    TASK_RESULT = "gives it to a value that is not awaited in its function"
    OTHER = "does with it what deallocation cannot follow"


class Loss(NamedTuple):
    """After `op`, the memory of `root` is used in ways that we cannot follow."""

    op: Operation
    root: OwnershipRoot
    why: WhyLost
    limit: int = 0
    """Owners with a lower number are safe: they are kept alive for as long as those uses last."""
    receivers: Sequence[OwnershipRoot] = ()
    """The roots that may show the memory afterwards."""
    in_results: bool = False
    """The way to the memory is a result of the function, so that its callers can follow it."""


class BufferStore(NamedTuple):
    """`step` stores the buffer `value` in another."""

    step: OpStep
    value: SSAValue
    container: OwnershipRoot
    sometimes: bool = False


class BufferLoad(NamedTuple):
    step: OpStep
    container: OwnershipRoot
    loaded: OwnershipRoot


class SpecialUse(NamedTuple):
    step: OpStep
    root: OwnershipRoot
    effect: OperandEffect


_JumpsByOp = dict[Operation, list[tuple[Jump, int]]]


@dataclass(eq=False)
class OwnershipGraph:
    function: Operation
    """Or a module, for the ops that stand right in it."""
    blocks: list[BlockBody] = field(default_factory=list[BlockBody])
    """Those of the function's own region. Each comes after its dominators."""
    bodies: dict[Block, BlockBody] = field(default_factory=dict[Block, BlockBody])
    regions: dict[Region, list[BlockBody]] = field(default_factory=dict[Region, list[BlockBody]])
    roots: list[OwnershipRoot] = field(default_factory=list[OwnershipRoot])
    root_of: dict[SSAValue, OwnershipRoot] = field(default_factory=dict[SSAValue, OwnershipRoot])
    flows: list[RootFlow] = field(default_factory=list[RootFlow])
    edges: list[ControlEdge] = field(default_factory=list[ControlEdge])
    jumps: _JumpsByOp = field(default_factory=_JumpsByOp)
    """The jumps from each op, each with the limit of the roots that stay in scope."""
    returns: list[ControlEdge] = field(default_factory=list[ControlEdge])
    results: dict[int, OwnershipRoot] = field(default_factory=dict[int, OwnershipRoot])
    """A root for each buffer result of the function. Its value means nothing."""
    call_results: dict[OwnershipRoot, ResultOwnership] = field(
        default_factory=dict[OwnershipRoot, ResultOwnership]
    )
    stale: list[OwnershipRoot] = field(default_factory=list[OwnershipRoot])
    """Results of callees that are about to return differently. No old flag of theirs holds."""
    settled: list[OwnershipRoot] = field(default_factory=list[OwnershipRoot])
    """Results of callees that an earlier run has seen to."""
    shifted: set[SSAValue] = field(default_factory=set[SSAValue])
    """Buffers whose pointer may not be that of their allocation."""
    releasing: dict[OpStep, None] = field(default_factory=dict[OpStep, None])
    """The steps that free, release or take a root."""
    stores: list[BufferStore] = field(default_factory=list[BufferStore])
    loads: list[BufferLoad] = field(default_factory=list[BufferLoad])
    container_uses: list[SpecialUse] = field(default_factory=list[SpecialUse])
    """What other ops do with the contents of buffers of buffers."""
    lingering: list[SpecialUse] = field(default_factory=list[SpecialUse])
    """Uses that may go on after their op, by other means than buffer values."""
    losses: list[Loss] = field(default_factory=list[Loss])
    task_frees: list[tuple[Operation, OwnershipRoot]] = field(
        default_factory=list[tuple[Operation, OwnershipRoot]]
    )
    """The roots that a task is to free, each with the task's terminator."""

    @property
    def returned(self) -> list[RootFlow]:
        return [flow for edge in self.returns for flow in edge.flows]

    def root(self, value: SSAValue) -> OwnershipRoot:
        if (root := self.root_of.get(value)) is None:
            # It comes from outside the function, or from later in a graph region.
            root = self.add_root(value, RootKind.BORROWED, next(iter(self.bodies.values())))
            self.root_of[value] = root
        return root.resolved

    def add_root(self, value: SSAValue, kind: RootKind, body: BlockBody) -> OwnershipRoot:
        foreign = kind is RootKind.BORROWED or kind is RootKind.MAYBE_NEW
        self.roots.append(root := OwnershipRoot(value, len(self.roots), kind, body, foreign))
        return root

    def lend(self, value: SSAValue, borrower: OwnershipRoot, limit: int = NO_LIMIT) -> None:
        self.flows.append(RootFlow(self.root(value), value, (borrower,), limit))

    def freed_by(self, owner: OwnershipRoot) -> OwnAllocatorModel | None:
        """The model that builds its free, if the allocator does not."""
        if (known := self.call_results.get(owner)) is not None:
            return known.freed_by
        model = model_of(owner.maker)
        return model if isinstance(model, OwnAllocatorModel) else None

    def argument_index(self, root: OwnershipRoot) -> int | None:
        value = root.value
        if isinstance(value, BlockArgument) and value.block is self.blocks[0].block:
            return value.index
        return None

    def arguments_behind(self, roots: Iterable[OwnershipRoot]) -> list[int]:
        """The function's arguments that may flow into `roots`."""
        indices = map(self.argument_index, reachable(roots, sources_of))
        return sorted(index for index in indices if index is not None)
