"""Which bytes each load and store of a view touches, and whether one type reads another's.

A *footprint* is a set of bytes, as the bits of an integer. A store surely writes its footprint
once the loops that count through its indices have ended:

    %v = memref.view %bytes[%c0][] : memref<32xi8> to memref<4xf64>
    scf.for %i = %c0 to %c4 step %c1 {
      memref.store %x, %v[%i]           // may write all 32 bytes
    }                                   // has written them, whatever type was there before
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, cast

from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.flow import edges_of_jump
from xdsl_bufferization.analysis.scopes import has_body, nested_ops
from xdsl_bufferization.analysis.sizes import element_bytes
from xdsl_bufferization.dialects import arith, func, memref
from xdsl_bufferization.dialects.layouts import dense_strides
from xdsl_bufferization.interfaces.control import ControlModel, LoopModel
from xdsl_bufferization.interfaces.slices import constant_of
from xdsl_bufferization.interfaces.types import BufferType, is_buffer
from xdsl_bufferization.ir.raw import operands_of, ops_of
from xdsl_bufferization.ir.tree import ancestors, block_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.stages.buffer_ops.windows import VIEWS

_MOST_BYTES = 1 << 24
"""Nothing is proved of a larger buffer, since each step costs time in its size."""

_LEAVE_THEIR_SOURCE = (memref.ViewOp, memref.ReinterpretCastOp, memref.ExtractStridedMetaDataOp)

_Bytes = dict[Attribute, int]
"""A footprint for each type of element."""


class ParameterUse(NamedTuple):
    reads_old: bool
    """The function may read what was there before."""
    writes: bool
    overwrites: bool


class ViewUses:
    """Follows buffers through the views, jumps and calls of one unit."""

    def __init__(self, calls: CallGraph) -> None:
        self.calls = calls
        self.receivers: dict[tuple[Operation, int], list[SSAValue]] = {}
        for op in (op for scope in calls.scopes for op in nested_ops(scope)):
            if isinstance(model := model_of(op), ControlModel):
                for edge in (edge for jump in model.jumps(op) for edge in edges_of_jump(jump)):
                    self.receivers.setdefault((edge.op, edge.index), []).append(edge.receiver)
        self.parameters: dict[SSAValue, ParameterUse] = {}
        for function in calls.callees_first:
            if isinstance(function, func.FuncOp) and has_body(function):
                for parameter in filter(is_buffer, function.body.blocks[0].args):
                    self._summarize(parameter, function.body)

    def _summarize(self, parameter: SSAValue, body: Region) -> None:
        accesses, element = _ByteAccesses(self, body), BufferType.of(parameter.type).element
        if BufferType.of(parameter.type).is_identity and accesses.add(parameter, 0):
            foreign = {element: accesses.whole}
            reads_old = not accesses.sweep(body, foreign)
            writes = bool(accesses.may_write)
            self.parameters[parameter] = ParameterUse(reads_old, writes, not foreign[element])

    def keep_to_their_types(self, views: Mapping[SSAValue, int], region: Region) -> bool:
        """Whether no load through `views`, each at its byte, may see a store of another type."""
        accesses = _ByteAccesses(self, region)
        if not all(accesses.add(view, start) for view, start in views.items()):
            return False
        return accesses.sweep(region, {BufferType.of(view.type).element: 0 for view in views})


class _ByteAccesses:
    """Those of some views of one buffer, all within `region`."""

    def __init__(self, uses: ViewUses, region: Region) -> None:
        self._uses, self._top = uses, region.parent_op()
        self.whole = 0
        self.may_write: dict[Operation, _Bytes] = {}
        """An op with regions has those of all the ops in it."""
        self._writes: dict[Operation, _Bytes] = {}
        self._reads: dict[Operation, _Bytes] = {}
        self._reads_own: dict[Operation, _Bytes] = {}
        """What a call may read after it has written it."""
        self._around: dict[Operation, None] = {}

    def add(self, view: SSAValue, start: int) -> bool:
        """False where it is used in a way that is not followed."""
        if (whole := _footprint(view, start)) is None:
            return False
        self.whole |= whole
        # With each buffer go the bytes that it may show, and whether its type tells where it is.
        pending, seen = [(view, whole, True)], {view}
        while pending:
            buffer, within, is_placed = pending.pop()
            exact = _footprint(buffer, start) if is_placed else None
            within = within if exact is None else exact
            for use in buffer.uses:
                op = use.operation
                if isinstance(op, VIEWS) and not isinstance(op, _LEAVE_THEIR_SOURCE):
                    if use.index:
                        return False
                    following = [(op.results[0], within, is_placed)]
                elif isinstance(op, arith.SelectOp):
                    following = [(op.result, whole, False)]
                elif op.parent_op() is self._top and op.next_op is None and not op.successors:
                    # It leaves the region, which is all that is swept.
                    return False
                elif (op, use.index) in self._uses.receivers:
                    following = [(to, whole, False) for to in self._uses.receivers[op, use.index]]
                elif self._add_access(op, use.index, within, None if exact is None else start):
                    continue
                else:
                    return False
                pending += [entry for entry in following if entry[0] not in seen]
                seen.update(entry[0] for entry in following)
        return True

    def _add_access(self, op: Operation, index: int, within: int, start: int | None) -> bool:
        buffer = operands_of(op)[index]
        element = BufferType.of(buffer.type).element
        if isinstance(op, memref.LoadOp):
            # A lowered linalg op loads its output whether or not its body reads that.
            if op.res.first_use is not None:
                found = None if start is None else _swept(op, buffer, op.indices, start)
                self._note(self._reads, op, element, found[1] if found else within)
        elif isinstance(op, memref.StoreOp) and index == 1:
            found = None if start is None else _swept(op, buffer, op.indices, start)
            self._note_write(op, element, found[1] if found else within)
            if found:
                self._note_sure_write(op, found[0], element, found[1])
        elif (callee := self._uses.calls.callee.get(op)) is not None and has_body(callee):
            if (use := self._uses.parameters.get(callee.body.blocks[0].args[index])) is None:
                return False
            self._note(self._reads if use.reads_old else self._reads_own, op, element, within)
            if use.writes:
                self._note_write(op, element, within)
            if use.overwrites and start is not None:
                self._note_sure_write(op, op, element, within)
        else:
            return isinstance(op, memref.DimOp | memref.RankOp)
        return True

    def _inside(self, op: Operation) -> Iterator[Operation]:
        """`op` and the ops around it, within the region."""
        current: Operation | None = op
        while current is not None and current is not self._top:
            yield current
            current = current.parent_op()

    def _note(
        self, table: dict[Operation, _Bytes], op: Operation, element: Attribute, bytes_: int
    ) -> None:
        entry = table.setdefault(op, {})
        entry[element] = entry.get(element, 0) | bytes_
        self._around.update(dict.fromkeys(self._inside(op)))

    def _note_write(self, op: Operation, element: Attribute, bytes_: int) -> None:
        for outer in self._inside(op):
            self._note(self.may_write, outer, element, bytes_)

    def _note_sure_write(
        self, op: Operation, done_after: Operation, element: Attribute, bytes_: int
    ) -> None:
        is_done = False
        for outer in self._inside(op):
            if outer is not op and not _ranges(outer):
                break
            if is_done := is_done or outer is done_after:
                self._note(self._writes, outer, element, bytes_)

    def sweep(self, region: Region, foreign: _Bytes) -> bool:
        """`foreign` has the bytes that each type may not read. Returns whether none reads them."""
        if region.first_block is region.last_block:
            return all(self._sweep_block(block, foreign) for block in region.blocks)
        # Blocks may run in any order.
        for op in (op for block in region.blocks for op in ops_of(block)):
            _spoil(foreign, self.may_write.get(op, {}))
        return all(self._sweep_block(block, dict(foreign)) for block in region.blocks)

    def _sweep_block(self, block: Block, foreign: _Bytes) -> bool:
        is_clean = True
        for op in filter(self._around.__contains__, ops_of(block)):
            # Its own stores come first, since a loop or a callee may read after any of them.
            spoiled = dict.fromkeys(foreign, 0)
            for table in (foreign, spoiled):
                _spoil(table, self.may_write.get(op, {}))
            for reads, table in ((self._reads, foreign), (self._reads_own, spoiled)):
                is_clean &= not any(table[type_] & b for type_, b in reads.get(op, {}).items())
            is_clean &= all(self.sweep(region, dict(foreign)) for region in op.regions)
            for type_, bytes_ in self._writes.get(op, {}).items():
                foreign[type_] &= ~bytes_ | spoiled[type_]
        return is_clean


def _spoil(foreign: _Bytes, writes: _Bytes) -> None:
    for written, bytes_ in writes.items():
        for type_ in foreign:
            if type_ != written:
                foreign[type_] |= bytes_


def _ranges(loop: Operation) -> dict[SSAValue, range]:
    """The numbers that each counter takes, if it is a loop that surely goes through all of them."""
    if not isinstance(model := model_of(loop), LoopModel) or len(loop.regions[0].blocks) != 1:
        return {}
    found: dict[SSAValue, range] = {}
    for counter, bounds in zip(loop.regions[0].block.args, model.ranges(loop) or (), strict=False):
        start, end, step = map(constant_of, bounds)
        if start is None or end is None or step is None or not (0 <= start < end and step > 0):
            return {}
        found[counter] = range(start, end, step)
    return found


def _swept(
    access: Operation, buffer: SSAValue, indices: Sequence[SSAValue], start: int
) -> tuple[Operation, int] | None:
    """The outermost loop that counts through its indices, and the bytes that it then touches."""
    axes: list[range] = []
    loops: list[Operation] = []
    for index in indices:
        if (number := constant_of(index)) is not None:
            axes.append(range(number, number + 1))
            continue
        loop = cast(Operation, block_of(index).parent_op())
        if (numbers := _ranges(loop).get(index)) is None or indices.count(index) > 1:
            return None
        axes.append(numbers)
        loops.append(loop)
    outermost = [access, *(op for op in ancestors(access) if op in loops)][-1]
    bytes_ = _footprint(buffer, start, axes)
    return None if bytes_ is None else (outermost, bytes_)


def _footprint(buffer: SSAValue, start: int, axes: Sequence[range] | None = None) -> int | None:
    """Of the elements at `axes`, or of all, where its offset counts from the byte `start`."""
    type_ = BufferType.of(buffer.type)
    width, strides = element_bytes(type_.element), type_.strides or dense_strides(type_.shape)
    if not type_.is_static or width is None or type_.offset is None or None in strides:
        return None
    sizes = cast(tuple[int, ...], type_.shape)
    first, bytes_ = start + type_.offset * width, (1 << width) - 1
    for size, stride, numbers in zip(sizes, strides, axes or map(range, sizes), strict=True):
        step = cast(int, stride) * width
        if not numbers or numbers[0] < 0 or numbers[-1] >= size or step < 0:
            return None
        if bytes_.bit_length() + step * numbers[-1] > _MOST_BYTES:
            return None
        first += step * numbers[0]
        bytes_ = _repeated(bytes_, len(numbers), step * numbers.step)
    return bytes_ << first if 0 <= first <= _MOST_BYTES else None


def _repeated(bytes_: int, count: int, distance: int) -> int:
    done = 1
    while done < count:
        more = min(done, count - done)
        bytes_ |= bytes_ << more * distance
        done += more
    return bytes_
