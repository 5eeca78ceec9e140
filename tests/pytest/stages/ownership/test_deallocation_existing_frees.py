"""Programs that already free some of their buffers."""

import pytest

from deallocation_support import (
    DYNAMIC,
    PIPELINE,
    M,
    costs,
    function,
    new,
    refusal,
    rewritten,
    sound_runs,
)
from tool_paths import mlir_opt, needs_mlir
from xdsl_bufferization.transforms.expand_realloc import ExpandReallocPass

FREE_A = f"memref.dealloc %a : {M}\n"
SELECT = new("a", 1) + new("b", 2) + f"%s = arith.select %c, %a, %b : {M}\n"
COPY_OUT = f"memref.copy %s, %given : {M} to {M}\n"
CONSUME = f"func.func private @consume(%a: {M}) {{\n{FREE_A} return\n}}\n"
CALL = f"func.call @consume(%a) : ({M}) -> ()\n"
FREE_GIVEN = FREE_A.replace("%a", "%given")
CALL_F = f"func.call @f(%c, %a) : (i1, {M}) -> ()\n"

PARTLY_FREED = {
    "on one side of an if": function(new("a", 1) + f"scf.if %c {{ {FREE_A} }}\n return"),
    "on one side of a branch": function(
        new("a", 1) + f"cf.cond_br %c, ^free, ^end\n^free:\n{FREE_A} cf.br ^end\n^end:\n return"
    ),
    "one choice of a select": function(SELECT + COPY_OUT + FREE_A + "return"),
    "the result of a select": function(SELECT + COPY_OUT + f"memref.dealloc %s : {M}\n return"),
    "by a condition": function(new("a", 1) + f"bufferization.dealloc (%a : {M}) if (%c)\n return"),
    "unless retained": function(
        SELECT
        + f"%kept = bufferization.dealloc (%a, %b : {M}, {M}) if (%c, %c) retain (%s : {M})\n"
        + COPY_OUT
        + "return %kept : i1",
        "i1",
    ),
    "in a callee": CONSUME + function(new("a", 1) + new("b", 2) + CALL + "return"),
    "in a callee, on one path": CONSUME
    + function(new("a", 1) + f"cf.cond_br %c, ^x, ^y\n^x:\n{CALL} return\n^y:\n return"),
    "in a callee, under an if": CONSUME
    + function(new("a", 1) + f"scf.if %c {{ {CALL} }} else {{ {new('b', 2)} }}\n return"),
    "in a callee whose address is taken": CONSUME
    + function(
        f"""{new("a", 1)}
        %f = func.constant @consume : ({M}) -> ()
        func.call_indirect %f(%a) : ({M}) -> ()
        return"""
    ),
    "in a callee, under its own condition": function(
        f"scf.if %c {{ {FREE_GIVEN} }}\n return", name="private @f"
    )
    + function(new("a", 1) + CALL_F + "return"),
    "in a callee that also gets a stack buffer": function(
        f"scf.if %c {{ {FREE_GIVEN} }}\n return", name="private @f"
    )
    + function(
        f"""{new("a", 1)} {CALL_F}
        %no = arith.constant false
        %stack = memref.alloca() : {M}
        func.call @f(%no, %stack) : (i1, {M}) -> ()
        return"""
    ),
    "in a callee that chooses": function(
        f"{new('b', 2)} %a = arith.select %c, %given, %b : {M}\n{FREE_A} return", name="private @f"
    )
    + function(new("a", 1) + CALL_F + "return"),
    "in a callee that is given a choice": CONSUME
    + function(SELECT + CALL.replace("%a", "%s") + "return"),
    "two calls down, on one path": CONSUME
    + function(f"scf.if %c {{ {CALL.replace('%a', '%given')} }}\n return", name="private @f")
    + function(new("a", 1) + CALL_F + "return"),
    "in a callee that replaces it at times": function(
        f"""%r = scf.if %c -> {M} {{ {FREE_GIVEN} {new("b", 2)} scf.yield %b : {M} }}
             else {{ scf.yield %given : {M} }}
        return %r : {M}""",
        M,
        "private @f",
    )
    + function(f"{new('a', 1)} %r = {CALL_F.replace('()', M)} return %r : {M}", M),
    "in a public callee, on request": function(f"scf.if %c {{ {FREE_GIVEN} }}\n return", name="@f")
    + function(new("a", 1) + CALL_F + "return"),
    "in a public callee that chooses": function(
        f"{new('b', 2)} %a = arith.select %c, %given, %b : {M}\n{FREE_A} return", name="@f"
    )
    + function(new("a", 1) + CALL_F + "return"),
    "in a recursive callee, at the bottom": function(
        f"""%no = arith.constant false
        scf.if %c {{ func.call @f(%no, %given) : (i1, {M}) -> () }} else {{ {FREE_GIVEN} }}
        return""",
        name="@f",
    )
    + function(new("a", 1) + CALL_F + "return"),
    "by a public callee, on one path, while it is still needed on the other": CONSUME.replace(
        "private ", ""
    )
    + function(
        f"""{new("a", 1)} {new("b", 2)}
        %n = arith.select %c, %c1, %c0 : index
        %s = arith.select %c, %b, %a : {M}
        scf.for %i = %c0 to %n step %c1 {{ {CALL} }}
        {COPY_OUT} return"""
    ),
    "by realloc": function(
        f"""{new("a", 1)}
        %b = memref.realloc %a : {M} to memref<8xi32>
        %v = memref.load %b[%c1] : memref<8xi32>
        return %v : i32""",
        "i32",
    ),
}


