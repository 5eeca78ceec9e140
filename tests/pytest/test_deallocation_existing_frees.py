"""Programs that already free some of their buffers."""

import pytest
from deallocation_support import DYNAMIC, PIPELINE, M, costs, function, new, rewritten
from tool_paths import mlir_opt, needs_mlir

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
    assert all(run.allocs for run in costs(text, PIPELINE))
    assert rewritten(text, PIPELINE, PIPELINE) == rewritten(text, PIPELINE)


def test_freeing_the_result_of_a_recursive_call_consumes_no_argument():
    call = f"%a = func.call @f(%no, %given) : (i1, {M}) -> {M}\n{FREE_A}"
    no = "%no = arith.constant false\n"
    callee = function(f"{no} scf.if %c {{ {call} }} {new('b', 1)} return %b : {M}", M, "private @f")
    caller = function(no + new("b", 2) + "\n" + call.replace("%given", "%b") + "return")
    assert costs(callee + caller, DYNAMIC)[0].allocs == 2


def test_a_public_function_goes_on_freeing_its_argument_and_its_caller_is_warned(capsys):
    text = function(f"scf.if %c {{ {FREE_GIVEN} }}\n return", name="@f")
    text += function(f"{new('a', 1)} scf.if %c {{ {CALL_F} }}\n return")
    assert "memref.dealloc %given" in rewritten(text, PIPELINE)
    text = function(f"{new('b', 2)} %a = arith.select %c, %given, %b : {M}\n{FREE_A} return")
    assert rewritten(text, PIPELINE) == rewritten(text)
    assert "'memref.alloc' in @main gets no more frees" in capsys.readouterr().err


def test_a_call_that_may_not_free_what_it_is_left_is_named(capsys):
    caller = function(f"{new('a', 1)} {CALL_F} return")
    rewritten(function(f"{FREE_GIVEN} return", name="@f") + caller, PIPELINE)
    assert not capsys.readouterr().err
    rewritten(function(f"scf.if %c {{ {FREE_GIVEN} }}\n return", name="@f") + caller, PIPELINE)
    assert "'func.call' in @main is left to free a buffer" in capsys.readouterr().err


@pytest.mark.parametrize("between", [[], [PIPELINE]])
def test_a_second_run_gives_a_function_no_second_flag(between):
    choice = f"{new('a', 1)} %s = arith.select %c, %a, %given : {M}\n return %s, %c : {M}, i1"
    call = f"%s, %same = func.call @f(%c, %given) : (i1, {M}) -> ({M}, i1)"
    text = function(choice, f"{M}, i1", "private @f")
    text += function(f"{call}\n return %s, %same : {M}, i1", f"{M}, i1")
    passes = [DYNAMIC, *between, DYNAMIC]
    assert f"-> ({M}, i1, i1) attributes" in rewritten(text, *passes)
    assert costs(text, *passes)[0].copied == 0


def test_a_flag_that_a_function_only_hands_up_is_not_trusted_once_its_source_clones():
    choice = f"{new('a', 1)} %s = arith.select %c, %a, %given : {M}\n return %s : {M}"
    call = f"%r = func.call @f(%c, %given) : (i1, {M}) -> {M}\n"
    relay = f"{new('b', 2)} {call.replace('%given', '%b')} return %r : {M}"
    text = function(choice, M, "private @f") + function(relay, M, "private @relay")
    text += function(call.replace("@f", "@relay") + "return")
    assert [run.allocs for run in costs(text, DYNAMIC, PIPELINE)] == [2, 3]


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
