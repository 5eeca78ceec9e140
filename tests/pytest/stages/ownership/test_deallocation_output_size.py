"""The output grows in proportion to the input, with many live buffers and many blocks."""

from random import Random

import pytest

from deallocation_support import PIPELINE, M, costs, function, rewritten
from xdsl_bufferization.analysis.number_sets import EMPTY, NumberSets, count, difference, union


def each(n: int, line: str) -> str:
    return "\n".join(line.replace("#", str(i)).replace("$", str(i + 1)) for i in range(n)) + "\n"


def switch(n: int) -> str:
    ways = "".join(f", {i}: ^x{i}" for i in range(n))
    return f"%k = arith.extui %c : i1 to i32\ncf.switch %k : i32, [default: ^out{ways}]\n"


ALLOCATE = f"%a# = memref.alloc() : {M}"
USE = f"memref.copy %given, %a# : {M} to {M}"
SHAPES = {
    "live across diamonds": lambda n: (
        each(n, ALLOCATE)
        + each(n, f"cf.cond_br %c, ^x#, ^y#\n^x#:\n{USE}\ncf.br ^y#\n^y#:")
        + each(n, USE)
    ),
    "a return after each allocation": lambda n: (
        each(n, f"{ALLOCATE}\ncf.cond_br %c, ^x#, ^y#\n^x#:\nreturn\n^y#:") + each(n, USE)
    ),
    "many branches to one exit": lambda n: (
        each(n, ALLOCATE)
        + each(n, f"{USE}\ncf.cond_br %c, ^out, ^y#\n^y#:")
        + "cf.br ^out\n^out:\n"
    ),
    "a switch that yields one of them": lambda n: (
        each(n, ALLOCATE)
        + f"%r = scf.index_switch %c5 -> {M}\n"
        + each(n, f"case # {{ scf.yield %a# : {M} }}")
        + f"default {{ scf.yield %given : {M} }}\nmemref.copy %given, %r : {M} to {M}\n"
    ),
    "a switch whose ways each use one": lambda n: (
        each(n, ALLOCATE) + switch(n) + each(n, f"^x#:\n{USE}\ncf.br ^out") + "^out:\n"
    ),
    "a switch whose ways each use one and return": lambda n: (
        each(n, ALLOCATE) + switch(n) + each(n, f"^x#:\n{USE}\nreturn") + "^out:\n"
    ),
    "selects of buffers that stay live": lambda n: (
        each(n, ALLOCATE)
        + f"%s0 = memref.alloc() : {M}\n"
        + each(n, f"%s$ = arith.select %c, %s#, %a# : {M}")
        + each(n, USE)
        + f"memref.copy %given, %s{n} : {M} to {M}\n"
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_a_few_frees_for_each_buffer(name):
    text = function(SHAPES[name](60) + "return")
    assert rewritten(text, PIPELINE).count("memref.dealloc") <= 3 * 60
    assert max(run.allocs for run in costs(text, PIPELINE)) >= 60


def test_a_few_frees_for_each_buffer_where_each_way_of_a_switch_returns_one():
    ways = each(60, f"^x#:\n{USE}\nreturn %a# : {M}")
    text = function(each(60, ALLOCATE) + switch(60) + ways + f"^out:\nreturn %a0 : {M}", M)
    assert rewritten(text, PIPELINE).count("memref.dealloc") == 60
    assert [run.allocs for run in costs(text, PIPELINE)] == [60, 60]


def test_number_sets_agree_with_python_sets():
    random, limit = Random(0), 5000
    sets = NumberSets(limit)
    known = [(EMPTY, set())]
    for _ in range(600):
        (a, x), (b, y), n = random.choice(known), random.choice(known[-9:]), random.randrange(limit)
        made, expected = random.choice(
            [
                (union(b, sets.only(n)), y | {n}),
                (union(a, b), x | y),
                (difference(b, a), y - x),
                (sets.below(b, n), {i for i in y if i < n}),
            ]
        )
        assert sets.members(made) == sorted(expected)
        assert (count(made), bool(made)) == (len(expected), bool(expected))
        assert sets.has(made, n) == (n in expected)
        known.append((made, expected))
