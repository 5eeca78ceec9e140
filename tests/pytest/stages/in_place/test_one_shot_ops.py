"""Ops that have no twin on buffers, and the borders between tensors and buffers."""

import pytest
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriteWalker,
    RewritePattern,
    op_type_rewrite_pattern,
)

from ir_text import context, read, write
from tensor_programs import ONE_SHOT, costs, expand, main, transformed
from xdsl_bufferization.dialects import arith, tensor
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.tools.check_buffers import check_buffers
from xdsl_bufferization.transforms.bufferize import BufferizePass
from xdsl_bufferization.transforms.eliminate_empty_tensors import EliminateEmptyTensors
from xdsl_bufferization.transforms.one_shot_bufferize import OneShotBufferize

WHERE = "%w = arith.constant dense<[[2], [0]]> : tensor<2x1xindex>\n"
OPS = {
    "elementwise": ("%a = arith.addf %t, %t : T4x4\n%u = math.exp %a : T4x4", "T4x4"),
    "select by element": (
        "%m = arith.cmpf ogt, %t, %d : T4x4\n%u = arith.select %m, %t, %d : tensor<4x4xi1>, T4x4",
        "T4x4",
    ),
    "bitcast": ("%u = tensor.bitcast %t : T4x4 to tensor<4x4xi32>", "tensor<4x4xi32>"),
    "generate": (
        """%u = tensor.generate %c3 { ^bb0(%i: index):
             %v = tensor.extract %t[%i, %i] : T4x4\ntensor.yield %v : f32 } : T?""",
        "T?",
    ),
    "pad whose body is valid on the margin alone": (
        """%u = tensor.pad %t low[0, 0] high[2, 0] { ^bb0(%i: index, %j: index):
             %k = arith.subi %i, %c4 : index
             %v = tensor.extract %d[%k, %j] : T4x4\ntensor.yield %v : f32 } : T4x4 to T6x4""",
        "T6x4",
    ),
    "gather": (
        WHERE + "%u = tensor.gather %t[%w] gather_dims([1]) : (T4x4, tensor<2x1xindex>) -> T2x4",
        "T2x4",
    ),
    "scatter": (
        WHERE + "%s = tensor.extract_slice %d[0, 0] [2, 4] [1, 1] : T4x4 to T2x4\n"
        "%u = tensor.scatter %s into %t[%w] scatter_dims([0]) unique "
        ": (T2x4, T4x4, tensor<2x1xindex>) -> T4x4",
        "T4x4",
    ),
    "pack and unpack": (
        """%e = tensor.empty() : T2x4x3
        %p = linalg.pack %t padding_value(%x : f32) outer_dims_perm = [1, 0] inner_dims_pos = [1]
             inner_tiles = [3] into %e : T4x4 -> T2x4x3
        %u = linalg.unpack %p outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [3]
             into %d : T2x4x3 -> T4x4""",
        "T4x4",
    ),
    "collapse of a slice that is not contiguous": (
        "%s = tensor.extract_slice %t[1, 1] [2, 2] [1, 1] : T4x4 to T2x2\n"
        "%u = tensor.collapse_shape %s [[0, 1]] : T2x2 into T4",
        "T4",
    ),
    "masked write to a tensor that is still needed": (
        """%m = vector.create_mask %c2 : vector<4xi1>
        %v = vector.broadcast %x : f32 to vector<4xf32>
        %w = vector.mask %m { vector.transfer_write %v, %t[%c0, %c0] : vector<4xf32>, T4x4 }
             : vector<4xi1> -> T4x4
        %u = linalg.add ins(%w, %t : T4x4, T4x4) outs(%d : T4x4) -> T4x4""",
        "T4x4",
    ),
}


@pytest.mark.parametrize("pipeline", [ONE_SHOT, "bufferize"])
@pytest.mark.parametrize("name", OPS)
def test_op_keeps_its_meaning(name, pipeline):
    body, result = OPS[name]
    text = main("%t: T4x4, %d: T4x4, %x: f32", result, f"{body}\nreturn %u : {result}")
    assert costs(text, "_, _, 7", pipeline)[0] <= 2
    assert "tensor" not in transformed(text, pipeline)


def test_a_function_that_is_called_through_its_address():
    callee = """func.func private @f(%t: T4, %x: f32, %i: index) -> T4 {
        %u = tensor.insert %x into %t[%i] : T4\nreturn %u : T4 }"""
    body = """%f = func.constant @f : (T4, f32, index) -> T4
        %u = func.call_indirect %f(%t, %x, %c0) : (T4, f32, index) -> T4
        %s = linalg.add ins(%t, %u : T4, T4) outs(%u : T4) -> T4\nreturn %s : T4"""
    text = main("%t: T4, %x: f32", "T4", body, callee)
    assert costs(text, "_, 7", "bufferize")[1] >= 16
    assert "tensor" not in transformed(text, ONE_SHOT)


@pytest.mark.parametrize(("stored", "copied"), [("", 0), ("memref.store %x, %m[%c0] : M4", 16)])
def test_to_tensor_is_a_snapshot(stored, copied):
    body = f"""%t = bufferization.to_tensor %m : M4 to T4\n{stored}
        %r = tensor.extract %t[%c0] : T4\nreturn %r : f32"""
    assert costs(main("%m: M4, %x: f32", "f32", body), "_, 7")[1] == copied


