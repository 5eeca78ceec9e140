"""Which allocations become globals, and the reason that each of the others gives."""

import pytest

from function_programs import checked, transformed
from xdsl_bufferization.transforms.elevate_allocs_to_globals import ElevateAllocsToGlobalsPass

MAIN = "func.func @main(SCALARS) -> i32 {{\n{}\nreturn %r : i32\n}}\n"
MAKE = "func.func private @make(%x: i32) -> M { %m = NEW %x\nreturn %m : M }\n"
RELAY = """func.func private @relay(%x: i32) -> M {
    %m = func.call @make(%x) : (i32) -> M\nreturn %m : M }\n"""
RELEASE = "func.func private @release(%m: D) { memref.dealloc %m : D\nreturn }\n"
SCRATCH = "func.func private @work(SCALARS) -> i32 { %m = NEW %x\n%r = LOAD %m\nFREE %m\n"
SCRATCH += "return %r : i32 }\n"
BOUNDS = "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n"
STATIC = "%m = NEW %x\n%r = LOAD %m\n%d = memref.cast %m : M to D\n"


def recursive(before: str, after: str) -> str:
    return f"""func.func private @f(SCALARS) -> i32 {{
        {before}
        %deep = scf.if %c -> i32 {{
            %no = arith.constant false
            %v = func.call @f(%y, %x, %no, %k) : (i32, i32, i1, index) -> i32
            scf.yield %v : i32 }} else {{ scf.yield %x : i32 }}
        {after}
        %sum = arith.subi %r, %deep : i32
        return %sum : i32 }}""" + MAIN.format("%r = CALL @f -> i32")


ELEVATED = {
    "freed through a view": MAIN.format(f"{STATIC}memref.dealloc %d : D"),
    "freed in a callee": RELEASE + MAIN.format(f"{STATIC}func.call @release(%d) : (D) -> ()"),
    "freed by bufferization.dealloc": MAIN.format(
        f"{STATIC}%yes = arith.constant true\nbufferization.dealloc (%d : D) if (%yes)"
    ),
    "returned from one call after the other": MAKE
    + RELAY
    + MAIN.format("""%p = func.call @make(%x) : (i32) -> M\n%u = LOAD %p\nFREE %p
        %q = func.call @relay(%y) : (i32) -> M\n%v = LOAD %q\nFREE %q
        %r = arith.subi %u, %v : i32"""),
    "dead before the recursive call": recursive("%m = NEW %x\n%r = LOAD %m\nFREE %m", ""),
    "two buffers that a loop swaps": MAIN.format(f"""{BOUNDS}%a = NEW %x\n%b = NEW %y
        %p, %q = scf.for %i = %c0 to %k step %c1 iter_args(%s = %a, %t = %b) -> (M, M) {{
            scf.yield %t, %s : M, M }}
        %r = LOAD %p\nFREE %p\nFREE %q"""),
    "chosen within one iteration": MAIN.format(f"""{BOUNDS}
        %r = scf.for %i = %c0 to %k step %c1 iter_args(%sum = %x) -> (i32) {{
            %m = scf.if %c -> M {{ %a = NEW %sum
                scf.yield %a : M }} else {{ %b = NEW %y
                scf.yield %b : M }}
            %v = LOAD %m\nFREE %m
            %next = arith.addi %v, %sum : i32
            scf.yield %next : i32 }}"""),
}


@pytest.mark.parametrize("name", ELEVATED)
def test_no_allocation_and_no_free_remains(name):
    assert checked(ELEVATED[name], "elevate-allocs-to-globals").after.allocs == 0
    assert "dealloc" not in transformed(ELEVATED[name], ElevateAllocsToGlobalsPass())


def test_a_helper_that_returns_its_argument_does_not_tie_its_callers():
    text = "func.func private @same(%m: D) -> D { return %m : D }" + MAIN.format(
        f"""{STATIC}%sized = memref.alloc(%k) : D
        %p = func.call @same(%d) : (D) -> D
        %q = func.call @same(%sized) : (D) -> D
        memref.dealloc %p : D
        memref.dealloc %q : D"""
    )
    assert checked(text, "elevate-allocs-to-globals").after.allocs == 1


