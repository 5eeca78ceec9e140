"""Runs the command: reads the input, runs the passes on each part of it, and writes the result."""

import os
import re
import runpy
import sys
import traceback
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from io import StringIO
from pathlib import Path

from xdsl.targets.mlir import MLIRTarget
from xdsl.universe import XDSL_UNIVERSE, Universe
from xdsl.utils.arg_spec import parse_spec
from xdsl.utils.exceptions import ArgSpecParseError, DiagnosticException
from xdsl.utils.target import Target

from xdsl_bufferization.compat.parser import decode
from xdsl_bufferization.compat.reading import input_message
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.ir.nesting import room_to_recurse
from xdsl_bufferization.tools.bufferize_command._arguments import (
    STANDARD_STREAM,
    CommandLine,
    parse_command_line,
    usage,
)
from xdsl_bufferization.tools.bufferize_command._pipeline import available_passes, run_pipeline
from xdsl_bufferization.tools.bufferize_command._reading import read_input

_SPLIT_MARKER = "// -----"


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command, and gives its exit status."""
    try:
        with room_to_recurse():
            return _run(sys.argv[1:] if argv is None else argv)
    except DiagnosticException as error:
        _print_error(error)
    except BrokenPipeError:
        # The reader has seen enough. Python would complain when it flushes the stream at its exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 1


def _run(words: Sequence[str]) -> int:
    universe = Universe.get_multiverse()
    passes = available_passes(universe)
    line = parse_command_line(words, passes)
    if line.has("help"):
        print(usage(passes), end="")
        return 0
    if line.has("version"):
        print(f"xdsl-bufferize {version('xdsl-bufferization')} (xDSL {version('xdsl')})")
        return 0
    target = _target(line, universe)
    for path in line.models:
        _load_models(path)

    name = "<stdin>" if line.input == STANDARD_STREAM else line.input
    text = _read(line.input, name)
    allow_unregistered = line.has("allow-unregistered-dialect")
    outputs: list[str] = []
    failed = False
    for first_line, part in _parts(text) if line.has("split-input-file") else [(1, text)]:
        output = StringIO()
        try:
            ctx, module = read_input(universe, part, name, first_line, allow_unregistered)
            run_pipeline(line.steps, ctx, module)
            target.emit(ctx, module, output)
        except Exception as error:
            refusal = _in_models(error, line.models) or error
            if not isinstance(refusal, DiagnosticException):
                raise
            _print_error(refusal)
            failed = True
        outputs.append(output.getvalue())

    destination = line.values.get("output", STANDARD_STREAM)
    if not failed or destination == STANDARD_STREAM:
        _write(destination, f"{_SPLIT_MARKER}\n".join(outputs))
    return int(failed)


def _print_error(error: DiagnosticException) -> None:
    print(f"error: {str(error).removeprefix('error: ')}", file=sys.stderr)


def _target(line: CommandLine, universe: Universe) -> Target:
    if (text := line.values.get("target")) is None:
        return MLIRTarget(
            print_generic_format=line.has("mlir-print-op-generic"),
            print_debuginfo=line.has("mlir-print-debuginfo"),
        )
    names = [name for name in universe.all_targets if name not in XDSL_UNIVERSE.all_targets]
    try:
        spec = parse_spec(text)
    except ArgSpecParseError:
        spec = None
    if spec is None or spec.name not in names:
        raise BufferizationError(f"error: there is no target '{text}'; use {' or '.join(names)}")
    return universe.all_targets[spec.name]().from_spec(spec)


def _load_models(path: str) -> None:
    if not Path(path).is_file():
        raise BufferizationError(f"error: {path}: there is no such file of models")
    try:
        runpy.run_path(path)
    except Exception as error:
        raise _in_models(error, [path]) or _one_line(error, path) from None


def _in_models(error: Exception, paths: Sequence[str]) -> BufferizationError | None:
    """Names the innermost line of those files that `error` came through, if it is no refusal."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in paths]
    if not frames or isinstance(error, BufferizationError):
        return None
    return _one_line(error, f"{frames[-1].filename}:{frames[-1].lineno}")


def _one_line(error: Exception, place: str) -> BufferizationError:
    said = [type(error).__name__, *str(error).strip().splitlines()[:1]]
    return BufferizationError(f"error: {place}: {': '.join(said)}")


def _read(path: str, name: str) -> str:
    try:
        return decode(
            sys.stdin.buffer.read() if path == STANDARD_STREAM else Path(path).read_bytes()
        )
    except OSError as error:
        raise BufferizationError(f"error: {name}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise BufferizationError(input_message(error, name)) from None


def _parts(text: str) -> Iterator[tuple[int, str]]:
    """Each part of a split file, after the number of its first line."""
    first_line = 1
    for part in re.split(rf"(?m)^[ \t]*{_SPLIT_MARKER}.*$", text):
        yield first_line, part
        first_line += part.count("\n")


def _write(path: str, text: str) -> None:
    # The name of an input file may hold bytes that are not UTF-8, and a report quotes it.
    data = text.encode(errors="backslashreplace")
    if path == STANDARD_STREAM:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        return
    opened = False
    try:
        with open(path, "wb") as file:
            opened = True
            file.write(data)
    except OSError as error:
        if opened and Path(path).is_file():
            Path(path).unlink()
        raise BufferizationError(f"error: {path}: {error.strerror}") from None
