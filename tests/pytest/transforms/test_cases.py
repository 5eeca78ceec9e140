"""Runs each program of `tests/cases` through its pipeline, and checks what its header states.

`// PASSES:` is the pipeline, `// ARGS: a, b -> r, s` one run with its results, and
`// AT-MOST:` bounds the costs of every run.
"""

import re
from pathlib import Path

import pytest

from every_pass import compiled
from ir_text import context, write
from random_programs import witness
from xdsl_bufferization.tools.check_buffers import check_buffers

CASES = sorted((Path(__file__).parents[2] / "cases").glob("*/*.mlir"))


def header(text, key):
    return [line.strip() for line in re.findall(rf"^// {key}:(.*)$", text, re.MULTILINE)]


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_case(path):
    text = path.read_text()
    pipeline = next(iter(header(text, "PASSES")), "bufferize")
    if not (lines := header(text, "ARGS")) and not header(text, "AT-MOST"):
        assert "tensor<" not in write(compiled(text, pipeline))
        return
    bounds = dict(bound.split("=") for line in header(text, "AT-MOST") for bound in line.split())
    first = check_buffers(text, pipeline, context=context())
    for line, report in zip(lines or [""], (first, *first.others), strict=True):
        if stated := line.partition("->")[2]:
            assert list(report.after.results) == pytest.approx(
                [float(n) for n in stated.split(",")]
            )
        for cost, bound in bounds.items():
            assert getattr(report.after, cost) <= int(bound), cost


@pytest.mark.skipif(witness.MLIR_OPT is None, reason="needs MLIR 22")
def test_mlir_accepts_every_output():
    outputs = []
    for path in CASES:
        text = path.read_text()
        pipeline = next(iter(header(text, "PASSES")), "bufferize")
        outputs.append(witness.text_of(compiled(text, pipeline)))
    objections = zip(CASES, witness.objections(outputs), strict=True)
    assert {path.name: objection for path, objection in objections if objection} == {}
