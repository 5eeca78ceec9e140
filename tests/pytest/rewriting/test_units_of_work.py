"""A walk that covers a pattern's unit of work rewrites that, and nothing else."""

import pytest
from xdsl.context import Context
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriteWalker,
    RewritePattern,
)
from xdsl.rewriter import InsertPoint

from ir_text import read, write
from xdsl_bufferization.analysis.symbols import SymbolIndex
from xdsl_bufferization.dialects import func
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.transforms.buffer_loop_hoisting import HoistAllocationsFromLoops
from xdsl_bufferization.transforms.bufferize import BufferizePass
from xdsl_bufferization.transforms.one_shot_bufferize import OneShotBufferize

BUFFERIZE = OneShotBufferize(bufferize_function_boundaries=True)
LOOP = """scf.for %i = %n to %n step %n {
  %m = memref.alloc() : memref<index>
  memref.store %i, %m[] : memref<index>
}"""


def function(name, body=""):
    return f"""func.func @{name}(%t: tensor<2xf32>) -> tensor<2xf32> {{
      %c = arith.constant dense<1.0> : tensor<2xf32>
      {body}
      %r = arith.addf %t, %c : tensor<2xf32>
      return %r : tensor<2xf32> }}
    """


def call(name):
    return f"%from_{name} = func.call @{name}(%t) : (tensor<2xf32>) -> tensor<2xf32>"


def on_tensors(module):
    functions = [op for op in module.walk() if op.name == "func.func"]
    return [op.sym_name.data for op in functions if "tensor" in str(op.function_type)]


def walk_body(pattern, module, name):
    (op,) = [op for op in module.walk() if op.name == "func.func" and op.sym_name.data == name]
    PatternRewriteWalker(pattern).rewrite_region(op.body)
    module.verify()


def test_a_unit_is_rewritten_when_the_walk_reaches_its_last_function():
    module = read(function("a", call("c")) + function("b") + function("c") + function("d"))
    walk_body(BUFFERIZE, module, "a")
    assert on_tensors(module) == ["a", "b", "c", "d"]
    walk_body(BUFFERIZE, module, "c")
    assert on_tensors(module) == ["b", "d"]


def test_a_declaration_does_not_hold_its_unit_up():
    module = read(function("a", call("z")) + "func.func private @z(tensor<2xf32>) -> tensor<2xf32>")
    walk_body(BUFFERIZE, module, "a")
    assert on_tensors(module) == []


def test_units_share_a_constant_and_stay_apart():
    module = read(function("a") + function("b"))
    walk_body(BUFFERIZE, module, "b")
    assert on_tensors(module) == ["a"]
    walk_body(BUFFERIZE, module, "a")
    assert write(module).count("memref.global") == 1


def test_a_function_of_a_nested_module_is_a_unit():
    module = read(f"builtin.module @inner {{ {function('a')} }}" + function("b"))
    walk_body(BUFFERIZE, module, "a")
    assert on_tensors(module) == ["b"]


def test_a_call_that_is_inlined_without_notice_joins_a_unit():
    class InlineRegions(RewritePattern):
        def match_and_rewrite(self, op, rewriter, /):
            if op.name == "builtin.unregistered":
                made = func.CallOp("c", op.operands, [op.operands[0].type])
                rewriter.inline_block(type(op.parent)([made]), InsertPoint.before(op))
                rewriter.erase(op)

    marked = function("b", '"my.call"(%t) : (tensor<2xf32>) -> ()')
    module = read(function("a") + marked + function("c"))
    applier = GreedyRewritePatternApplier([InlineRegions(), BUFFERIZE])
    PatternRewriteWalker(applier).rewrite_module(module)
    module.verify()
    assert on_tensors(module) == []


def test_hoisting_keeps_to_the_loop_that_is_walked():
    module = read(f"func.func @f(%n: index) {{ {LOOP}\n{LOOP}\nreturn }}")
    first, second = [op for op in module.walk() if op.name == "scf.for"]
    PatternRewriteWalker(HoistAllocationsFromLoops()).rewrite_region(first.body)
    assert ["memref.alloc" in str(loop) for loop in (first, second)] == [False, True]


def test_a_refusal_in_a_later_unit_leaves_the_earlier_ones_too():
    module = read(
        function("a") + function("b", '%u = "my.op"(%t) : (tensor<2xf32>) -> tensor<2xf32>')
    )
    before = write(module)
    with pytest.raises(BufferizationError, match=r"my\.op") as refusal:
        BufferizePass().apply(Context(), module)
    assert write(module) == before
    assert not refusal.value.__notes__


def test_finding_units_reads_each_function_a_bounded_number_of_times(monkeypatch):
    scanned, scan = [], SymbolIndex._scan
    monkeypatch.setattr(SymbolIndex, "_scan", lambda self, op: scanned.append(op) or scan(self, op))
    module = read("".join(function(f"f{i}") for i in range(50)))
    PatternRewriteWalker(BUFFERIZE, apply_recursively=False).rewrite_module(module)
    assert on_tensors(module) == []
    assert len(scanned) <= 3 * 50
