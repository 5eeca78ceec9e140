"""Every structured op works on memrefs, and goes through xDSL's own lowering to branches."""

import pytest
from xdsl.context import Context
from xdsl.dialects.builtin import MemRefType, ModuleOp, TensorType, f32, i32
from xdsl.transforms.convert_linalg_to_loops import ConvertLinalgToLoopsPass
from xdsl.transforms.convert_scf_to_cf import ConvertScfToCf
from xdsl.transforms.linalg_generalize_named_ops import LinalgGeneralizeNamedOpsPass

from ir_text import read
from linalg_samples import TABLE, sample
from xdsl_bufferization.dialects.linalg.structured import structure
from xdsl_bufferization.tools.check_buffers import check_buffers

BACK_END = [LinalgGeneralizeNamedOpsPass(), ConvertLinalgToLoopsPass(), ConvertScfToCf()]
# The largest convolutions run hundreds of iterations, and differ from the others in maps only.
SMALL = [name for name in TABLE if "3d" not in name and "2d_n" not in name] + [
    "linalg.conv_2d_nchw_fchw"
]


def element(name):
    return i32 if "unsigned" in name else f32


@pytest.mark.parametrize("name", TABLE)
def test_an_op_on_tensors_is_remade_on_memrefs(name):
    on_tensors = sample(name, element(name), element(name), TensorType).body.block.first_op
    function = sample(name, element(name), element(name), MemRefType)
    block = function.body.block
    block.erase_op(block.first_op)
    remade = type(on_tensors).create(
        operands=block.args,
        properties=dict(on_tensors.properties),
        regions=[on_tensors.regions[0].clone()],
    )
    block.insert_op_before(remade, block.last_op)
    text = str(ModuleOp([function]))
    assert str(read(text)) == text
    assert structure(remade).indexing_maps == structure(on_tensors).indexing_maps


def assert_lowers(text):
    module = read(text)
    for step in BACK_END:
        step.apply(Context(), module)
    assert not [op.name for op in module.walk() if op.name.startswith(("linalg.", "scf."))]
    # This fails where the lowered program leaves other values in its arguments.
    check_buffers(text, BACK_END)


@pytest.mark.parametrize("name", SMALL)
def test_named_op_lowers(name):
    assert_lowers(str(ModuleOp([sample(name, element(name), element(name))])))


def test_other_ops_lower_on_strided_memrefs():
    assert_lowers("""
    !view = memref<2x3xf32, strided<[8, 2], offset: 1>>
    func.func @main(%a: memref<4x8xf32>, %t: memref<3x2xf32>, %v: memref<3xf32>, %s: memref<f32>) {
      %w = memref.subview %a[0, 1] [2, 3] [1, 2] : memref<4x8xf32> to !view
      linalg.transpose ins(%w : !view) outs(%t : memref<3x2xf32>) permutation = [1, 0]
      linalg.broadcast ins(%v : memref<3xf32>) outs(%w : !view) dimensions = [0]
      linalg.reduce { arith.addf } ins(%t : memref<3x2xf32>) outs(%s : memref<f32>)
        dimensions = [0, 1]
      linalg.map { math.absf } ins(%s : memref<f32>) outs(%s : memref<f32>)
      linalg.map outs(%v : memref<3xf32>) (%old: f32) {
        %i = linalg.index 0 : index
        %n = arith.index_cast %i : index to i32
        %f = arith.sitofp %n : i32 to f32
        linalg.yield %f : f32
      }
      return
    }""")
