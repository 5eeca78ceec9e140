"""A buffer that is stored in another lives as long as its holder, or is left with a warning."""

import pytest
from deallocation_support import PIPELINE, M, costs, function, new, rewritten

H = f"memref<{M}>"
HOLDER = f"%h = memref.alloc() : {H}\n"
STORE = f"\nmemref.store %a, %h[] : {H}\n"
LOAD = f"%found = memref.load %h[] : {H}\n"
READ = LOAD + f"%v = memref.load %found[%c0] : {M}\n return %v : i32"
CALL = f"%v = func.call @f(%h) : ({H}) -> i32\n return %v : i32"


def callee(body: str) -> str:
    return f"func.func private @f(%h: {H}) -> i32 {{\n%c0 = arith.constant 0 : index\n{body}\n}}\n"


PROVED = {
    "made before its holder": function(new("a", 1) + HOLDER + STORE + new("b", 2) + READ, "i32"),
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
    "returned from its holder": function(
        HOLDER + new("a", 1) + STORE + LOAD + f"return %found : {M}", M
    ),
    "read by a callee": callee(READ) + function(HOLDER + new("a", 1) + STORE + CALL, "i32"),
}

GLOBAL = f'memref.global "private" @g : {H} = uninitialized\n'
KEEP = f"%g = memref.get_global @g : {H}\n memref.store %found, %g[] : {H}\n"
NOT_PROVED = {
    "in a global": GLOBAL
    + function(f"%h = memref.get_global @g : {H}" + new("a", 1) + STORE + READ, "i32"),
    "made in each iteration": function(
        HOLDER + f"scf.for %i = %c0 to %c5 step %c1 {{ {new('a', 1)} {STORE} }}\n" + READ, "i32"
    ),
    "in a holder that is returned": function(HOLDER + new("a", 1) + STORE + f"return %h : {H}", H),
    "passed on by a callee": GLOBAL
    + callee(READ.replace(LOAD, LOAD + KEEP))
    + function(HOLDER + new("a", 1) + STORE + CALL, "i32"),
    "stored by a callee": GLOBAL
    + f"func.func private @keep(%found: {M}) {{\n{KEEP} return\n}}\n"
    + function(new("a", 1) + f"func.call @keep(%a) : ({M}) -> ()\n return"),
}


@pytest.mark.parametrize("name", PROVED)
def test_it_is_freed_after_the_last_read(name, capsys):
    assert [run.copied for run in costs(PROVED[name], PIPELINE)] == [0, 0]
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("name", NOT_PROVED)
def test_it_is_not_freed(name, capsys):
    assert "memref.dealloc %a" not in rewritten(NOT_PROVED[name], PIPELINE)
    (warning,) = capsys.readouterr().err.splitlines()
    assert warning.startswith("warning: the buffer of 'memref.alloc' in @main is not freed")


def test_the_free_of_one_buffer_does_not_hide_the_leak_of_another(capsys):
    choice = f"%found = arith.select %c, %a, %b : {M}\n{KEEP}"
    body = f"{new('a', 1)}{new('b', 2)}\n{choice} memref.dealloc %b : {M}\n return"
    assert rewritten(GLOBAL + function(body), PIPELINE).count("memref.dealloc") == 1
    (warning,) = capsys.readouterr().err.splitlines()
    assert "'memref.alloc' in @main gets no more frees than it has: after 'memref.store'" in warning
