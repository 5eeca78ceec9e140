"""Loading the package changes no hash, so a host's sets and dicts keep their members."""

import subprocess
import sys

from xdsl.dialects.builtin import AffineMapAttr, IntegerAttr, MemRefType, f32, i64
from xdsl.ir.affine import AffineMap

HOST = """
from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.parser import Parser

ctx = Context()
for name, factory in get_all_dialects().items():
    ctx.register_dialect(name, factory)
module = Parser(ctx, '''
func.func @f(%a: memref<4xf32>, %b: memref<4xf32, strided<[1]>, 3>, %c: tensor<?xi8>,
             %d: memref<2x2xf32, affine_map<(i, j) -> (j, i)>>, %e: memref<*xf32>) {
  %nan = arith.constant 0x7FFF : f16
  %all = arith.constant dense<7> : tensor<4097x4096xi8>
  return
}''').parse_module()
kept = []
for op in module.walk():
    kept += [op, *op.results, *op.regions, *op.properties.values()]
    for block in (block for region in op.regions for block in region.blocks):
        kept += [block, *block.args, *block.arg_types]
before = list(map(hash, kept))

from xdsl_bufferization import register
register(ctx)
assert list(map(hash, kept)) == before
"""


def test_register_changes_no_hash():
    subprocess.run([sys.executable, "-c", HOST], check=True)


def test_types_that_are_equal_hash_alike():
    identity, zero = AffineMapAttr(AffineMap.identity(1)), IntegerAttr(0, i64)
    assert MemRefType(f32, [4], identity, zero) in {MemRefType(f32, [4])}
