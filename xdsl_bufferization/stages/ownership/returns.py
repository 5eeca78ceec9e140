"""Makes a function keep its `ReturnConvention`: clones results, or adds their flags."""

from collections.abc import Mapping, Sequence
from typing import cast

from xdsl.dialects.builtin import DenseArrayBase, UnitAttr, i1, i32
from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.analysis.calling_convention.ownership import ReturnConvention
from xdsl_bufferization.analysis.frees import MARK, constant_truth
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import Flag
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.rewriting.clones import alignment_of
from xdsl_bufferization.rewriting.free_builder import FreeBuilder
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.signatures import add_results
from xdsl_bufferization.stages.ownership.earlier_runs import groups_returned_twice
from xdsl_bufferization.stages.ownership.editor import FreeEditor
from xdsl_bufferization.stages.ownership.nodes import ControlEdge, FlowGroup, RootFlow
from xdsl_bufferization.stages.ownership.plan import FunctionOwnership


def add_flag_results(
    rewriter: IRRewriter, function: func.FuncOp, plan: FunctionOwnership, calls: Sequence[Operation]
) -> None:
    """Changes the signature and the calls. `ReturnRewrite` gives the returns their operands."""
    results = plan.convention.results
    flagged = {result.flag: i for i, result in results.items() if result.flag is not None}
    if new := [flag for flag in flagged if flag >= len(function.function_type.outputs)]:
        add_results(rewriter, function, calls, [i1] * len(new))
        order = [flagged[flag] for flag in sorted(flagged)]
        mark = UnitAttr() if order == sorted(results) else DenseArrayBase.from_list(i32, order)
        rewriter.set_attribute(function, MARK, mark)


class ReturnRewrite:
    def __init__(self, plan: FunctionOwnership, editor: FreeEditor) -> None:
        self._plan, self._editor, self._rewriter = plan, editor, editor.rewriter
        self.needs_flag = dict.fromkeys(filter(self._needs_flag, plan.graph.returned))
        """The returned buffers of which we must know at run time whether they are owned."""
        self._old_flags: list[SSAValue] = []
        self._alignments: dict[FlowGroup, int] = {}

    def _needs_flag(self, flow: RootFlow) -> bool:
        if self._plan.returns.clones:
            return self._plan.may_need_clone(flow)
        if (place := self._plan.convention.results[flow.index].flag) is None:
            return False
        has_flag = place < len(operands_of(cast(ControlEdge, flow.edge).op))
        return not (has_flag and flow.source.group.done)

    def rewrite(self, builder: FreeBuilder, op: Operation, flags: Mapping[RootFlow, Flag]) -> None:
        values = list(operands_of(op))
        for flow, flag in flags.items():
            if self._plan.returns.clones:
                alignment = self._alignment(flow)
                values[flow.index] = self._editor.clone_unless(builder, flow.value, flag, alignment)
                continue
            place = cast(int, self._plan.convention.results[flow.index].flag)
            if place >= len(values):
                values.append(builder.value(flag))
            elif constant_truth(values[place]) is not flag:
                self._old_flags.append(values[place])
                values[place] = builder.value(flag)
        self._rewriter.set_operands(op, values)

    def _alignment(self, flow: RootFlow) -> int:
        """A caller may rely on the alignment of any buffer that a clone stands for."""
        if (group := flow.source.group) not in self._alignments:
            arriving = [one.value for root in group.roots for one in root.sources]
            self._alignments[group] = max(map(alignment_of, arriving), default=1)
        return max(self._alignments[group], alignment_of(flow.value))

    def finish(self) -> None:
        plan, function = self._plan, self._plan.graph.function
        self._rewriter.erase_unused(self._old_flags)
        if not isinstance(function, func.FuncOp):
            return
        ends = [block.last_op for block in function.body.blocks]
        returns = [op for op in ends if isinstance(op, func.ReturnOp)]
        for op in returns:
            # One that cannot be reached has got no flags yet.
            if missing := len(function.function_type.outputs) - len(operands_of(op)):
                false = self._editor.before(op).value(False)
                self._rewriter.set_operands(op, [*operands_of(op), *[false] * missing])
        # A later run cannot see from flags that two results are not both owners of one allocation.
        may_share = any(map(groups_returned_twice, plan.graph.returns))
        if not may_share or plan.returns is ReturnConvention.OWNED:
            return
        if any(MARK in op.attributes for op in function.walk()):
            for op in returns:
                self._rewriter.set_attribute(op, MARK, UnitAttr())
