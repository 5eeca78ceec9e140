"""Builds the loop of a plan. It carries each output, and inserts a strip of it per iteration."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import cast

from xdsl.dialects.builtin import DYNAMIC_INDEX, ArrayAttr, IndexType, IntegerAttr, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from xdsl_bufferization.dialects import arith, linalg, scf, tensor
from xdsl_bufferization.interfaces.builder import BufferBuilder, index_array, segment_sizes, split
from xdsl_bufferization.interfaces.slices import Index, mixed
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import fill_value
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.shrinking.editing import erase_with_operands, sink_fills
from xdsl_bufferization.stages.shrinking.groups import StripPlan
from xdsl_bufferization.stages.shrinking.indexing import shape_of, with_shape
from xdsl_bufferization.stages.shrinking.windows import Reach, RowRange


def build_loops(plans: Sequence[StripPlan], rewriter: IRRewriter) -> None:
    # The plans name the old values, so those stay until all loops stand.
    outputs: dict[SSAValue, SSAValue] = {}
    for plan in plans:
        outputs |= _build_loop(plan, rewriter)
    for old, new in outputs.items():
        new.name_hint = old.name_hint
    rewriter.replace_uses(outputs)
    replaced = [step.op for plan in plans for step in reversed(plan.group.members)]
    operands = [value for op in replaced for value in operands_of(op)]
    for op in replaced:
        erase_with_operands(op, rewriter)
    sink_fills(operands, rewriter)


def _build_loop(plan: StripPlan, rewriter: IRRewriter) -> dict[SSAValue, SSAValue]:
    """Returns the result of the loop that stands for each output."""
    group = plan.group
    anchor = group.members[-1].op
    following = cast(Operation, group.live.steps[group.end - 1].op.next_op)
    ordered = (*group.before, *group.members, *group.after)
    rewriter.move_before(following, [step.op for step in ordered])

    builder = rewriter.builder(anchor)
    starts = [
        plan.hosts.get(output) or builder.insert(tensor.EmptyOp((), output.type)).tensor
        for output in group.outputs
    ]
    body = Block(arg_types=[IndexType(), *(start.type for start in starts)])
    body.add_op(end := scf.YieldOp(*body.args[1:]))
    end.location = anchor.location
    bounds = [builder.index(number) for number in (0, plan.count, 1)]
    loop = builder.insert(scf.ForOp(bounds[0], bounds[1], bounds[2], starts, Region(body)))

    carried = dict[SSAValue, SSAValue](zip(group.outputs, body.args[1:], strict=True))
    strips = _Strips(plan, builder.before(end), body.args[0], carried)
    for step in group.members:
        strips.compute(step.op)
    rewriter.set_operands(end, [strips.insert(output) for output in group.outputs])
    return dict(zip(group.outputs, loop.results, strict=True))


class _Strips:
    """Builds the body of the loop."""

    def __init__(
        self,
        plan: StripPlan,
        builder: BufferBuilder,
        iteration: SSAValue,
        carried: Mapping[SSAValue, SSAValue],
    ) -> None:
        self._plan, self._builder, self._iteration = plan, builder, iteration
        self._carried = carried
        self._hosts = {host: carried[output] for output, host in plan.hosts.items()}
        self._strips: dict[SSAValue, SSAValue] = {}
        self._offsets: dict[RowRange, Index] = {}
        self._slices: dict[tuple[SSAValue, int, RowRange], SSAValue] = {}

    def compute(self, op: Operation) -> None:
        """Builds `op` again for its strip."""
        axis, window = self._plan.group.axes[op], self._plan.windows[op]
        shapes = [
            _cut(shape_of(result), dimension, window.size)
            for result, dimension in zip(op.results, axis.results, strict=True)
        ]
        properties = dict(op.properties)
        if isinstance(op, tensor.PadOp):
            operands = self._pad_operands(op, cast(Reach, axis.operands[0]), properties)
        else:
            pairs = zip(operands_of(op), axis.operands, strict=True)
            operands = [self._operand(value, reach, window) for value, reach in pairs]
        if isinstance(op, tensor.ReshapeOp):
            self._strips[op.result] = _reshaped(operands[0], shapes[0], self._builder)
            return
        if isinstance(op, tensor.ExpandShapeOp):
            properties["static_output_shape"] = index_array(shapes[0])
        elif isinstance(op, tensor.ExtractSliceOp):
            properties["static_sizes"] = index_array(shapes[0])
        strip = type(op).create(
            operands=operands,
            result_types=list(map(with_shape, op.results, shapes)),
            properties=properties,
            attributes=op.attributes,
            regions=[region.clone() for region in op.regions],
        )
        for counter in [inner for inner in strip.walk() if _counts(inner, strip, axis.loop)]:
            _add_to(counter.results[0], self._builder.index(self._offset(window)))
        self._builder.insert(strip).location = op.location
        self._strips.update(zip(op.results, strip.results, strict=True))

    def insert(self, output: SSAValue) -> SSAValue:
        """Puts the strip of `output` into the carried tensor."""
        window = self._plan.windows[cast(Operation, output.owner)]
        dimension, whole = self._plan.group.outputs[output], self._carried[output]
        tensors = (self._strips[output], whole)
        offset = self._offset(window)
        return self._slice_op(tensor.InsertSliceOp, tensors, dimension, offset, window.size)

    def _operand(self, value: SSAValue, reach: Reach | None, window: RowRange) -> SSAValue:
        if reach is None:
            return value
        needed = cast(RowRange, window.through(reach))
        maker = value.owner
        if value in self._strips:
            if self._plan.windows[cast(Operation, maker)] == needed:
                return self._strips[value]
        elif value not in self._hosts and isinstance(maker, Operation):
            shape = _cut(shape_of(value), reach.dimension, needed.size)
            if DYNAMIC_INDEX not in shape and (blank := self._blank(maker, shape)) is not None:
                return blank
        if (key := (value, reach.dimension, needed)) not in self._slices:
            offset = self._offset(needed)
            self._slices[key] = self._rows(value, reach.dimension, offset, needed.size)
        return self._slices[key]

    def _blank(self, maker: Operation, shape: tuple[int, ...]) -> SSAValue | None:
        """A strip of an empty or filled tensor is made anew, so that the whole need not exist."""
        scalar = fill_value(maker)
        if scalar is None and not isinstance(maker, tensor.EmptyOp):
            return None
        strip_type = with_shape(maker.results[0], shape)
        strip = self._builder.insert(tensor.EmptyOp((), strip_type)).tensor
        if scalar is None:
            return strip
        return self._builder.insert(linalg.FillOp((scalar,), (strip,), (strip_type,))).results[0]

    def _pad_operands(
        self, op: tensor.PadOp, reach: Reach, properties: dict[str, Attribute]
    ) -> list[SSAValue]:
        """A strip has padding only at an edge, so how much is known only as the loop runs."""
        window, dimension = self._plan.windows[op], reach.dimension
        low: list[Index] = list(mixed(op.static_low, op.low))
        high: list[Index] = list(mixed(op.static_high, op.high))
        if low[dimension] == high[dimension] == 0:
            return [self._operand(op.source, reach, window), *op.low, *op.high]
        extent, wanted = shape_of(op.source)[dimension], cast(RowRange, window.through(reach))
        first = self._offset(wanted)
        begin = self._clamp(first, 0, extent)
        rows = self._minus(self._clamp(self._builder.add(first, wanted.size), 0, extent), begin)
        low[dimension] = self._clamp(self._minus(0, first), 0, wanted.size)
        high[dimension] = self._minus(self._minus(wanted.size, rows), low[dimension])
        # Even a slice of no rows must start inside its source.
        source = self._rows(op.source, dimension, self._clamp(begin, None, extent - 1), rows)
        properties["static_low"], lows = split(low)
        properties["static_high"], highs = split(high)
        properties["operandSegmentSizes"] = segment_sizes(1, len(lows), len(highs))
        return [source, *lows, *highs]

    def _rows(self, value: SSAValue, dimension: int, offset: Index, size: Index) -> SSAValue:
        """Rows of `value`, taken from its strip if it is computed in the loop."""
        if value in self._strips:
            window = self._plan.windows[cast(Operation, value.owner)]
            offset = self._minus(offset, self._offset(window))
        source = self._strips.get(value) or self._hosts.get(value) or value
        return self._slice_op(tensor.ExtractSliceOp, (source,), dimension, offset, size)

    def _slice_op(
        self,
        kind: type[Operation],
        tensors: Sequence[SSAValue],
        dimension: int,
        offset: Index,
        size: Index,
    ) -> SSAValue:
        """An extraction or insertion. The last of `tensors` is the larger one."""
        shape = shape_of(tensors[-1])
        offsets, starts = split([offset if i == dimension else 0 for i in range(len(shape))])
        sizes, lengths = split(
            [size if i == dimension else self._extent(tensors[-1], i) for i in range(len(shape))]
        )
        if kind is tensor.ExtractSliceOp:
            shape = _cut(shape, dimension, size if isinstance(size, int) else DYNAMIC_INDEX)
        segments = segment_sizes(*[1] * len(tensors), len(starts), len(lengths), 0)
        op = kind.create(
            operands=[*tensors, *starts, *lengths],
            result_types=[with_shape(tensors[-1], shape)],
            properties={
                "static_offsets": offsets,
                "static_sizes": sizes,
                "static_strides": index_array((1,) * len(shape)),
                "operandSegmentSizes": segments,
            },
        )
        return self._builder.insert(op).results[0]

    def _extent(self, value: SSAValue, dimension: int) -> Index:
        if (extent := shape_of(value)[dimension]) != DYNAMIC_INDEX:
            return extent
        return self._builder.insert(tensor.DimOp(value, self._builder.index(dimension))).result

    def _offset(self, window: RowRange) -> Index:
        key = window._replace(size=0)
        if key not in self._offsets:
            builder = self._builder
            last = window.start + window.step * (self._plan.count - 1)
            self._offsets[key] = self._clamp(
                builder.add(builder.multiply(self._iteration, window.step), window.start),
                window.low if window.low > window.start else None,
                window.high if window.high < max(last, window.low) else None,
            )
        return self._offsets[key]

    def _clamp(self, number: Index, low: int | None, high: int | None) -> Index:
        builder = self._builder
        for kind, bound in ((arith.MaxSIOp, low), (arith.MinSIOp, high)):
            if bound is not None:
                number = builder.insert(kind(builder.index(number), builder.index(bound))).result
        return number

    def _minus(self, a: Index, b: Index) -> Index:
        if a is b:
            return 0
        builder = self._builder
        return builder.insert(arith.SubiOp(builder.index(a), builder.index(b))).result


def _cut(shape: tuple[int, ...], dimension: int, size: int) -> tuple[int, ...]:
    return (*shape[:dimension], size, *shape[dimension + 1 :])


def _reshaped(value: SSAValue, shape: tuple[int, ...], builder: BufferBuilder) -> SSAValue:
    """By way of one dimension. Unlike a `tensor.reshape`, that needs no copy of a slice."""
    flat = with_shape(value, (prod(shape),))
    if (rank := len(shape_of(value))) > 1:
        value = builder.insert(tensor.CollapseShapeOp.get(value, [list(range(rank))], flat)).result
    if len(shape) == 1:
        return value
    groups = ArrayAttr([ArrayAttr(IntegerAttr(d, i64) for d in range(len(shape)))])
    expanded = tensor.ExpandShapeOp(value, (), groups, shape, with_shape(value, shape))
    return builder.insert(expanded).result


def _counts(op: Operation, owner: Operation, loop: int | None) -> bool:
    """Whether `op` gives the counter of this loop of `owner`."""
    return isinstance(op, linalg.IndexOp) and op.parent_op() is owner and op.dim.value.data == loop


def _add_to(counter: SSAValue, offset: SSAValue) -> None:
    """Within a body that is not yet in the module."""
    uses, op = list(counter.uses), cast(Operation, counter.owner)
    total = arith.AddiOp(counter, offset)
    total.location = op.location
    cast(Block, op.parent).insert_op_after(total, op)
    for use in uses:
        use.operation.operands[use.index] = total.result
