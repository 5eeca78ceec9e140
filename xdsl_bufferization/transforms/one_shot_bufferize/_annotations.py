"""`test-analysis-only`: writes the plan onto the IR, in MLIR's notation."""

from itertools import count

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, StringAttr, UnitAttr, i64
from xdsl.ir import BlockArgument, OpResult, SSAValue

from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.transforms.one_shot_bufferize._functions import ModulePlan
from xdsl_bufferization.transforms.one_shot_bufferize._memory import Pool


def annotate_decisions(module: ModulePlan) -> None:
    for scope, plan in module.plans.items():
        program = module.programs[scope]
        rescued = {
            (move.cause.read.op, move.cause.read.index)
            for moves in plan.rescues.values()
            for move in moves.values()
            if move.cause.read
        }
        for op in program.models:
            moved = [
                any((op, i) in slots for slots in (plan.moves, plan.copy_backs, rescued))
                if is_tensor(value)
                else None
                for i, value in enumerate(operands_of(op))
            ]
            if any(entry is not None for entry in moved):
                words = {None: "none", True: "false", False: "true"}
                entries = ArrayAttr([StringAttr(words[entry]) for entry in moved])
                op.attributes["__inplace_operands_attr__"] = entries
        if program.converts_signature and isinstance(scope, func.FuncOp):
            _annotate_signature(module, scope)


def _annotate_signature(module: ModulePlan, function: func.FuncOp) -> None:
    summary = module.summaries[function]
    old = function.arg_attrs or [DictionaryAttr({})] * len(summary.parameters)
    lists = [dict(entry.data) for entry in old]
    for i, parameter in enumerate(summary.parameters):
        if parameter is not None:
            words = ["read"] * (i in summary.reads) + ["write"] * (i in summary.writes)
            lists[i]["bufferization.access"] = StringAttr("-".join(words) or "none")
    if any(lists):
        function.arg_attrs = ArrayAttr([DictionaryAttr(entries) for entries in lists])
    same = [IntegerAttr(summary.same.get(i, -1), i64) for i in range(len(summary.results))]
    for op in module.programs[function].returns:
        op.attributes["__equivalent_func_args__"] = ArrayAttr(same)


def annotate_conflicts(module: ModulePlan) -> None:
    conflicts, refusals = count(), count()
    for plan in module.plans.values():
        rescues = [move for moves in plan.rescues.values() for move in moves.values()]
        for (op, index), _, read, read_only in [m.cause for m in (*plan.moves.values(), *rescues)]:
            if read is not None:
                name = f"C_{next(conflicts)}"
                op.attributes[f"{name}[CONFL-WRITE: {index}]"] = UnitAttr()
                read.op.attributes[f"{name}[READ: {read.index}]"] = UnitAttr()
                _mark_definition(read.value, f"{name}[DEF")
            elif read_only:
                _mark_definition(operands_of(op)[index], f"W_{next(refusals)}[NOT-WRITABLE")


def _mark_definition(value: SSAValue, start: str) -> None:
    if isinstance(value, OpResult):
        value.op.attributes[f"{start}: result {value.index}]"] = UnitAttr()
    elif isinstance(value, BlockArgument) and (op := value.block.parent_op()) is not None:
        op.attributes[f"{start}: bbArg {value.index}]"] = UnitAttr()


def annotate_alias_sets(module: ModulePlan) -> None:
    """Names values as the input does. One without a name gets its number among the tensors."""
    for scope, plan in module.plans.items():
        names: dict[Pool, list[StringAttr]] = {}
        for number, (value, held) in enumerate(plan.held.items()):
            name = StringAttr(f"%{value.name_hint or number}")
            names.setdefault(held.place.root.pool, []).append(name)
        pools = {pool: ArrayAttr(members) for pool, members in names.items()}
        sets = {value: pools[held.place.root.pool] for value, held in plan.held.items()}
        for op in (scope, *module.programs[scope].order.ops):
            if of_results := [sets[value] for value in op.results if value in sets]:
                op.attributes["__opresult_alias_set_attr__"] = ArrayAttr(of_results)
            of_arguments = [
                [[sets[value] for value in block.args if value in sets] for block in region.blocks]
                for region in op.regions
            ]
            if any(map(any, of_arguments)):
                nested = [ArrayAttr(map(ArrayAttr, region)) for region in of_arguments]
                op.attributes["__bbarg_alias_set_attr__"] = ArrayAttr(nested)
