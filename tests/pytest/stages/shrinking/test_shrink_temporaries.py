"""What each means of `shrink-temporaries` does, and what it leaves alone."""

import re
from random import Random

import numpy as np
import pytest
from xdsl.pattern_rewriter import PatternRewriteWalker

from every_pass import compiled
from ir_text import read, write
from random_programs.networks import Network
from xdsl_bufferization.analysis.function_tensors import FunctionTensors
from xdsl_bufferization.tools.check_buffers import check_buffers
from xdsl_bufferization.transforms.shrink_temporaries import (
    ComputeInStrips,
    OrderForMemory,
    ReadThrough,
    ShrinkTemporaries,
)

ADD = "%r = arith.addf %e0, %e1 : f32"
ROWS = ["d0", "d1"]


class Program(Network):
    """The writer of random networks, with nothing left to chance."""

    def __init__(self):
        super().__init__(Random(1).randrange)
        assert self.element == "f32"

    def argument(self, shape, element=None, mark=""):
        value = super().argument(shape, element)
        self.arguments[-1] = f"{value.name}: {value.type} {mark}"
        return value

    def zeros_of(self, *shape):
        outs = self.empty(shape)
        fill = f"linalg.fill ins({self.scalar(0)} : f32) outs({outs.name} : {{type}}) -> {{type}}"
        return self.op(fill, shape)

    def matmul(self, a, b):
        name = "matmul" if len(a.shape) == 2 else "batch_matmul"
        return self.into(name, [a, b], self.zeros_of(*a.shape[:-1], b.shape[-1]))

    def tanh(self, x):
        return self.into("tanh", [x], self.empty(x.shape))

    def row_sums(self, x):
        return self.generic([x], self.zeros_of(x.shape[0]), [ROWS, ["d0"]], ADD, ["d1"])

    def convolve(self, x, filters):
        """3x3, with a pad that keeps the size."""
        batch, height, width, channels = x.shape
        indices = ", ".join(f"%i{d}: index" for d in range(4))
        body = f"{{ ^bb0({indices}): tensor.yield {self.scalar(1)} : f32 }}"
        pad = f"tensor.pad {x.name} low[0, 1, 1, 0] high[0, 1, 1, 0] {body} : {x.type} to {{type}}"
        padded = self.op(pad, (batch, height + 2, width + 2, channels))
        inputs = [padded, self.argument([3, 3, channels, filters])]
        return self.into("conv_2d_nhwc_hwcf", inputs, self.zeros_of(batch, height, width, filters))

    def returning(self, *results):
        types = ", ".join(result.type for result in results)
        end = f"return {', '.join(result.name for result in results)} : {types}"
        head = f"func.func @main({', '.join(self.arguments)}) -> ({types}) {{"
        return "\n".join([head, *self.lines, end, "}"])


def shrunk(text, pattern=None):
    """The text after `pattern`, which must give the same bits."""
    module = read(text)
    PatternRewriteWalker(pattern or ShrinkTemporaries()).rewrite_module(module)
    module.verify()
    before, after = check_buffers(text), check_buffers(write(module), "bufferize")
    for old, new in zip(before.before.results, after.after.results, strict=True):
        np.testing.assert_array_equal(old, new)
    return write(module)


def is_left_alone(text, pattern=None):
    module = read(text)
    return not PatternRewriteWalker(pattern or ShrinkTemporaries()).rewrite_module(module)


def peak(text):
    return check_buffers(text, "bufferize").after.peak


def estimate(text):
    return FunctionTensors(read(text).ops.first).peak


def mlp(rows=32, between=lambda program: None):
    p = Program()
    hidden = p.matmul(p.argument([rows, 4]), p.argument([4, 64]))
    between(p)
    return p.returning(p.matmul(p.tanh(hidden), p.argument([64, 4])))


# Reading through


def test_a_product_reads_a_transposed_weight_and_keeps_its_name():
    p = Program()
    weight = p.transpose(p.argument([64, 16]), [1, 0])
    output = shrunk(p.returning(p.matmul(p.argument([1, 16]), weight)), ReadThrough())
    assert "linalg.matmul indexing_maps" in output
    assert peak(output) == 256


def test_it_keeps_its_name_across_a_reshape_that_drops_the_batch():
    p = Program()
    keys = p.transpose(p.argument([1, 2, 32, 8]), [0, 1, 3, 2])
    keys = p.reshape(keys, [2, 8, 32], [[0, 1], [2], [3]])
    output = shrunk(p.returning(p.matmul(p.argument([2, 1, 8]), keys)), ReadThrough())
    assert "linalg.batch_matmul indexing_maps" in output
    assert "linalg.transpose" not in output


@pytest.mark.parametrize("transposed", [False, True])
def test_a_product_widens_its_own_input(transposed):
    p = Program()
    weight = p.convert(p.argument([16, 16], "f16"), "f32", "ext")
    weight = p.transpose(weight, [1, 0]) if transposed else weight
    output = shrunk(p.returning(p.matmul(p.argument([2, 16]), weight)), ReadThrough())
    assert re.search(r"linalg.matmul .*tensor<16x16xf16>\) outs", output)
    assert "linalg.generic" not in output


