"""`promote-buffers-to-stack`: turns small heap allocations into stack allocations.

Invariant: a promoted buffer is dead when its stack frame or `memref.alloca_scope` ends, and is made
at most once in it, so that no loop can make the stack grow.
"""

from dataclasses import dataclass
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import Rewriter

from xdsl_bufferization.analysis.buffer_flow import BufferFlow, escapes
from xdsl_bufferization.analysis.call_graph import nested_ops
from xdsl_bufferization.analysis.sizes import element_bytes
from xdsl_bufferization.compat.errors import BufferizationError
from xdsl_bufferization.compat.passes import BufferPass
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import func, memref
from xdsl_bufferization.interfaces import Access, BufferType
from xdsl_bufferization.transforms.buffer_loop_hoisting import Hoist, LoopHoisting
from xdsl_bufferization.transforms.module_pattern import Erase, ModulePattern
from xdsl_bufferization.transforms.moving_allocations import flows_in

__all__ = ["PromoteBuffersToStackPass", "PromoteSmallAllocations"]


def _frame_of(op: Operation) -> Operation:
    """The op at whose end a stack buffer made at `op` goes away."""
    while type(op) not in (memref.AllocaScopeOp, func.FuncOp):
        op = cast(Operation, op.parent_op())
    return op


def _outliving(flow: BufferFlow) -> set[SSAValue]:
    """The roots that are freed, or that may be needed after their frame has ended."""
    found = flow.reaching(
        lambda use: escapes(use) or Access.FREE in use.access or type(use.op) is func.ReturnOp
    )
    order = flow.order
    for op in order.ops:
        if type(op) is memref.AllocaScopeOp:
            inside = range(order.position[op], order.end(op) + 1)
            results = [result for result in op.results if result in flow.aliases.incoming]
            found.update(
                flow.upstream(results, admits=lambda v, r=inside: order.defined_at(v) in r)
            )
    return found


@dataclass(frozen=True, kw_only=True)
class PromoteSmallAllocations(ModulePattern):
    """Replaces each small `memref.alloc` that stays within its function by a `memref.alloca`."""

    max_alloc_size_in_bytes: int = 1024
    max_rank_of_allocated_memref: int = 1

    def rewrite_module(self, module: ModuleOp, erase: Erase = Rewriter.erase_op) -> bool:
        flows = flows_in(module, self._has_small_allocation)
        chosen = [op for flow in flows for op in self._place(flow)]
        for op in chosen:
            promoted = memref.AllocaOp.create(
                operands=operands_of(op),
                result_types=op.result_types,
                properties=op.properties,
                attributes=op.attributes,
                location=op.location,
            )
            cast(Block, op.parent).insert_op_before(promoted, op)
            promoted.results[0].name_hint = op.results[0].name_hint
            op.results[0].replace_all_uses_with(promoted.results[0])
            erase(op)
        return bool(chosen)

    def _has_small_allocation(self, scope: Operation) -> bool:
        return type(scope) is func.FuncOp and any(map(self._is_small, nested_ops(scope)))

    def _is_small(self, op: Operation) -> bool:
        if type(op) is not memref.AllocOp:
            return False
        buffer = BufferType.of(op.results[0].type)
        if (element := element_bytes(buffer.element)) is None:
            return False
        if not buffer.is_static:
            by_rank = all(type(size.owner) is memref.RankOp for size in operands_of(op))
            return by_rank and len(buffer.shape) <= self.max_rank_of_allocated_memref
        if 0 in buffer.shape:
            return True
        if buffer.offset is None or None in buffer.all_strides:
            return False
        axes = cast(list[tuple[int, int]], list(zip(buffer.shape, buffer.all_strides, strict=True)))
        span = buffer.offset + 1 + sum((size - 1) * abs(stride) for size, stride in axes)
        return span * element <= self.max_alloc_size_in_bytes

    def _place(self, flow: BufferFlow) -> list[Operation]:
        """The allocations to promote. Those in loops are hoisted, or else left on the heap."""
        order, outliving = flow.order, _outliving(flow)
        hoisting = LoopHoisting(flow)
        chosen: list[Operation] = []
        hoists: list[Hoist] = []
        for op in order.ops:
            if not self._is_small(op) or op.results[0] in outliving:
                continue
            frame_start = order.position.get(_frame_of(op), 0)
            if (outermost := order.outermost_loop(op, frame_start + 1)) is not None:
                hoist = hoisting.plan(op, on_stack=False, limit=frame_start)
                if hoist is None or hoist.loop is not outermost:
                    continue
                hoists.append(hoist)
            chosen.append(op)
        hoisting.carry_out(hoists)
        return chosen


@dataclass(frozen=True, kw_only=True)
class PromoteBuffersToStackPass(BufferPass):
    """Turns small heap allocations that never leave their function into stack allocations."""

    name = "promote-buffers-to-stack"

    max_alloc_size_in_bytes: int = 1024
    """The largest static buffer that is promoted."""
    max_rank_of_allocated_memref: int = 1
    """The highest rank of a promoted buffer whose dynamic sizes all come from `memref.rank`."""

    def run(self, ctx: Context, module: ModuleOp) -> None:
        if min(self.max_alloc_size_in_bytes, self.max_rank_of_allocated_memref) < 0:
            raise BufferizationError(f"error: the options of {self.name} cannot be negative")
        PromoteSmallAllocations(
            max_alloc_size_in_bytes=self.max_alloc_size_in_bytes,
            max_rank_of_allocated_memref=self.max_rank_of_allocated_memref,
        ).rewrite_module(module)
