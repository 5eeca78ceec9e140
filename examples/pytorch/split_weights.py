"""Takes the weights out of a bufferized model, so that the linker gets them as a binary file.

    python split_weights.py buffers.mlir

It writes code.mlir, which only declares the weights, weights.bin with their bytes, and weights.s,
which gives each its symbol in an ELF object.
"""

import sys
from pathlib import Path

from xdsl.context import Context
from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects import get_all_dialects, memref
from xdsl.dialects.builtin import Builtin, DenseResourceAttr, StringAttr
from xdsl.parser import Parser
from xdsl.printer import Printer

import xdsl_bufferization

context = Context()
for name, dialect in get_all_dialects().items():
    context.register_dialect(name, dialect)
xdsl_bufferization.register(context)
module = Parser(context, Path(sys.argv[1]).read_text(), sys.argv[1]).parse_module()
resources = Builtin.get_interface(OpAsmDialectInterface)

assembly = ['.section .note.GNU-stack,"",%progbits', ".section .rodata"]
with open("weights.bin", "wb") as weights:
    for op in module.ops:
        if not isinstance(op, memref.GlobalOp) or not op.constant:
            continue
        if not isinstance(op.initial_value, DenseResourceAttr):
            continue
        name = op.initial_value.resource_handle.data
        if not (blob := resources.lookup(name)):
            sys.exit(f"error: {sys.argv[1]} does not hold the data of dense_resource<{name}>")
        data = bytes.fromhex(blob.removeprefix("0x"))[4:]  # The first four give an alignment.
        symbol = f'"{op.sym_name.data}"'
        assembly += [f".balign {op.alignment.value.data if op.alignment else 64}"]
        assembly += [f".globl {symbol}", f".hidden {symbol}", f"{symbol}:"]
        assembly += [f'.incbin "weights.bin", {weights.tell()}, {len(data)}'] if data else []
        weights.write(data)
        del op.properties["initial_value"]
        op.properties["sym_visibility"] = StringAttr("public")

Path("weights.s").write_text("\n".join(assembly) + "\n")
with open("code.mlir", "w") as code:
    printer = Printer(code)
    printer.print_op(module)
    printer.print_metadata(context.loaded_dialects)
