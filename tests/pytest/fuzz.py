"""Runs many random programs through the passes, and saves a small case for each symptom.

A seed fixes the program and its pipeline, as long as the other options stay the same. Where MLIR
is installed, it verifies every output and runs some.
"""

import argparse
import gc
import os
import re
import signal
import sys
import time
from collections import Counter, defaultdict
from contextlib import contextmanager, nullcontext
from functools import partial
from multiprocessing import Pool
from pathlib import Path
from random import Random
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.exceptions import ParseError

from random_programs import KINDS, THEMES, generate, witness
from random_programs.pipelines import FAMILIES, choose_pipeline
from random_programs.reduction import reduced
from random_programs.trial import checked, header, symptom, without_details

_BATCH = 50
_PATIENCE = 20
"""The seconds of processor time after which a case counts as one that never ends."""


class Case(NamedTuple):
    name: str
    text: str
    pipeline: str


class Failure(NamedTuple):
    case: Case
    symptom: str
    message: str


def case_of(seed: int, options: argparse.Namespace) -> Case:
    below = Random(seed).randrange
    kind = options.kind or ("network" if seed % 50 == 49 else "buffer" if seed % 2 else "tensor")
    text = generate(kind, below, options.themes)
    families = ["shrinking"] if kind == "network" else options.families
    return Case(str(seed), text, options.pipeline or choose_pipeline(text, below, families))


@contextmanager
def _patience():
    def give_up(*_):
        raise AssertionError("it does not end")

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, _PATIENCE)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def attempt(
    cases: list[Case], with_mlir: bool, module: ModuleOp | None = None
) -> tuple[list[Failure], Counter[str]]:
    """Also counts the refusals, and what MLIR did. `module` stands in for the ops of a case."""
    failures, counts, outputs = [], Counter[str](), {}
    for case in cases:
        try:
            with _patience():
                outcome = checked(case.text, case.pipeline, module)
            if outcome.refusal:
                counts[f"refused, since {outcome.refusal}"] += 1
            elif with_mlir:
                outputs[case] = witness.text_of(outcome.output)
                counts["run natively"] += witness.runs_natively(case.text, outputs[case], outcome)
        except Exception as error:
            failures.append(Failure(case, symptom(error), f"{type(error).__name__}: {error}"))
    if outputs:
        for case, objection in zip(outputs, witness.objections([*outputs.values()]), strict=True):
            counts["verified by MLIR"] += objection is None
            if objection:
                failures.append(Failure(case, without_details(objection), objection))
    return failures, counts


def _attempt_seeds(options: argparse.Namespace, seeds: range):
    return attempt([case_of(seed, options) for seed in seeds], options.mlir)


def smaller_case(failure: Failure) -> str:
    """The text of a small case, with its pipeline and its failure in comments."""
    case, message = failure.case, failure.message
    with_mlir = failure.symptom.startswith(("MLIR", "the native"))

    def still_fails(module: ModuleOp, pipeline: str) -> bool:
        nonlocal message
        found, _ = attempt([case._replace(pipeline=pipeline)], with_mlir, module)
        same = [one for one in found if one.symptom == failure.symptom]
        message = same[0].message if same else message
        return bool(same)

    try:
        module, pipeline = reduced(case.text, case.pipeline, still_fails)
    except ParseError:
        module, pipeline = case.text, case.pipeline
    comments = [*re.findall("^// (.*)", case.text, re.MULTILINE), f"PASSES: {pipeline}"]
    return "".join(f"// {line}\n" for line in comments + message.splitlines()[:6]) + f"{module!s}\n"


def _names(known):
    def parse(text: str) -> list[str]:
        names = [name for name in text.split(",") if name]
        if unknown := [name for name in names if name not in known]:
            raise argparse.ArgumentTypeError(f"'{unknown[0]}' is none of {', '.join(known)}")
        return names

    return {"type": parse, "default": list(known), "metavar": "A,B", "help": ", ".join(known)}


def options_of(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("files", nargs="*", type=Path, help="saved cases to run again, in place of new programs")
    add("--programs", type=int, default=20_000, metavar="N")
    add("--seed", type=int, default=0, help="that of the first program; the next has one more")
    add("--kind", choices=KINDS, help="default: all")
    add("--themes", **_names(THEMES))
    add("--families", **_names(FAMILIES))
    add("--pipeline", help="default: a random one of the families for each program")
    add("--mlir", action=argparse.BooleanOptionalAction, default=witness.MLIR_OPT is not None)
    add("--jobs", type=int, default=os.cpu_count())
    add("--out", type=Path, default=Path("build/fuzz"), help="the folder for reduced cases")
    add("--cases", type=int, default=1, metavar="N", help="how many to reduce for each symptom")
    return parser.parse_args(argv)


def _replay(options: argparse.Namespace) -> int:
    texts = {str(path): path.read_text() for path in options.files}
    cases = [
        Case(name, text, options.pipeline or header(text, "PASSES")) for name, text in texts.items()
    ]
    failures, _ = attempt(cases, options.mlir)
    for failure in failures:
        print(f"{failure.case.name}: {failure.message}")
    print(f"{len(cases)} cases: {len(failures)} failed")
    return int(bool(failures))


def _save(each, name: str, failures: list[Failure], options: argparse.Namespace) -> None:
    seeds = ", ".join(failure.case.name for failure in failures[:8])
    print(f"{len(failures)} x {name} (seeds {seeds})", flush=True)
    smallest = sorted(failures, key=lambda failure: len(failure.case.text))[: options.cases]
    for failure, text in zip(smallest, each(smaller_case, smallest), strict=True):
        options.out.mkdir(parents=True, exist_ok=True)
        stem = "-".join(re.findall("[a-z]+", name.lower())[:6])
        (path := options.out / f"{stem}-{failure.case.name}.mlir").write_text(text)
        print(f"    {path}: {header(text, 'PASSES')}", flush=True)


def main(argv: list[str] | None = None) -> int:
    options, start = options_of(argv), time.monotonic()
    if options.files:
        return _replay(options)
    seeds = range(options.seed, options.seed + options.programs)
    batches = [seeds[first : first + _BATCH] for first in range(0, len(seeds), _BATCH)]
    groups, totals, failed = defaultdict(list), Counter[str](), 0
    with Pool(options.jobs) if options.jobs > 1 else nullcontext() as pool:
        each = pool.imap if pool else map
        outcomes = each(partial(_attempt_seeds, options), batches)
        for number, (failures, counts) in enumerate(outcomes, 1):
            totals, failed = totals + counts, failed + len(failures)
            for failure in failures:
                groups[failure.symptom].append(failure)
            if (done := number * _BATCH) % 1000 == 0:
                print(f"{done} run, {failed} failed, {time.monotonic() - start:.0f} s", flush=True)
        for name, failures in groups.items():
            _save(each, name, failures, options)
    for what, count in totals.most_common():
        print(f"{count} {what}")
    print(f"{len(seeds)} programs: {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    # Most of what a collection would visit is the dialects, which stay.
    gc.set_threshold(200_000)
    sys.exit(main())
