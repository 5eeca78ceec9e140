"""Programs that already free some of their buffers."""

import pytest
from deallocation_support import DYNAMIC, PIPELINE, M, costs, function, new, rewritten
from tool_paths import mlir_opt, needs_mlir

FREE_A = f"memref.dealloc %a : {M}\n"
SELECT = new("a", 1) + new("b", 2) + f"%s = arith.select %c, %a, %b : {M}\n"
COPY_OUT = f"memref.copy %s, %given : {M} to {M}\n"
CONSUME = f"func.func private @consume(%a: {M}) {{\n{FREE_A} return\n}}\n"
CALL = f"func.call @consume(%a) : ({M}) -> ()\n"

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
