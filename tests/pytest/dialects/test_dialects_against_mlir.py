"""What we read from MLIR and print again means the same to MLIR."""

import pytest

from ir_text import dialect_samples, read, write
from tool_paths import mlir_opt, needs_mlir

LOCATIONS = "--mlir-print-debuginfo"
SPLIT = "\n// -----\n"


def mlir(texts: list[str], *flags: str) -> list[str]:
    flags = ("--allow-unregistered-dialect", "--split-input-file", *flags)
    return mlir_opt(SPLIT.join(texts), *flags).split(SPLIT)


@needs_mlir
@pytest.mark.parametrize("flags", [(), (LOCATIONS,), (LOCATIONS, "--mlir-print-op-generic")])
def test_there_and_back(flags):
    samples = dialect_samples("*")
    # `write` prints no resources.
    samples = [text.replace("dense_resource<blob>", "dense<7>") for text in samples]
    ours = [write(read(text), locations=True) for text in mlir(samples, *flags)]
    assert mlir(ours) == mlir(samples)
