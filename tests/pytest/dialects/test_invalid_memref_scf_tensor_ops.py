"""Invalid use of an op gets a message that says what is wrong."""

import pytest
from xdsl.utils.exceptions import ParseError, VerifyException

from ir_text import read

ARGUMENTS = (
    "%c: i1, %i: index, %x: f32, %t: tensor<4xf32>, %at: tensor<3x1xindex>, "
    "%m: memref<4xf32>, %grid: memref<2x3xf32>, %shape: memref<2xindex>"
)


def forall(insertion: str) -> str:
    return (
        "scf.forall (%j) in (4) shared_outs(%out = %t) -> tensor<4xf32> { scf.forall.in_parallel {"
        f"tensor.parallel_insert_slice %t into {insertion} : tensor<4xf32> into tensor<4xf32> }} }}"
    )


def gather(dims: str, result: str) -> str:
    types = f"(tensor<4xf32>, tensor<3x1xindex>) -> {result}"
    return f"tensor.gather %t[%at] gather_dims({dims}) : {types}"


@pytest.mark.parametrize(
    ("op", "message"),
    [
        ("memref.load %m[] : memref<4xf32>", "an index for each dimension"),
        ("memref.store %x, %m[%i] {alignment = 3} : memref<4xf32>", "not a power of 2"),
        ("memref.copy %m, %grid : memref<4xf32> to memref<2x3xf32>", "the same shape"),
        ("memref.realloc %m : memref<4xf32> to memref<?xf32>", "a size operand"),
        ("memref.realloc %m : memref<4xf32> to memref<4xf32, 1>", "same memory space"),
        ("memref.realloc %grid : memref<2x3xf32> to memref<6xf32>", "rank one"),
        (
            "memref.reshape %m(%shape) : (memref<4xf32>, memref<2xindex>) -> memref<4xf32>",
            "differs from the rank",
        ),
        (
            "memref.transpose %grid (i, j) -> (i, i) : memref<2x3xf32> to memref<2x2xf32>",
            "expected a permutation",
        ),
        (
            "memref.transpose %grid (i, j) -> (j, i) : memref<2x3xf32> to memref<3x2xf32>",
            r"expected the result type memref<3x2xf32, strided<\[1, 3\]>>",
        ),
        ("memref.prefetch %m[%i], read, locality<4>, data : memref<4xf32>", "0, 1, 2 or 3"),
        ("memref.atomic_rmw plus %x, %m[%i] : (f32, memref<4xf32>) -> f32", "one of: addf"),
        (
            "memref.generic_atomic_rmw %m[%i] : memref<4xf32> "
            "{ ^bb0(%old: f32): memref.atomic_yield %i : index }",
            "must yield one element",
        ),
        (
            "memref.dma_start %m[%i], %m[%i], %i, %m[%i], %i "
            ": memref<4xf32>, memref<4xf32>, memref<4xf32>",
            "or neither",
        ),
        ("bufferization.dealloc (%m : memref<4xf32>) if (%c, %c)", "a condition for each"),
        ("bufferization.to_tensor %m : memref<4xf32> to tensor<?xf32>", "the same shape"),
        ("bufferization.to_buffer %t : tensor<4xf32> to memref<4xi32>", "same element type"),
        ("scf.forall (%j) in (99999999999999999999) {}", "at most 64 bits"),
        (
            "memref.prefetch %m[%i], read, locality<9999999999>, data : memref<4xf32>",
            "out of range",
        ),
        ("scf.forall (%j) in (%j) {}", "outside the region that defines it"),
        ("scf.forall (%j, %k) in (4) {}", "one for each induction variable"),
        ("scf.parallel (%j) = (0) to (%i) step (%i) {}", "must be operands"),
        (forall("%t[0] [4] [1]"), "one of its shared outputs"),
        (forall("%out[1] [4] [1]"), "out of bounds"),
        (forall("%out[0] [2] [1]"), "the sizes of the slice"),
        ("tensor.bitcast %t : tensor<4xf32> to tensor<4xi8>", "the same width"),
        (
            "tensor.generate { ^bb0(%j: index): tensor.yield %x : f32 } : tensor<?xf32>",
            "an extent for each",
        ),
        (gather("[1]", "tensor<3xf32>"), "in rising order"),
        (gather("[0]", "tensor<4xf32>"), "expected tensor<3x1xf32> or"),
    ],
)
def test_message(op, message):
    with pytest.raises((ParseError, VerifyException), match=message):
        read(f"func.func @f({ARGUMENTS}) {{\n{op}\nreturn\n}}")
