"""A tensor of 10^12 elements compiles as a small one does. Work per element would never end."""

import re

import pytest

from every_pass import PIPELINES, compiled, emitted, short_name
from ir_text import write

PROGRAM = """
func.func @main(%x: f32, %i: index, %n: index) -> (f32, f32, f32, f32, TYPE) {
  %c1 = arith.constant 1 : index
  %empty = tensor.empty() : TYPE
  %filled = linalg.fill ins(%x : f32) outs(%empty : TYPE) -> TYPE
  %splat = tensor.splat %x : TYPE
  %constant = arith.constant dense<1.5> : TYPE
  %small = tensor.splat %x : tensor<2x2xf32>
  %padded = tensor.pad %small low[0, 0] high[REST, REST] {
  ^bb0(%row: index, %column: index):
    tensor.yield %x : f32
  } : tensor<2x2xf32> to TYPE
  %a = tensor.insert %x into %filled[%i, %i] : TYPE
  %b = tensor.insert_slice %small into %splat[%i, 0] [2, 2] [1, 1] : tensor<2x2xf32> into TYPE
  %c = tensor.insert %x into %constant[%i, %i] : TYPE
  %d = scf.for %j = %i to %n step %c1 iter_args(%t = %padded) -> (TYPE) {
    %next = tensor.insert %x into %t[%j, %i] : TYPE
    scf.yield %next : TYPE
  }
  %ra = tensor.extract %a[%n, %i] : TYPE
  %rb = tensor.extract %b[%n, %i] : TYPE
  %rc = tensor.extract %c[%n, %i] : TYPE
  %rd = tensor.extract %d[%n, %i] : TYPE
  return %ra, %rb, %rc, %rd, %filled : f32, f32, f32, f32, TYPE
}"""


def program(side: int) -> str:
    return PROGRAM.replace("TYPE", f"tensor<{side}x{side}xf32>").replace("REST", str(side - 2))


@pytest.mark.parametrize("pipeline", PIPELINES, ids=short_name)
def test_the_output_differs_in_its_numbers_alone(pipeline):
    to_loops = "linalg-generalize-named-ops,convert-linalg-to-loops,lower-buffer-ops"
    pipeline = pipeline.replace("lower-buffer-ops", to_loops)
    small, huge = (write(compiled(program(side), pipeline)) for side in (1000, 10**6))
    assert "1000000x1000000xf32" in huge
    assert re.sub(r"\d+", "N", huge) == re.sub(r"\d+", "N", small)


@pytest.mark.parametrize("pipeline", ["bufferize", "bufferize{arena}"])
def test_reports(pipeline):
    module = compiled(program(10**6), pipeline)
    assert "4000000000000" in emitted(module, "buffer-report")
    assert len(emitted(module, "buffer-timeline")) < 20_000
