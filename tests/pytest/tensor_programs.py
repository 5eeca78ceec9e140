"""Shorthand for small tensor programs, and the costs of their bufferized form."""

import os
import re
import shutil
import subprocess

from ir_text import context, read, write
from xdsl.passes import PassPipeline

from xdsl_bufferization.tools.check_buffers import check_buffers
from xdsl_bufferization.universe import UNIVERSE

ONE_SHOT = "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops}"
MLIR_OPT = shutil.which("mlir-opt", path=os.environ.get("MLIR_BIN", "/usr/lib/llvm-22/bin"))


def expand(text):
    """`T8` is `tensor<8xf32>`, `T2x4` and `T?` likewise, and `M8` is a memref."""
    kinds = {"T": "tensor", "M": "memref"}
    text = re.sub(r"\b([TM])([\d?][\d?x]*)", lambda m: f"{kinds[m[1]]}<{m[2]}xf32>", text)
    return text.replace("READONLY", "{bufferization.writable = false}")


def main(parameters, results, body, others=""):
    constants = "\n".join(f"%c{i} = arith.constant {i} : index" for i in range(5))
    return expand(f"{others}\nfunc.func @main({parameters}) -> ({results}) {{{constants}\n{body}}}")


def transformed(text, pipeline):
    module = read(text)
    PassPipeline.parse_spec(UNIVERSE.all_passes, pipeline).apply(context(), module)
    module.verify()
    return write(module)


def costs(text, args, pipeline=ONE_SHOT):
    """Allocations and bytes copied. The results must be right, and MLIR must accept the IR."""
    after = check_buffers(text, pipeline, args=args, context=context()).after
    if MLIR_OPT:
        command = [MLIR_OPT, "--allow-unregistered-dialect"]
        done = subprocess.run(
            command, input=transformed(text, pipeline), text=True, capture_output=True
        )
        assert done.returncode == 0, done.stderr
    return after.allocs, after.copied
