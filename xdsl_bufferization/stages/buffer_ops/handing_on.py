"""Hands a window on through jumps, calls and selects, as its base and some `index` values.

The values are what the type of the view leaves open: its origin if it may be a part of an arena,
then its offset, its sizes and its strides, as far as they are dynamic.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IndexType
from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.frees import MARK
from xdsl_bufferization.dialects import arith, func
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.control import Jump
from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.interfaces.types import BufferType
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.rewriting.carried_values import add_operands, add_receivers
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.signatures import set_signature
from xdsl_bufferization.stages.buffer_ops.storage import StoragePlan, returns_of
from xdsl_bufferization.stages.buffer_ops.windows import (
    Window,
    WindowAxis,
    WindowBuilder,
    storage_window,
)

WindowLookup = Callable[[SSAValue, Operation], Window]
"""The window of a buffer, for an op that uses it."""


class _Receiver(NamedTuple):
    type: BufferType
    storage: BufferType
    has_origin: bool

    @property
    def numbers(self) -> list[int | None]:
        """Its origin, offset, sizes and strides. Those of the identity follow from the sizes."""
        origin = None if self.has_origin else 0
        return [origin, self.type.offset, *self.type.shape, *(self.type.strides or ())]


class WindowCarrier:
    def __init__(
        self,
        calls: CallGraph,
        plan: StoragePlan,
        rewriter: IRRewriter,
        builder: Callable[[Operation], BufferBuilder],
    ) -> None:
        self._calls, self._jumps, self._rewriter, self._builder = (
            calls,
            plan.jumps,
            rewriter,
            builder,
        )
        self._receivers: dict[SSAValue, _Receiver] = {}
        self._selects: dict[arith.SelectOp, list[arith.SelectOp]] = {}
        for family in plan.families:
            if family.storage is not None:
                has_origin = family.views_bytes
                for value in family.receivers:
                    type_ = BufferType.of(value.type)
                    self._receivers[value] = _Receiver(type_, family.storage, has_origin)

    def add_receivers(self) -> dict[SSAValue, Window]:
        """Adds the block arguments, results and selects for the numbers. Returns the windows."""
        windows: dict[SSAValue, Window] = {}
        for place in dict.fromkeys(value.owner for value in self._receivers):
            old = place.args if isinstance(place, Block) else place.results
            buffers = [value for value in old if value in self._receivers]
            count = sum(self._receivers[value].numbers.count(None) for value in buffers)
            if isinstance(place, arith.SelectOp):
                added = self._add_selects(place, count)
            else:
                added = add_receivers(self._rewriter, place, [IndexType()] * count)
            first_user = place.first_op if isinstance(place, Block) else place.next_op
            assert first_user is not None
            rest = iter(added)
            for value in buffers:
                numbers = [next(rest) if n is None else n for n in self._receivers[value].numbers]
                windows[value] = self._window(value, numbers, first_user)
        return windows

    def _add_selects(self, op: arith.SelectOp, count: int) -> list[SSAValue]:
        """They choose between zeros until `hand_on` knows their operands."""
        builder = self._builder(op)
        zero = builder.index(0)
        selects = [builder.insert(arith.SelectOp(op.cond, zero, zero)) for _ in range(count)]
        self._selects[op] = selects
        return [select.result for select in selects]

    def _window(self, value: SSAValue, numbers: Sequence[Index], anchor: Operation) -> Window:
        type_, storage, _ = self._receivers[value]
        if not type_.ranked or type_.is_opaque:
            owner = value.owner
            raise BufferizationError.at(
                owner if isinstance(owner, Operation) else cast(Operation, owner.parent_op()),
                f"gets a view as {value.type}. Give that a rank and a strided layout.",
            )
        builder, rank = self._builder(anchor), len(type_.shape)
        origin, offset, *rest = numbers
        if type_.is_identity:
            axes = WindowBuilder(builder).dense_axes(rest)
        else:
            axes = [WindowAxis(*axis) for axis in zip(rest[:rank], rest[rank:], strict=True)]
        return storage_window(value, storage, builder.add(origin, offset), axes, origin)

    def hand_on(self, window_of: WindowLookup) -> None:
        """Adds the operands for the numbers. The views among the old operands stay for now."""

        def numbers(op: Operation, first: int, receivers: Sequence[SSAValue]) -> list[SSAValue]:
            values: list[SSAValue] = []
            for value, receiver in zip(operands_of(op)[first:], receivers, strict=False):
                if receiver in self._receivers:
                    values += self._numbers(window_of(value, op), self._receivers[receiver], op)
            return values

        for op, selects in self._selects.items():
            choices = zip(numbers(op, 1, op.results), numbers(op, 2, op.results), strict=True)
            for select, (if_true, if_false) in zip(selects, choices, strict=True):
                self._rewriter.set_operands(select, [op.cond, if_true, if_false])
                self._rewriter.move_before(op, [select])

        # A loop hands the same operands to its body and to its results.
        once: dict[tuple[Operation, int], list[SSAValue]] = {}
        additions: list[tuple[Jump, list[SSAValue]]] = []
        for jump in self._jumps:
            if jump.op.successors or (jump.op, jump.first) not in once:
                once[jump.op, jump.first] = numbers(jump.op, jump.first, jump.receivers)
            additions.append((jump, once[jump.op, jump.first]))
        add_operands(self._rewriter, additions)

        for function in self._changed_functions():
            calls = self._calls.calls_to[function]
            senders = [(call, function.body.blocks[0].args) for call in calls]
            for op, receivers in [
                *senders,
                *((op, calls[0].results) for op in returns_of(function)),
            ]:
                self._rewriter.set_operands(op, [*operands_of(op), *numbers(op, 0, receivers)])

    def _numbers(self, window: Window, receiver: _Receiver, op: Operation) -> list[SSAValue]:
        builder = self._builder(op)
        windows = WindowBuilder(builder)
        window = windows.flat(window)
        actual = [window.origin, windows.offset(window)]
        actual += [axis.size for axis in window.axes] + [axis.stride for axis in window.axes]
        pairs = zip(receiver.numbers, actual, strict=False)
        return [builder.index(number) for known, number in pairs if known is None]

    def update_signatures(self) -> None:
        """Call it when the receivers have their new types."""
        for function in self._changed_functions():
            calls = self._calls.calls_to[function]
            inputs, outputs = function.body.blocks[0].arg_types, calls[0].result_types
            if len(outputs) > len(function.function_type.outputs):
                # Its ownership flags, if it has any, are no longer its last results.
                self._rewriter.set_attribute(function, MARK, None)
            set_signature(self._rewriter, function, inputs, outputs)
            for op in (function, *calls):
                self._pad_attributes(op, "arg_attrs", len(inputs))
                self._pad_attributes(op, "res_attrs", len(outputs))

    def _changed_functions(self) -> list[func.FuncOp]:
        changed: list[func.FuncOp] = []
        for function in filter(self._calls.is_internal, self._calls.functions):
            results = [value for call in self._calls.calls_to[function] for value in call.results]
            if any(value in self._receivers for value in (*function.body.blocks[0].args, *results)):
                changed.append(function)
        return changed

    def _pad_attributes(self, op: Operation, name: str, count: int) -> None:
        if (entries := cast(ArrayAttr[DictionaryAttr] | None, op.properties.get(name))) is not None:
            padding = [DictionaryAttr({})] * (count - len(entries))
            self._rewriter.set_property(op, name, ArrayAttr([*entries, *padding]))
