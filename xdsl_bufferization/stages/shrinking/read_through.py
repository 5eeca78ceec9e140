"""Lets consumers compute the elements of an elementwise op as they read them.

One sweep in program order, so a chain folds into its last op. A producer goes only if all its
consumers can take it in, and if its inputs, which then live longer, are no larger than its result.
"""

from collections.abc import Sequence
from itertools import accumulate

from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineExpr

from xdsl_bufferization.analysis.live_tensors import LiveTensors, Storage
from xdsl_bufferization.analysis.tensor_steps import aligned, tensor_bytes
from xdsl_bufferization.dialects import arith, linalg, tensor
from xdsl_bufferization.dialects.linalg.structured import Structure, structure
from xdsl_bufferization.ir.errors import describe
from xdsl_bufferization.ir.raw import operands_of, ops_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.shrinking.axes import RESHAPES
from xdsl_bufferization.stages.shrinking.editing import erase_with_operands
from xdsl_bufferization.stages.shrinking.fusion import FusedRead, fuse
from xdsl_bufferization.stages.shrinking.indexing import (
    has_plain_tensors,
    is_elementwise,
    loop_extents,
    shape_of,
    tensor_structure,
)

# These bound the size of a fused op, and so the time that a long chain takes.
_MOST_BODY_OPS = 48
_MOST_OPERANDS = 12
_MOST_USES = 16

_PART_OF_A_LOAD = (
    arith.ExtFOp,
    arith.ExtSIOp,
    arith.ExtUIOp,
    arith.IndexCastOp,
    arith.ConstantOp,
    linalg.IndexOp,
)


def read_through(live: LiveTensors, limit: int, rewriter: IRRewriter) -> list[str]:
    """Removes tensors that are live at a moment above `limit`, and says which."""
    return _Sweep(live, limit, rewriter).run()


class _Sweep:
    def __init__(self, live: LiveTensors, limit: int, rewriter: IRRewriter) -> None:
        self._rewriter = rewriter
        self._ops = [step.op for step in live.steps]
        self._position = {op: position for position, op in enumerate(self._ops)}
        self._storage = dict(live.storage)
        self._last = {memory: memory.last for memory in live.storage.values()}
        # Counts up to each position, so that a question about a range takes constant time.
        self._too_high = list(accumulate((height > limit for height in live.during), initial=0))
        self._effects = list(accumulate((not step.pure for step in live.steps), initial=0))

    def run(self) -> list[str]:
        removed: list[str] = []
        for position, op in enumerate(self._ops):
            if (reads := self._reads_of(op, position)) and self._pays(op, reads, position):
                removed.append(f"read through {describe(op)}: its {op.results[0].type} is not made")
                self._fuse(op, reads)
        return removed

    def _reads_of(self, op: Operation, position: int) -> list[FusedRead]:
        """How each consumer reads the result of `op`. Empty unless all can read through it."""
        producer = tensor_structure(op) if op.parent else None
        if producer is None or not is_elementwise(op, producer):
            return []
        uses = _uses_behind_reshapes(op.results[0])
        consumers = dict.fromkeys(user for user, _ in uses)
        if not all(user in self._position for user in consumers):
            return []
        reads: list[FusedRead] = []
        for consumer in sorted(consumers, key=self._position.__getitem__):
            inputs = sorted(index for user, index in uses if user is consumer)
            # Past a store, a tensor that shows a buffer may have to be copied.
            effects = self._effects[self._position[consumer] + 1] - self._effects[position]
            if effects or (read := _read(producer, consumer, inputs)) is None:
                return []
            reads.append(read)
        if all(isinstance(inner, _PART_OF_A_LOAD) for inner in ops_of(producer.body)[:-1]):
            return reads
        return reads if len(reads) == 1 and _reads_each_element_once(reads[0]) else []

    def _pays(self, op: Operation, reads: Sequence[FusedRead], position: int) -> bool:
        end = self._position[reads[-1].consumer]
        if self._too_high[end + 1] == self._too_high[position]:
            return False
        longer = [memory for memory in self._sources(op) if self._last[memory] < end]
        return sum(memory.bytes for memory in longer) <= aligned(tensor_bytes(op.results[0]))

    def _sources(self, op: Operation) -> list[Storage]:
        values = [*structure(op).inputs]
        values += [value for inner in ops_of(op.regions[0].block) for value in operands_of(inner)]
        return list(dict.fromkeys(self._storage[v] for v in values if v in self._storage))

    def _fuse(self, op: Operation, reads: Sequence[FusedRead]) -> None:
        for memory in self._sources(op):
            self._last[memory] = max(self._last[memory], self._position[reads[-1].consumer])
        for read in reads:
            old = read.consumer
            new = fuse(read._replace(producer=structure(op)), self._rewriter.builder(old))
            self._position[new] = self._position[old]
            self._ops[self._position[old]] = new
            for was, now in zip(old.results, new.results, strict=True):
                now.name_hint = was.name_hint
                if was in self._storage:
                    self._storage[now] = self._storage[was]
            self._rewriter.replace_uses(dict(zip(old.results, new.results, strict=True)))
            erase_with_operands(old, self._rewriter)
        erase_with_operands(op, self._rewriter)


