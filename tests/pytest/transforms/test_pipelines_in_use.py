"""Pipelines that people bring from `mlir-opt`, word for word, and the back end of xDSL."""

import re

import numpy as np
import pytest

from every_pass import compiled
from ir_text import write
from tool_paths import ROOT
from xdsl_bufferization.checker import Execution, register_op
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.tools.check_buffers import check_buffers

WHOLE_MODULE = (
    "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops "
    "allow-unknown-ops function-boundary-type-conversion=identity-layout-map}"
)
BODIES_ONLY = "one-shot-bufferize{allow-unknown-ops analysis-heuristic=top-down}"
ALWAYS_COPY = (
    "one-shot-bufferize{bufferize-function-boundaries=1 "
    "unknown-type-conversion=identity-layout-map copy-before-write}"
)

PROGRAM = """// ARGS: _, 3
func.func private @double(%x: tensor<4xi32>) -> tensor<4xi32> {
  %y = linalg.add ins(%x, %x : tensor<4xi32>, tensor<4xi32>)
                  outs(%x : tensor<4xi32>) -> tensor<4xi32>
  return %y : tensor<4xi32>
}
func.func @main(%rows: tensor<3x4xi32>, %n: index) -> (tensor<3x4xi32>, tensor<3x4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%t = %rows) -> (tensor<3x4xi32>) {
    %row = tensor.extract_slice %t[%i, 0] [1, 4] [1, 1] : tensor<3x4xi32> to tensor<4xi32>
    %twice = func.call @double(%row) : (tensor<4xi32>) -> tensor<4xi32>
    %sums = "foreign.cumsum"(%twice) : (tensor<4xi32>) -> tensor<4xi32>
    %next = tensor.insert_slice %sums into %t[%i, 0] [1, 4] [1, 1]
      : tensor<4xi32> into tensor<3x4xi32>
    scf.yield %next : tensor<3x4xi32>
  }
  return %rows, %end : tensor<3x4xi32>, tensor<3x4xi32>
}"""


@register_op("foreign.cumsum")
def _cumsum(run: Execution, source):
    return np.cumsum(run.read(source))


def workload(name: str) -> str:
    return (ROOT / "examples" / "workloads" / f"{name}.mlir").read_text()


@pytest.mark.parametrize(
    ("pipeline", "argument"), [(WHOLE_MODULE, "memref"), (BODIES_ONLY, "tensor")]
)
def test_a_loop_with_a_call_and_an_unknown_op(pipeline, argument):
    rows, end = check_buffers(PROGRAM, pipeline).after.results
    assert end.tolist() == np.cumsum(2 * rows, axis=1).tolist()
    printed = write(compiled(PROGRAM, pipeline))
    assert f"@main(%rows: {argument}<3x4xi32>," in printed
    assert re.search(r'"foreign.cumsum"\(%\w+\) : \(tensor<4xi32>\) -> tensor<4xi32>', printed)
    assert " tensor.insert_slice" not in printed


def test_without_allow_unknown_ops_the_message_names_it():
    with pytest.raises(BufferizationError, match=r"'foreign\.cumsum' in @main.*allow-unknown-ops"):
        compiled(PROGRAM, ALWAYS_COPY)


def test_a_loop_with_a_call_where_each_write_copies():
    known = re.sub(r".*foreign.*\n", "", PROGRAM).replace("%sums", "%twice")
    rows, end = check_buffers(known, ALWAYS_COPY).after.results
    assert end.tolist() == (2 * rows).tolist()
    assert "tensor" not in write(compiled(known, ALWAYS_COPY))


@pytest.mark.parametrize("name", ["mlp", "lstm", "conjugate-gradient"])
@pytest.mark.parametrize(
    "pipeline", [WHOLE_MODULE, BODIES_ONLY, ALWAYS_COPY], ids=["whole", "bodies", "copying"]
)
def test_workloads_keep_their_results(pipeline, name):
    report = check_buffers(workload(name), pipeline)
    np.testing.assert_allclose(report.after.results[0], report.before.results[0], rtol=1e-5)


def test_xdsl_lowers_our_output_to_branches():
    pipeline = "bufferize,linalg-generalize-named-ops,convert-linalg-to-loops,convert-scf-to-cf"
    text = workload("mlp")
    dialects = {op.dialect_name() for op in compiled(text, pipeline).walk()}
    assert dialects <= {"affine", "arith", "builtin", "cf", "func", "math", "memref"}
    report = check_buffers(text, pipeline)
    np.testing.assert_allclose(report.after.results[0], report.before.results[0], rtol=1e-5)
