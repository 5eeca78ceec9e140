"""Each kind of fault is caught and named, and its harmless neighbour is not."""

import pytest

from xdsl_bufferization.checker import Fault, FaultKind
from xdsl_bufferization.tools.check_buffers import check_buffers

M = "memref<4xi32>"
STRIDED = "memref<2xi32, strided<[1], offset: {}>>"
ALLOC = f"%m = memref.alloc() : {M}\n"
FREE = f"memref.dealloc %m : {M}\n"
LOAD = f"%x = memref.load %m[%c0] : {M}\n"
STORE = f"memref.store %one, %m[%c0] : {M}\n"
PARALLEL_LOOPS = [
    "scf.forall (%i) in (4)",
    "scf.parallel (%i) = (%c0) to (%c4) step (%c1)",
    "affine.parallel (%i) = (0) to (4)",
]


def program(body: str, returned: str = "") -> str:
    """The body starts on line 10."""
    results = returned.partition(" : ")[2]
    return f"""memref.global "private" constant @table : {M} = dense<7>
memref.global "private" @state : {M} = uninitialized
func.func @main(%a: {M}, %fixed: {M} {{bufferization.writable = false}}) -> ({results}) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %minus = arith.constant -1 : index
  %one = arith.constant 1 : i32

{body}
  func.return {returned}
}}"""


def fault_of(body: str, returned: str = "") -> Fault:
    with pytest.raises(Fault) as caught:
        check_buffers(program(body, returned), name="f.mlir")
    return caught.value


def halves(first: int, second: int) -> str:
    return (
        "".join(
            f"%{name} = memref.subview %a[{offset}] [2] [1] : {M} to {STRIDED.format(offset)}\n"
            for name, offset in (("p", first), ("q", second))
        )
        + f"memref.copy %p, %q : {STRIDED.format(first)} to {STRIDED.format(second)}"
    )


FAULTS = {
    "read after free": (FaultKind.USE_AFTER_FREE, ALLOC + STORE + FREE + LOAD),
    "write after free": (FaultKind.USE_AFTER_FREE, ALLOC + FREE + STORE),
    "fill after free": (
        FaultKind.USE_AFTER_FREE,
        ALLOC + FREE + f"linalg.fill ins(%one : i32) outs(%m : {M})",
    ),
    "use after realloc": (
        FaultKind.USE_AFTER_FREE,
        ALLOC + f"%n = memref.realloc %m : {M} to memref<8xi32>\n" + STORE,
    ),
    "use after the stack scope": (
        FaultKind.USE_AFTER_FREE,
        f"""%m = memref.alloca_scope -> ({M}) {{
          %s = memref.alloca() : {M}
          memref.alloca_scope.return %s : {M}
        }}\n"""
        + STORE,
    ),
    "double free": (FaultKind.DOUBLE_FREE, ALLOC + FREE + FREE),
    "leak": (FaultKind.LEAK, ALLOC),
    "free of the stack": (FaultKind.INVALID_FREE, f"%m = memref.alloca() : {M}\n" + FREE),
    "free of a global": (FaultKind.INVALID_FREE, f"%m = memref.get_global @state : {M}\n" + FREE),
    "free of an argument": (FaultKind.INVALID_FREE, f"memref.dealloc %a : {M}"),
    "load past the end": (FaultKind.OUT_OF_BOUNDS, f"%x = memref.load %a[%c4] : {M}"),
    "store before the start": (FaultKind.OUT_OF_BOUNDS, f"memref.store %one, %a[%minus] : {M}"),
    "subview past the end": (
        FaultKind.OUT_OF_BOUNDS,
        f"%v = memref.subview %a[%c4] [2] [1] : {M} to {STRIDED.format('?')}",
    ),
    "view past its arena": (
        FaultKind.OUT_OF_BOUNDS,
        f"%r = memref.alloca() : memref<16xi8>\n%v = memref.view %r[%c4][] : memref<16xi8> to {M}",
    ),
    "reinterpreted past the end": (
        FaultKind.OUT_OF_BOUNDS,
        f"""%v = memref.reinterpret_cast %a to offset: [0], sizes: [8], strides: [1]
              : {M} to memref<8xi32>
            memref.store %one, %v[%c4] : memref<8xi32>""",
    ),
    "tensor element past the end": (
        FaultKind.OUT_OF_BOUNDS,
        "%t = tensor.splat %one : tensor<4xi32>\n%x = tensor.extract %t[%c4] : tensor<4xi32>",
    ),
    "vector past the end": (
        FaultKind.OUT_OF_BOUNDS,
        f"%v = vector.transfer_read %a[%c1], %one {{in_bounds = [true]}} : {M}, vector<4xi32>",
    ),
    "branch on uninitialized memory": (
        FaultKind.UNINITIALIZED,
        ALLOC + LOAD + "%b = arith.trunci %x : i32 to i1\nscf.if %b {\n}\n" + FREE,
    ),
    "uninitialized memory left in an argument": (
        FaultKind.UNINITIALIZED,
        ALLOC + f"memref.copy %m, %a : {M} to {M}\n" + FREE,
    ),
    "write to a constant": (FaultKind.READ_ONLY, f"%m = memref.get_global @table : {M}\n" + STORE),
    "write to a read-only argument": (FaultKind.READ_ONLY, f"memref.copy %a, %fixed : {M} to {M}"),
    "overlapping copy": (FaultKind.OVERLAPPING_COPY, halves(0, 1)),
    "false offset": (
        FaultKind.WRONG_TYPE,
        f"""%v = memref.subview %a[%c1] [2] [1] : {M} to {STRIDED.format("?")}
            %w = memref.cast %v : {STRIDED.format("?")} to memref<2xi32>""",
    ),
    "false size": (
        FaultKind.WRONG_TYPE,
        f"%d = memref.alloca(%c1) : memref<?xi32>\n%m = memref.cast %d : memref<?xi32> to {M}",
    ),
    "assertion": (FaultKind.ASSERTION, '%no = arith.constant false\ncf.assert %no, "never"'),
}

