"""What we print of the memref, scf, tensor and bufferization ops means the same to MLIR."""

import pytest
from ir_text import dialect_samples, read, write
from tool_paths import mlir_opt, needs_mlir

SPLIT = "\n// -----\n"


def mlir(texts: list[str], *flags: str) -> list[str]:
    flags = ("--allow-unregistered-dialect", "--split-input-file", *flags)
    return mlir_opt(SPLIT.join(texts), *flags).split(SPLIT)


@needs_mlir
@pytest.mark.parametrize("flags", [(), ("--mlir-print-op-generic", "--mlir-print-debuginfo")])
def test_there_and_back(flags):
    samples = dialect_samples("memref", "scf", "tensor", "bufferization")
    # `write` prints no resources.
    samples = [text.replace("dense_resource<blob>", "dense<7>") for text in samples]
    ours = [write(read(text), locations=True) for text in mlir(samples, *flags)]
    assert mlir(ours) == mlir(samples)
