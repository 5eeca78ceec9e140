"""Under `bufferize`, a sequential loop allocates nothing in each iteration, whatever its shape."""

import pytest

from benchmarks.shapes_units import loops_that_choose
from xdsl_bufferization.tools.check_buffers import check_buffers

HEAD = """func.func @main(%x: T, %n: index) -> T {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %init = linalg.add ins(%x, %x : T, T) outs(%x : T) -> T
"""
STEP = """%turned = linalg.transpose ins(%state : T) outs(%x : T) permutation = [1, 0]
  %new = linalg.add ins(%turned, %x : T, T) outs(%turned : T) -> T
  %third = arith.remui %i, %c3 : index
  %ok = arith.cmpi ne, %third, %c0 : index
"""
LOOPS = {
    "select": f"""%r = scf.for %i = %c0 to %n step %c1 iter_args(%state = %init) -> T {{
      {STEP} %next = arith.select %ok, %new, %state : T
      scf.yield %next : T }}""",
    "if": f"""%r = scf.for %i = %c0 to %n step %c1 iter_args(%state = %init) -> T {{
      {STEP} %next = scf.if %ok -> T {{ scf.yield %new : T }} else {{ scf.yield %state : T }}
      scf.yield %next : T }}""",
    "best so far": f"""%s, %r = scf.for %i = %c0 to %n step %c1
      iter_args(%state = %init, %best = %x) -> (T, T) {{
      {STEP} %next = arith.select %ok, %best, %new : T
      scf.yield %new, %next : T, T }}""",
    "nested": f"""%r = scf.for %j = %c0 to %n step %c1 iter_args(%outer = %init) -> T {{
      %inner = scf.for %i = %c0 to %c3 step %c1 iter_args(%state = %outer) -> T {{
        {STEP} %next = arith.select %ok, %new, %state : T
        scf.yield %next : T }}
      scf.yield %inner : T }}""",
    "branches": f"""cf.br ^test(%c0, %init : index, T)
    ^test(%i: index, %state: T):
      %more = arith.cmpi ult, %i, %n : index
      cf.cond_br %more, ^body, ^done(%state : T)
    ^body:
      {STEP} %j = arith.addi %i, %c1 : index
      cf.cond_br %ok, ^test(%j, %new : index, T), ^test(%j, %state : index, T)
    ^done(%r: T):""",
}


def allocations(text, args):
    return check_buffers(text, "bufferize", args=args).after.allocs


@pytest.mark.parametrize("shape", ["4x4", "?x?"])
@pytest.mark.parametrize("loop", LOOPS)
def test_the_number_of_allocations_does_not_grow(loop, shape):
    text = f"{HEAD}{LOOPS[loop]}\nreturn %r : T }}".replace("T", f"tensor<{shape}xi32>")
    text = text.replace(", %n: index", " {bufferization.writable = false}, %n: index")
    counts = [allocations(text, f"4x4, {trips}") for trips in (0, 5, 20)]
    assert counts[1] == counts[2] <= 5


def test_a_loop_that_frees_its_old_state_gets_two_buffers():
    text = """func.func @main(%x: M, %n: index) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %init = memref.alloc() : M
      memref.copy %x, %init : M to M
      %r = scf.for %i = %c0 to %n step %c1 iter_args(%state = %init) -> M {
        %new = memref.alloc() : M
        linalg.transpose ins(%state : M) outs(%new : M) permutation = [1, 0]
        memref.dealloc %state : M
        scf.yield %new : M
      }
      memref.copy %r, %x : M to M
      memref.dealloc %r : M
      return }""".replace("M", "memref<4x4xi32>")
    assert allocations(text, "_, 7") == 2


def test_loops_that_hand_one_state_on_share_their_buffers():
    after = check_buffers(loops_that_choose(60), "bufferize").after
    assert (after.allocs, after.peak) == (2, 32)


GUARDED = """func.func @main(%n: index, %x: i32) -> i32 {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %small = arith.cmpi ult, %n, %c9 : index
  %out = memref.alloca() : memref<i32>
  memref.store %x, %out[] : memref<i32>
  {}
    %m = memref.alloc(%n) : memref<?xi32>
    linalg.fill ins(%x : i32) outs(%m : memref<?xi32>)
    %v = memref.load %m[%c0] : memref<?xi32>
    memref.store %v, %out[] : memref<i32>
  {}
  %r = memref.load %out[] : memref<i32>
  return %r : i32 }}"""


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("scf.for %i = %c0 to %c9 step %c1 { scf.if %small {", "} }"),
        ("scf.for unsigned %i = %n to %c9 step %c1 {", "}"),
        (
            """%end = scf.while (%i = %n) : (index) -> index {
              %more = arith.cmpi ult, %i, %c9 : index
              scf.condition(%more) %i : index
            } do { ^bb0(%j: index):""",
            "%k = arith.addi %j, %c1 : index\nscf.yield %k : index }",
        ),
    ],
)
def test_a_hoisted_size_keeps_its_guard(opening, closing):
    text = GUARDED.format(opening, closing)
    assert allocations(text, "3, 1") == 1
    for senseless in -1, 10**12:
        assert check_buffers(text, "bufferize", args=f"{senseless}, 1").after.peak <= 64


@pytest.mark.parametrize(("iterations", "on_heap"), [("%c4", 0), ("%c64", 64), ("%n", 4)])
def test_scratch_of_a_parallel_loop_goes_to_the_stack_if_all_of_it_fits(iterations, on_heap):
    text = f"""func.func @main(%m: memref<64xi32>, %n: index) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %c64 = arith.constant 64 : index
      scf.parallel (%i) = (%c0) to ({iterations}) step (%c1) {{
        %t = memref.alloc() : memref<8xi32>
        %v = memref.load %m[%i] : memref<64xi32>
        memref.store %v, %t[%c1] : memref<8xi32>
        scf.reduce
      }}
      return }}"""
    assert check_buffers(text, "promote-buffers-to-stack", args="_, 4").after.allocs == on_heap


@pytest.mark.parametrize(("end", "on_heap"), [("4", 0), ("64", 64), ("symbol(%n)", 4)])
def test_an_affine_parallel_loop_is_counted_too(end, on_heap):
    text = f"""func.func @main(%m: memref<64xi32>, %n: index) {{
      affine.parallel (%i) = (0) to ({end}) {{
        %t = memref.alloc() : memref<8xi32>
        %v = affine.load %m[%i] : memref<64xi32>
        affine.store %v, %t[1] : memref<8xi32>
      }}
      return }}"""
    assert check_buffers(text, "promote-buffers-to-stack", args="_, 4").after.allocs == on_heap
