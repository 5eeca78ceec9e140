"""The pipeline for machines without a heap leaves no allocation in a static program."""

import pytest

from every_pass import compiled
from ir_text import write
from random_programs.pipelines import NO_HEAP
from tool_paths import EXAMPLES
from xdsl_bufferization.tools.check_buffers import check_buffers

SWAPPING_LOOP = """
// ARGS: _, 3
// ARGS: _, 4
func.func private @step(%a: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %e = tensor.empty() : tensor<2x2xf32>
  %t = linalg.transpose ins(%a : tensor<2x2xf32>) outs(%e : tensor<2x2xf32>) permutation = [1, 0]
  return %t : tensor<2x2xf32>
}
func.func @main(%start: tensor<2x2xf32>, %n: index) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%a = %start) -> (tensor<2x2xf32>) {
    %next = func.call @step(%a) : (tensor<2x2xf32>) -> tensor<2x2xf32>
    scf.yield %next : tensor<2x2xf32>
  }
  %flat = tensor.collapse_shape %end [[0, 1]] : tensor<2x2xf32> into tensor<4xf32>
  return %flat : tensor<4xf32>
}
"""


def assert_runs_without_a_heap(text: str) -> None:
    assert check_buffers(text, NO_HEAP).after.allocs == 0
    assert "alloc(" not in (output := write(compiled(text, NO_HEAP)))
    assert "dealloc" not in output


@pytest.mark.parametrize("name", ["models/bert", "models/resnet", "workloads/lstm"])
def test_examples(name):
    assert_runs_without_a_heap((EXAMPLES / f"{name}.mlir").read_text())


def test_reshape_of_what_a_loop_carries():
    assert_runs_without_a_heap(SWAPPING_LOOP)
