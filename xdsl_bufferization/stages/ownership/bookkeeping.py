"""The ways in which a program sees to it that a store meets a free slot."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufferization.analysis.scopes import nested_ops
from xdsl_bufferization.dialects import arith, memref
from xdsl_bufferization.interfaces.control import LoopModel
from xdsl_bufferization.interfaces.slices import constant_of
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.stages.ownership.graph import OwnershipGraph
from xdsl_bufferization.stages.ownership.slots import LONGEST_CHAIN, SlotIndex, SlotIndices


class SlotBookkeeping:
    def __init__(self, graph: OwnershipGraph, updated: set[object]) -> None:
        self._graph, self._updated = graph, updated

    def counts(
        self, index: SSAValue, loop: Sequence[Block], varies: Callable[[SSAValue], bool]
    ) -> bool:
        """Whether `index` is another number in each iteration of the loop of those blocks."""
        for _ in range(LONGEST_CHAIN):
            incoming = self._incoming.get(index, ())
            if len(incoming) == 1:
                index = incoming[0][1]
            elif isinstance(op := index.owner, Block):
                if op not in loop:
                    return False
                if not incoming:
                    owner = op.parent_op()
                    return owner is not None and isinstance(model_of(owner), LoopModel)
                steps = [self._step(index, v) for end, v in incoming if end.parent in loop]
                return bool(steps) and (min(steps) > 0 or max(steps) < 0)
            elif len(varying := list(filter(varies, _non_constants(op)))) == 1 and _is_one_to_one(
                op
            ):
                index = varying[0]
            else:
                break
        return False

    def _step(self, counter: SSAValue, following: SSAValue) -> int:
        """What an iteration adds to `counter`, or 0 if that is not known."""
        index = SlotIndex.of(following)
        for _ in range(LONGEST_CHAIN):
            if index.base is None or len(incoming := self._incoming.get(index.base, ())) != 1:
                break
            index = SlotIndex.of(incoming[0][1], index.offset)
        return index.offset if index.base is counter else 0

    @cached_property
    def _incoming(self) -> dict[SSAValue, list[tuple[Operation, SSAValue]]]:
        """For a block argument or a result of regions, who hands it which value."""
        found: dict[SSAValue, list[tuple[Operation, SSAValue]]] = {}
        for jumps in self._graph.jumps.values():
            for jump, _ in jumps:
                for receiver, value in zip(jump.receivers, jump.values, strict=True):
                    found.setdefault(receiver, []).append((jump.op, value))
        return found

    def picks_free_slot(self, store: Operation, indices: SlotIndices) -> bool:
        """Whether its index or a condition around it comes from memory that the program updates.

        That is the length of a list, or the flag of a cache. We take those to be right.
        """
        found = [index.base for index in indices if index and index.base]
        found += islice(self._conditions_around(store), LONGEST_CHAIN)
        for value in islice(found, 4 * LONGEST_CHAIN):
            if isinstance(op := value.owner, memref.LoadOp):
                if _memory(self._graph, op.memref) in self._updated:
                    return True
            elif isinstance(op, Operation):
                found += [operand for operand in operands_of(op) if not is_buffer(operand)]
        return False

    def _conditions_around(self, op: Operation) -> Iterator[SSAValue]:
        body = self._graph.bodies.get(block_of(op))
        for _ in range(LONGEST_CHAIN):
            if body is None:
                return
            if body.dominator is not None:
                is_chosen = len(body.predecessors) == 1 and len(body.dominator.edges) > 1
                body, branch = body.dominator, body.dominator.block.last_op
            else:
                branch = body.block.parent_op()
                is_chosen = branch is not None and not isinstance(model_of(branch), LoopModel)
                body = branch and branch.parent and self._graph.bodies.get(branch.parent)
            if is_chosen and branch is not None:
                yield from operands_of(branch)[:1]


def updated_memory(graphs: Iterable[OwnershipGraph]) -> set[object]:
    """What those functions store to."""
    ops = [(graph, op) for graph in graphs for op in nested_ops(graph.function)]
    return {_memory(graph, op.memref) for graph, op in ops if isinstance(op, memref.StoreOp)}


def _memory(graph: OwnershipGraph, buffer: SSAValue) -> object:
    root = graph.root_of.get(buffer)
    whole = root.resolved.value if root else buffer
    return whole.owner.name_ if isinstance(whole.owner, memref.GetGlobalOp) else whole


def _non_constants(op: Operation) -> list[SSAValue]:
    return [value for value in operands_of(op) if constant_of(value) is None]


def _is_one_to_one(op: Operation) -> bool:
    """Whether it gives different numbers for different values of one operand."""
    if isinstance(op, arith.MuliOp):
        return any(map(constant_of, operands_of(op)))
    return isinstance(op, arith.AddiOp | arith.SubiOp | arith.IndexCastOp)
