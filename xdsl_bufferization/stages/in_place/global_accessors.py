"""Moves the last load or store of a global out of a private function, and into its callers.

    func.func private @set(%new: tensor<8xf32>) {    // returns %new instead
      ml_program.global_store @state = %new
    }
    %old = call @get()                               // becomes a load of @state
    %new = tensor.insert %x into %old[%i]
    call @set(%new)                                  // is followed by a store to @state

A global is updated in place only where one function has both the load and the store. Invariant:
nothing else can touch the global between an access that moves and the end of its function.
"""

from collections import Counter
from collections.abc import Sequence
from typing import cast

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint
from xdsl.traits import is_side_effect_free

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.symbols import table_of
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import CallModel, GlobalLoadModel, GlobalStoreModel
from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.ir.raw import operands_of, ops_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.signatures import add_results, drop_results


def move_accesses_to_callers(calls: CallGraph, rewriter: IRRewriter) -> None:
    for function in calls.callees_first:
        if not isinstance(function, func.FuncOp) or not _may_change(function, calls):
            continue
        global_of = {
            op: target
            for op, target, _ in calls.symbols.uses_in(function)
            if isinstance(model_of(op), GlobalLoadModel | GlobalStoreModel)
        }
        if global_of and (last := _last_accesses(function, global_of)):
            _load_in_callers(function, calls.calls_to[function], last, global_of, rewriter)
            _store_in_callers(function, calls.calls_to[function], last, global_of, rewriter)


def _may_change(function: func.FuncOp, calls: CallGraph) -> bool:
    if not calls.is_internal(function) or function in calls.recursive:
        return False
    callers, entry = calls.callers_of(function), function.body.blocks[0]
    return (
        bool(callers)
        and type(entry.last_op) is func.ReturnOp
        and entry.next_block is None
        and all(table_of(caller) is table_of(function) for caller in callers)
        and all(type(call) is func.CallOp for call in calls.calls_to[function])
    )


def _last_accesses(function: func.FuncOp, global_of: dict[Operation, Operation]) -> list[Operation]:
    last: dict[Operation, Operation] = {}
    for op in reversed(ops_of(function.body.block)[:-1]):
        if op in global_of:
            last.setdefault(global_of[op], op)
        elif any(inner in global_of or _may_run_other_code(inner) for inner in op.walk()):
            break
    return [op for op in last.values() if is_tensor(_contents(op))]


def _may_run_other_code(op: Operation) -> bool:
    model = model_of(op)
    return isinstance(model, CallModel) or (model is None and not is_side_effect_free(op))


def _contents(access: Operation) -> SSAValue:
    """What the global holds after the access."""
    return access.results[0] if access.results else operands_of(access)[0]


def _load_in_callers(
    function: func.FuncOp,
    calls: Sequence[Operation],
    last: Sequence[Operation],
    global_of: dict[Operation, Operation],
    rewriter: IRRewriter,
) -> None:
    """A result that is what a global holds would have to be copied, since the global may change."""
    load_of = {target: op for op, target in global_of.items() if op.results}
    loads = {_contents(op): load_of[global_of[op]] for op in last if global_of[op] in load_of}
    returned = operands_of(cast(Operation, function.body.block.last_op))
    dropped = {index: loads[value] for index, value in enumerate(returned) if value in loads}
    if not dropped:
        return
    for call in calls:
        for index, load in dropped.items():
            new = rewriter.insert(load.clone(), InsertPoint.after(call))
            rewriter.replace_all_uses(call.results[index], new.results[0])
    drop_results(rewriter, function, calls, dropped)


def _store_in_callers(
    function: func.FuncOp,
    calls: Sequence[Operation],
    last: Sequence[Operation],
    global_of: dict[Operation, Operation],
    rewriter: IRRewriter,
) -> None:
    """For a global that the function only stores to, and whose old value it may get as argument."""
    accesses, parameters = Counter(global_of.values()), Counter(function.function_type.inputs)
    stores: list[Operation] = []
    for op in last:
        if not op.results and accesses[global_of[op]] == 1 and parameters[_contents(op).type]:
            parameters[_contents(op).type] -= 1
            stores.append(op)
    if not stores:
        return
    values, end = list(map(_contents, stores)), cast(Operation, function.body.block.last_op)
    add_results(rewriter, function, calls, [value.type for value in values])
    rewriter.set_operands(end, [*operands_of(end), *values])
    for call in calls:
        for store, value, result in zip(stores, values, call.results[-len(stores) :], strict=True):
            rewriter.insert(store.clone({value: result}), InsertPoint.after(call))
    for store in stores:
        rewriter.erase(store)