HARMLESS = {
    "copy between disjoint views": halves(0, 2),
    "copy onto itself": halves(1, 1),
    "unused uninitialized value": ALLOC + LOAD + "%y = arith.addi %x, %one : i32\n" + FREE,
    "size of a freed buffer": ALLOC + FREE + f"%n = memref.dim %m, %c0 : {M}",
    "vector padded past the end": f"%v = vector.transfer_read %a[%c1], %one : {M}, vector<4xi32>",
    "free through a view": ALLOC
    + f"%v = memref.cast %m : {M} to memref<?xi32>\nmemref.dealloc %v : memref<?xi32>",
}


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_caught(name: str):
    kind, body = FAULTS[name]
    assert fault_of(body).kind is kind


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless_program_passes(name: str):
    assert check_buffers(program(HARMLESS[name])).undefined == 0


def test_message_tells_the_op_the_allocation_and_the_free():
    assert str(fault_of(ALLOC + FREE + LOAD)).splitlines() == [
        "use after free: %x = 'memref.load' in @main (f.mlir:12:1) "
        "reads a buffer that no longer exists",
        "  16 bytes allocated by %m = 'memref.alloc' in @main (f.mlir:10:1)",
        "  freed by 'memref.dealloc' in @main (f.mlir:11:1)",
    ]


def test_result_computed_from_uninitialized_memory_names_the_allocation():
    fault = fault_of(ALLOC + LOAD + "%y = arith.addi %x, %one : i32\n" + FREE, "%y : i32")
    assert fault.kind is FaultKind.UNINITIALIZED
    assert "'memref.alloc' in @main (f.mlir:10:1)" in str(fault)


def test_partly_written_result_names_the_first_missing_element():
    assert "element [1] of result 0" in str(fault_of(ALLOC + STORE, f"%m : {M}"))


@pytest.mark.parametrize("body", [ALLOC + FREE, f"%m = memref.alloca() : {M}"])
def test_returned_buffer_must_exist(body: str):
    assert fault_of(body, f"%m : {M}").kind is FaultKind.USE_AFTER_FREE


@pytest.mark.parametrize("loop", PARALLEL_LOOPS)
@pytest.mark.parametrize(
    "body",
    [
        f"memref.store %one, %a[%c0] : {M}",
        f"%x = memref.load %a[%c1] : {M}\nmemref.store %x, %a[%i] : {M}",
        f"%m = memref.get_global @state : {M}\n{STORE}",
    ],
)
def test_iterations_that_share_memory_race(loop: str, body: str):
    assert fault_of(f"{loop} {{\n{body}\n}}").kind is FaultKind.RACE


@pytest.mark.parametrize("loop", PARALLEL_LOOPS)
def test_iterations_may_share_reads_and_atomics_and_have_their_own_buffers(loop: str):
    body = f"""%sum = memref.alloca() : memref<i32>
      memref.store %one, %sum[] : memref<i32>
      {loop} {{
        {ALLOC} {STORE} {FREE}
        %x = memref.load %fixed[%c0] : {M}
        memref.store %x, %a[%i] : {M}
        %old = memref.atomic_rmw addi %one, %sum[] : (i32, memref<i32>) -> i32
      }}
      %total = memref.load %sum[] : memref<i32>"""
    assert check_buffers(program(body, "%total : i32")).after.results == (5,)


def test_overlapping_parallel_inserts_race():
    body = """%t = tensor.splat %one : tensor<4xi32>
      %r = scf.forall (%i) in (2) shared_outs(%o = %t) -> (tensor<4xi32>) {
        %s = tensor.splat %one : tensor<2xi32>
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %s into %o[%i] [2] [1] : tensor<2xi32> into tensor<4xi32>
        }
      }"""
    assert fault_of(body).kind is FaultKind.RACE
