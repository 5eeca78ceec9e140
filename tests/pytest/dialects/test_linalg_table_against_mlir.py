"""Each named op has the body, maps and iterators that MLIR gives it."""

from xdsl.dialects.builtin import ComplexType, ModuleOp, f16, f32, f64, i1, i8, i32
from xdsl.ir import BlockArgument

from ir_text import read
from linalg_samples import TABLE, sample
from tool_paths import mlir_opt, needs_mlir
from xdsl_bufferization.dialects import linalg
from xdsl_bufferization.dialects.linalg.structured import STRUCTURED_OPS, structure

pytestmark = needs_mlir

STRUCTURED = set(STRUCTURED_OPS)
ON_ANY_NUMBER = ["add", "sub", "mul", "div", "max", "min", "select", "fill"]


def element_types(name):
    short = name.removeprefix("linalg.")
    if short == "div_unsigned":
        return [(i32, i32)]
    if short in ("add", "mul", "matmul", "dot"):
        return [(f32, f32), (i32, i32), (i1, i1), (ComplexType(f32),) * 2]
    if short in ON_ANY_NUMBER:
        return [(f32, f32), (i32, i32)]
    if short.endswith("_unsigned"):
        return [(i8, i32), (i32, i8)]
    if short == "copy":
        return [(f32, f32), (i8, i32), (i32, i8), (i8, f32), (f32, i8), (f16, f32), (f64, f32)]
    converts = any(part in short for part in ("mat", "mmt", "conv", "pool", "rng"))
    return [(f32, f32), (i8, i32), (f16, f32)] if converts else [(f32, f32)]


def formula(value):
    """The expression that computes `value`, up to the order of the terms of a sum."""
    if isinstance(value, BlockArgument):
        return f"arg{value.index}"
    op = value.owner
    operands = [formula(operand) for operand in op.operands]
    if op.name in ("arith.addf", "arith.addi", "arith.ori", "complex.add"):
        operands.sort()
    constants = [str(op.properties[key]) for key in ("value", "dim") if key in op.properties]
    return f"{op.name}({', '.join(operands + constants)}): {value.type}"


def structures(module):
    return [structure(op) for op in module.walk() if type(op) in STRUCTURED]


def through_mlir(module, *flags):
    return structures(read(mlir_opt(str(module), "--mlir-print-op-generic", *flags)))


def assert_agrees(module, names):
    bodies = through_mlir(module)
    generalized = through_mlir(module, "--linalg-generalize-named-ops")
    for name, ours, built, generic in zip(
        names, structures(module), bodies, generalized, strict=True
    ):
        assert formula(ours.body.last_op.operands[0]) == formula(built.body.last_op.operands[0]), (
            name
        )
        assert ours.indexing_maps == generic.indexing_maps, name
        assert ours.iterator_types == generic.iterator_types, name


def test_table():
    cases = [(name, *types) for name in TABLE for types in element_types(name)]
    module = ModuleOp([ModuleOp([sample(*case)]) for case in cases])
    module.verify()
    assert_agrees(module, cases)


def test_elementwise_kinds():
    lines = []
    for kind in linalg.ElementwiseKind:
        value, memref = ("%i", "memref<2xi8>") if "unsigned" in kind else ("%f", "memref<2xf32>")
        binary = kind in ("add", "sub", "mul", "div", "powf") or "signed" in kind
        ins = f"{value}, {value} : {memref}, {memref}" if binary else f"{value} : {memref}"
        if kind == "select":
            ins = "%c, %f, %f : memref<2xi1>, memref<2xf32>, memref<2xf32>"
        lines.append(
            f"linalg.elementwise kind=#linalg.elementwise_kind<{kind}> "
            f"ins({ins}) outs({value} : {memref})"
        )
    head = "func.func @f(%f: memref<2xf32>, %i: memref<2xi8>, %c: memref<2xi1>) {"
    assert_agrees(read("\n".join([head, *lines, "return }"])), list(linalg.ElementwiseKind))


def test_ops_outside_the_table():
    module = read("""
    !a = memref<2x3x4xf32>
    !b = memref<3x4x2xf32>
    #both = affine_map<(k, m) -> (m, k)>
    func.func @f(%a: !a, %b: !b, %c: memref<3xf32>, %i: memref<3x4xi8>) {
      linalg.transpose ins(%a : !a) outs(%b : !b) permutation = [1, 2, 0]
      linalg.broadcast ins(%c : memref<3xf32>) outs(%a : !a) dimensions = [0, 2]
      linalg.reduce { arith.subf } ins(%a : !a) outs(%c : memref<3xf32>) dimensions = [0, 2]
      linalg.contract indexing_maps = [#both, #both, affine_map<(k, m) -> (m)>]
        {cast = #linalg.type_fn<cast_unsigned>}
        ins(%i, %i : memref<3x4xi8>, memref<3x4xi8>) outs(%c : memref<3xf32>)
      return
    }""")
    assert_agrees(module, ["transpose", "broadcast", "reduce", "contract"])
