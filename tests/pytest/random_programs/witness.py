"""MLIR as a second witness: it verifies outputs, and runs those that take and give only numbers."""

import re
import subprocess
from collections.abc import Sequence
from io import StringIO
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.printer import Printer

from random_programs.trial import Outcome, args_of
from support.tool_paths import MLIR_BIN, MLIR_OPT

_LOWERING = (
    "convert-bufferization-to-memref,func.func(convert-linalg-to-loops,lower-vector-mask),"
    "expand-realloc,expand-strided-metadata,convert-vector-to-scf{full-unroll},"
    "scf-forall-to-for,lower-affine,convert-scf-to-cf,convert-vector-to-llvm,arith-expand,"
    "convert-complex-to-standard,finalize-memref-to-llvm,convert-to-llvm,reconcile-unrealized-casts"
)
_CLOSED_MAIN = re.compile(r"func\.func @main\(%\w+ ?: index, %\w+ ?: index\) -> i32 \{")
# MLIR's math functions may round differently from NumPy's, and it knows no tensors at this point.
_NOT_FOR_NATIVE_RUNS = re.compile(
    r"f32|tensor<|async\.|gpu\.|omp\.|acc\.|unknown\.|^  %", re.MULTILINE
)
_SECONDS = 60
# The C library then overwrites what is freed, and what is not initialized.
_SCRIBBLING = {"MALLOC_PERTURB_": "85", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}


def text_of(module: ModuleOp) -> str:
    """MLIR reads the ops of dialects that it lacks only in the generic form."""
    is_foreign = any(op.name.startswith("tm_tensor.") for op in module.walk())
    Printer(stream := StringIO(), print_generic_format=is_foreign).print_op(module)
    return stream.getvalue()


def _mlir_opt(text: str, *flags: str) -> subprocess.CompletedProcess[str]:
    command = [MLIR_OPT, "--allow-unregistered-dialect", "--mlir-disable-threading", *flags]
    return subprocess.run(command, input=text, capture_output=True, text=True, timeout=_SECONDS)


def objections(texts: Sequence[str]) -> list[str | None]:
    """What MLIR's verifier says of each text. One process reads them all."""
    marked = [f"{text}\nmodule @accepted_{number} {{}}" for number, text in enumerate(texts)]
    printed = _mlir_opt("\n// -----\n".join(marked), "--split-input-file").stdout
    accepted = set(map(int, re.findall(r"@accepted_(\d+)", printed)))
    return [None if n in accepted else _objection(text) for n, text in enumerate(texts)]


def _objection(text: str) -> str | None:
    done = _mlir_opt(text)
    return f"MLIR rejects it: {done.stderr.partition('error: ')[2]}" if done.returncode else None


def runs_natively(source: str, output: str, outcome: Outcome) -> bool:
    """Whether the output could be run. Asserts that it then gives the result of the source."""
    if not (outcome.results and _CLOSED_MAIN.search(output)) or _NOT_FOR_NATIVE_RUNS.search(output):
        return False
    zero, fuel = args_of(source).split(", ")
    start = f"""
      func.func @start() {{
        %zero = arith.constant {zero} : index
        %fuel = arith.constant {fuel} : index
        %result = func.call @main(%zero, %fuel) : (index, index) -> i32
        vector.print %result : i32
        func.return
      }}
    }}"""
    whole = output.rstrip().removesuffix("}") + start
    lowered = _mlir_opt(whole, f"--pass-pipeline=builtin.module({_LOWERING})")
    if lowered.returncode:
        return False
    library = next(Path(MLIR_BIN).parent.glob("lib/libmlir_c_runner_utils.so*"))
    command = [Path(MLIR_BIN, "mlir-runner"), "-e", "start", "--entry-point-result=void"]
    done = subprocess.run(
        [*command, f"--shared-libs={library}"],
        # MLIR 22 tells LLVM that no index moves an address down, which a negative stride does.
        input=lowered.stdout.replace("inbounds|nuw", "inbounds"),
        capture_output=True,
        text=True,
        env=_SCRIBBLING,
        timeout=_SECONDS,
    )
    if done.returncode == 1:  # An op was not lowered. A crash ends with a signal.
        return False
    assert done.returncode == 0, f"the native run crashes\n{done.stderr[:200]}"
    got, wanted = int(done.stdout.split()[-1]), int(outcome.results[0])
    assert got == wanted, f"the native run gives {got}, not {wanted}"
    return True
