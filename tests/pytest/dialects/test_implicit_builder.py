"""Each op that we add or patch builds under `ImplicitBuilder`, and puts nothing else in the block."""

# ruff: noqa: E501

import inspect

import pytest
from xdsl.builder import ImplicitBuilder
from xdsl.dialects import builtin as b
from xdsl.dialects import gpu, test
from xdsl.dialects.builtin import MemRefType, TensorType, VectorType, f32, i1, i32, i64
from xdsl.dialects.transform import AnyOpType, OperationType
from xdsl.dialects.vector import CombiningKindAttr, CombiningKindFlag
from xdsl.ir import Block, Region
from xdsl.ir.affine import AffineMap, AffineSet
from xdsl.traits import IsTerminator

from linalg_samples import TABLE, sample
from xdsl_bufferization.dialects import async_, linalg, shape
from xdsl_bufferization.dialects.registry import completed_dialects
from xdsl_bufferization.dialects.validation import refuse_invalid

DIALECTS = {name: factory() for name, factory in completed_dialects().items()}
OPS = {op.name: op for dialect in DIALECTS.values() for op in dialect.operations}
INDEX = b.IndexType()
T, M, V = TensorType(f32, [4]), MemRefType(f32, [4]), VectorType(f32, [4])
MASK, SIGNATURE = VectorType(i1, [4]), b.FunctionType.from_lists([], [])
ONE = AffineMap.identity(1)
ADD = CombiningKindAttr(CombiningKindFlag.ADD)


def new(kind):
    """A value that is defined outside the block."""
    return Block(arg_types=[kind]).args[0]


c, i, n, x, t, m, v, mask = map(new, (i1, INDEX, i32, f32, T, M, V, MASK))
token, group, witness, handle = map(new, (async_.TokenType(), async_.GroupType(), shape.WitnessType(), AnyOpType()))  # fmt: skip
lanes, tag = new(VectorType(i32, [4])), new(MemRefType(i32, []))


def body(arguments, terminator, *values):
    with ImplicitBuilder(block := Block(arg_types=arguments)):
        getattr(OPS[terminator], "get", OPS[terminator])(*values)
    return Region(block)


def array(*entries):
    return b.DenseArrayBase.from_list(i64, entries)


def on_both(kind):
    """The ops that work on tensors and on buffers alike."""
    row, grid, point = (new(kind(f32, sizes)) for sizes in ([4], [4, 4], []))
    results = [row.type] * (kind is TensorType)
    maps, parallel = [b.AffineMapAttr(ONE)] * 2, [linalg.IteratorTypeAttr.parallel()]
    in_bounds = b.ArrayAttr([b.BoolAttr.from_bool(True)])
    return {
        "linalg.generic": lambda op: op([row], [row], body([f32, f32], "linalg.yield", x), maps, parallel, results),
        "linalg.map": lambda op: op([row], row, body([f32, f32], "linalg.yield", x)),
        "linalg.reduce": lambda op: op(row, point, array(0), body([f32, f32], "linalg.yield", x)),
        "linalg.broadcast": lambda op: op(row, grid, array(0)),
        "linalg.transpose": lambda op: op(grid, grid, array(1, 0)),
        "linalg.softmax": lambda op: op(row, row, 0),
        "linalg.contract": lambda op: op([row, row], [point], {"indexing_maps": b.ArrayAttr([*maps, b.AffineMapAttr(AffineMap(1, 0, ()))])}),
        "linalg.elementwise": lambda op: op([row], [row], {"kind": linalg.ElementwiseKindAttr(linalg.ElementwiseKind("exp"))}),
        "bufferization.materialize_in_destination": lambda op: op.get(t, row),
        "tm_tensor.scatter": lambda op: op(row, new(kind(i32, [4, 1])), row, [0], body([f32, f32], "tm_tensor.yield", x)),
        "vector.transfer_read": lambda op: op(row, [i], x, V, in_bounds, maps[0]),
        "vector.transfer_write": lambda op: op(v, row, [i], in_bounds, permutation_map=maps[0], result_type=(results or [None])[0]),
        "vector.gather": lambda op: op(row, [i], lanes, mask, v),
        "vector.scatter": lambda op: op(row, [i], lanes, mask, v),
    }  # fmt: skip