def _uses_behind_reshapes(result: SSAValue) -> list[tuple[Operation, int]]:
    """Looks through reshapes that only add or drop dimensions of 1. Empty if there are many."""
    uses: list[tuple[Operation, int]] = []
    values = [result]
    for value in values:
        for use in value.uses:
            if use.index == 0 and _only_changes_unit_dimensions(use.operation):
                values.append(use.operation.results[0])
            else:
                uses.append((use.operation, use.index))
            if len(uses) + len(values) > _MOST_USES:
                return []
    return uses


def _only_changes_unit_dimensions(op: Operation) -> bool:
    if not isinstance(op, RESHAPES) or op.results[0].first_use is None or not has_plain_tensors(op):
        return False
    if op.operands[0].type == op.results[0].type and isinstance(op, tensor.CastOp):
        return True
    source, result = ([n for n in shape_of(v) if n != 1] for v in (op.operands[0], op.results[0]))
    return source == result and all(extent > 0 for extent in source)


def _read(producer: Structure, op: Operation, inputs: Sequence[int]) -> FusedRead | None:
    consumer = tensor_structure(op)
    if consumer is None or inputs[-1] >= len(consumer.inputs):
        return None
    too_long = len(producer.body.ops) + len(consumer.body.ops) > _MOST_BODY_OPS
    if too_long or len(producer.inputs) + len(op.operands) > _MOST_OPERANDS:
        return None
    place, *others = (_place(producer, consumer, index) for index in inputs)
    if any(other != place for other in others):
        return None
    counted = [op.dim.value.data for op in producer.body.ops if isinstance(op, linalg.IndexOp)]
    if not all(isinstance(place[loop], AffineDimExpr | AffineConstantExpr) for loop in counted):
        return None
    read = FusedRead(producer, op, inputs, place)
    # The number of iterations of each loop must still follow from the shape of some operand.
    kept = [map_ for index, map_ in enumerate(consumer.indexing_maps) if index not in inputs]
    indices = {index for map_ in (*kept, *read.source_maps()) for index in map_.results}
    bounded = all(AffineDimExpr(loop) in indices for loop in range(len(consumer.iterator_types)))
    return read if bounded else None


def _place(producer: Structure, consumer: Structure, index: int) -> list[AffineExpr]:
    """The iteration of `producer` that gives the element which `consumer` reads."""
    shape, seen_as = shape_of(producer.outputs[0]), shape_of(consumer.inputs[index])
    element: Sequence[AffineExpr] = consumer.indexing_maps[index].results
    if seen_as != shape:
        moving = iter([i for i, extent in zip(element, seen_as, strict=True) if extent != 1])
        element = [AffineConstantExpr(0) if extent == 1 else next(moving) for extent in shape]
    loops = dict(zip(producer.indexing_maps[-1].results, element, strict=True))
    return [loops[AffineDimExpr(loop)] for loop in range(len(loops))]


def _reads_each_element_once(read: FusedRead) -> bool:
    """Whether no arithmetic would be done twice, and no assertion left out."""
    extents = loop_extents(structure(read.consumer))
    moving = [AffineDimExpr(loop) for loop, extent in enumerate(extents) if extent != 1]
    own = loop_extents(read.producer)
    needed = [index for index, extent in zip(read.place, own, strict=True) if extent != 1]
    return len(moving) == len(needed) and set(moving) == set(needed)