@pytest.mark.parametrize(("rows", "fused"), [(1, True), (2, False)])
def test_arithmetic_is_fused_only_where_each_element_is_read_once(rows, fused):
    p = Program()
    text = p.returning(p.matmul(p.argument([rows, 16]), p.tanh(p.argument([16, 16]))))
    assert ("linalg.tanh" not in shrunk(text, ReadThrough())) == fused


def test_a_broadcast_stays_where_it_alone_gives_a_loop_its_size():
    p = Program()
    wide = p.into("broadcast", [p.argument([4])], p.empty([4, 64]), " dimensions = [1]")
    assert is_left_alone(p.returning(p.row_sums(wide)), ReadThrough())


def test_dynamic_sizes_are_read_through():
    text = """
    // ARGS: 3x16, _, 3x64
    func.func @main(%x: tensor<?x16xf32>, %w: tensor<64x16xf32>, %y: tensor<?x64xf32>)
        -> tensor<?x64xf32> {
      %e = tensor.empty() : tensor<16x64xf32>
      %t = linalg.transpose ins(%w : tensor<64x16xf32>) outs(%e : tensor<16x64xf32>)
          permutation = [1, 0]
      %r = linalg.matmul ins(%x, %t : tensor<?x16xf32>, tensor<16x64xf32>)
          outs(%y : tensor<?x64xf32>) -> tensor<?x64xf32>
      return %r : tensor<?x64xf32>
    }"""
    assert (
        check_buffers(text, "shrink-temporaries,bufferize", args="3x16, _, 3x64").after.peak == 768
    )


@pytest.mark.parametrize(
    ("place", "shape"),
    [
        ("[0, 8] [16, 32] [1, 1]", [16, 32]),
        ("[0, 1] [16, 32] [1, 2]", [16, 32]),
        ("[3, 0] [1, 64] [1, 1]", [64]),
    ],
)
def test_only_the_slice_of_a_transposed_and_widened_weight_is_read(place, shape):
    p = Program()
    weight = p.transpose(p.convert(p.argument([64, 16], "f16"), "f32", "ext"), [1, 0])
    part = p.op(f"tensor.extract_slice {weight.name}{place} : {weight.type} to {{type}}", shape)
    result = p.matmul(p.argument([1, 16]), part) if len(shape) == 2 else p.tanh(part)
    assert peak(shrunk(p.returning(result), ReadThrough())) == 4 * result.shape[-1]


def test_a_slice_of_what_counts_its_own_indices_keeps_them():
    p = Program()
    numbered = p.position(p.argument([32, 32]))
    assert is_left_alone(p.returning(p.tanh(p.window(numbered, [4, 4]))), ReadThrough())


# Order


def test_each_large_tensor_is_used_up_before_the_next_is_made():
    p = Program()
    large = [p.matmul(p.argument([16, 2]), p.argument([2, 64])) for _ in range(3)]
    text = p.returning(*map(p.row_sums, large))
    assert peak(text) > 3 * 4096
    assert peak(shrunk(text, OrderForMemory())) == 4096 + 3 * 64


# Strips


def test_only_a_row_of_a_hidden_layer_exists():
    assert peak(mlp()) == 8192 + 512
    assert peak(shrunk(mlp(), ComputeInStrips())) <= 512 + 256 + 64


def test_strips_are_as_large_as_the_target_allows():
    output = shrunk(mlp(), ComputeInStrips(target_bytes=3000))
    assert "tensor<8x64xf32>" in output
    assert 2048 < peak(output) <= 3000


def test_a_prime_number_of_rows_gets_strips_that_overlap():
    output = shrunk(mlp(rows=31), ComputeInStrips(target_bytes=3000))
    assert "tensor<8x64xf32>" in output


def test_attention_runs_across_its_reshapes():
    p = Program()
    scores = p.matmul(p.argument([2, 24, 2]), p.argument([2, 2, 24]))
    scores = p.reshape(scores, [1, 2, 24, 24], [[0, 1], [2], [3]])
    weights = p.into("softmax dimension(3)", [scores], p.empty(scores.shape))
    weights = p.reshape(weights, [2, 24, 24], [[0, 1], [2], [3]])
    output = shrunk(p.returning(p.matmul(weights, p.argument([2, 24, 2]))))
    assert "x24x24x" not in output
    assert peak(output) < 1024


def test_overlapping_windows_repeat_at_most_a_tenth_of_the_arithmetic():
    p = Program()
    output = p.returning(p.convolve(p.convolve(p.argument([1, 96, 2, 1]), 8), 1))
    output = write(compiled(output, "shrink-temporaries{target-bytes=5000}"))
    (strips,) = re.findall(r"= arith.constant (\d+) : index\n.*\n.*scf.for", output)
    (rows,) = set(re.findall(r"-> tensor<1x(\d+)x2x8xf32>", output))
    # Both convolutions do the same amount of work, and only the first repeats any.
    assert 96 < int(strips) * int(rows) <= 96 * 1.2
    assert peak(shrunk(output)) < 5000


