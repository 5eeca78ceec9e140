"""The fault that `docs/checking.md` shows is what the command prints."""

import re
from pathlib import Path

import pytest

from xdsl_bufferization.tools.check_buffers import main

PAGE = (Path(__file__).parents[2] / "docs" / "checking.md").read_text(encoding="utf-8")


def blocks(language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


def test_the_message(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
):
    monkeypatch.chdir(tmp_path)
    Path("early.mlir").write_text(blocks("mlir")[0])
    assert main(["early.mlir"]) == 1
    assert capsys.readouterr().err == blocks("text")[0]
