"""The hoisting patterns beside users' patterns, and on users' loops."""

import pytest
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriteWalker,
    RewritePattern,
)

from ir_text import read, write
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces import (
    AllocationModel,
    LoopModel,
    ParallelLoopModel,
    register_model,
)
from xdsl_bufferization.ir.errors import op_name
from xdsl_bufferization.transforms.buffer_hoisting import HoistAllocationsToDominators
from xdsl_bufferization.transforms.buffer_loop_hoisting import HoistAllocationsFromLoops
from xdsl_bufferization.transforms.bufferize import HoistTemporaries
from xdsl_bufferization.transforms.promote_buffers_to_stack import PromoteSmallAllocations

register_model("hoisting.repeat", LoopModel())
register_model("hoisting.spread", ParallelLoopModel())
register_model("hoisting.scratch", AllocationModel())

PROGRAM = """
func.func @main(%c: i1, %x: i32, %other: memref<i32>) {
  affine.for %i = 0 to 4 {
    %either = scf.if %c -> (memref<i32>) {
      %t = MAKE : () -> memref<i32> loc("model.py":7:1)
      USE
      memref.store %x, %t[] : memref<i32>
      scf.yield %t : memref<i32>
    } else {
      scf.yield %other : memref<i32>
    }
    memref.copy %either, %other : memref<i32> to memref<i32>
  }
  return
}"""
ALLOC = '"memref.alloc"() <{operandSegmentSizes = array<i32: 0, 0>}>'
MARK = '"user.mark"(%t) : (memref<i32>) -> ()'


class LowerUserOps(RewritePattern):
    """Makes `user.new` an allocation, and drops `user.mark`, which might have kept its buffer."""

    def match_and_rewrite(self, op, rewriter, /):
        if op_name(op) == "user.mark":
            rewriter.erase(op)
        elif op_name(op) == "user.new":
            allocation = memref.AllocOp((), (), op.results[0].type)
            allocation.location = op.location
            rewriter.replace(op, allocation)


def program(make=ALLOC, use=""):
    return read(PROGRAM.replace("MAKE", make).replace("USE", use))


def allocations(module):
    """Each allocation's name, with that of the op around it."""
    names = ("memref.alloc", "memref.alloca", "hoisting.scratch")
    return [(op_name(op), op_name(op.parent_op())) for op in module.walk() if op_name(op) in names]


@pytest.mark.parametrize("ours_first", [True, False])
@pytest.mark.parametrize(
    ("pattern", "outcome"),
    [
        (HoistAllocationsFromLoops(), ("memref.alloc", "func.func")),
        (HoistAllocationsToDominators(), ("memref.alloc", "affine.for")),
        (PromoteSmallAllocations(), ("memref.alloca", "func.func")),
    ],
)
def test_sees_what_a_users_pattern_changed_and_keeps_the_location(pattern, outcome, ours_first):
    module = program('"user.new"()', MARK)
    patterns = [pattern, LowerUserOps()][:: 1 if ours_first else -1]
    PatternRewriteWalker(GreedyRewritePatternApplier(patterns)).rewrite_module(module)
    module.verify()
    assert allocations(module) == [outcome]
    (line,) = (line for line in write(module, locations=True).splitlines() if "alloc" in line)
    assert 'loc("model.py":7:1)' in line


def test_sees_a_free_that_a_users_pattern_added():
    class FreeAtMark(RewritePattern):
        def match_and_rewrite(self, op, rewriter, /):
            if op_name(op) == "user.mark":
                rewriter.replace(op, memref.DeallocOp.get(op.operands[0]))

    module = program(use=MARK)
    patterns = [HoistAllocationsFromLoops(), FreeAtMark()]
    PatternRewriteWalker(GreedyRewritePatternApplier(patterns)).rewrite_module(module)
    assert allocations(module) == [("memref.alloc", "scf.if")]


def test_a_users_allocation_op_is_hoisted():
    module = program('"hoisting.scratch"()')
    PatternRewriteWalker(HoistAllocationsFromLoops()).rewrite_module(module)
    assert allocations(module) == [("hoisting.scratch", "func.func")]


@pytest.mark.parametrize(
    ("loop", "handed_on", "home"),
    [
        ("hoisting.repeat", "%old", "func.func"),
        ("hoisting.repeat", "%t", "hoisting.repeat"),
        ("hoisting.spread", "%old", "hoisting.spread"),
        ("hoisting.unknown", "%old", "hoisting.unknown"),
    ],
)
def test_users_loops(loop, handed_on, home):
    """The write to the other buffer is no obstacle."""
    module = read(f"""
    func.func @main(%x: i32, %other: memref<i32>) {{
      %r = "{loop}"(%other) ({{
      ^bb0(%old: memref<i32>):
        %t = memref.alloc() : memref<i32>
        memref.store %x, %t[] : memref<i32>
        memref.copy %t, %other : memref<i32> to memref<i32>
        "hoisting.yield"({handed_on}) : (memref<i32>) -> ()
      }}) : (memref<i32>) -> memref<i32>
      return
    }}""")
    PatternRewriteWalker(HoistAllocationsFromLoops()).rewrite_module(module)
    assert allocations(module) == [("memref.alloc", home)]


def test_bufferize_hoists_within_the_body_of_a_parallel_loop():
    module = read("""
    func.func @main(%c: i1) {
      scf.forall (%i) in (4) {
        %last = scf.while () : () -> memref<i32> {
          %t = memref.alloc() : memref<i32>
          scf.condition(%c) %t : memref<i32>
        } do {
        ^bb0(%seen: memref<i32>):
          scf.yield
        }
      }
      return
    }""")
    PatternRewriteWalker(HoistTemporaries()).rewrite_module(module)
    assert allocations(module) == [("memref.alloc", "scf.forall")]