@pytest.mark.parametrize("name", PARTLY_FREED)
def test_each_buffer_is_freed_once_and_a_second_run_changes_nothing(name):
    text = PARTLY_FREED[name]
    assert all(run.allocs for run in sound_runs(text))


def test_freeing_the_result_of_a_recursive_call_consumes_no_argument():
    call = f"%a = func.call @f(%no, %given) : (i1, {M}) -> {M}\n{FREE_A}"
    no = "%no = arith.constant false\n"
    callee = function(f"{no} scf.if %c {{ {call} }} {new('b', 1)} return %b : {M}", M, "private @f")
    caller = function(no + new("b", 2) + "\n" + call.replace("%given", "%b") + "return")
    assert costs(callee + caller, DYNAMIC)[0].allocs == 2


def test_a_public_function_goes_on_freeing_its_argument_and_frees_what_it_does_not_choose():
    choice = f"{new('b', 2)} %a = arith.select %c, %given, %b : {M}\n{FREE_A} return"
    callee = rewritten(function(choice, name="@f"), PIPELINE)
    assert "memref.dealloc %a" in callee
    # The caller comes afterwards, as one outside the module would.
    keeps = f"scf.if %c {{}} else {{ {FREE_A} }}\n"
    caller = function(f"{new('a', 1)} {CALL_F} {keeps} return")
    whole = callee.rstrip().removesuffix("}") + caller + "}"
    assert [run.allocs for run in costs(whole, ExpandReallocPass())] == [2, 2]


def test_a_call_that_may_or_may_not_free_our_buffer_or_the_callers_is_refused():
    callee = function(f"scf.if %c {{ {FREE_GIVEN} }}\n return", name="@f")
    caller = function(f"{new('b', 1)} %a = arith.select %c, %b, %given : {M}\n{CALL_F} return")
    message = refusal(callee + caller)
    assert "'func.call' in @main may or may not free" in message
    assert "bufferization.manual_deallocation" in message


SIZED = "memref<?xi32>"
GROW = f"%new = memref.realloc %old(%n) : {SIZED} to {SIZED}\n"
GROWERS = {
    "always": GROW + f"return %new : {SIZED}",
    "when full": f"""%c0 = arith.constant 0 : index
        %size = memref.dim %old, %c0 : {SIZED}
        %full = arith.cmpi ult, %size, %n : index
        %r = scf.if %full -> {SIZED} {{ {GROW} scf.yield %new : {SIZED} }}
             else {{ scf.yield %old : {SIZED} }}
        return %r : {SIZED}""",
}
CALL_GROW = f"%new = func.call @grow(%old, %n) : ({SIZED}, index) -> {SIZED}\n"
IN_SLOT = f"""%old = memref.load %slot[] : memref<{SIZED}>
    {CALL_GROW} memref.store %new, %slot[] : memref<{SIZED}>
"""
LIST_USERS = {
    "directly": CALL_GROW.replace("%old", "%a") + f"%last = memref.cast %new : {SIZED} to {SIZED}",
    "in a slot": IN_SLOT + f"%last = memref.load %slot[] : memref<{SIZED}>",
    "in a slot, in a loop": f"""scf.for %i = %c0 to %c5 step %c1 {{ {IN_SLOT} }}
        %last = memref.load %slot[] : memref<{SIZED}>""",
}


