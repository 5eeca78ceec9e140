"""The examples of the manual run, and print what it shows."""

import re

import pytest

from doc_examples import Reader
from tool_paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_examples(page, tmp_path):
    Reader(tmp_path).follow(page.read_text())


@each_page
def test_make_targets_exist(page):
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    named = re.findall(r"(?:`|^\$ |^ {4}|&& )make (\w+)", page.read_text(), re.MULTILINE)
    assert set(named) <= set(targets)


@each_page
def test_links_lead_to_files(page):
    links = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(
    "page",
    [
        "```console\n$ echo one\ntwo\n```",
        "```console\n$ echo one \\\n  two three\none ... two\n```",
        "```console\n$ cat <<'END'\none\nEND\ntwo\n```",
        "```console\n$ true\n$ false | cat\n```",
        "```python\nx = 1\n```\n```python\nprint(x)\n```\n```output\n2\n```",
        "```python\nraise ValueError\n```",
        "```mlir\nfunc.func private @f()\n```\n<!-- after: bufferize -->\n```mlir\n@g\n```",
        "```mlir\nfunc.func private @f()\n```\n<!-- then: CleanUp -->\n```mlir\n@g\n```",
        "<!-- from: Makefile -->\n```text\nno such line\n```",
    ],
)
def test_a_wrong_example_is_noticed(page, tmp_path):
    with pytest.raises(AssertionError):
        Reader(tmp_path).follow(page)
