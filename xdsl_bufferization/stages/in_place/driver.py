"""Plans a unit, rewrites its functions, and then changes their signatures."""

from xdsl.dialects.builtin import UnitAttr

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.calling_convention import DISTINCT
from xdsl_bufferization.analysis.frees import MARK
from xdsl_bufferization.analysis.scopes import has_body
from xdsl_bufferization.analysis.symbols import table_of
from xdsl_bufferization.analysis.updates import Updates
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import Allocator, ToBufferModel
from xdsl_bufferization.interfaces.types import is_buffer, is_tensor
from xdsl_bufferization.rewriting.checkpoint import undone_on_refusal
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.signatures import mark_arguments
from xdsl_bufferization.stages.in_place.annotations import print_written_arguments
from xdsl_bufferization.stages.in_place.boundary.buffer_changes import promises_restrict
from xdsl_bufferization.stages.in_place.constants import ConstantGlobals
from xdsl_bufferization.stages.in_place.early_reads import move_reads_early
from xdsl_bufferization.stages.in_place.functions import InPlaceAnalysis
from xdsl_bufferization.stages.in_place.global_accessors import move_accesses_to_callers
from xdsl_bufferization.stages.in_place.options import BEFORE_LATER_STAGES, InPlaceOptions
from xdsl_bufferization.stages.in_place.own_tiles import slice_carried_tensors
from xdsl_bufferization.stages.in_place.rejoining import rejoin_in_sources
from xdsl_bufferization.stages.in_place.rewrite import TensorRewrite
from xdsl_bufferization.stages.in_place.signatures import rewrite_signatures


def carry_out(analysis: InPlaceAnalysis, rewriter: IRRewriter) -> None:
    if analysis.options.explain:
        print_written_arguments(analysis)
    _reopen_deallocation(analysis, rewriter)
    alignment = analysis.options.allocator.alignment
    for scope in analysis.plans:
        constants = ConstantGlobals(analysis.calls.symbols, table_of(scope), alignment, rewriter)
        TensorRewrite(analysis, scope, constants, rewriter).run()
    for old, new in analysis.global_buffers:
        rewriter.builder(old).insert(new)
        rewriter.erase(old)
    rewrite_signatures(analysis, rewriter)


def _reopen_deallocation(analysis: InPlaceAnalysis, rewriter: IRRewriter) -> None:
    """A `to_buffer` may become an allocation, which an earlier run of deallocation did not see."""
    models = (
        model for scope in analysis.plans for model in analysis.programs[scope].models.values()
    )
    if any(isinstance(model, ToBufferModel) for model in models):
        for op in (op for program in analysis.programs.values() for op in program.order.ops):
            if MARK in op.attributes and type(op) is not func.ReturnOp:
                rewriter.set_attribute(op, MARK, None)


def bufferize_for_later_stages(
    calls: CallGraph,
    rewriter: IRRewriter,
    *,
    keep_inputs: bool,
    donate: bool,
    explain: bool,
    allocator: Allocator,
) -> None:
    """The first stage of `bufferize`."""
    options = InPlaceOptions(
        function_boundaries=True,
        boundary_layout="identity-layout-map",
        loops_may_change_buffers=True,
        keep_inputs=keep_inputs,
        donate=donate,
        explain=explain,
        policies=BEFORE_LATER_STAGES,
        allocator=allocator,
    )
    distinct = {op: _distinct_arguments(op) for op in calls.functions if has_body(op)}
    with undone_on_refusal(*calls.scopes):
        move_accesses_to_callers(calls, rewriter)
        updates = Updates(calls)
        for scope in calls.scopes:
            rejoin_in_sources(scope, updates, rewriter)
            slice_carried_tensors(scope, rewriter)
            move_reads_early(scope, rewriter)
        analysis = InPlaceAnalysis(calls, options).run()
    carry_out(analysis, rewriter)
    for function, indices in distinct.items():
        if indices and function in analysis.plans:
            mark_arguments(rewriter, function, indices, {DISTINCT: UnitAttr()})


def _distinct_arguments(function: func.FuncOp) -> list[int]:
    """Tensors never overlap one that is written. Buffers may, unless all are `restrict`."""
    arguments = function.body.blocks[0].args
    used = [value for value in arguments if is_buffer(value) and value.first_use is not None]
    all_restrict = all(any(promises_restrict(use.operation) for use in v.uses) for v in used)
    return [v.index for v in arguments if is_tensor(v) or (is_buffer(v) and all_restrict)]
