"""Finds and runs the examples in a page of the manual.

- A `python` block runs after the page's earlier ones. An `output` block right after it shows what
  it prints.
- In a `console` block, each `$ ` command runs in bash, and prints the lines below it, if any are
  shown. `...` stands for any text. `make`, `pip` and `git` commands do not run.
- A comment before a block changes that: `<!-- file: NAME -->` saves the block for later commands,
  `<!-- from: PATH -->` says that it is an excerpt of a file, and `<!-- not run -->` skips it.
- An `mlir` block under `<!-- after: PASSES -->` shows, in whole or in part, what those passes make
  of the last `mlir` block with no such comment. Under `<!-- then: PATTERNS -->`, those patterns of
  `bufferize` go on from where the block before it stopped.
"""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

import pytest

from every_pass import compiled
from ir_text import read, write
from tool_paths import MISSING_TOOLS, ROOT, environment, environment_with_plugin
from xdsl_bufferization.rewriting.passes import sweep
from xdsl_bufferization.transforms import bufferize

_BLOCK = re.compile(
    r"^(?: *<!-- (?P<note>[^\n]*?) -->\n+)?(?P<indent> *)```(?P<kind>\w*)\n(?P<text>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)
_COMMAND = re.compile(
    r"^\$ (?P<command>[^\n]*<<'?(?P<end>\w+)'?.*?^(?P=end)$|(?:[^\n]*\\\n)*[^\n]*)\n"
    r"(?P<shown>.*?)(?=^\$ |\Z)",
    re.MULTILINE | re.DOTALL,
)
_NEXT_BLOCK = "-- next block --"


@dataclass(frozen=True)
class Block:
    kind: str
    text: str
    note: str


def blocks(page: str) -> list[Block]:
    return [Block(m["kind"], dedent(m["text"]), m["note"] or "") for m in _BLOCK.finditer(page)]


def matches(shown: str, printed: str) -> bool:
    """Whether `printed` is `shown`, apart from white space and where `shown` has `...`."""
    parts = [re.escape(" ".join(part.split())) for part in shown.split("...")]
    return re.fullmatch(".*".join(parts), " ".join(printed.split())) is not None


class Reader:
    """Follows a page in a scratch directory that looks like the root of the repository."""

    def __init__(self, scratch: Path) -> None:
        self.scratch, self.environment = scratch, environment()
        for name in ("benchmarks", "examples", "tests"):
            (scratch / name).symlink_to(ROOT / name)

    def follow(self, page: str) -> None:
        programs: list[str] = []
        outputs: dict[int, str] = {}
        for block in blocks(page):
            action, _, path = block.note.partition(": ")
            if block.kind == "mlir" and action not in ("after", "then"):
                self.source, self.module = block.text, None
            if action == "file":
                (self.scratch / path).write_text(block.text)
            elif action == "from":
                assert matches(f"...{block.text}...", (ROOT / path).read_text()), (
                    f"{path} does not hold:\n{block.text}"
                )
            elif action == "not run":
                continue
            elif action in ("after", "then"):
                self._rewrite(action, path, block.text)
            elif block.kind == "console":
                for found in _COMMAND.finditer(block.text):
                    self._type(found["command"], found["shown"])
            elif block.kind == "python":
                programs.append(block.text)
            elif block.kind == "output":
                outputs[len(programs) - 1] = block.text
        if programs:
            # In a process of its own, since models and the checker's ops are registered for good.
            script = self.scratch / "page.py"
            script.write_text(f"\nprint({_NEXT_BLOCK!r})\n".join(programs))
            printed = self._run([sys.executable, "-u", str(script)]).split(_NEXT_BLOCK)
            for index, shown in outputs.items():
                assert matches(shown, printed[index]), f"{programs[index]}prints:\n{printed[index]}"

    def _rewrite(self, action: str, names: str, shown: str) -> None:
        if action == "after":
            self.module = compiled(self.source, names)
        else:
            self.module = self.module or read(self.source)
            for name in names.split(", "):
                sweep(getattr(bufferize, name)(), self.module.body)
        printed = write(self.module)
        assert matches(f"...{shown}...", printed), f"{names} gives:\n{printed}"

    def _type(self, command: str, shown: str) -> None:
        words = command.split()
        if words[:2] == ["pip", "install"] and words[2].startswith("./examples/"):
            self.environment = environment_with_plugin(ROOT / words[2], self.scratch)
        if words[0] in ("make", "pip", "git"):
            return
        if missing := [tool for tool in MISSING_TOOLS if tool in words]:
            pytest.skip(f"the rest of the page needs {missing[0]}")
        printed = self._run(["bash", "-o", "pipefail", "-c", command])
        assert not shown.strip() or matches(shown, printed), f"$ {command}\nprints:\n{printed}"

    def _run(self, command: list[str]) -> str:
        done = subprocess.run(
            command,
            cwd=self.scratch,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == 0, f"{command[-1]}\nfailed:\n{done.stdout}"
        return done.stdout
