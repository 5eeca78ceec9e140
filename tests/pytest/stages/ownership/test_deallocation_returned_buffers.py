"""The caller owns what a function returns, for as few clones as can be."""

import pytest

from deallocation_support import (
    DYNAMIC,
    PIPELINE,
    LastStage,
    M,
    costs,
    function,
    new,
    rewritten,
    sound_runs,
)
from xdsl_bufferization.tools.check_buffers import check_buffers

PAIR = f"{M}, {M}"
MAYBE_TWICE = new("a", 1) + new("b", 2) + f"%s = arith.select %c, %a, %b : {M}\n"


def copied(text, *passes):
    return [run.copied for run in costs(text, *passes)]


def call(results: str, types: str) -> str:
    return f"{results} = func.call @f(%c, %given) : (i1, {M}) -> ({types})\n"


def test_only_bufferize_clones_an_allocation_that_is_returned_twice():
    text = function(new("a", 1) + f"return %a, %a : {PAIR}", PAIR)
    assert copied(text, PIPELINE) == [0, 0]
    assert copied(text, LastStage()) == [16, 16]


def test_a_repeat_known_only_at_run_time_is_cloned_only_then():
    text = function(MAYBE_TWICE + f"return %s, %a : {PAIR}", PAIR)
    assert copied(text, PIPELINE) == [0, 0]
    assert copied(text, LastStage()) == [16, 0]


@pytest.mark.parametrize("stage", [PIPELINE, DYNAMIC, LastStage()])
@pytest.mark.parametrize("returned", ["%a, %a", "%s, %a", "%a, %s"])
def test_a_caller_frees_a_repeated_result_once(stage, returned):
    callee = function(MAYBE_TWICE + f"return {returned} : {PAIR}", PAIR, "private @f")
    reads = f"%v = memref.load %p[%c0] : {M}\n %w = memref.load %q[%c0] : {M}\n"
    caller = function(call("%p, %q", PAIR) + reads + "return %v, %w : i32, i32", "i32, i32")
    assert copied(callee + caller, stage) == [0, 0]


def test_a_private_function_returns_its_argument_with_no_clone_or_flag():
    callee = function(f"return %given : {M}", M, "private @f")
    body = new("a", 1) + call("%r", M).replace("%given", "%a") + f"return %r : {M}"
    text = callee + function(body, M)
    assert rewritten(text, LastStage()) == rewritten(text)
    assert rewritten(text, PIPELINE) == rewritten(text)
    assert copied(text, LastStage()) == [0, 0]


@pytest.mark.parametrize("source", ["%given", "%global"])
def test_a_write_through_a_result_that_is_never_owned_reaches_what_it_shows(source):
    get = f"%global = memref.get_global @g : {M}\n"
    text = f'memref.global "private" @g : {M} = dense<1>\n'
    text += function(f"{get} return {source} : {M}", M, "private @f")
    text += function(
        f"""{get}{call("%r", M)}
        %seven = arith.constant 7 : i32
        memref.store %seven, %r[%c0] : {M}
        %v = memref.load {source}[%c0] : {M}
        return %v : i32""",
        "i32",
    )
    assert [(run.results, run.allocs) for run in costs(text, PIPELINE, PIPELINE)] == [((7,), 0)] * 2


def test_a_loop_result_is_cloned_only_if_it_is_still_the_argument():
    text = function(
        f"""{new("a", 1)}
        %n = arith.select %c, %c5, %c0 : index
        %r = scf.for %i = %c0 to %n step %c1 iter_args(%x = %given) -> ({M}) {{
          linalg.add ins(%x, %x : {PAIR}) outs(%a : {M})
          scf.yield %a : {M}
        }}
        return %r : {M}""",
        M,
    )
    assert copied(text, LastStage()) == [0, 16]


@pytest.mark.parametrize("stage", [PIPELINE, DYNAMIC, LastStage()])
def test_recursion(stage):
    body = f"""
    %r = scf.if %c -> {M} {{
      {new("a", 1)}
      %no = arith.constant false
      %inner = func.call @f(%no, %a) : (i1, {M}) -> {M}
      scf.yield %inner : {M}
    }} else {{
      scf.yield %given : {M}
    }}
    return %r : {M}"""
    text = function(body, M, "private @f") + function(call("%r", M) + f"return %r : {M}", M)
    assert max(copied(text, stage)) == 16


@pytest.mark.parametrize(
    ("view", "layout"),
    [
        ("[1, 2] [2, 2] [1, 1]", "2x2xi32, strided<[6, 1], offset: 8>"),
        ("[0, 0] [2, 3] [2, 2]", "2x3xi32, strided<[12, 2]>"),
        ("[%i, 1] [%i, 2] [1, 2]", "?x2xi32, strided<[6, 2], offset: ?>"),
        ("[0, 1] [%i, %i] [%i, 2]", "?x?xi32, strided<[?, 2], offset: 1>"),
        ("[3, 0] [2, 2] [-1, 1]", "2x2xi32, strided<[-6, 1], offset: 18>"),
    ],
)
@pytest.mark.parametrize(
    "stage", ["buffer-deallocation-pipeline", "ownership-based-buffer-deallocation"]
)
def test_a_clone_has_the_layout_of_the_result(view, layout, stage):
    text = f"""
    func.func @main(%m: memref<4x6xi32>, %i: index) -> memref<{layout}> {{
      %v = memref.subview %m{view} : memref<4x6xi32> to memref<{layout}>
      return %v : memref<{layout}>
    }}"""
    assert check_buffers(text, stage, args="_, 2").after.allocs == 1


