"""Shorthand for small tensor programs, and the costs of their bufferized form."""

import re

from every_pass import compiled
from ir_text import context, write
from tool_paths import MLIR_OPT, mlir_opt
from xdsl_bufferization.tools.check_buffers import check_buffers

ONE_SHOT = "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops}"


def expand(text):
    """`T8` is `tensor<8xf32>`, `T2x4` and `T?` likewise, and `M8` is a memref."""
    kinds = {"T": "tensor", "M": "memref"}
    text = re.sub(r"\b([TM])([\d?][\d?x]*)", lambda m: f"{kinds[m[1]]}<{m[2]}xf32>", text)
    text = text.replace("GIVEN_UP", "{bufferization.writable = true}")
    return text.replace("READONLY", "{bufferization.writable = false}")


def main(parameters, results, body, others=""):
    constants = "\n".join(f"%c{i} = arith.constant {i} : index" for i in range(5))
    return expand(f"{others}\nfunc.func @main({parameters}) -> ({results}) {{{constants}\n{body}}}")


def transformed(text, pipeline):
    return write(compiled(text, pipeline))


def costs(text, args, pipeline=ONE_SHOT):
    """Allocations and bytes copied. The results must be right, and MLIR must accept the IR."""
    after = check_buffers(text, pipeline, args=args, context=context()).after
    if MLIR_OPT:
        mlir_opt(transformed(text, pipeline), "--allow-unregistered-dialect")
    return after.allocs, after.copied
