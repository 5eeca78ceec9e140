"""The command line of `xdsl-check-buffers`."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from xdsl.utils.exceptions import DiagnosticException

from xdsl_bufferization.checker import CannotCheck, Fault
from xdsl_bufferization.checker.machine import Limits
from xdsl_bufferization.compat.parser import decode
from xdsl_bufferization.compat.reading import input_message
from xdsl_bufferization.tools.check_buffers._check import Report, check_buffers

_MOST_LISTED = 20


def _positive(text: str) -> int:
    if (number := int(text)) <= 0:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return number


def _command_line() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="xdsl-check-buffers",
        description="Runs a program on tracked memory, before and after a pipeline.",
        epilog="The exit status is 0 where all is well, 1 on a fault and 2 on a wrong call.",
    )
    add = parser.add_argument
    add("file", metavar="FILE", help="a program in MLIR syntax, or - for standard input")
    add("-p", "--passes", dest="pipeline", help="the pipeline to check, as for xdsl-opt -p")
    add("--entry", metavar="NAME", help="the function to call (default: main)")
    add("--args", action="append", help="such as '3, true, 4x8, _, =3'; repeat it for more runs")
    add("--seed", type=int, default=0, help="chooses the elements of the arguments")
    for limit, what in (("steps", "ops run"), ("bytes", "memory"), ("depth", "nested calls")):
        text = f"the limit on {what} (default: %(default)s)"
        add(
            f"--max-{limit}", type=_positive, default=getattr(Limits, limit), metavar="N", help=text
        )
    return parser


def _joined_args(words: Sequence[str]) -> list[str]:
    """`--args -1,2` would otherwise read as an unknown option."""
    rest = iter(words)
    return [f"--args={next(rest, '')}" if word == "--args" else word for word in rest]


def _read(path: str, name: str) -> str:
    try:
        return decode(sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes())
    except UnicodeDecodeError as error:
        raise CannotCheck(str(input_message(error, name)).removeprefix("error: ")) from None


def _print(report: Report, has_pipeline: bool) -> None:
    for one in (report, *report.others):
        if one.args:
            print(f"arguments: {one.args}")
        sides = {"before": one.before, "after": one.after} if has_pipeline else {"costs": one.after}
        for side, run in sides.items():
            print(f"{side + ':':7} allocs={run.allocs} copied={run.copied} peak={run.peak}")
        if one.undefined:
            print(f"warning: {one.undefined} uninitialized elements were not compared")
    for place in report.unreached[:_MOST_LISTED]:
        print(f"not reached: {place}")
    if len(report.unreached) > _MOST_LISTED:
        print(f"not reached: {len(report.unreached) - _MOST_LISTED} more")
    verdict = "ok: no faults"
    if has_pipeline:
        verdict += ", and the same results" if report.compared else ", and no results to compare"
    print(f"{verdict}, in the code that was reached" if report.unreached else verdict)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command, and gives its exit status."""
    options = vars(_command_line().parse_args(_joined_args(sys.argv[1:] if argv is None else argv)))
    path = options.pop("file")
    name = "<stdin>" if path == "-" else path
    try:
        report = check_buffers(_read(path, name), name=name, **options)
    except (OSError, CannotCheck) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except (Fault, DiagnosticException) as error:
        print(f"error: {str(error).removeprefix('error: ')}", file=sys.stderr)
        return 1
    except Exception as error:
        # Such as a pass that crashes. `check_buffers` gives the traceback.
        print(f"error: cannot check {name}: {type(error).__name__}: {error}", file=sys.stderr)
        return 2
    _print(report, options["pipeline"] is not None)
    return 0
