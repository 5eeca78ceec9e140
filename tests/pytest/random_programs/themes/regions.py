"""The rarer ops with regions."""

from random_programs.control_flow import arrow
from random_programs.values import Index, Value, listed


def affine_if(w):
    if w.can_nest():
        slots, number = w.slots(), w.constant(w.choose.between(0, 1))
        opening = f"affine.if affine_set<(d0) : (d0 - 1 >= 0)>({number}){arrow(slots)}"
        w.alternatives(slots, [opening, "else"], "affine.yield")


def assuming(w):
    if w.can_nest():
        slots, witness = w.slots(), w.op(f'shape.cstr_require {w.hidden_flag(True)}, "holds"')
        w.alternatives(slots, [f"shape.assuming {witness}{arrow(slots)}"], "shape.assuming_yield")


def stack_scope(w):
    if w.can_nest():
        slots = [*w.slots()[: w.choose.chance(50)], Value()]
        w.alternatives(slots, [f"memref.alloca_scope{arrow(slots)}"], "memref.alloca_scope.return")


def affine_parallel(w):
    w.parallel("affine.parallel ({i}) = (0) to ({rows})")


def openacc_loop(w):
    if not w.can_nest():
        return
    count, i = w.trip_count(), w.new_name("%i")
    bounds = listed([w.constant(0), w.number(count), w.constant(1)])
    segments = f"operandSegmentSizes = array<i32: {listed([1] * 3 + [0] * 8)}>"
    opening = f'"acc.loop"({bounds}) <{{{segments}, seq = [#acc.device_type<none>]}}> ('
    with w.region(opening, Index(i, max(count - 1, 0)), closing=") : (index, index, index) -> ()"):
        w.line(f"^bb0({i}: index):")
        w.create()
        w.body((), ())
        w.line('"acc.yield"() : () -> ()')


_BOTH = {affine_if: 2, assuming: 2, stack_scope: 2}
STATEMENTS = {"tensor": _BOTH, "memref": _BOTH | {affine_parallel: 2, openacc_loop: 2}}