def test_a_tensor_is_not_updated_under_the_reader_of_its_buffer():
    body = """%m = bufferization.to_buffer %t read_only
            : T4 to memref<4xf32, strided<[?], offset: ?>>
        %u = tensor.insert %x into %t[%c0] : T4
        %r = memref.load %m[%c0] : memref<4xf32, strided<[?], offset: ?>>
        return %u, %r : T4, f32"""
    assert costs(main("%t: T4, %x: f32", "T4, f32", body), "_, 7") == (1, 16)


def test_a_value_is_computed_in_the_buffer_that_it_is_materialized_in():
    body = """%e = tensor.empty() : T4
        %u = linalg.fill ins(%x : f32) outs(%e : T4) -> T4
        bufferization.materialize_in_destination %u in restrict writable %m : (T4, M4) -> ()
        return"""
    text = main("%m: M4, %x: f32", "", body)
    assert costs(text, "_, 7", f"eliminate-empty-tensors,{ONE_SHOT}") == (0, 0)


def test_partial_runs_add_up_to_a_whole_one():
    body = """%a = tensor.insert %x into %t[%c0] : T4
        %b = linalg.add ins(%a, %t : T4, T4) outs(%a : T4) -> T4
        %u = tensor.insert %x into %a[%c1] : T4\nreturn %u, %b : T4, T4"""
    text = main("%t: T4, %x: f32", "T4, T4", body)
    pipeline = f"one-shot-bufferize{{dialect-filter=tensor}},{ONE_SHOT}"
    assert costs(text, "_, 7", pipeline)[1] > 0
    assert "tensor" not in transformed(text, pipeline)


@pytest.mark.parametrize("options", [{}, {"arena": True, "max_bytes": 1}])
def test_a_refusal_leaves_the_module_unchanged(options):
    unknown = "" if options else '"my.op"(%u) : (T4) -> ()'
    body = f"""%u = tensor.insert %x into %t[%i] : T4
        %c9 = arith.constant 3 : index
        %old = tensor.extract %t[%c9] : T4
        %new = tensor.extract %u[%i] : T4\n{unknown}\nreturn %old, %new : f32, f32"""
    module = read(main("%t: T4 READONLY, %x: f32, %i: index", "f32, f32", body))
    before = write(module)
    with pytest.raises(BufferizationError, match="@main"):
        BufferizePass(**options).apply(context(), module)
    assert write(module) == before


class ReadBeforeTheInsertion(RewritePattern):
    """Makes `a - a` read the tensor from before an update, which adds a conflict."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: arith.SubfOp, rewriter):
        if op.lhs is op.rhs and isinstance(read_op := op.lhs.owner, tensor.ExtractOp):
            old = tensor.ExtractOp(read_op.tensor.owner.dest, read_op.indices, op.result.type)
            rewriter.replace(op, [old, arith.SubfOp(op.lhs, old)])


def test_the_patterns_see_what_a_user_s_pattern_did():
    text = expand("""func.func @main(%x: f32, %y: f32, %i: index) -> f32 {
        %t = tensor.from_elements %y, %y : T2
        %u = tensor.insert %x into %t[%i] : T2
        %new = tensor.extract %u[%i] : T2
        %d = arith.subf %new, %new : f32\nreturn %d : f32 }""")
    module = read(text)
    patterns = [ReadBeforeTheInsertion(), EliminateEmptyTensors(), OneShotBufferize()]
    applier = GreedyRewritePatternApplier(patterns)
    assert PatternRewriteWalker(applier, walk_regions_first=True).rewrite_module(module)
    module.verify()
    assert "tensor" not in write(module)
    report = check_buffers(module, BufferizePass(), args="7, 2, 1")
    assert report.before.results == (5,)


@pytest.mark.parametrize(("read_after", "frees"), [(False, 1), (True, 0)])
def test_dealloc_tensor_frees_a_buffer_that_holds_nothing_else(read_after, frees):
    steps = ["%r = tensor.extract %u[%c0] : T4", "bufferization.dealloc_tensor %t : T4"]
    body = f"""%t = bufferization.alloc_tensor() : T4
        %u = tensor.insert %x into %t[%c0] : T4
        {steps[read_after]}\n{steps[not read_after]}\nreturn %r : f32"""
    text = main("%x: f32", "f32", body)
    assert costs(text, "7") == (1, 0)
    assert transformed(text, ONE_SHOT).count("memref.dealloc") == frees


def test_a_slice_of_a_buffer_whose_layout_is_an_affine_map():
    layout = "memref<4x4xf32, affine_map<(i, j) -> (i * 8 + j + 2)>>"
    body = f"""%t = bufferization.to_tensor %m : {layout} to T4x4
        %s = tensor.extract_slice %t[1, 1] [2, 2] [1, 1] : T4x4 to T2x2
        %r = tensor.extract %s[%c0, %c0] : T2x2\nreturn %r : f32"""
    assert "strided<[8, 1], offset: 11>" in transformed(
        main(f"%m: {layout}", "f32", body), ONE_SHOT
    )
