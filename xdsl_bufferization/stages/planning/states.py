"""Makes plain temporaries of buffers that are handed on, so that an arena can hold them.

A loop gets a few fixed buffers for its state. Where no temporary may be allocated, a buffer that
may be returned rises from caller to caller, and a public function copies it into its result.
"""

from typing import NamedTuple

from xdsl.ir import Operation

from xdsl_bufferization.analysis.aliases import ModuleAliases
from xdsl_bufferization.analysis.call_graph import CallGraph, buffer_returning
from xdsl_bufferization.analysis.carried_buffers import CarriedAllocations, KeptAddresses
from xdsl_bufferization.analysis.escape import Escape
from xdsl_bufferization.analysis.scopes import allocates_past_entry, has_body, is_public
from xdsl_bufferization.dialects import func
from xdsl_bufferization.rewriting.buffer_sets import make_buffer_sets
from xdsl_bufferization.rewriting.lifting import Lifting
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.planning.entry_points import copy_uncertain_results, move_to_private
from xdsl_bufferization.stages.planning.options import PlanOptions


class Prepared(NamedTuple):
    module: ModuleAliases
    ignores_addresses: bool
    """Whether addresses are compared only to choose among fixed buffers, which views serve too."""


def fix_states(calls: CallGraph, rewriter: IRRewriter, options: PlanOptions) -> Prepared:
    if not options.keep_peak and not options.as_argument:
        return Prepared(ModuleAliases(calls), False)
    lifting = Lifting(calls, rewriter, options.allocator)
    groups = (g for op in filter(has_body, calls.scopes) for g in lifting.module.of(op).groups)
    if any(Escape.ADDRESS_COMPARED in group.escapes for group in groups):
        return Prepared(lifting.module, False)
    # Only `bufferize` promises each result in a buffer of its own, which a copy is.
    takes_results = options.as_argument and options.keep_peak
    if takes_results and (
        shared := [op for op in buffer_returning(calls) if _is_shared(op, lifting)]
    ):
        calls = move_to_private(shared, calls, rewriter)
        lifting = Lifting(calls, rewriter, options.allocator)
    addresses = KeptAddresses(lifting.module)
    for scope in filter(has_body, calls.callees_first):
        lifting.refresh(scope)
        if not isinstance(scope, func.FuncOp):
            continue
        if takes_results and is_public(scope) and not calls.is_called(scope):
            copy_uncertain_results(lifting.module.of(scope), rewriter, options.allocator)
            lifting.changed(scope)
        if allocates_past_entry(scope):
            aliases = lifting.module.of(scope)
            # Hoisting serves those that no arena can hold.
            sets = [
                one
                for one in CarriedAllocations(aliases, addresses).plan()
                if takes_results or not aliases.group(next(iter(one.holders))).results
            ]
            if sets:
                make_buffer_sets(sets, aliases.order, rewriter)
                lifting.changed(scope)
        if takes_results:
            lifting.lift(scope, lambda _: True, {})
    return Prepared(ModuleAliases(calls) if calls.recursive else lifting.module, True)


def _is_shared(function: Operation, lifting: Lifting) -> bool:
    """Whether callers in the module too would get each result in an allocation of its own."""
    return is_public(function) and lifting.callers_allow(function)
