"""Runs many random programs through the passes, and saves one small case for each symptom."""

import argparse
import os
import re
import sys
import time
from collections import defaultdict
from multiprocessing import Pool
from multiprocessing.pool import ThreadPool
from pathlib import Path
from random import Random
from typing import NamedTuple

from random_programs import KINDS, generate
from random_programs.pipelines import choose_pipeline
from random_programs.reduction import reduced
from random_programs.trial import args_of, keeps_meaning, symptom


class Failure(NamedTuple):
    seed: int
    text: str
    pipeline: str
    symptom: str


def attempt(job: tuple[int, str | None, str | None]) -> Failure | bool:
    """A seed alone fixes the program, its kind and its pipeline."""
    seed, kind, pipeline = job
    kind = kind or ("buffer" if seed % 5 < 2 else "tensor")
    below = Random(seed).randrange
    text = generate(kind, below)
    pipeline = pipeline or choose_pipeline(kind, below)
    outcome = _try(seed, text, pipeline, 10**5)
    # Recursion under nested loops makes a rare program long. It is checked all the same.
    if isinstance(outcome, Failure) and outcome.symptom.startswith("limit reached in the source"):
        return _try(seed, text, pipeline, 10**8)
    return outcome


def _try(seed: int, text: str, pipeline: str, steps: int) -> Failure | bool:
    try:
        return keeps_meaning(text, args_of(text), pipeline, steps)
    except Exception as error:
        return Failure(seed, text, pipeline, symptom(error))


def _reduce(failure: Failure) -> str:
    return reduced(failure.text, failure.pipeline, failure.symptom)


def _options(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--programs", type=int, default=20_000, metavar="N")
    add("--seed", type=int, default=0, help="that of the first program; the next has one more")
    add("--kind", choices=list(KINDS), help="default: both")
    add("--pipeline", help="default: a random one for each program")
    add("--jobs", type=int, default=os.cpu_count())
    add("--out", type=Path, default=Path("build/fuzz"), help="the folder for reduced cases")
    add("--cases", type=int, default=1, metavar="N", help="how many to reduce for each symptom")
    return parser.parse_args(argv)


def main(argv: list[str] | None = None) -> int:
    options, start = _options(argv), time.monotonic()
    seeds = range(options.seed, options.seed + options.programs)
    groups: dict[str, list[Failure]] = defaultdict(list)
    refused = failed = 0
    with (Pool if options.jobs > 1 else ThreadPool)(options.jobs) as pool:
        jobs = [(seed, options.kind, options.pipeline) for seed in seeds]
        for done, outcome in enumerate(pool.imap(attempt, jobs, chunksize=10), 1):
            refused += outcome is False
            if isinstance(outcome, Failure):
                failed += 1
                groups[outcome.symptom].append(outcome)
            if done % 1000 == 0:
                print(f"{done} run, {failed} failed, {time.monotonic() - start:.0f} s", flush=True)

        for name, failures in groups.items():
            print(f"{len(failures)} x {name} (seeds {[one.seed for one in failures[:8]]})")
            smallest = sorted(failures, key=lambda one: len(one.text))[: options.cases]
            for failure, text in zip(smallest, pool.imap(_reduce, smallest), strict=True):
                options.out.mkdir(parents=True, exist_ok=True)
                stem = "-".join(re.findall("[a-z]+", name.lower())[:6])
                (path := options.out / f"{stem}-{failure.seed}.mlir").write_text(text)
                print(f"    {path}: {text.splitlines()[1].removeprefix('// PASSES: ')}", flush=True)
    print(f"{len(seeds)} programs: {failed} failed, {refused} rightly refused")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
