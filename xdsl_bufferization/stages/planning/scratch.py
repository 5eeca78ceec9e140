"""A callee's *scratch*: its arena, which each caller passes as a last argument.

    %part = memref.view %arena[%offset][] : memref<4096xi8> to memref<1024xi8>
    func.call @layer(%x, %part) : (memref<256xf32>, memref<1024xi8>) -> ()

Where its size is dynamic, a generated function computes it from the sizes of the other arguments.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from xdsl.dialects.builtin import (
    IndexType,
    IntegerAttr,
    SymbolRefAttr,
    i64,
)
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.calling_convention.arenas import ARENA_ALIGNMENT, ARENA_SIZE
from xdsl_bufferization.analysis.live_bytes import Bytes, SampleSizes
from xdsl_bufferization.analysis.size_formulas import Given
from xdsl_bufferization.analysis.sizes import Size, SizeOrigin, Sizes
from xdsl_bufferization.analysis.symbols import table_of
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces.allocator import Allocator
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.signatures import append_parameters, pass_arguments
from xdsl_bufferization.stages.planning.early_sizes import EarlySizes
from xdsl_bufferization.stages.planning.function import FunctionBuffers
from xdsl_bufferization.stages.planning.requests import Pool, Request, byte_buffer
from xdsl_bufferization.stages.planning.run_time import RunTimePool

_INDEX = IndexType()


class SizeFunction(NamedTuple):
    """Gives the bytes of a scratch. It takes integers alone, so it can run before buffers exist."""

    op: func.FuncOp
    operands: Sequence[Given]


class Scratch:
    """A pool that the callers of `function` provide. Making it changes nothing."""

    def __init__(
        self, function: FunctionBuffers, pool: Pool, calls: CallGraph, is_public: bool
    ) -> None:
        self._function, self.pool, self._symbols = function, pool, calls.symbols
        self._op = cast(func.FuncOp, function.aliases.scope)
        self.type = byte_buffer(None, pool.type.space) if is_public else pool.type
        self.size_function: SizeFunction | None = None
        self._marks: dict[str, Attribute] = {}
        self._new_functions: list[func.FuncOp] = []
        if isinstance(pool, RunTimePool) and calls.calls_to[self._op]:
            self.size_function = self._size_for_callers(pool)
        if is_public:
            self._marks[ARENA_ALIGNMENT] = IntegerAttr(pool.alignment, i64)
            if isinstance(pool, RunTimePool):
                self._marks[ARENA_SIZE] = SymbolRefAttr(self._size_for_users(pool).sym_name)
            else:
                self._marks[ARENA_SIZE] = IntegerAttr(pool.size.factor, i64)

    def _size_for_callers(self, pool: RunTimePool) -> SizeFunction:
        block, builder = _empty_body(())
        operands: list[Given] = []

        def new_argument(origin: SizeOrigin) -> SSAValue:
            value, axis = (origin, None) if isinstance(origin, SSAValue) else origin
            operands.append(Given(cast(BlockArgument, value).index, axis))
            return block.insert_arg(value.type if axis is None else _INDEX, len(block.args))

        early = EarlySizes(self._function.size_inputs, pool.anchor, builder, new_argument)
        return SizeFunction(self._finish(pool, early, "scratch_size", "private"), operands)

    def _size_for_users(self, pool: RunTimePool) -> func.FuncOp:
        block, builder = _empty_body(self._op.function_type.inputs.data)

        def same_argument(origin: SizeOrigin) -> SSAValue:
            if isinstance(origin, SSAValue):
                return block.args[cast(BlockArgument, origin).index]
            buffer, axis = origin
            return builder.index(builder.size(same_argument(buffer), axis))

        early = EarlySizes(self._function.size_inputs, pool.anchor, builder, same_argument)
        return self._finish(pool, early, "arena_size", None)

    def _finish(
        self, pool: RunTimePool, early: EarlySizes, suffix: str, visibility: str | None
    ) -> func.FuncOp:
        _, size = pool.lay_out(early)
        end = early.builder.anchor
        end.operands = [early.index(size)]
        block = cast(Block, end.parent)
        name = self._symbols.unused_name(table_of(self._op), f"{self._op.sym_name.data}_{suffix}")
        op = func.FuncOp(name, (block.arg_types, [_INDEX]), Region(block), visibility)
        op.location = self._op.location
        self._new_functions.append(op)
        return op

    def add_to_signature(self) -> Sequence[SSAValue]:
        """Makes the function use a new last argument. Gives the size, which it has no use for."""
        rewriter = self._function.rewriter
        for op in self._new_functions:
            rewriter.insert(op, InsertPoint.before(self._op))
        [argument] = append_parameters(rewriter, self._op, [self.type.memref()], self._marks)
        size = self.pool.dynamic_sizes(rewriter.builder(self.pool.anchor))
        self.pool.bind(argument, rewriter)
        return size


def _empty_body(types: Sequence[Attribute]) -> tuple[Block, BufferBuilder]:
    end = func.ReturnOp()
    return Block([end], arg_types=types), BufferBuilder(end, Allocator())


@dataclass(eq=False, kw_only=True)
class CallScratch(Request):
    """What the call `anchor` needs for its callee. It is bound last, by `pass_scratch`."""

    scratch: Scratch
    _place: tuple[SSAValue, Index] | None = field(default=None, init=False)

    @staticmethod
    def of(call: Operation, scratch: Scratch, position: int) -> "CallScratch":
        return CallScratch(
            type=scratch.type,
            size=scratch.pool.size,
            alignment=scratch.pool.alignment,
            anchor=call,
            first=position,
            last=position,
            scratch=scratch,
        )

    @property
    def is_static(self) -> bool:
        return self.scratch.pool.is_static

    def sampled(self, samples: SampleSizes) -> Bytes:
        return self.scratch.pool.sampled(samples)

    def _operand_sizes(self, sizes: Sizes) -> list[Size]:
        function, operands = self.scratch.size_function, operands_of(self.anchor)
        return [
            sizes.of(operands[index]) if axis is None else sizes.shape(operands[index])[axis]
            for index, axis in (function.operands if function else ())
        ]

    def is_known(self, early: EarlySizes) -> bool:
        return all(map(early.knows, self._operand_sizes(early.sizes)))

    def padded_bytes(self, early: EarlySizes, alignment: int) -> Index:
        if (function := self.scratch.size_function) is None:
            return super().padded_bytes(early, alignment)
        pairs = zip(self._operand_sizes(early.sizes), function.op.args, strict=True)
        operands = [early.value(size, parameter.type) for size, parameter in pairs]
        size = early.once((function.op, *operands), lambda: _call(function, operands))
        return size if alignment == self.alignment else early.round_up(size, alignment)

    def dynamic_sizes(self, builder: BufferBuilder) -> Sequence[SSAValue]:
        if (function := self.scratch.size_function) is None:
            return () if self.type.is_static else [builder.index(self.size.factor)]
        operands = operands_of(self.anchor)
        sizes = [
            operands[index] if axis is None else builder.index(builder.size(operands[index], axis))
            for index, axis in function.operands
        ]
        return builder.insert(_call(function, sizes)).results

    def place(self, pool: SSAValue, offset: Index, rewriter: IRRewriter) -> None:
        # Its size may be read from operands whose views are yet to move down to the call.
        self._place = pool, offset

    def bind(self, buffer: SSAValue, rewriter: IRRewriter) -> None:
        buffer.name_hint = "scratch"
        pass_arguments(rewriter, self.anchor, [buffer])

    def pass_scratch(self, rewriter: IRRewriter, allocator: Allocator) -> None:
        """One that has no place in a pool gets an allocation for the time of the call."""
        if self._place is not None:
            super().place(*self._place, rewriter)
        else:
            buffer = self.allocate(rewriter, allocator)
            rewriter.insert(allocator.free(buffer), InsertPoint.after(self.anchor))


def _call(function: SizeFunction, operands: Sequence[SSAValue]) -> Operation:
    return func.CallOp(function.op.sym_name.data, operands, [_INDEX])


def empty_pool(function: FunctionBuffers, space: Attribute) -> Pool:
    """For a public function with no temporaries, so that all are called in the same way."""
    entry = cast(Block, function.aliases.scope.regions[0].first_block)
    return Pool(
        type=byte_buffer(0, space),
        size=Size(0),
        alignment=1,
        anchor=cast(Operation, entry.first_op),
        first=0,
        last=0,
        members=(),
        offsets=(),
        name="arena",
    )