# The ops of each line, and how to build one.
BUILDERS = {
    "affine.apply affine.min affine.max": lambda op: op([i], b.AffineMapAttr(ONE)),
    "affine.for": lambda op: op.from_region([], [], [], [], 0, 4, body([INDEX], "affine.yield")),
    "affine.if": lambda op: op(operands=[[]], result_types=[[]], properties={"condition": b.AffineSetAttr(AffineSet(0, 0, ()))}, regions=[body([], "affine.yield"), Region()]),
    "affine.load memref.prefetch": lambda op: op(m, [i]),
    "affine.vector_load": lambda op: op(m, [i], result_type=V),
    "affine.store": lambda op: op(x, m, [i]),
    "affine.vector_store vector.store": lambda op: op(v, m, [i]),
    "affine.yield memref.alloca_scope.return": lambda op: op.get(x),
    "affine.delinearize_index": lambda op: op(i, [2, i]),
    "affine.linearize_index": lambda op: op([i, i], [2, i]),
    "arith.constant": lambda op: op(b.FloatAttr(1, f32)),
    "arith.cmpi": lambda op: op(lanes, lanes, "eq"),
    "arith.cmpf": lambda op: op(t, t, "oeq"),
    "arith.select": lambda op: op(c, t, t),
    "arith.bitcast arith.fptosi arith.fptoui": lambda op: op(x, i32),
    "arith.sitofp arith.uitofp": lambda op: op(n, f32),
    "arith.index_cast arith.index_castui index.casts index.castu": lambda op: op(i, i32),
    "arith.extf": lambda op: op(x, b.f64),
    "arith.truncf": lambda op: op(x, b.f16),
    "arith.extsi arith.extui": lambda op: op(n, i64),
    "arith.trunci": lambda op: op(n, b.i8),
    "async.execute": lambda op: op([token], [], [T], body([], "async.yield", t)),
    "async.await": lambda op: op(token),
    "async.create_group": lambda op: op(i),
    "async.add_to_group": lambda op: op(token, group),
    "async.await_all": lambda op: op(group),
    "async.yield func.return linalg.yield memref.atomic_yield scf.yield scf.reduce.return shape.assuming_yield tensor.yield tm_tensor.yield vector.yield vector.print": lambda op: op(x),
    "bufferization.alloc_tensor": lambda op: op(T),
    "bufferization.clone bufferization.to_tensor memref.extract_strided_metadata": lambda op: op(m),
    "bufferization.to_buffer": lambda op: op.get(t, M),
    "bufferization.dealloc": lambda op: op([m], [c], [m]),
    "bufferization.dealloc_tensor tensor.rank": lambda op: op(t),
    "cf.assert shape.cstr_require": lambda op: op(c, "holds"),
    "cf.br": lambda op: op(Block()),
    "cf.cond_br": lambda op: op(c, Block(), [], Block(), []),
    "cf.switch": lambda op: op(n, Block(), []),
    "func.func": lambda op: op("f", SIGNATURE, body([], "func.return")),
    "func.call": lambda op: op("callee", [], []),
    "func.constant": lambda op: op("callee", SIGNATURE),
    "func.call_indirect": lambda op: op(new(SIGNATURE), []),
    "gpu.memcpy memref.copy": lambda op: op(m, m),
    "gpu.dealloc": lambda op: op(m),
    "index.constant index.bool.constant shape.const_witness linalg.index": lambda op: op(0),
    "index.sizeof vector.vscale scf.reduce": lambda op: op(),
    "index.cmp": lambda op: op(i, i, "ult"),
    "linalg.pack": lambda op: op(t, new(TensorType(f32, [2, 2])), [0], [2]),
    "linalg.unpack": lambda op: op(new(TensorType(f32, [2, 2])), t, [0], [2]),
    "math.fpowi": lambda op: op(x, n),
    "memref.load": lambda op: op.get(m, [i]),
    "memref.store": lambda op: op.get(x, m, [i]),
    "memref.alloc": lambda op: op([], [], M),
    "memref.alloca": lambda op: op.get(f32, shape=[4]),
    "memref.assume_alignment": lambda op: op(m, b.IntegerAttr(16, i32)),
    "memref.alloca_scope": lambda op: op.get(body([], "memref.alloca_scope.return")),
    "memref.atomic_rmw": lambda op: op.get("addf", x, m, [i]),
    "memref.generic_atomic_rmw": lambda op: op(m, [i], body([f32], "memref.atomic_yield", x)),
    "memref.collapse_shape": lambda op: op.get(m, [[0]], M),
    "memref.expand_shape": lambda op: op.get(m, [[0]], [4], M),
    "memref.dealloc memref.extract_aligned_pointer_as_index": lambda op: op.get(m),
    "memref.get_global": lambda op: op("buffer", M),
    "memref.global": lambda op: op.get(b.StringAttr("other"), M, b.UnitAttr()),
    "memref.dim": lambda op: op(m, i),
    "memref.subview": lambda op: op.from_mixed(m, [i], [2]),
    "memref.reinterpret_cast": lambda op: op.from_dynamic(m, [0], [4], [1], M),
    "memref.view": lambda op: op(new(MemRefType(b.i8, [16])), i, [], M),
    "memref.cast": lambda op: op.get(m, M),
    "memref.memory_space_cast memref.realloc": lambda op: op(m, M),
    "memref.dma_start": lambda op: op.get(m, [i], m, [i], i, tag, []),
    "memref.dma_wait": lambda op: op.get(tag, [], i),
    "memref.rank": lambda op: op.from_memref(m),
    "memref.distinct_objects": lambda op: op([m]),
    "memref.reshape": lambda op: op(m, new(MemRefType(INDEX, [1])), M),
    "memref.transpose": lambda op: op(m, ONE),
    "ml_program.global": lambda op: op(b.StringAttr("other"), T, b.UnitAttr(), None, b.StringAttr("private")),
    "ml_program.global_load_const": lambda op: op("fixed", T),
    "ml_program.global_load": lambda op: op("state", T),
    "ml_program.global_store": lambda op: op("state", t),
    "scf.if": lambda op: op(c, [T], body([], "scf.yield", t), body([], "scf.yield", t)),
    "scf.for": lambda op: op(i, i, i, [m], body([INDEX, M], "scf.yield", m)),
    "scf.execute_region": lambda op: op([T], body([], "scf.yield", t)),
    "scf.condition": lambda op: op(c),
    "scf.parallel": lambda op: op([i], [i], [i], body([INDEX], "scf.reduce")),
    "scf.while": lambda op: op([], [], body([], "scf.condition", c), body([], "scf.yield")),
    "scf.index_switch": lambda op: op(i, array(), body([], "scf.yield"), [], []),
    "scf.forall": lambda op: op([0], [i], [1], [t], body([INDEX, T], "scf.forall.in_parallel")),
    "scf.forall.in_parallel": lambda op: op([OPS["tensor.parallel_insert_slice"].from_mixed(t, t, [0], [4])]),
    "shape.assuming": lambda op: op(witness, [T], body([], "shape.assuming_yield", t)),
    "shape.assuming_all": lambda op: op(witness, witness),
    "shape.cstr_broadcastable shape.cstr_eq": lambda op: op(*[new(shape.ShapeType())] * 2),
    "shape.shape_of": lambda op: op(t, shape.ShapeType()),
    "tensor.cast tensor.bitcast": lambda op: op(t, T),
    "tensor.collapse_shape": lambda op: op.get(t, [[0]], T),
    "tensor.expand_shape": lambda op: op(t, [], b.ArrayAttr([b.ArrayAttr([b.IntegerAttr(0, i64)])]), [4], T),
    "tensor.concat": lambda op: op([t], b.IntegerAttr(0, i64), T),
    "tensor.dim": lambda op: op(t, i),
    "tensor.empty": lambda op: op([], T),
    "tensor.extract": lambda op: op(t, [i], f32),
    "tensor.extract_slice": lambda op: op.from_mixed(t, [1], [i], [2]),
    "tensor.insert_slice tensor.parallel_insert_slice": lambda op: op.from_mixed(t, t, [i], [4]),
    "tensor.from_elements": lambda op: op(x, x),
    "tensor.insert": lambda op: op(x, t, [i]),
    "tensor.reshape": lambda op: op(t, new(TensorType(INDEX, [1])), T),
    "tensor.splat": lambda op: op(x, [], T),
    "tensor.pad": lambda op: op(t, [], [], body([INDEX], "tensor.yield", x), [0], [0], T),
    "tensor.generate": lambda op: op([], body([INDEX], "tensor.yield", x), T),
    "tensor.gather": lambda op: op(t, new(TensorType(i32, [4, 1])), [0], T),
    "tensor.scatter": lambda op: op(t, t, new(TensorType(i32, [4, 1])), [0]),
    "transform.bufferization.buffer_loop_hoisting transform.bufferization.eliminate_empty_tensors transform.bufferization.one_shot_bufferize transform.structured.bufferize_to_allocation": lambda op: op(handle),
    "transform.bufferization.empty_tensor_to_alloc_tensor": lambda op: op(new(OperationType("tensor.empty"))),
    "vector.bitcast vector.broadcast vector.shape_cast": lambda op: op(v, V),
    "vector.create_mask": lambda op: op([i], MASK),
    "vector.constant_mask": lambda op: op([2], MASK),
    "vector.extract": lambda op: op(v, [0], f32),
    "vector.insert": lambda op: op(x, v, [0]),
    "vector.fma": lambda op: op(v, v, v),
    "vector.load": lambda op: op(m, [i], V),
    "vector.maskedload vector.expandload vector.maskedstore vector.compressstore": lambda op: op(m, [i], mask, v),
    "vector.to_elements": lambda op: op(v),
    "vector.from_elements": lambda op: op([x] * 4, V),
    "vector.reduction": lambda op: op.build(operands=[v, None], result_types=[f32], properties={"kind": ADD}),
    "vector.multi_reduction": lambda op: op(v, x, ADD, [0]),
    "vector.shuffle": lambda op: op(v, v, array(0, 1, 4, 5), result_type=V),
    "vector.contract": lambda op: op(v, v, x, [ONE, ONE, AffineMap(1, 0, ())], ["reduction"]),
    "vector.extract_strided_slice vector.transpose": lambda op: op(v, [0], V),
    "vector.insert_strided_slice": lambda op: op(v, v, [0]),
    "vector.mask": lambda op: op(mask, OPS["vector.multi_reduction"](v, x, ADD, [0])),
    "vector.outerproduct": lambda op: op(v, v),
    "vector.step": lambda op: op(4),
}  # fmt: skip

