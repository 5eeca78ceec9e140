"""The memory benchmark prints the checker's figures, and their means."""

from pathlib import Path

import pytest

from benchmarks import memory
from benchmarks.memory import Costs
from planning_programs import brief, main


def test_means_are_geometric_and_skip_programs_where_both_cost_nothing():
    ours = [Costs(0, 0, 64), Costs(3, 0, 64)]
    theirs = [Costs(15, 0, 64), Costs(3, 576, 448)]
    assert memory.mean_ratios(ours, theirs) == pytest.approx([0.25, 0.1, 0.5])


def test_a_row_sums_the_runs_of_a_program(tmp_path: Path, monkeypatch, capsys):
    path = tmp_path / "twice.mlir"
    path.write_text("// ARGS: _, 1, 1\n" + main(brief("a", "16xf32"), brief("b", "16xf32")))
    monkeypatch.setattr(memory, "find_mlir_opt", lambda: None)
    memory.main([str(path)])
    assert "twice 2 0 128 | 2 0 128" in " ".join(capsys.readouterr().out.split())
