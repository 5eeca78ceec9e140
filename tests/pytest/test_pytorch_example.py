"""The scripts in examples/pytorch. The manual's tests run them on a whole model."""

import re
import runpy

import numpy as np
import pytest

from doc_examples import Reader, blocks
from tool_paths import EXAMPLES, MISSING_TOOLS, ROOT

PAGE = (ROOT / "docs" / "from-pytorch.md").read_text()
STEPS = PAGE[PAGE.index("## 2. Bufferize") : PAGE.index("## Call it")]
call = runpy.run_path(str(EXAMPLES / "pytorch" / "native.py"))["call"]

MODEL = """
func.func @main(%x: tensor<2x3xf32>, %n: tensor<i64>, %any: tensor<?xi1>)
    -> (tensor<2x3xf32>, tensor<i64>, tensor<?xi1>, tensor<2x3xf32>) {
  %w = arith.constant dense_resource<weights> : tensor<2x3xf32>
  %y = arith.addf %x, %w : tensor<2x3xf32>
  %m = arith.muli %n, %n : tensor<i64>
  return %y, %m, %any, %y : tensor<2x3xf32>, tensor<i64>, tensor<?xi1>, tensor<2x3xf32>
}
{-# dialect_resources: { builtin: { weights: "0x04000000DATA" } } #-}
"""
WEIGHTS = np.arange(6, dtype=np.float32).reshape(2, 3) * 10


def test_the_make_target_runs_the_commands_of_the_page():
    script = (EXAMPLES / "pytorch" / "run_minilm.sh").read_text()
    commands = re.sub(r"^\$ ", "", "".join(block.text for block in blocks(STEPS)), flags=re.M)
    assert " ".join(commands.split()) in " ".join(script.split())


@pytest.mark.skipif(bool(MISSING_TOOLS), reason="needs MLIR, LLVM and a C compiler")
def test_any_array_goes_in_and_several_results_come_out(tmp_path):
    (tmp_path / "model.mlir").write_text(MODEL.replace("DATA", WEIGHTS.tobytes().hex()))
    Reader(tmp_path).follow(STEPS)
    assert "dense_resource" not in (tmp_path / "code.mlir").read_text()
    files = tmp_path / "model.so", tmp_path / "code.mlir"

    numbers = np.arange(24, dtype=np.float32).reshape(4, 6)
    plain = numbers[:2, :3].copy()
    others = numbers[:3, :2].T, numbers[::-2, ::2], np.broadcast_to(numbers[0, :3], (2, 3))
    for x in (plain, *others, plain.astype(">f8")):
        y, square, flags, again = call(*files, x, 7, [True, False, True])
        assert y.tolist() == again.tolist() == (x + WEIGHTS).tolist()
        assert (square, flags.tolist()) == (49, [True, False, True])
    with pytest.raises(ValueError, match=r"expected the shape 2x3, not \(3, 2\)"):
        call(*files, plain.T, 7, [True])
