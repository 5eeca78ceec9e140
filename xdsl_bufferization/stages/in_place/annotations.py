"""Shows the plan: on the IR in MLIR's notation for `test-analysis-only`, or in words."""

import sys
from itertools import count

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, StringAttr, UnitAttr, i64
from xdsl.ir import BlockArgument, OpResult, SSAValue

from xdsl_bufferization.analysis.calling_convention import mark_that_gives_up
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.ir.errors import describe
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.signatures import attribute_lists
from xdsl_bufferization.stages.in_place.functions import InPlaceAnalysis
from xdsl_bufferization.stages.in_place.memory import AliasSet


def print_written_arguments(analysis: InPlaceAnalysis) -> None:
    """For `explain`: the writes that callers outside the module can see."""
    for function, summary in analysis.summaries.items():
        if function not in analysis.plans or analysis.calls.is_internal(function):
            continue
        for index in sorted(summary.writes):
            if (mark := mark_that_gives_up(function, index)) is not None:
                why = f"it is marked {mark}"
            elif analysis.options.keep_inputs:
                why = "a materialize_in_destination names it"
            else:
                why = "it is not marked bufferization.writable = false"
            name = analysis.programs[function].entry.args[index].name_hint
            argument = f"argument {index} (%{name})" if name else f"argument {index}"
            remark = f"remark: {argument} of {describe(function)} is written, because {why}"
            print(remark, file=sys.stderr)


def annotate_decisions(analysis: InPlaceAnalysis, rewriter: IRRewriter) -> None:
    for scope, plan in analysis.plans.items():
        program = analysis.programs[scope]
        reads = [one.reason.read for some in plan.copied_first.values() for one in some.values()]
        copied = {*plan.out_of_place, *plan.copy_backs, *((r.op, r.index) for r in reads if r)}
        for op in program.models:
            words = ["none"] * len(operands_of(op))
            for index, value in enumerate(operands_of(op)):
                if is_tensor(value):
                    words[index] = "false" if (op, index) in copied else "true"
            if any(word != "none" for word in words):
                entries = ArrayAttr(map(StringAttr, words))
                rewriter.set_attribute(op, "__inplace_operands_attr__", entries)
        if program.converts_signature and isinstance(scope, func.FuncOp):
            _annotate_signature(analysis, scope, rewriter)


def _annotate_signature(
    analysis: InPlaceAnalysis, function: func.FuncOp, rewriter: IRRewriter
) -> None:
    summary = analysis.summaries[function]
    old = attribute_lists(function, "arg_attrs", len(summary.parameters))
    lists = [dict(entry.data) for entry in old]
    for i, parameter in enumerate(summary.parameters):
        if parameter is not None:
            lists[i]["bufferization.access"] = StringAttr(summary.access_in_words(i))
    if any(lists):
        rewriter.set_property(function, "arg_attrs", ArrayAttr(map(DictionaryAttr, lists)))
    same = [IntegerAttr(summary.equivalent.get(i, -1), i64) for i in range(len(summary.results))]
    for op in analysis.programs[function].returns:
        rewriter.set_attribute(op, "__equivalent_func_args__", ArrayAttr(same))


def annotate_conflicts(analysis: InPlaceAnalysis, rewriter: IRRewriter) -> None:
    conflicts, refusals = count(), count()
    for plan in analysis.plans.values():
        decisions = list(plan.out_of_place.values())
        decisions += [one for some in plan.copied_first.values() for one in some.values()]
        for decision in decisions:
            (op, index), _, read, read_only = decision.reason
            if read is not None:
                name = f"C_{next(conflicts)}"
                rewriter.set_attribute(op, f"{name}[CONFL-WRITE: {index}]", UnitAttr())
                rewriter.set_attribute(read.op, f"{name}[READ: {read.index}]", UnitAttr())
                _mark_definition(rewriter, read.value, f"{name}[DEF")
            elif read_only:
                _mark_definition(
                    rewriter, operands_of(op)[index], f"W_{next(refusals)}[NOT-WRITABLE"
                )


def _mark_definition(rewriter: IRRewriter, value: SSAValue, start: str) -> None:
    if isinstance(value, OpResult):
        rewriter.set_attribute(value.op, f"{start}: result {value.index}]", UnitAttr())
    elif isinstance(value, BlockArgument) and (op := value.block.parent_op()) is not None:
        rewriter.set_attribute(op, f"{start}: bbArg {value.index}]", UnitAttr())


def annotate_alias_sets(analysis: InPlaceAnalysis, rewriter: IRRewriter) -> None:
    """Names values as the input does. One without a name gets its number among the tensors."""
    for scope, plan in analysis.plans.items():
        names: dict[AliasSet, list[StringAttr]] = {}
        for number, (value, assignment) in enumerate(plan.assignments.items()):
            name = StringAttr(f"%{value.name_hint or number}")
            names.setdefault(assignment.alias_set, []).append(name)
        members_of = {alias_set: ArrayAttr(members) for alias_set, members in names.items()}
        sets = {
            value: members_of[assignment.alias_set]
            for value, assignment in plan.assignments.items()
        }
        for op in (scope, *analysis.programs[scope].order.ops):
            if of_results := [sets[value] for value in op.results if value in sets]:
                rewriter.set_attribute(op, "__opresult_alias_set_attr__", ArrayAttr(of_results))
            of_arguments = [
                [[sets[value] for value in block.args if value in sets] for block in region.blocks]
                for region in op.regions
            ]
            if any(map(any, of_arguments)):
                nested = [ArrayAttr(map(ArrayAttr, region)) for region in of_arguments]
                rewriter.set_attribute(op, "__bbarg_alias_set_attr__", ArrayAttr(nested))
