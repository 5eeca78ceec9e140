"""Makes xDSL's own passes honour `scf.for unsigned` and `scf.execute_region no_inline`.

xDSL cannot read either, so its passes would take such an op for a plain one. This file imports
whole back ends, and is itself imported only once there is such an op.
"""

# pyright: reportPrivateUsage=false

from collections.abc import Callable
from typing import Any

from xdsl.backend.csl.print_csl import CslPrintContext
from xdsl.backend.riscv.lowering import convert_scf_to_riscv_scf
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IntegerAttr, IntegerType, i64
from xdsl.interpreter import Interpreter, PythonValues, impl, register_impls
from xdsl.interpreters.builtin import scalar_attr
from xdsl.interpreters.scf import ScfFunctions
from xdsl.ir import Block, Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.transforms import convert_scf_to_cf, convert_scf_to_x86_scf
from xdsl.transforms.canonicalization_patterns.scf import (
    SimplifyTrivialLoops,
    SingleBlockExecuteInliner,
)
from xdsl.transforms.csl_stencil_handle_async_flow import ConvertForLoopToCallGraphPass
from xdsl.transforms.loop_hoist_memref import LoopHoistMemRef
from xdsl.transforms.scf_for_loop_flatten import FlattenNestedLoopsPattern
from xdsl.transforms.scf_for_loop_range_folding import ScfForLoopRangeFolding
from xdsl.transforms.scf_for_loop_unroll import UnrollLoopPattern

from xdsl_bufferization.compat.patching import replace
from xdsl_bufferization.ir.errors import BufferizationError

_stock_lowering = convert_scf_to_cf.ForLowering.match_and_rewrite
_stock_print_block = CslPrintContext.print_block
_stock_run_for: Any = ScfFunctions.run_for


def _is_unsigned(op: Operation | None) -> bool:
    return isinstance(op, scf.ForOp) and "unsignedCmp" in op.properties


def _is_or_wraps_unsigned(op: Operation) -> bool:
    return _is_unsigned(op) or (isinstance(op, scf.ForOp) and _is_unsigned(op.body.block.first_op))


def _refuse_unsigned(op: Operation) -> bool:
    if _is_unsigned(op):
        raise BufferizationError.at(
            op, "is unsigned, and this back end compares signed. Use a signed loop on a wider type."
        )
    return False


def _skip(pattern: type[RewritePattern], is_skipped: Callable[[Operation], bool]) -> None:
    stock = pattern.match_and_rewrite

    @replace(pattern, "match_and_rewrite")
    def _(self: RewritePattern, op: Operation, rewriter: PatternRewriter, /) -> None:
        if not is_skipped(op):
            stock(self, op, rewriter)


# An optimization leaves the op alone, and a lowering that cannot express it refuses.
_skip(SimplifyTrivialLoops, _is_unsigned)
_skip(ScfForLoopRangeFolding, _is_unsigned)
_skip(UnrollLoopPattern, _is_unsigned)
_skip(LoopHoistMemRef, _is_unsigned)
_skip(FlattenNestedLoopsPattern, _is_or_wraps_unsigned)
_skip(SingleBlockExecuteInliner, lambda op: "no_inline" in op.properties)
_skip(convert_scf_to_riscv_scf.ScfForLowering, _refuse_unsigned)
_skip(convert_scf_to_x86_scf.ScfForLowering, _refuse_unsigned)
_skip(ConvertForLoopToCallGraphPass, _refuse_unsigned)


@replace(CslPrintContext, "print_block")
def print_csl_block(self: CslPrintContext, body: Block) -> None:
    for op in body.ops:
        _refuse_unsigned(op)
    _stock_print_block(self, body)


@replace(convert_scf_to_cf.ForLowering, "match_and_rewrite")
def lower_to_branches(self: Any, op: Operation, rewriter: PatternRewriter, /) -> None:
    # The first block of the body becomes the one that compares the counter with its bound.
    header = op.regions[0].first_block if _is_unsigned(op) else None
    _stock_lowering(self, op, rewriter)
    if header is not None and isinstance(comparison := header.first_op, arith.CmpiOp):
        comparison.predicate = IntegerAttr(arith.CMPI_COMPARISON_OPERATIONS.index("ult"), i64)


@impl(scf.ForOp)
def _run_unsigned_for(
    functions: ScfFunctions, interpreter: Interpreter, op: scf.ForOp, args: PythonValues
) -> PythonValues:
    if not _is_unsigned(op):
        return _stock_run_for(functions, interpreter, op, args).values
    type = op.lb.type
    width = type.bitwidth if isinstance(type, IntegerType) else interpreter.index_bitwidth
    carried = args[3:]
    for i in range(*(bound.value.data % 2**width for bound in args[:3])):
        counter = scalar_attr(i, op.lb.type, interpreter.index_bitwidth)
        carried = interpreter.run_ssacfg_region(op.body, (counter, *carried), "for_loop")
    return carried


replace(ScfFunctions, "run_for")(_run_unsigned_for)
register_impls(ScfFunctions)
