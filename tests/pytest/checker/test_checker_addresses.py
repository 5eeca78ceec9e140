"""A buffer is more than its size: it has an alignment and a layout, and may overlap itself."""

import pytest

from checker_programs import main, verdict
from xdsl_bufferization.checker import FaultKind
from xdsl_bufferization.tools.check_buffers import check_buffers

M, V = "memref<16xi32>", "vector<4xi32>"
MISALIGNED, RACE, WRONG_TYPE = FaultKind.MISALIGNED, FaultKind.RACE, FaultKind.WRONG_TYPE
PRELUDE = f"""%c4 = arith.constant 4 : index
  %v = vector.broadcast %one : i32 to {V}
  %all = arith.constant dense<true> : vector<4xi1>
"""


def on_stack(alignment: int) -> str:
    return f"%m = memref.alloca() {{alignment = {alignment}}} : {M}\n"


def aligned_store(alignment: int, index: str = "%c0", buffer: str = "%m") -> str:
    return f"vector.store %v, {buffer}[{index}] {{alignment = {alignment}}} : {M}, {V}\n"


HEAP, FREE = f"%m = memref.alloc() : {M}\n", f"memref.dealloc %m : {M}\n"
BYTES = "%b = memref.alloca() {alignment = 8} : memref<128xi8>\n"
ALIGNMENT = {
    "as allocated": (None, on_stack(64) + aligned_store(64)),
    "more than allocated": (MISALIGNED, on_stack(32) + aligned_store(64)),
    "at a multiple": (None, on_stack(64) + aligned_store(16, "%c4")),
    "at another place": (MISALIGNED, on_stack(64) + aligned_store(32, "%c4")),
    "as malloc gives": (None, HEAP + aligned_store(16) + FREE),
    "more than malloc gives": (MISALIGNED, HEAP + aligned_store(32) + FREE),
    "a plain stack buffer": (MISALIGNED, f"%m = memref.alloca() : {M}\n" + aligned_store(16)),
    "a scalar store": (
        MISALIGNED,
        on_stack(64) + f"memref.store %one, %m[%c1] {{alignment = 8}} : {M}",
    ),
    "a scalar load": (
        MISALIGNED,
        on_stack(64) + f"%x = memref.load %m[%c1] {{alignment = 8}} : {M}",
    ),
    "a masked store": (
        MISALIGNED,
        on_stack(64)
        + f"vector.maskedstore %m[%c1], %all, %v {{alignment = 16}} : {M}, vector<4xi1>, {V}",
    ),
    "an assumption": (MISALIGNED, on_stack(16) + f"%n = memref.assume_alignment %m, 64 : {M}"),
    "an assumption about a subview": (
        MISALIGNED,
        on_stack(64)
        + f"""%s = memref.subview %m[1] [2] [1] : {M} to memref<2xi32, strided<[1], offset: 1>>
          %n = memref.assume_alignment %s, 16 : memref<2xi32, strided<[1], offset: 1>>""",
    ),
    "an assumption about an argument": (None, f"%n = memref.assume_alignment %a, 128 : {M}"),
    "a global": (None, f"%m = memref.get_global @aligned : {M}\n" + aligned_store(64)),
    "a view between elements": (
        MISALIGNED,
        BYTES + f"%m = memref.view %b[%c2][] : memref<128xi8> to {M}",
    ),
    "a view of vectors": (
        MISALIGNED,
        BYTES + f"%m = memref.view %b[%c0][] : memref<128xi8> to memref<2x{V}>",
    ),
    "a parameter": (MISALIGNED, on_stack(16) + f"func.call @wants_32(%m) : ({M}) -> ()"),
}


@pytest.mark.parametrize("name", ALIGNMENT)
def test_alignment(name: str):
    expected, body = ALIGNMENT[name]
    symbols = f"""memref.global "private" @aligned : {M} = dense<0> {{alignment = 64}}
      func.func private @wants_32(%m: {M} {{llvm.align = 32}}) {{ return }}\n"""
    assert verdict(symbols + main(f"%a: {M}", PRELUDE + body)) is expected


