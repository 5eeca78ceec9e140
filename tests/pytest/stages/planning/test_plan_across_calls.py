"""Callees take their scratch from their callers, and public functions theirs from outside."""

import re

import pytest

from every_pass import compiled
from ir_text import write
from planning_programs import ARENA, brief, call, callee, costs, loop, main, make, use
from tool_paths import mlir_opt, needs_mlir
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.tools.check_buffers import check_buffers

AS_ARGUMENT = "bufferize{arena=true arena-mode=arg}"


def signature(text, pipeline, name):
    return re.search(rf"func.func .*@{name}\(.*", write(compiled(text, pipeline)))[0]


@pytest.mark.parametrize("pipeline", [ARENA, "plan-buffers"])
def test_arenas_do_not_add_up_and_a_call_in_a_loop_allocates_nothing(pipeline):
    inner = callee("inner", brief("t", "32xf32"))
    outer = callee("outer", make("t", "16xf32"), call("inner"), use("t", "16xf32"))
    text = main(brief("a", "48xf32"), loop(call("outer")), call("inner")) + inner + outer
    assert costs(text, pipeline) == (1, 192)


@pytest.mark.parametrize(("n", "peak"), [(16, 64 + 128), (64, 256 + 512), (0, 0)])
def test_a_caller_computes_the_size_of_a_dynamic_scratch(n, peak):
    inner = callee("inner", "%twice = arith.addi %n, %n : index", brief("t", "?xf32", "%twice"))
    outer = callee("outer", make("t", "?xf32", "%n"), call("inner"), use("t", "?xf32"))
    assert costs(main(loop(call("outer")), n=n) + inner + outer) == (1, peak)


def test_a_scratch_whose_size_changes_in_a_loop_is_allocated_for_each_call():
    inner = callee("inner", brief("t", "?xf32", "%n"))
    assert costs(main(loop(call("inner", "%i")), n=5) + inner) == (5, 16)


def test_a_scratch_may_depend_on_the_size_of_a_temporary():
    like = f"""func.func private @like(%total: memref<f64>, %b: memref<?xf32>) {{
      %c0 = arith.constant 0 : index
      %n = memref.dim %b, %c0 : memref<?xf32>
      {brief("t", "?xf32", "%n")} {use("b", "?xf32")} return }}"""
    passed = "func.call @like(%total, %a) : (memref<f64>, memref<?xf32>) -> ()"
    assert costs(main(make("a", "?xf32", "%m"), passed, passed, m=16) + like) == (1, 128)


def recursive(*around_the_call):
    before, after = around_the_call
    again = f"""%c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    {before}
    %more = arith.cmpi ne, %n, %c0 : index
    scf.if %more {{ %less = arith.subi %n, %c1 : index {call("f", "%less")} }}
    {after}"""
    return main(call("f"), n=3) + callee("f", again)


def test_each_level_of_a_recursion_has_bytes_of_its_own():
    assert costs(recursive(make("t", "16xf32"), use("t", "16xf32"))) == (4, 4 * 64)


def test_no_idle_arena_is_held_across_a_recursive_call():
    assert costs(recursive(brief("a", "16xf32"), brief("b", "16xf32"))) == (8, 64)


@pytest.mark.parametrize("iterations", ["4", "%n"])
def test_the_iterations_of_a_parallel_loop_do_not_share_a_scratch(iterations):
    own = """%own = memref.alloca() : memref<f64>
    memref.copy %total, %own : memref<f64> to memref<f64>"""
    body = f"scf.forall (%i) in ({iterations}) {{ {own} {call('f').replace('%total', '%own')} }}"
    text = main(body) + callee("f", brief("t", "16xf32"))
    assert costs(text, "plan-buffers")[0] == (1 if iterations == "4" else 5)


def test_a_task_keeps_its_buffers_until_it_is_awaited_and_has_an_arena_of_its_own():
    task = f"%token = async.execute {{ {use('a', '16xf32')} {call('f')} async.yield }}"
    body = [make("a", "16xf32"), task, make("b", "16xf32"), "async.await %token : !async.token"]
    text = main(*body, use("b", "16xf32"), brief("c", "32xf32")) + callee("f", brief("t", "4xf32"))
    assert costs(text, "plan-buffers") == (2, 128 + 16)


def test_signatures_that_others_rely_on_stay():
    body = brief("a", "4xf32") + brief("b", "4xf32")
    public = main(call("f")) + callee("f", body).replace("private ", "")
    assert "i8" not in signature(public, ARENA, "f")
    pointer = "%p = func.constant @f : (memref<f64>, index) -> ()"
    assert "i8" not in signature(main(pointer, call("f")) + callee("f", body), "plan-buffers", "f")


def test_a_public_function_takes_its_arena_and_allocates_nothing():
    body = [make("a", "16xf32", extra="{alignment = 128}"), loop(call("f")), use("a", "16xf32")]
    text = main(*body) + callee("f", brief("t", "32xf32"))
    assert costs(text, AS_ARGUMENT)[0] == 0
    marks = "{bufferize.arena_alignment = 128 : i64, bufferize.arena_size = 256 : i64})"
    assert f"memref<?xi8> {marks}" in signature(text, AS_ARGUMENT, "main")


def test_a_function_with_no_temporaries_is_called_in_the_same_way():
    assert "arena_size = 0 :" in signature(main(), AS_ARGUMENT, "main")


