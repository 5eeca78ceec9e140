"""Runs the programs of the lit tests for hoisting and stack promotion under the checker."""

import re
from pathlib import Path

import pytest

from xdsl_bufferization.tools.check_buffers import check_buffers

FOLDERS = ("buffer_loop_hoisting", "buffer_hoisting", "promote_buffers_to_stack")
PROGRAMS = {
    f"{path.stem}/{entry[1]}": (folder.replace("_", "-"), split)
    for folder in FOLDERS
    for path in sorted((Path(__file__).parents[3] / "filecheck" / folder).glob("*.mlir"))
    for split in path.read_text().split("// -----")
    if (entry := re.search(r"// ENTRY: (\w+)", split))
}


def checked(name):
    """A hoisted buffer is made even where its old place is not reached, so all get freed."""
    pipeline, text = PROGRAMS[name]
    return check_buffers(text, f"{pipeline},buffer-deallocation-pipeline")


@pytest.mark.parametrize("name", PROGRAMS)
def test_results_are_kept(name):
    report = checked(name)
    assert report.after.results == report.before.results


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("while_buffer_leaves_as_result/plain", 4, 1),
        ("while_buffer_leaves_as_result/nested_in_for", 16, 1),
        ("while_buffer_leaves_as_result/carried_by_outer_for", 16, 4),
        ("while_buffer_must_stay/carried_back", 4, 4),
        ("temporaries_in_region_loops/nest", 6, 1),
        ("temporaries_in_region_loops/size_from_outer_loop", 9, 3),
        ("loops_of_branches/after_other_cycle", 3, 1),
        ("which_buffers/in_loop", 3, 0),
    ],
)
def test_allocations_at_run_time(name, before, after):
    report = checked(name)
    assert (report.before.allocs, report.after.allocs) == (before, after)
