"""`plan-buffers` keeps results, and needs few allocations and bytes."""

import pytest
from xdsl.dialects import memref
from xdsl.dialects.builtin import IntegerAttr
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
)

from ir_text import read, write
from planning_programs import brief, loop, main, make, use
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.tools.check_buffers import check_buffers
from xdsl_bufferization.transforms.plan_buffers import PlanBuffers, PlanBuffersPass


def costs(text: str) -> tuple[int, int]:
    after = check_buffers(text, "plan-buffers").after
    return after.allocs, after.peak


def test_a_view_keeps_its_buffer_live():
    flat = "%flat = memref.collapse_shape %a [[0, 1]] : memref<2x2xf32> into memref<4xf32>"
    assert costs(main(make("a", "2x2xf32"), flat, brief("b", "4xf32"), use("flat", "4xf32"))) == (
        1,
        32,
    )


def test_a_buffer_read_in_a_loop_is_live_throughout_it():
    body = loop(use("a", "4xf32"), brief("b", "4xf32"), brief("c", "2xf64"))
    assert costs(main(make("a", "4xf32"), body)) == (1, 32)


def test_buffers_that_a_loop_swaps_are_both_live():
    swap = f"""
    %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%x = %a, %y = %b)
        -> (memref<4xf32>, memref<4xf32>) {{
      {brief("t", "4xf32")} {use("x", "4xf32")}
      scf.yield %y, %x : memref<4xf32>, memref<4xf32>
    }}"""
    text = main(make("a", "4xf32"), make("b", "4xf32"), swap, brief("c", "12xf32"))
    assert costs(text) == (1, 48)


def test_a_buffer_that_leaves_a_branch_lives_on():
    branch = f"""
    %less = arith.cmpi ult, %n, %m : index
    %r = scf.if %less -> (memref<4xf32>) {{ {make("a", "4xf32")} scf.yield %a : memref<4xf32> }}
      else {{ {make("b", "4xf32")} scf.yield %b : memref<4xf32> }}"""
    assert costs(main(branch, brief("c", "4xf32"), use("r", "4xf32")))[0] == 1


def test_a_buffer_that_may_be_swapped_for_one_outside_the_arena_is_still_freed():
    swap = f"""
    %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%x = %a, %y = %a)
        -> (memref<4xf32>, memref<4xf32>) {{
      {make("new", "4xf32")} {use("x", "4xf32")} {use("y", "4xf32")}
      scf.yield %new, %x : memref<4xf32>, memref<4xf32>
    }}"""
    text = main(make("b", "8xf32"), make("a", "4xf32"), use("b", "8xf32"), swap)
    after = check_buffers(text, "plan-buffers,buffer-deallocation-pipeline").after
    assert after.allocs == 2 + 5


def test_a_buffer_lent_to_a_known_function_is_planned():
    callee = f"""func.func private @add(%b: memref<4xf32>, %total: memref<f64>) {{
      {use("b", "4xf32")} return }}"""
    call = "func.call @add(%a, %total) : (memref<4xf32>, memref<f64>) -> ()"
    assert costs(main(make("a", "4xf32"), call, brief("b", "4xf32")) + callee) == (1, 16)


def test_nested_parallel_iterations_with_steps_get_bytes_of_their_own():
    text = main(f"""
    scf.forall (%i, %j) = (3, -2) to (10, 0) step (4, 1) {{
      {make("a", "4xf32")}
      scf.forall (%k) in (3) {{ {make("b", "2xf32")} }}
      memref.copy %a, %a : memref<4xf32> to memref<4xf32>
    }}""")
    assert costs(text) == (1, 2 * 2 * (16 + 3 * 8))


def test_parts_that_would_multiply_the_memory_are_made_only_under_a_limit():
    text = main(f"scf.forall (%i) in (10) {{ {make('a', '512xf32')} {make('b', '256xf32')} }}")
    assert costs(text) == (10, 2048)
    after = check_buffers(text, "plan-buffers{max-bytes=20480}").after
    assert (after.allocs, after.peak) == (1, 20480)


def test_in_bufferize_a_result_holds_a_temporary_until_it_is_needed():
    full = make("a", "4x4xf32") + make("b", "64xf32") + use("a", "4x4xf32") + use("b", "64xf32")
    end = make("c", "16xf64") + make("r", "32xf32") + use("c", "16xf64")
    after = check_buffers(main(full, end, returns=("r", "32xf32")), "bufferize{arena=true}").after
    assert (after.allocs, after.peak) == (2, 256 + 128)


@pytest.mark.parametrize(("n", "m", "peak"), [(3, 50, 200 + 12), (50, 3, 400), (0, 0, 0)])
def test_dynamic_sizes_share_one_allocation_whichever_is_larger(n: int, m: int, peak: int):
    body = [make("a", "?xf32", "%n"), brief("b", "?xf32", "%m"), brief("c", "?xf32", "%n")]
    assert costs(main(*body, use("a", "?xf32"), n=n, m=m)) == (1, peak)


def test_a_size_that_is_negative_before_a_loop_that_never_runs_does_no_harm():
    body = loop("%less = arith.subi %n, %c1 : index", brief("a", "?xf32", "%less"))
    assert costs(main(body, n=0)) == (1, 0)
    assert costs(main(body, n=5)) == (1, 16)


def test_a_tile_of_bounded_size_is_planned_at_its_bound():
    size = "%size = affine.min affine_map<(d0) -> (8, d0)>(%i)"
    assert costs(main(loop(size, brief("a", "?xf32", "%size")), n=20)) == (1, 32)


def test_a_size_under_a_condition_is_not_allocated_outside_it():
    huge = f"""
    %never = arith.cmpi ult, %n, %m : index
    scf.if %never {{ {brief("a", "?x?xf32", "%n, %n")} {brief("b", "?xf32", "%n")} }}"""
    assert costs(main(brief("c", "?xf32", "%m"), huge, n=10**9, m=2)) == (1, 8)


def test_a_plan_that_does_not_fit_leaves_every_function_unchanged():
    small = main(brief("a", "2xf32"), brief("b", "2xf32")).replace("@main", "@small")
    module = read(small + main(brief("a", "4xf32"), brief("b", "4xf32")))
    before = write(module)
    with pytest.raises(BufferizationError, match="@main needs an arena of 16 bytes"):
        PlanBuffersPass(max_bytes=8).apply(None, module)
    assert write(module) == before


class AlignAllocations(RewritePattern):
    def match_and_rewrite(self, op, rewriter: PatternRewriter):
        assert op.parent is not None
        if isinstance(op, memref.AllocOp) and op.alignment is None:
            op.alignment = IntegerAttr(32, 64)
            rewriter.notify_op_modified(op)


def test_the_pattern_works_beside_those_of_a_user():
    module = read(main(brief("a", "4xf32"), brief("b", "2xf64")))
    applier = GreedyRewritePatternApplier([AlignAllocations(), PlanBuffers()])
    PatternRewriteWalker(applier).rewrite_module(module)
    module.verify()
    assert sum(isinstance(op, memref.AllocOp) for op in module.walk()) == 1
    assert check_buffers(module, args="_, 1, 1").after.allocs == 1