def test_a_clone_of_an_unranked_buffer():
    unranked = "memref<*xi32>"
    callee = function(
        f"%u = memref.cast %given : {M} to {unranked}\n return %u : {unranked}",
        unranked,
        "private @f",
    )
    body = f"%r = memref.cast %u : {unranked} to {M}\n return %r : {M}"
    assert copied(callee + function(call("%u", unranked) + body, M), PIPELINE) == [16, 16]


def test_a_view_at_an_offset_is_told_from_other_buffers_by_its_range():
    text = function(
        f"""%bytes = memref.alloc() : memref<64xi8>
        %c16 = arith.constant 16 : index
        %view = memref.view %bytes[%c16][] : memref<64xi8> to {M}
        memref.copy %given, %view : {M} to {M}
        %r = scf.if %c -> {M} {{ scf.yield %view : {M} }}
             else {{ {new("b", 2)} scf.yield %b : {M} }}
        return %r : {M}""",
        M,
    )
    assert copied(text, PIPELINE) == [16, 16]


@pytest.mark.parametrize("returned", ["%r#0", "%r#1"])
def test_views_of_one_allocation_that_a_loop_carries(returned):
    text = function(
        f"""{new("a", 1)}
        %c16 = arith.constant 16 : index
        %r:2 = scf.for %i = %c0 to %c5 step %c1 iter_args(%x = %a, %y = %given) -> ({PAIR}) {{
          %bytes = memref.alloc() : memref<64xi8>
          %v = memref.view %bytes[%c16][] : memref<64xi8> to {M}
          %w = memref.view %bytes[%c0][] : memref<64xi8> to {M}
          linalg.add ins(%x, %y : {PAIR}) outs(%v : {M})
          linalg.sub ins(%x, %y : {PAIR}) outs(%w : {M})
          %s = arith.select %c, %v, %y : {M}
          scf.yield %s, %w : {PAIR}
        }}
        memref.copy %r#0, %given : {M} to {M}
        return {returned} : {M}""",
        M,
    )
    assert [run.allocs for run in sound_runs(text)] == [6, 6]


def test_two_results_that_an_earlier_run_left_as_one_allocation_become_distinct():
    choice = f"{new('a', 1)} %s = arith.select %c, %a, %given : {M}\n"
    text = function(choice + f"return %a, %s : {PAIR}", PAIR)
    assert copied(text, PIPELINE) == [0, 16]
    assert copied(text, PIPELINE, LastStage()) == [16, 16]


@pytest.mark.parametrize("stage", [PIPELINE, LastStage()])
def test_a_donated_argument_comes_back_as_it_is_and_no_caller_frees_it(stage):
    callee = function(f"return %given : {M}", f"{M} {{bufferize.donated = 1}}", "@f")
    caller = function(new("a", 1) + call("%r", M).replace("%given", "%a") + f"return %r : {M}", M)
    assert rewritten(callee + caller, stage) == rewritten(callee + caller)


ALIGNED = f"%a = memref.alloc() {{alignment = 256 : i64}} : {M}\n"
ASSUMED = f"%s = memref.assume_alignment %given, 256 : {M}\n"


@pytest.mark.parametrize(
    ("stage", "body", "expected"),
    [
        (LastStage(), ALIGNED + f"return %a, %a : {PAIR}", 2),
        (
            LastStage(),
            ALIGNED + f"%s = arith.select %c, %a, %given : {M}\nreturn %a, %s : {PAIR}",
            2,
        ),
        (PIPELINE, ASSUMED + f"return %s, %given : {PAIR}", 1),
        (
            PIPELINE,
            ALIGNED + f"%s = bufferization.clone %a : {M} to {M}\nreturn %a, %s : {PAIR}",
            2,
        ),
    ],
)
def test_a_clone_is_as_aligned_as_its_source(stage, body, expected):
    assert rewritten(function(body, PAIR), stage).count("alloc() {alignment = 256") == expected


def test_a_view_that_passes_through_a_call_in_a_loop():
    choice = f"{new('b', 2)} %s = arith.select %c, %given, %b : {M}\n return %s : {M}"
    text = function(choice, M, "private @f") + function(
        f"""%c16 = arith.constant 16 : index
        %r:2 = scf.for %i = %c0 to %c5 step %c1 iter_args(%x = %given, %y = %given) -> ({PAIR}) {{
          %bytes = memref.alloc() : memref<64xi8>
          %v = memref.view %bytes[%c16][] : memref<64xi8> to {M}
          %w = memref.view %bytes[%c0][] : memref<64xi8> to {M}
          linalg.add ins(%x, %y : {PAIR}) outs(%v : {M})
          linalg.sub ins(%x, %y : {PAIR}) outs(%w : {M})
          {call("%s", M).replace("%given", "%y")}
          %t = arith.select %c, %s, %v : {M}
          scf.yield %t, %w : {PAIR}
        }}
        memref.copy %r#0, %given : {M} to {M}
        return"""
    )
    assert [run.allocs for run in sound_runs(text)] == [10, 10]