def test_an_argument_is_only_as_aligned_as_the_source_needed():
    def storing(alignment: int) -> str:
        return main(f"%a: {M}", PRELUDE + aligned_store(alignment, buffer="%a"))

    assert verdict(storing(32), storing(32)) is None
    assert verdict(storing(32), storing(64)) is MISALIGNED


def view(name: str, offset: int, stride: int) -> tuple[str, str]:
    """Four elements of %a, and their type."""
    type_ = f"memref<4xi32, strided<[{stride}], offset: {offset}>>"
    lists = f"offset: [{offset}], sizes: [4], strides: [{stride}]"
    return f"%{name} = memref.reinterpret_cast %a to {lists} : {M} to {type_}\n", type_


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ((0, 1), (0, 1), None),
        ((0, 2), (1, 2), None),
        ((8, 0), (0, 0), None),
        ((0, 0), (0, 0), RACE),
        ((8, 1), (0, 0), RACE),
        ((1, 1), (0, 1), RACE),
        ((3, -1), (0, 1), RACE),
    ],
)
def test_parallel_iterations_of_linalg_need_their_own_elements(source, target, expected):
    (make_in, type_in), (make_out, type_out) = view("in", *source), view("out", *target)
    add = f"linalg.add ins(%in, %in : {type_in}, {type_in}) outs(%out : {type_out})"
    assert verdict(main(f"%a: {M}", make_in + make_out + add)) is expected


def test_a_fill_may_write_one_element_many_times():
    make, type_ = view("out", 0, 0)
    assert (
        verdict(main(f"%a: {M}", f"{make} linalg.fill ins(%one : i32) outs(%out : {type_})"))
        is None
    )


def test_a_copy_into_overlapping_rows_is_a_race_unless_the_source_had_one():
    rows = "memref<4x4xf32, strided<[2, 1]>>"
    parameters = f"%a: memref<4x4xf32>, %b: {rows}"
    copying = main(parameters, f"memref.copy %a, %b : memref<4x4xf32> to {rows}")
    assert verdict(copying) is RACE
    assert verdict(copying, copying) is None


@pytest.mark.parametrize(("writes", "expected"), [(True, RACE), (False, None)])
def test_a_noalias_parameter_is_not_written_under_another_name(writes: bool, expected):
    second = f"memref.store %x, %q[%i] : {M}" if writes else f"%y = memref.load %q[%i] : {M}"
    callee = f"""func.func private @f(%p: {M} {{llvm.noalias}}, %q: {M}, %i: index) {{
      %x = memref.load %p[%i] : {M}
      {second}
      return
    }}\n"""
    call = f"func.call @f(%a, %a, %c0) : ({M}, {M}, index) -> ()"
    assert verdict(callee + main(f"%a: {M}", call)) is expected


TILED = "memref<4x4xi32, affine_map<(i, j) -> (i floordiv 2, j floordiv 2, i mod 2, j mod 2)>>"


@pytest.mark.parametrize(
    ("type_", "symbols", "peak"),
    [
        (TILED, "", 64),
        ("memref<4x4xi32, affine_map<(i, j) -> (j, i)>>", "", 64),
        ("memref<4x4xi32, affine_map<(i, j) -> (i * 8 + j + 1)>>", "", 4 * 29),
        ("memref<4x4xi32, affine_map<(i, j)[s] -> (i * 4 + j + s)>>", "[%c2]", 4 * 18),
        ("memref<4x4xi32, affine_map<(i, j)[s, t] -> (i * 8 + j * s + t)>>", "[%c2, %c1]", 4 * 32),
        ("memref<4x4xi32, strided<[-4, 1], offset: 12>>", "", 64),
    ],
)
def test_a_buffer_of_any_layout_keeps_its_elements(type_: str, symbols: str, peak: int):
    body = f"""%m = memref.alloca(){symbols} : {type_}
      memref.copy %a, %m : {type_} to {type_}
      linalg.add ins(%m, %a : {type_}, {type_}) outs(%m : {type_})
      %x = memref.load %m[%c1, %c2] : {type_}
      %t = bufferization.to_tensor %m : {type_} to tensor<4x4xi32>"""
    report = check_buffers(main(f"%a: {type_}", body, "%t, %x : tensor<4x4xi32>, i32"))
    doubled = 2 * report.inputs[0]
    assert report.after.results[0].tolist() == doubled.tolist()
    assert (report.after.results[1], report.after.peak) == (doubled[1, 2], peak)