@pytest.mark.parametrize("visibility", ["private", ""])
@pytest.mark.parametrize("grower", GROWERS)
@pytest.mark.parametrize("user", LIST_USERS)
def test_a_buffer_that_passes_through_a_helpers_realloc(visibility, grower, user):
    text = (
        f"func.func {visibility} @grow(%old: {SIZED}, %n: index) -> {SIZED} {{{GROWERS[grower]}}}"
    )
    text += function(
        f"""%n = arith.select %c, %c5, %c1 : index
        %slot = memref.alloca() : memref<{SIZED}>
        %a = memref.alloc(%c1) : {SIZED}
        %seven = arith.constant 7 : i32
        memref.store %seven, %a[%c0] : {SIZED}
        memref.store %a, %slot[] : memref<{SIZED}>
        {LIST_USERS[user]}
        %v = memref.load %last[%c0] : {SIZED}
        memref.dealloc %last : {SIZED}
        return %v : i32""",
        "i32",
    )
    assert [run.results for run in sound_runs(text)] == [(7,), (7,)]


@pytest.mark.parametrize("between", [[], [PIPELINE]])
def test_a_second_run_gives_a_function_no_second_flag(between):
    choice = f"{new('a', 1)} %s = arith.select %c, %a, %given : {M}\n return %s, %c : {M}, i1"
    call = f"%s, %same = func.call @f(%c, %given) : (i1, {M}) -> ({M}, i1)"
    text = function(choice, f"{M}, i1", "private @f")
    text += function(f"{call}\n return %s, %same : {M}, i1", f"{M}, i1")
    passes = [DYNAMIC, *between, DYNAMIC]
    assert f"-> ({M}, i1, i1) attributes" in rewritten(text, *passes)
    assert costs(text, *passes)[0].copied == 0


def test_a_function_keeps_the_flags_of_an_earlier_run():
    choice = f"{new('a', 1)} %s = arith.select %c, %a, %given : {M}\n return %s : {M}"
    call = f"%r = func.call @f(%c, %given) : (i1, {M}) -> {M}\n"
    relay = f"{new('b', 2)} {call.replace('%given', '%b')} return %r : {M}"
    text = function(choice, M, "private @f") + function(relay, M, "private @relay")
    text += function(call.replace("@f", "@relay") + "return")
    assert [run.allocs for run in costs(text, DYNAMIC, PIPELINE)] == [2, 2]


def test_realloc_goes_on_freeing_a_buffer_that_no_flag_can_follow():
    sized = "memref<?xi32>"
    text = function(
        f"""%slot = memref.alloca() : memref<{sized}>
        %a = memref.alloc(%c1) : {sized}
        memref.store %a, %slot[] : memref<{sized}>
        scf.for %i = %c1 to %c5 step %c1 {{
          %old = memref.load %slot[] : memref<{sized}>
          %new = memref.realloc %old(%i) : {sized} to {sized}
          memref.store %new, %slot[] : memref<{sized}>
        }}
        %last = memref.load %slot[] : memref<{sized}>
        memref.dealloc %last : {sized}
        return"""
    )
    assert [run.allocs for run in costs(text, PIPELINE)] == [4, 4]


def test_a_result_that_is_also_stored_stays_the_stored_buffer():
    text = f"""func.func private @f(%slot: memref<{M}>) -> {M} {{ {new("a", 1)}
        memref.store %a, %slot[] : memref<{M}>
        return %a : {M} }}"""
    text += function(
        f"""%slot = memref.alloca() : memref<{M}>
        %a = func.call @f(%slot) : (memref<{M}>) -> {M}
        %seven = arith.constant 7 : i32
        memref.store %seven, %a[%c0] : {M}
        %stored = memref.load %slot[] : memref<{M}>
        %v = memref.load %stored[%c0] : {M}
        {FREE_A} return %v : i32""",
        "i32",
    )
    assert [(run.results, run.allocs) for run in costs(text, PIPELINE)] == [((7,), 1)] * 2


def test_a_free_that_stands_right_is_kept():
    text = function(new("a", 1) + f"memref.dealloc %a {{mine}} : {M}\n return")
    assert rewritten(text, PIPELINE) == rewritten(text)


def test_an_allocation_marked_as_manual_is_left_alone():
    text = function(f"%a = memref.alloc() {{bufferization.manual_deallocation}} : {M}\n return")
    assert rewritten(text, PIPELINE) == rewritten(text)


@pytest.mark.parametrize(
    "flag", ["--ownership-based-buffer-deallocation", "--buffer-deallocation-pipeline"]
)
@needs_mlir
def test_what_mlir_has_deallocated(flag):
    text = function(
        f"""%r = scf.for %i = %c0 to %c5 step %c1 iter_args(%x = %given) -> ({M}) {{
          %y = scf.if %c -> {M} {{ {new("a", 1)} scf.yield %a : {M} }} else {{ scf.yield %x : {M} }}
          scf.yield %y : {M}
        }}
        return %r : {M}""",
        M,
    )
    assert costs(mlir_opt(text, flag), PIPELINE)[1].copied == 16