CASES = [(name, build) for names, build in BUILDERS.items() for name in names.split()]
CASES += [case for kind in (TensorType, MemRefType) for case in on_both(kind).items()]


def named_case(name, kind):
    element = i32 if "unsigned" in name else f32
    model = sample(name, element, element, kind).body.block.first_op
    inputs, outputs = (
        [new(value.type) for value in part] for part in (model.inputs, model.outputs)
    )
    steps = {
        key: value for key, value in model.properties.items() if key in ("strides", "dilations")
    }
    return name, lambda op: op(inputs, outputs, attributes=steps)


def arithmetic_case(name):
    """The ops that take only operands of one type."""
    dialect, short = name.split(".")
    is_integer = short.startswith("ct") or short.removesuffix("_extended").endswith("i")
    value = i if dialect == "index" else n if is_integer else x
    count = sum(p.default is p.empty for p in inspect.signature(OPS[name]).parameters.values())
    return name, lambda op: op(*[value] * count)


CASES += [named_case(name, kind) for name in TABLE for kind in (TensorType, MemRefType)]
CASES += [
    arithmetic_case(name)
    for name in OPS
    if name.startswith(("arith.", "math.", "index.")) and name not in dict(CASES)
]

# They verify only within the right parent.
NESTED = ("tensor.parallel_insert_slice", "linalg.index")


