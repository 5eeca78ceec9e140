"""With one safety rule broken on purpose, the random programs find a fault."""

from pathlib import Path

import fuzz
import pytest
from fuzz import Failure, attempt

from xdsl_bufferization.checker import Fault
from xdsl_bufferization.models.arith import SelectModel
from xdsl_bufferization.tools.check_buffers import check_buffers
from xdsl_bufferization.transforms.buffer_loop_hoisting import LoopHoisting
from xdsl_bufferization.transforms.one_shot_bufferize._writes import Tensors

BROKEN_RULES = {
    "no write conflicts with a read": (
        (Tensors, "_spoils", lambda *_: False),
        ("tensor", "bufferize", "wrong result"),
    ),
    "select always has the ownership of its first choice": (
        (SelectModel, "ownership", lambda self, op, result, owned, builder: owned[1]),
        ("buffer", "buffer-deallocation-pipeline", ("leak", "invalid free", "use after free")),
    ),
    "no buffer is carried to the next iteration": (
        (LoopHoisting, "_handed_on_by", lambda *_, **__: set()),
        ("buffer", "buffer-loop-hoisting", "wrong result"),
    ),
}


def first_failure(kind: str, pipeline: str, symptoms: str | tuple[str, ...]) -> Failure:
    for seed in range(1000):
        outcome = attempt((seed, kind, pipeline))
        if isinstance(outcome, Failure) and outcome.symptom.startswith(symptoms):
            return outcome
    pytest.fail("no random program noticed the broken rule")


@pytest.mark.parametrize("rule", BROKEN_RULES)
def test_broken_rule_is_found(rule: str, monkeypatch: pytest.MonkeyPatch):
    patch, (kind, pipeline, symptoms) = BROKEN_RULES[rule]
    monkeypatch.setattr(*patch)
    failure = first_failure(kind, pipeline, symptoms)
    monkeypatch.undo()
    assert attempt((failure.seed, kind, pipeline)) is True


def test_a_failure_is_saved_as_a_smaller_case(tmp_path: Path, monkeypatch: pytest.MonkeyPatch):
    patch, search = BROKEN_RULES["no write conflicts with a read"]
    monkeypatch.setattr(*patch)
    failure = first_failure(*search)
    flags = f"--programs 1 --jobs 1 --seed {failure.seed} --kind tensor --pipeline bufferize"
    assert fuzz.main([*flags.split(), "--out", str(tmp_path)]) == 1
    (case,) = [path.read_text() for path in tmp_path.iterdir()]
    assert case.count(" = ") < failure.text.count(" = ")
    with pytest.raises(Fault, match="wrong result"):
        check_buffers(case, "bufferize")
