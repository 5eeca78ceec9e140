"""What we print of the memref, scf, tensor and bufferization ops means the same to MLIR."""

import os
import shutil
import subprocess

import pytest
from ir_text import dialect_samples, read, write

MLIR_OPT = shutil.which("mlir-opt", path=os.environ.get("MLIR_BIN", "/usr/lib/llvm-22/bin"))
SPLIT = "\n// -----\n"


def mlir(texts: list[str], *flags: str) -> list[str]:
    command = [MLIR_OPT, "--allow-unregistered-dialect", "--split-input-file", *flags]
    return subprocess.check_output(command, input=SPLIT.join(texts), text=True).split(SPLIT)


@pytest.mark.skipif(MLIR_OPT is None, reason="needs mlir-opt")
@pytest.mark.parametrize("flags", [(), ("--mlir-print-op-generic", "--mlir-print-debuginfo")])
def test_there_and_back(flags):
    samples = dialect_samples("memref", "scf", "tensor", "bufferization")
    # `write` prints no resources.
    samples = [text.replace("dense_resource<blob>", "dense<7>") for text in samples]
    ours = [write(read(text), locations=True) for text in mlir(samples, *flags)]
    assert mlir(ours) == mlir(samples)