def symbols():
    constant = b.DenseIntOrFPElementsAttr.from_list(T, [0.0])
    private = b.StringAttr("private")
    return [
        OPS["func.func"].external("callee", [], []),
        OPS["memref.global"].get(b.StringAttr("buffer"), M, b.UnitAttr()),
        OPS["ml_program.global"](b.StringAttr("fixed"), T, None, constant, private),
        OPS["ml_program.global"](b.StringAttr("state"), T, b.UnitAttr(), None, private),
    ]


@pytest.mark.parametrize(("name", "build"), CASES, ids=[name for name, _ in CASES])
def test_it_builds(name, build):
    with ImplicitBuilder(block := Block()):
        op = build(OPS[name])
        after = test.TestOp()
    assert list(block.ops) == [op, after]
    if not op.has_trait(IsTerminator) and name not in NESTED:
        block.add_ops(symbols())
        b.ModuleOp(Region(block))
        refuse_invalid(op)


def test_every_op_has_a_case():
    patched_in_part = {op.name for op in (*gpu.GPU.operations, *DIALECTS["transform"].operations)}
    ours = {name for name, op in OPS.items() if op.__module__.startswith("xdsl_bufferization")}
    # xDSL gives `affine.parallel` no constructor, and we add none.
    assert (OPS.keys() - patched_in_part | ours) - dict(CASES).keys() == {"affine.parallel"}
