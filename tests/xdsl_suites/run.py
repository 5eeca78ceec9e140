"""Runs xDSL's own FileCheck and unit tests with this package installed.

They come from xDSL's source distribution, and run in an environment of their own. The status is 0
if exactly the tests that docs/dialects.md lists fail.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import venv
from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1]
XDSL = version("xdsl")
NEEDED = ["pytest<9.2", "pytest-asyncio", "lit", "filecheck", "psutil", "sympy", "numpy"]


def prepare(folder: Path) -> Path:
    """Gives the unpacked source. All is fetched once, and kept in `folder`."""
    source = folder / f"xdsl-{XDSL}"
    if not (ready := folder / "ready").exists():
        venv.create(folder / "venv", with_pip=True)
        pip = [folder / "venv" / "bin" / "pip", "--quiet", "--disable-pip-version-check"]
        download = ["download", "--no-deps", "--no-binary=xdsl", "--dest", folder]
        subprocess.run([*pip, *download, f"xdsl=={XDSL}"], check=True)
        shutil.unpack_archive(folder / f"{source.name}.tar.gz", folder)
        packages = [f"xdsl[gui,llvm]=={XDSL}", source / "tests" / "my_plugin", *NEEDED]
        subprocess.run([*pip, "install", *packages, "--editable", PROJECT], check=True)
        ready.touch()
    return source


def run_in(source: Path, command: list[str | Path]) -> None:
    tools = source.parent / "venv" / "bin"
    environment = os.environ | {
        "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": os.pathsep.join([str(HERE), str(PROJECT)]),
        "XDSL_BUFFERIZATION_STOCK_SYNTAX": "1",
    }
    subprocess.run(command, cwd=source, env=environment, check=False)


def unit_tests(source: Path, paths: list[str]) -> dict[str, bool]:
    """Whether each test function passes, with all its parameters."""
    report = source.parent / "unit.xml"
    report.unlink(missing_ok=True)
    options = ["-q", "-p", "load_dialects", "--maxfail=0", "--durations=1", "--tb=short"]
    run_in(source, ["pytest", *options, f"--junit-xml={report}", *paths])
    passed: dict[str, bool] = {}
    for case in ElementTree.parse(report).iter("testcase"):
        file = case.attrib["classname"].replace(".", "/")
        name = f"{file}.py::{case.attrib['name'].split('[')[0]}"
        failed = any(child.tag in ("failure", "error") for child in case)
        passed[name] = passed.get(name, True) and not failed
    return passed


def filecheck_tests(source: Path, paths: list[str], jobs: int) -> dict[str, bool]:
    """Whether each file passes."""
    report = source.parent / "filecheck.json"
    report.unlink(missing_ok=True)
    # lit hands on only the variables that a suite's configuration names.
    (source / "tests" / "filecheck" / "lit.local.cfg").write_text(
        "config.environment['XDSL_BUFFERIZATION_STOCK_SYNTAX'] = '1'\n"
        f"config.environment['PYTHONPATH'] = {str(PROJECT)!r}\n"
    )
    run_in(source, ["lit", "-sv", f"-j{jobs}", "--timeout=600", "-o", report, *paths])
    return {
        f"tests/filecheck/{test['name'].split(' :: ')[1]}": test["code"] in ("PASS", "XFAIL")
        for test in json.loads(report.read_text())["tests"]
        if test["code"] != "UNSUPPORTED"
    }


def main() -> int:
    command = argparse.ArgumentParser(description=__doc__)
    command.add_argument("paths", nargs="*", help="such as tests/test_ir.py; by default, all")
    default = Path(tempfile.gettempdir()) / f"xdsl-{XDSL}-suites"
    command.add_argument("--folder", type=Path, default=default, help="where downloads are kept")
    command.add_argument("--jobs", type=int, default=os.cpu_count())
    options = command.parse_args()
    source = prepare(options.folder.resolve())

    paths = options.paths or ["tests", "tests/filecheck"]
    files = [path for path in paths if path.startswith("tests/filecheck")]
    units = [path for path in paths if path not in files]
    passed = unit_tests(source, units) if units else {}
    passed |= filecheck_tests(source, files, options.jobs) if files else {}

    manual = (PROJECT / "docs" / "dialects.md").read_text()
    listed = re.findall(r"^\| `(tests/\S+)`", manual, re.MULTILINE)
    surprises = [name for name, passes in passed.items() if passes == (name in listed)]
    for name in surprises:
        print(f"{name} {'passes, but the manual lists it' if passed[name] else 'fails'}")
    print(f"{sum(passed.values())} of {len(passed)} pass; {len(surprises)} against the manual")
    return int(bool(surprises) or not passed)


if __name__ == "__main__":
    sys.exit(main())