def test_a_layout_with_a_symbol_has_the_strides_of_its_map():
    shifted, any_ = "memref<4xi32, affine_map<(i)[s] -> (i * 2 + s)>>", "strided<[?], offset: ?>"
    body = f"""%m = memref.alloca()[%c1] : {shifted}
      %any = memref.cast %m : {shifted} to memref<4xi32, {any_}>
      %base, %offset, %size, %stride = memref.extract_strided_metadata %any
        : memref<4xi32, {any_}> -> memref<i32>, index, index, index"""
    assert check_buffers(main("", body, "%offset, %stride : index, index")).after.results == (1, 2)


@pytest.mark.parametrize("back", ["memref<4x4xi32>", TILED])
def test_an_unranked_memref_does_not_lose_its_layout(back: str):
    body = f"""%u = memref.cast %a : {TILED} to memref<*xi32>
      %m = memref.cast %u : memref<*xi32> to {back}"""
    assert verdict(main(f"%a: {TILED}", body)) is (None if back == TILED else WRONG_TYPE)


def test_a_tensor_argument_may_come_with_gaps():
    any_ = "memref<4xi32, strided<[?], offset: ?>>"
    before = main("%t: tensor<4xi32>", "%x = tensor.extract %t[%c1] : tensor<4xi32>", "%x : i32")
    careless = (
        f"%m = memref.cast %t : {any_} to memref<4xi32>\n%x = memref.load %m[%c1] : memref<4xi32>"
    )
    careful = f"%x = memref.load %t[%c1] : {any_}"
    assert verdict(before, main(f"%t: {any_}", careful, "%x : i32")) is None
    assert verdict(before, main(f"%t: {any_}", careless, "%x : i32")) is WRONG_TYPE


@pytest.mark.parametrize(
    "loop",
    [
        "scf.for %i = %c0 to %c2 step %c1",
        "affine.for %i = 0 to 2",
        "scf.forall (%i) in (1)",
        "scf.parallel (%i) = (%c0) to (%c1) step (%c1)",
    ],
)
def test_a_stack_buffer_dies_with_its_iteration(loop: str):
    body = f"""%holder = memref.alloca() : memref<{M}>
      {loop} {{
        %s = memref.alloca() : {M}
        memref.store %s, %holder[] : memref<{M}>
      }}
      %m = memref.load %holder[] : memref<{M}>
      memref.store %one, %m[%c0] : {M}"""
    assert verdict(main("", body)) is FaultKind.USE_AFTER_FREE


POINTER = f"""%m = memref.alloc() : {M}
  %address = memref.extract_aligned_pointer_as_index %m : {M} -> index
  %bits = arith.index_cast %address : index to i64
  %p = llvm.inttoptr %bits : i64 to !llvm.ptr
"""


def test_a_pointer_reaches_its_buffer_while_that_lives():
    store = f"""%q = llvm.getelementptr %p[2] : (!llvm.ptr) -> !llvm.ptr, i32
      llvm.store %one, %q : i32, !llvm.ptr
      %x = memref.load %m[%c2] : {M}\n"""
    assert check_buffers(main("", POINTER + store + FREE, "%x : i32")).after.results == (1,)
    assert verdict(main("", POINTER + FREE + store)) is FaultKind.USE_AFTER_FREE


def test_an_address_is_not_compared_and_keeps_its_buffer_reachable():
    returned = "%p, %one : !llvm.ptr, i32"
    before = main("", POINTER, returned)
    assert verdict(before) is None
    assert verdict(before, main("", f"%s = memref.alloca() : {M}\n{POINTER}", returned)) is None
