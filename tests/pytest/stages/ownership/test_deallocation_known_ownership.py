"""Where ownership is known at compile time there are no flags, and memory goes back early."""

import pytest

from deallocation_support import PIPELINE, LastStage, M, costs, function, new, rewritten

READ = f"%v = memref.load %r[%c0] : {M}\n return %v : i32"
LOOP = "scf.for %i = %c0 to %c5 step %c1"


def swap(first: str, second: str) -> str:
    return f"""
    %r, %spare = {LOOP} iter_args(%x = {first}, %y = {second}) -> ({M}, {M}) {{
      linalg.add ins(%x, %x : {M}, {M}) outs(%y : {M})
      scf.yield %y, %x : {M}, {M}
    }}"""


KNOWN = {
    "swap of two allocations": function(new("a", 1) + new("b", 2) + swap("%a", "%b") + READ, "i32"),
    "swap that is returned": function(
        new("a", 1) + new("b", 2) + swap("%a", "%b") + f"return %r : {M}", M
    ),
    "swap with an argument": function(new("a", 1) + swap("%given", "%a") + READ, "i32"),
    "update in place of a buffer that is used later": function(
        f"""{new("a", 1)}
        %r = scf.while (%x = %a) : ({M}) -> {M} {{
          %no = arith.constant false
          scf.condition(%no) %x : {M}
        }} do {{
        ^bb0(%y: {M}):
          %z = {LOOP} iter_args(%w = %y) -> ({M}) {{ scf.yield %w : {M} }}
          scf.yield %z : {M}
        }}
        memref.copy %a, %given : {M} to {M}
        return %r : {M}""",
        M,
    ),
    "loop that replaces its buffer": function(
        f"""{new("a", 1)}
        %r = {LOOP} iter_args(%x = %a) -> ({M}) {{
          {new("b", 2)}
          linalg.add ins(%x, %b : {M}, {M}) outs(%b : {M})
          scf.yield %b : {M}
        }}
        return %r : {M}""",
        M,
    ),
    "branch that keeps or replaces": function(
        f"""{new("a", 1)}
        %r = scf.if %c -> {M} {{ scf.yield %a : {M} }} else {{ {new("b", 2)} scf.yield %b : {M} }}
        return %r : {M}""",
        M,
    ),
    "select that is only read": function(
        new("a", 1) + f"%r = arith.select %c, %a, %given : {M}\n" + READ, "i32"
    ),
    "select of two allocations that is returned": function(
        new("a", 1) + new("b", 2) + f"%r = arith.select %c, %a, %b : {M}\n return %r : {M}", M
    ),
}


@pytest.mark.parametrize("stage", [PIPELINE, LastStage()], ids=["pipeline", "bufferize"])
@pytest.mark.parametrize("name", KNOWN)
def test_no_flag_and_no_clone(name, stage):
    before, after = rewritten(KNOWN[name]), rewritten(KNOWN[name], stage)
    for sign in ("i1", "scf.if", "memref.copy", "pointer", "arith.constant true"):
        assert after.count(sign) == before.count(sign), after
    assert all(run.peak <= 32 for run in costs(KNOWN[name], stage))


def test_a_chain_of_selects_frees_as_it_goes():
    steps = [
        f"{new(f'a{i}', i)}\n %m{i + 1} = arith.select %c, %m{i}, %a{i} : {M}" for i in range(20)
    ]
    body = "".join(steps).replace("%m0", "%given").replace("%m20", "%r")
    assert [run.peak for run in costs(function(body + READ, "i32"), PIPELINE)] == [16, 32]


def test_a_buffer_is_freed_before_the_next_is_made():
    body = "".join(f"{new(f'a{i}', i)}\n memref.copy %a{i}, %given : {M} to {M}" for i in range(3))
    assert costs(function(body + "\n return"), PIPELINE)[0].peak == 16


def test_run_time_checks_allocate_nothing():
    text = function(
        f"""%r = {LOOP} iter_args(%x = %given) -> ({M}) {{
          {new("a", 1)}
          %y = scf.if %c -> {M} {{ scf.yield %a : {M} }} else {{ scf.yield %x : {M} }}
          linalg.add ins(%x, %a : {M}, {M}) outs(%y : {M})
          scf.yield %y : {M}
        }}{READ}""",
        "i32",
    )
    assert "extract_aligned_pointer_as_index" in rewritten(text, PIPELINE)
    assert [(run.allocs, run.peak) for run in costs(text, PIPELINE)] == [(5, 32), (5, 16)]
