"""The command line. As in `mlir-opt`, each pass is a flag, and any flag takes one dash or two."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from textwrap import fill
from typing import NamedTuple

from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.tools.bufferize_command._pipeline import (
    PassFactories,
    Step,
    did_you_mean,
    parse_pass,
    parse_pipeline,
)

STANDARD_STREAM = "-"
"""The file name that stands for standard input or output."""


class _Flag(NamedTuple):
    value: str | None
    """What the help calls its value. `None` for a switch."""
    help: str


_FLAGS = {
    "pass-pipeline": _Flag("PIPELINE", "such as 'builtin.module(bufferize{arena}, cse)'"),
    "output": _Flag("FILE", "write there, and only if all goes well"),
    "target": _Flag("NAME", "print buffer-report or buffer-timeline in place of the IR"),
    "models": _Flag("FILE.py", "first run this file, which registers models of your ops"),
    "allow-unregistered-dialect": _Flag(None, "accept ops, types and attributes of any dialect"),
    "mlir-print-op-generic": _Flag(None, "print each op in generic form"),
    "mlir-print-debuginfo": _Flag(None, "print locations"),
    "split-input-file": _Flag(None, "treat the parts between '// -----' lines as files"),
    "mlir-print-local-scope": _Flag(None, "no effect: there are no aliases in the output"),
    "mlir-disable-threading": _Flag(None, "no effect: there is one thread"),
    "verify-each": _Flag(None, "no effect: the IR is verified after each pass"),
    "version": _Flag(None, "print the version"),
    "help": _Flag(None, "print this"),
}
_SHORT_NAMES = {"p": "pass-pipeline", "o": "output", "t": "target", "h": "help"}
_SWITCH_VALUES = {"": True, "true": True, "1": True, "false": False, "0": False}


@dataclass
class CommandLine:
    input: str = STANDARD_STREAM
    steps: Sequence[Step] = ()
    models: list[str] = field(default_factory=list[str])
    values: dict[str, str] = field(default_factory=dict[str, str])
    """Of the other flags that take one, by their long names."""
    switches: dict[str, bool] = field(default_factory=dict[str, bool])

    def has(self, switch: str) -> bool:
        return self.switches.get(switch, False)


def parse_command_line(words: Sequence[str], passes: PassFactories) -> CommandLine:
    # argparse would read `-promote-buffers-to-stack` as `-p romote-buffers-to-stack`.
    line, rest = CommandLine(), iter(words)
    files: list[str] = []
    flagged_passes: list[Step] = []
    for word in rest:
        if word == "--":
            files += rest
        elif word == STANDARD_STREAM or not word.startswith("-"):
            files.append(word)
        elif (name := word.lstrip("-").partition("=")[0]) in passes:
            flagged_passes.append(parse_pass(name, word.partition("=")[2], passes))
        elif name in _FLAGS or name in _SHORT_NAMES:
            _read_flag(line, _SHORT_NAMES.get(name, name), word, rest)
        else:
            raise BufferizationError(
                f"error: there is no pass or flag '{name}'.{did_you_mean(name, [*passes, *_FLAGS])}"
                " --help lists them; run MLIR's other passes with mlir-opt."
            )

    if len(files) > 1:
        raise BufferizationError(f"error: give one input file, not '{files[0]}' and '{files[1]}'")
    line.input = files[0] if files else STANDARD_STREAM
    pipeline = line.values.get("pass-pipeline")
    if pipeline is None:
        line.steps = flagged_passes or [parse_pass("bufferize", "", passes)]
    elif flagged_passes:
        raise BufferizationError("error: name the passes by flags or by --pass-pipeline, not both")
    else:
        line.steps = parse_pipeline(pipeline, passes)
    return line


def _read_flag(line: CommandLine, name: str, word: str, rest: Iterator[str]) -> None:
    written, equals, value = word.partition("=")
    if _FLAGS[name].value is None:
        if value.lower() not in _SWITCH_VALUES:
            raise BufferizationError(f"error: {written} takes true or false, not '{value}'")
        line.switches[name] = _SWITCH_VALUES[value.lower()]
        return
    given = value if equals else next(rest, None)
    if given is None:
        raise BufferizationError(f"error: {written} needs a value: {_FLAGS[name].value}")
    if name == "models":
        line.models.append(given)
    elif name in line.values:
        raise BufferizationError(f"error: {written} is given twice")
    else:
        line.values[name] = given


def usage(passes: PassFactories) -> str:
    short_names = {name: f"-{short}, " for short, name in _SHORT_NAMES.items()}
    lines = [
        "usage: xdsl-bufferize [FILE] [--PASS[='OPTIONS']]... [FLAG]...",
        "",
        "Runs passes on MLIR text from FILE or standard input. With no pass, it runs bufferize.",
        "",
        "flags:",
    ]
    for name, flag in _FLAGS.items():
        spelling = f"{short_names.get(name, '')}--{name} {flag.value or ''}"
        lines.append(f"  {spelling:30} {flag.help}")
    names = fill(
        " ".join(passes), 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False
    )
    return "\n".join([*lines, "", "passes:", names, ""])
