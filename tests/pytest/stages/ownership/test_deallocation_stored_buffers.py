"""A buffer that is stored in another is freed after its last load, left to others, or refused."""

import pytest

from deallocation_support import PIPELINE, M, function, new, refusal, rewritten, sound_runs

H = f"memref<{M}>"
HOLDER = f"%h = memref.alloc() : {H}\n"
STORE = f"\nmemref.store %a, %h[] : {H}\n"
LOAD = f"%found = memref.load %h[] : {H}\n"
READ = LOAD + f"%v = memref.load %found[%c0] : {M}\n return %v : i32"
CALL = f"%v = func.call @f(%h) : ({H}) -> i32\n return %v : i32"


def callee(body: str) -> str:
    return f"func.func private @f(%h: {H}) -> i32 {{\n%c0 = arith.constant 0 : index\n{body}\n}}\n"


PROVED = {
    "made before its container": function(new("a", 1) + HOLDER + STORE + new("b", 2) + READ, "i32"),
    "made in a later block": function(
        HOLDER + "cf.br ^make\n^make:" + new("a", 1) + STORE + "cf.br ^read\n^read:\n" + READ, "i32"
    ),
    "replaced on one path": function(
        HOLDER
        + new("a", 1)
        + STORE
        + new("b", 2)
        + f"scf.if %c {{ memref.store %b, %h[] : {H} }}\n"
        + READ,
        "i32",
    ),
    "returned from its container": function(
        HOLDER + new("a", 1) + STORE + LOAD + f"return %found : {M}", M
    ),
    "read by a callee": callee(READ) + function(HOLDER + new("a", 1) + STORE + CALL, "i32"),
}

GLOBAL = f"memref.global @g : {H} = uninitialized\n"
KEEP = f"%g = memref.get_global @g : {H}\n memref.store %found, %g[] : {H}\n"
IN_GLOBAL = f"%h = memref.get_global @g : {H}\n"
PUT = f"func.func private @put(%h: {H}, %a: {M}) {{ {STORE} return }}\n"
CALL_PUT = f"\nfunc.call @put(%h, %a) : ({H}, {M}) -> ()\n"
FILL = f"func.func private @fill(%h: {H}) {{ {new('a', 1)} {STORE} return }}\n"
CALL_FILL = f"func.call @fill(%h) : ({H}) -> ()\n"
FREE_FOUND = f"memref.dealloc %found : {M}\n"
USE_A = f"memref.copy %a, %given : {M} to {M}\n"
EACH_TIME = f"scf.for %i = %c0 to %c5 step %c1 {{ {new('a', 1)} {STORE} }}\n"
PROVED |= {
    "stored by a callee": PUT + function(HOLDER + new("a", 1) + CALL_PUT + READ, "i32"),
    "one of two freed by hand": function(
        HOLDER
        + new("a", 1)
        + STORE
        + new("b", 2)
        + f"scf.if %c {{ memref.store %b, %h[] : {H} }}\n"
        + LOAD
        + FREE_FOUND
        + "return"
    ),
    "filled by a callee and freed by hand": FILL
    + function(HOLDER + CALL_FILL + LOAD + FREE_FOUND + "return"),
    "made in each iteration and freed there": function(
        HOLDER + EACH_TIME.replace("}", f"memref.dealloc %a : {M} }}") + "return"
    ),
    "in a global": GLOBAL + function(IN_GLOBAL + new("a", 1) + STORE + READ, "i32"),
    "in a global on one path": GLOBAL
    + function(IN_GLOBAL + new("a", 1) + f"\nscf.if %c {{ {STORE} }}\n return"),
    "in a global on one path, and used afterwards": GLOBAL
    + function(IN_GLOBAL + new("a", 1) + f"\nscf.if %c {{ {STORE} }}\n{USE_A} return"),
    "one of two in a global": GLOBAL
    + function(
        f"{new('a', 1)}{new('b', 2)}\n%found = arith.select %c, %a, %b : {M}\n{KEEP}{USE_A} return"
    ),
    "from its container into a global": GLOBAL
    + function(HOLDER + new("a", 1) + STORE + LOAD + f"scf.if %c {{ {KEEP} }}\n return"),
    "in a container that is returned": function(
        HOLDER + new("a", 1) + STORE + f"return %h : {H}", H
    ),
    "in a global, by a callee": GLOBAL
    + f"func.func private @keep(%found: {M}) {{\n{KEEP} return\n}}\n"
    + function(new("a", 1) + f"func.call @keep(%a) : ({M}) -> ()\n return"),
}

REFUSED = {
    "made in each iteration": function(HOLDER + EACH_TIME + READ, "i32"),
    "made in each iteration, into one global": GLOBAL + function(IN_GLOBAL + EACH_TIME + "return"),
    "left in it by a callee": FILL + function(HOLDER + CALL_FILL + READ, "i32"),
    "left in one that a callee returns": (
        f"func.func private @make() -> {H} {{ {HOLDER}{new('a', 1)}{STORE} return %h : {H} }}"
        + function(f"%h = func.call @make() : () -> {H}\n" + READ, "i32")
    ),
    "replaced by hand, but not freed at the end": function(
        HOLDER
        + new("b", 2)
        + f"\nmemref.store %b, %h[] : {H}\n"
        + EACH_TIME.replace("{", "{" + LOAD + FREE_FOUND)
        + "return"
    ),
    "kept by a callee on one path": GLOBAL
    + function(f"scf.if %c {{ {KEEP.replace('%found', '%given')} }}\n return", name="private @f")
    + function(new("a", 1) + f"func.call @f(%c, %a) : (i1, {M}) -> ()\n return"),
}


@pytest.mark.parametrize("name", PROVED)
def test_nothing_leaks_and_nothing_is_copied(name):
    copies = 16 * PROVED[name].count("memref.copy")
    assert [run.copied for run in sound_runs(PROVED[name])] == [copies, copies]


@pytest.mark.parametrize("name", REFUSED)
def test_a_buffer_that_would_leak_is_refused(name):
    message = refusal(REFUSED[name])
    assert "in @main" in message
    assert "bufferization.manual_deallocation" in message


def test_the_way_out_that_a_refusal_names_works():
    marked = EACH_TIME.replace("alloc()", "alloc() {bufferization.manual_deallocation}")
    assert "memref.dealloc %a" not in rewritten(function(HOLDER + marked + READ, "i32"), PIPELINE)
