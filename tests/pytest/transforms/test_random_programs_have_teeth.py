"""With one safety rule broken on purpose, the random programs find a fault."""

from pathlib import Path

import pytest

import fuzz
from fuzz import Failure, attempt
from random_programs import witness
from random_programs.trial import checked
from tool_paths import needs_mlir
from xdsl_bufferization.analysis.lifetimes import Lifetimes
from xdsl_bufferization.checker import Fault
from xdsl_bufferization.models.arith import SelectModel
from xdsl_bufferization.stages.in_place.conflicts import ReadConflicts
from xdsl_bufferization.tools.check_buffers import check_buffers

BROKEN_RULES = {
    "no write conflicts with a read": (
        (ReadConflicts, "_clobbers", lambda *_: False),
        ("tensor", "bufferize", "wrong result"),
    ),
    "select always has the ownership of its first choice": (
        (SelectModel, "ownership", lambda self, op, result, owned, builder: owned[1]),
        ("buffer", "buffer-deallocation-pipeline", ("leak", "invalid free", "use after free")),
    ),
    "no buffer is carried to the next iteration": (
        (Lifetimes, "handed_on_by", lambda *_, **__: set()),
        ("buffer", "buffer-loop-hoisting", "wrong result"),
    ),
}


def flags_for(kind: str, pipeline: str) -> list[str]:
    return ["--kind", kind, "--pipeline", pipeline, "--themes", "", "--no-mlir"]


def first_failure(kind: str, pipeline: str, symptoms: str | tuple[str, ...]) -> Failure:
    options = fuzz.options_of(flags_for(kind, pipeline))
    for seed in range(1000):
        for failure in attempt([fuzz.case_of(seed, options)], with_mlir=False)[0]:
            if failure.symptom.startswith(symptoms):
                return failure
    pytest.fail("no random program noticed the broken rule")


@pytest.mark.parametrize("rule", BROKEN_RULES)
def test_broken_rule_is_found(rule: str, monkeypatch: pytest.MonkeyPatch):
    patch, search = BROKEN_RULES[rule]
    monkeypatch.setattr(*patch)
    failure = first_failure(*search)
    monkeypatch.undo()
    assert attempt([failure.case], with_mlir=False)[0] == []


def test_a_failure_is_saved_as_a_smaller_case(tmp_path: Path, monkeypatch: pytest.MonkeyPatch):
    patch, search = BROKEN_RULES["no write conflicts with a read"]
    monkeypatch.setattr(*patch)
    case = first_failure(*search).case
    flags = ["--programs", "1", "--jobs", "1", "--seed", case.name, "--out", str(tmp_path)]
    assert fuzz.main([*flags, *flags_for(*search[:2])]) == 1
    (saved,) = tmp_path.iterdir()
    assert saved.read_text().count(" = ") < case.text.count(" = ")
    with pytest.raises(Fault, match="wrong result"):
        check_buffers(saved.read_text(), "bufferize")
    assert fuzz.main([str(saved)]) == 1
    monkeypatch.undo()
    assert fuzz.main([str(saved)]) == 0


SEVEN = """// ARGS: 0, 1
func.func @main(%zero: index, %fuel: index) -> i32 {
  %seven = arith.constant 7 : i32
  %cell = memref.alloc() : memref<i32>
  memref.store %seven, %cell[] : memref<i32>
  %found = memref.load %cell[] : memref<i32>
  func.return %found : i32
}"""


@needs_mlir
def test_mlir_names_the_output_that_it_rejects():
    invalid = "func.func @f() { %m = memref.alloc() : memref<?xi32> return }"
    first, second, third = witness.objections([SEVEN, invalid, SEVEN])
    assert (first, third) == (None, None)
    assert "'memref.alloc' op" in second


@needs_mlir
@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("constant 7", "constant 8", "gives 8, not 7"),
        ("func.return", "memref.dealloc %cell : memref<i32> func.return", "crashes"),
    ],
)
def test_a_native_run_notices_a_wrong_output(right: str, wrong: str, complaint: str):
    outcome = checked(SEVEN, "buffer-deallocation-pipeline")
    output = witness.text_of(outcome.output)
    assert witness.runs_natively(SEVEN, output, outcome)
    with pytest.raises(AssertionError, match=complaint):
        witness.runs_natively(SEVEN, output.replace(right, wrong), outcome)