def test_there_is_an_argument_for_each_memory_space():
    fast = """%b = memref.alloc() : memref<f64, 1>
    memref.copy %total, %b : memref<f64> to memref<f64, 1>"""
    text = main(brief("a", "4xf32"), fast, "memref.copy %b, %total : memref<f64, 1> to memref<f64>")
    found = re.findall(r"memref<\?xi8(.*?)> .*?size = (\d+)", signature(text, AS_ARGUMENT, "main"))
    assert [(bool(space), int(size)) for space, size in found] == [(False, 16), (True, 8)]
    assert costs(text, AS_ARGUMENT)[0] == 0


def dynamic_program(n, m):
    guarded = f"""%small = arith.cmpi ult, %m, %n : index
    scf.if %small {{ {brief("g", "?x?xf32", "%m, %m")} }}"""
    body = [make("a", "?xf32", "%n"), guarded, call("f"), use("a", "?xf32")]
    return main(*body, n=n, m=m) + callee("f", brief("t", "?xf64", "%n")).replace("private ", "")


@pytest.mark.parametrize(("n", "m", "size"), [(8, 6, 32 + 144), (8, 10**12, 32 + 64), (8, -1, 96)])
def test_a_generated_function_gives_a_dynamic_size(n, m, size):
    text = dynamic_program(n, m)
    assert costs(text, AS_ARGUMENT)[0] == 0
    planned = compiled(text, AS_ARGUMENT)
    assert "bufferize.arena_size = @main_arena_size" in write(planned)
    checked = check_buffers(planned, entry="main_arena_size", args=f"_, {n}, {m}")
    assert list(checked.after.results) == [size]


@needs_mlir
def test_mlir_accepts_the_attributes():
    mlir_opt(write(compiled(dynamic_program(1, 1), AS_ARGUMENT)))


SQUARE = "%square = arith.muli %i, %i : index"
PASSED_ON = "func.call @unknown(%t) : (memref<4xf32>) -> ()"
REFUSED = {
    "is recursive": recursive(make("t", "4xf32"), use("t", "4xf32")),
    "its size neither follows": main(loop(SQUARE, brief("t", "?xf32", "%square"))),
    "runs of the 'scf.forall'": main(f"scf.forall (%i) in (%n) {{ {brief('t', '4xf32')} }}"),
    "it has attributes": main(make("t", "4xf32", extra="{pinned}"), use("t", "4xf32")),
    "passed to unknown code, 'func.call'": main(make("t", "4xf32"), PASSED_ON)
    + "func.func private @unknown(memref<4xf32>)",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_temporary_that_would_still_be_allocated_is_refused_with_its_cause(cause):
    with pytest.raises(BufferizationError, match=rf"'memref\.alloc' in @.*{cause}.*mode=alloc"):
        compiled(REFUSED[cause], AS_ARGUMENT)


def one_of_two():
    choice = """%less = arith.cmpi ult, %n, %m : index
    %r = arith.select %less, %a, %b : memref<16xf32>"""
    return main(make("a", "16xf32"), make("b", "16xf32"), choice, returns=("r", "16xf32"))


def test_a_buffer_that_is_returned_only_on_some_paths_is_a_temporary():
    assert costs(one_of_two(), AS_ARGUMENT) == (1, 128 + 64)
    with pytest.raises(BufferizationError, match="is returned on some paths"):
        compiled(one_of_two(), "plan-buffers{arena-mode=arg}")


def test_a_result_that_a_loop_updates_in_place_is_no_temporary():
    steps = """%r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %a) -> memref<16xf32> {
      scf.yield %s : memref<16xf32> }"""
    text = main(make("a", "16xf32"), steps, returns=("r", "16xf32"))
    assert costs(text, "plan-buffers{arena-mode=arg}") == (1, 64)


def test_the_state_of_a_loop_in_a_callee_lies_in_the_arena_of_its_caller():
    text = """// ARGS: _, 5
    func.func private @run(%x: M, %n: index) -> M {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %r = scf.for %i = %c0 to %n step %c1 iter_args(%old = %x) -> M {
        %new = memref.alloc() : M
        linalg.transpose ins(%old : M) outs(%new : M) permutation = [1, 0]
        scf.yield %new : M
      }
      return %r : M }
    func.func @main(%x: M, %n: index) {
      %r = func.call @run(%x, %n) : (M, index) -> M
      linalg.add ins(%r, %r : M, M) outs(%x : M)
      return }""".replace("M", "memref<4x4xi32>")
    assert costs(text, AS_ARGUMENT) == (0, 128)


def test_a_slice_of_a_dynamic_argument_bounds_a_temporary():
    text = """// ARGS: 16, 4
    func.func @main(%x: memref<?xf32>, %n: index) {
      %c1 = arith.constant 1 : index
      scf.for %i = %c1 to %n step %c1 {
        %twice = arith.addi %i, %i : index
        %part = memref.subview %x[0] [%twice] [1] : memref<?xf32> to P
        %t = memref.alloc(%twice) : memref<?xf32>
        linalg.exp ins(%part : P) outs(%t : memref<?xf32>)
        linalg.add ins(%t, %part : memref<?xf32>, P) outs(%part : P)
      }
      return }""".replace("P", "memref<?xf32, strided<[1]>>")
    assert costs(text, AS_ARGUMENT) == (0, 64)


def test_a_temporary_that_may_alias_the_stack_lies_in_the_arena():
    choice = """%less = arith.cmpi ult, %n, %m : index
    %r = arith.select %less, %a, %b : memref<16xf32>"""
    on_stack = make("b", "16xf32").replace("alloc(", "alloca(")
    assert (
        costs(main(make("a", "16xf32"), on_stack, choice, use("r", "16xf32")), AS_ARGUMENT)[0] == 0
    )
