"""The patterns that see a whole module, in a user's applier whose other patterns change the IR."""

from dataclasses import dataclass

import pytest
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriteWalker,
    RewritePattern,
    op_type_rewrite_pattern,
)

from function_programs import checked, transformed
from xdsl_bufferization.dialects import func, memref
from xdsl_bufferization.transforms.buffer_results_to_out_params import BufferResultsToOutParams
from xdsl_bufferization.transforms.drop_equivalent_buffer_results import DropEquivalentBufferResults
from xdsl_bufferization.transforms.elevate_allocs_to_globals import ElevateAllocsToGlobals


class CallTheOriginal(RewritePattern):
    """Replaces each call of `@twin` by a new call of `@f`."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: func.CallOp, rewriter):
        if op.callee.string_value() == "twin":
            rewriter.replace(op, func.CallOp("f", op.arguments, op.result_types))


class WholeSlicesToCasts(RewritePattern):
    """Makes more results plain arguments."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: memref.SubviewOp, rewriter):
        rewriter.replace(op, [memref.CastOp.get(op.source, op.result.type)])


class StackToHeap(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: memref.AllocaOp, rewriter):
        rewriter.replace(op, memref.AllocOp((), (), op.memref.type))


@dataclass(frozen=True)
class UserPass(ModulePass):
    name = "user-pass"
    patterns: tuple[RewritePattern, ...]
    reverse: bool = False

    def apply(self, ctx, op):
        applier = GreedyRewritePatternApplier(list(self.patterns))
        PatternRewriteWalker(applier, walk_reverse=self.reverse).rewrite_module(op)


both_ways = pytest.mark.parametrize("reverse", [False, True])
TWINS = """
func.func private @f(%x: i32) -> M { %m = NEW %x\nreturn %m : M }
func.func private @twin(%x: i32) -> M { %m = NEW %x\nreturn %m : M }
func.func @main(SCALARS) -> (i32, i32) {
    %p = func.call @f(%x) : (i32) -> M
    %q = func.call @twin(%y) : (i32) -> M
    %u = LOAD %p\n%v = LOAD %q\nFREE %p\nFREE %q
    return %u, %v : i32, i32 }
"""


@both_ways
def test_out_params_sees_calls_that_the_user_makes(reverse):
    user = UserPass(
        (CallTheOriginal(), BufferResultsToOutParams(hoist_static_allocs=True)), reverse
    )
    assert checked(TWINS, user).after.copied == 0
    output = transformed(TWINS, user)
    assert output.count("call @f(") == 2
    assert "-> memref" not in output


def test_elevation_sees_a_second_call_that_the_user_made():
    user = UserPass((CallTheOriginal(), ElevateAllocsToGlobals()))
    assert checked(TWINS, user).after.allocs == 2


@both_ways
def test_elevation_takes_allocations_that_the_user_makes(reverse):
    text = """func.func @main(SCALARS) -> (i32, i32) {
        %a = NEW %x\n%b = memref.alloca() : M\nFILL %b %y
        %u = LOAD %a\n%v = LOAD %b\nFREE %a
        return %u, %v : i32, i32 }"""
    user = UserPass((StackToHeap(), ElevateAllocsToGlobals()), reverse)
    assert checked(text, user).after.allocs == 0
    assert transformed(text, user).count("memref.global") == 2


@both_ways
def test_result_is_dropped_once_the_user_has_simplified_it(reverse):
    text = """
        func.func private @f(%m: M) -> M {
            %all = memref.subview %m[0] [4] [1] : M to M\nreturn %all : M }
        func.func @main(SCALARS) -> i32 { %m = NEW %x
            %p = func.call @f(%m) : (M) -> M\nFILL %p %y\n%r = LOAD %m\nFREE %p
            return %r : i32 }"""
    user = UserPass((DropEquivalentBufferResults(), WholeSlicesToCasts()), reverse)
    checked(text, user)
    assert "-> memref" not in transformed(text, user)