def test_a_donated_weight_is_updated_strip_by_strip():
    p = Program()
    weight = p.argument([32, 32], mark="{bufferization.writable = true}")
    gradient = p.matmul(p.argument([32, 4]), p.argument([4, 32]))
    text = p.returning(p.into("sub", [weight, gradient], p.empty(weight.shape)))
    assert estimate(text) == 4096
    assert estimate(output := shrunk(text)) <= 256
    assert re.search(rf"iter_args\(%\w+ = {weight.name}\)", output)


def test_a_callee_does_not_use_its_argument_for_a_temporary():
    p = Program()
    x = p.argument([12, 8])
    bias = p.into("broadcast", [p.argument([12])], p.empty(x.shape), " dimensions = [1]")
    total = p.op(f"arith.addf {x.name}, {bias.name} : {{type}}", x.shape)
    callee = p.returning(p.position(total)).replace("@main", "private @f")
    text = f"""{callee}
    func.func @main(%x: {x.type}, %b: tensor<12xf32>) -> {x.type} {{
      %y = func.call @f(%x, %b) : ({x.type}, tensor<12xf32>) -> {x.type}
      return %y : {x.type}
    }}"""
    assert peak(shrunk(text)) <= peak(text) + 64 == 384 + 64


def test_a_reduction_is_never_cut():
    p = Program()
    product = p.matmul(p.argument([32, 4]), p.argument([4, 32]))
    total = p.generic([product], p.zeros_of(), [ROWS, []], ADD, ROWS)
    assert is_left_alone(p.returning(total))


def test_strips_within_a_loop_of_the_input():
    head, *body, end, _ = mlp(rows=16).replace("%a0", "%x").splitlines()
    kind = "tensor<16x4xf32>"
    text = f"""{head.replace("%x", "%start")}
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%x = %start) -> {kind} {{
        {" ".join(body)}
        {end.replace("return", "scf.yield")}
      }}
      return %r : {kind}
    }}"""
    assert peak(text) > 4096
    assert peak(shrunk(text)) < 1024


# What is left alone


def test_nothing_changes_under_a_target_that_is_met():
    assert is_left_alone(mlp(), ShrinkTemporaries(target_bytes=estimate(mlp())))


def test_ops_below_the_peak_stay():
    p = Program()
    small = p.matmul(p.argument([32, 2]), p.transpose(p.argument([4, 2]), [1, 0]))
    text = p.returning(p.matmul(small, p.transpose(p.argument([64, 4]), [1, 0])))
    output = shrunk(text)
    assert output.count("linalg.transpose") == 1
    assert "tensor<2x4xf32>" in output


def test_nothing_crosses_an_unknown_op():
    text = mlp(between=lambda program: program.lines.append('"some.effect"() : () -> ()'))
    before, after = write(compiled(text, "shrink-temporaries")).split("some.effect")
    assert "-> tensor<32x64xf32>" in before
    assert after.count("linalg.matmul") == 1


def test_random_numbers_are_not_cut():
    p = Program()
    seed, bound = p.op("arith.constant 1 : i32", ()), p.op("arith.constant 1.0 : f64", ())
    inputs = f"ins({bound.name}, {bound.name}, {seed.name} : f64, f64, i32)"
    outputs = f"outs({p.empty([32, 32]).name} : {{type}})"
    noise = p.op(f"linalg.fill_rng_2d {inputs} {outputs} -> {{type}}", [32, 32])
    assert is_left_alone(p.returning(p.row_sums(noise)), ComputeInStrips())


def test_a_copy_to_another_memory_space_stays():
    p = Program()
    near = p.op("bufferization.alloc_tensor() {memory_space = 1} : {type}", [32, 32])
    assert is_left_alone(p.returning(p.row_sums(p.into("copy", [p.argument([32, 32])], near))))


def test_a_result_that_is_materialized_into_stays_in_its_destination():
    p = Program()
    hidden = p.matmul(p.argument([32, 4]), p.argument([4, 64]))
    state = p.argument([32, 4], mark="{bufferization.writable = true}")
    state = p.into("matmul", [hidden, p.argument([64, 4])], state)
    into = f"{p.argument([32, 4]).name} in {state.name} : ({{type}}, {{type}}) -> {{type}}"
    assert is_left_alone(
        p.returning(p.op(f"bufferization.materialize_in_destination {into}", [32, 4]))
    )


def test_explain_says_what_was_done_and_what_is_left(capsys):
    compiled(mlp(), "shrink-temporaries{target-bytes=100 explain=true}")
    *done, left = capsys.readouterr().err.splitlines()
    assert "in 32 strips; each takes 1 of the 32 rows in dimension 0 of 'linalg.matmul'" in done[0]
    assert "from 8704 to 768 bytes, above the target of 100" in left
    assert "tensor<1x64xf32> (256)" in left