def test_other_entries_of_a_dealloc_stay():
    text = MAIN.format(f"""{STATIC}%sized = memref.alloc(%k) : D
        %yes = arith.constant true
        bufferization.dealloc (%d, %sized : D, D) if (%yes, %yes)""")
    assert checked(text, "elevate-allocs-to-globals").after.allocs == 1


def test_a_public_function_keeps_a_free_that_an_outside_caller_may_need():
    sink = "func.func @sink(%c: i1, %m: M) { scf.if %c { FREE %m }\nreturn }\n"
    text = sink + MAIN.format(f"{STATIC}func.call @sink(%c, %m) : (i1, M) -> ()")
    assert "memref.dealloc %m" in transformed(text, ElevateAllocsToGlobalsPass())
    assert checked(text, "elevate-allocs-to-globals").after.allocs == 1


STAYING = {
    "held from two calls": MAKE
    + RELAY
    + MAIN.format("""%p = func.call @make(%x) : (i32) -> M
        %q = func.call @relay(%y) : (i32) -> M\n%r = LOAD %p\nFREE %p\nFREE %q"""),
    "live across 'func.call'": MAKE
    + MAIN.format("""%p = func.call @make(%x) : (i32) -> M
        %first = memref.extract_aligned_pointer_as_index %p : M -> index
        %q = func.call @make(%y) : (i32) -> M
        %second = memref.extract_aligned_pointer_as_index %q : M -> index
        %same = arith.cmpi eq, %first, %second : index
        %r = arith.extui %same : i1 to i32"""),
    "carried round a loop in": MAKE
    + MAIN.format(f"""{BOUNDS}%first = memref.alloca() : M\nFILL %first %x
        %last, %r = scf.for %i = %c0 to %k step %c1 iter_args(%old = %first, %s = %x) -> (M, i32) {{
            %next = arith.addi %s, %y : i32
            %new = func.call @make(%next) : (i32) -> M
            %v = LOAD %old
            scf.yield %new, %v : M, i32 }}"""),
    "carried round a loop": MAIN.format("""%first = memref.alloca() : M\nFILL %first %x
        %false = arith.constant false
        cf.br ^loop(%first, %c, %y : M, i1, i32)
        ^loop(%old: M, %again: i1, %v: i32):
        %new = NEW %v
        %r = LOAD %old
        cf.cond_br %again, ^loop(%new, %false, %x : M, i1, i32), ^end
        ^end:"""),
    "live across recursion": recursive("%m = NEW %x", "%r = LOAD %m\nFREE %m"),
    "made under a parallel": MAIN.format(f"""{BOUNDS}%r = arith.addi %x, %y : i32
        scf.parallel (%i) = (%c0) to (%k) step (%c1) {{ %m = NEW %x\nFREE %m\nscf.reduce }}"""),
    "called under a parallel": SCRATCH
    + MAIN.format("%r = arith.addi %x, %y : i32\nscf.forall (%i) in (2) { CALL @work -> i32 }"),
    "shares a free": RELEASE
    + MAIN.format(f"""{STATIC}%sized = memref.alloc(%k) : D
        func.call @release(%d) : (D) -> ()
        func.call @release(%sized) : (D) -> ()"""),
    "freed as a side effect of 'memref.realloc'": MAIN.format(
        f"{STATIC}%more = memref.realloc %d(%k) : D to D\nmemref.dealloc %more : D"
    ),
    "stored or kept by 'memref.store'": MAIN.format(
        f"{STATIC}%table = memref.alloca() : memref<D>\nmemref.store %d, %table[] : memref<D>"
    ),
    "returned from a public function": MAKE
    + "func.func @main(SCALARS) -> M { %m = func.call @make(%x) : (i32) -> M\nreturn %m : M }",
    "whose address is taken": MAKE
    + MAIN.format("""%f = func.constant @make : (i32) -> M
        %m = func.call_indirect %f(%x) : (i32) -> M\n%r = LOAD %m\nFREE %m"""),
}


@pytest.mark.parametrize("reason", STAYING)
def test_allocation_stays_and_says_why(reason, capsys):
    report = checked(STAYING[reason], "elevate-allocs-to-globals{explain=true}")
    assert report.after.allocs == report.before.allocs > 0
    assert reason in capsys.readouterr().err
