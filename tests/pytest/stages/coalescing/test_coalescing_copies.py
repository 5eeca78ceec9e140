"""A value is computed where it is going, unless something needs that place in the meantime."""

import pytest

from coalescing_programs import coalesced

INNER = "memref<4x4xi32, strided<[6, 1], offset: 7>>"
PAD = f"""
    %pad = memref.alloc() : memref<6x6xi32>
    linalg.fill ins(%one : i32) outs(%pad : memref<6x6xi32>)
    %inner = memref.subview %pad[1, 1] [4, 4] [1, 1] : memref<6x6xi32> to {INNER}
    memref.copy %a, %inner : M to {INNER}
"""
PADDED = "-> memref<6x6xi32>"
RETURN_PAD = "return %pad : memref<6x6xi32>"


def test_out_parameter():
    assert coalesced("new %a\n mix %in %a\n copy %a %out") == (0, 0)


@pytest.mark.parametrize(
    ("between", "costs"),
    [("step %out %in", (1, 64)), ("fill %in", (0, 0))],
    ids=["target is read", "another buffer is written"],
)
def test_op_between_producer_and_copy(between: str, costs: tuple[int, int]):
    assert coalesced(f"new %a\n mix %in %a\n {between}\n copy %a %out") == costs


@pytest.mark.parametrize(("producer", "costs"), [("step", (0, 0)), ("mix", (1, 64))])
def test_producer_reads_the_target(producer: str, costs: tuple[int, int]):
    assert coalesced(f"new %a\n {producer} %out %a\n copy %a %out") == costs


def test_pad_and_its_fill_move_up():
    assert coalesced(f"new %a\n mix %in %a {PAD} {RETURN_PAD}", PADDED) == (1, 0)


def test_source_is_read_after_the_copy():
    assert coalesced(f"new %a\n mix %in %a {PAD} mix %a %out\n {RETURN_PAD}", PADDED) == (1, 0)


@pytest.mark.parametrize(
    "write", ["step %a %a", "memref.store %one, %pad[%c1, %c1] : memref<6x6xi32>"]
)
def test_a_side_is_written_while_both_live(write: str):
    body = f"new %a\n mix %in %a {PAD} {write}\n mix %a %out\n {RETURN_PAD}"
    assert coalesced(body, PADDED) == (2, 64)


def test_border_is_written_while_both_live():
    write = "memref.store %one, %pad[%c0, %c1] : memref<6x6xi32>"
    body = f"new %a\n mix %in %a {PAD} {write}\n mix %a %out\n {RETURN_PAD}"
    assert coalesced(body, PADDED) == (1, 0)


def test_source_is_flattened_so_it_must_stay_contiguous():
    body = f"""
        new %a
        %flat = memref.collapse_shape %a [[0, 1]] : M into memref<16xi32>
        linalg.fill ins(%one : i32) outs(%flat : memref<16xi32>)
        {PAD} {RETURN_PAD}"""
    assert coalesced(body, PADDED) == (2, 64)


@pytest.mark.parametrize(("visibility", "costs"), [("private", (1, 0)), ("", (2, 64))])
def test_source_is_made_by_a_function(visibility: str, costs: tuple[int, int]):
    callees = f"""
        func.func {visibility} @inner(%x: M, %y: M) {{\n mix %x %y\n return }}
        func.func private @f(%x: M, %y: M) {{
          func.call @inner(%x, %y) : (M, M) -> ()
          return
        }}"""
    calls = "func.call @f(%in, %out) : (M, M) -> ()\n func.call @f(%out, %a) : (M, M) -> ()"
    assert coalesced(f"new %a\n {calls} {PAD} {RETURN_PAD}", PADDED, callees) == costs


@pytest.mark.parametrize(("first", "allocs"), [("4x4", 1), ("8x8", 2)])
def test_chain_moves_into_the_pad_unless_that_raises_the_peak(first: str, allocs: int):
    old = f"memref<{first}xi32>"
    body = f"""
        %old = memref.alloc() : {old}
        linalg.fill ins(%one : i32) outs(%old : {old})
        new %b
        mix %in %b
        %x = memref.load %old[%c0, %c0] : {old}
        memref.store %x, %b[%c0, %c0] : M
        new %a
        step %b %a
        {PAD} {RETURN_PAD}"""
    assert coalesced(body, PADDED) == (1 + allocs, 0)


def test_reshaped_source_goes_into_a_row():
    row = "memref<4xi32, strided<[1], offset: ?>>"
    body = f"""
        %a = memref.alloc() : memref<2x2xi32>
        linalg.fill ins(%one : i32) outs(%a : memref<2x2xi32>)
        %flat = memref.collapse_shape %a [[0, 1]] : memref<2x2xi32> into memref<4xi32>
        %i = arith.minui %n, %c3 : index
        %row = memref.subview %out[%i, 0] [1, 4] [1, 1] : M to {row}
        memref.copy %flat, %row : memref<4xi32> to {row}"""
    assert coalesced(body) == (0, 0)


def test_offset_comes_from_the_source_itself():
    cell = "memref<1xi32, strided<[1], offset: ?>>"
    body = f"""
        %a = memref.alloc() : memref<1xi32>
        memref.store %one, %a[%c0] : memref<1xi32>
        %x = memref.load %a[%c0] : memref<1xi32>
        %i = arith.index_cast %x : i32 to index
        %cell = memref.subview %out[%i, 0] [1, 1] [1, 1] : M to {cell}
        memref.copy %a, %cell : memref<1xi32> to {cell}"""
    assert coalesced(body) == (1, 4)


def test_copy_that_may_not_run():
    assert coalesced("new %a\n mix %in %a\n scf.if %flag {\n copy %a %out\n }") == (1, 64)


def test_tile_of_a_parallel_loop():
    row = "memref<4xi32, strided<[1], offset: ?>>"
    body = f"""
        scf.forall (%i) in (4) {{
          %a = memref.alloc() : memref<4xi32>
          linalg.fill ins(%one : i32) outs(%a : memref<4xi32>)
          %row = memref.subview %out[%i, 0] [1, 4] [1, 1] : M to {row}
          memref.copy %a, %row : memref<4xi32> to {row}
        }}"""
    assert coalesced(body) == (0, 0)


def test_concatenation_of_more_parts_than_one_search_compares():
    count, whole = 80, "memref<320x4xi32>"
    body = [f"new %p{i}\n mix {f'%p{i - 1}' if i else '%in'} %p{i}" for i in range(count)]
    body.append(f"%all = memref.alloc() : {whole}")
    for i in range(count):
        part = f"memref<4x4xi32, strided<[4, 1], offset: {16 * i}>>"
        body.append(f"%s{i} = memref.subview %all[{4 * i}, 0] [4, 4] [1, 1] : {whole} to {part}")
        body.append(f"memref.copy %p{i}, %s{i} : M to {part}")
    body.append(f"return %all : {whole}")
    assert coalesced("\n".join(body), f"-> {whole}", args="_, _, 0") == (1, 0)


def test_arguments_that_may_overlap():
    body = "new %a\n mix %x %a\n copy %a %y"
    callee = f"func.func private @overlapping(%x: M, %y: M) {{\n {body}\n return }}"
    assert coalesced("func.call @overlapping(%in, %in) : (M, M) -> ()", "", callee) == (1, 64)


def test_global_that_a_call_reads():
    others = """memref.global "private" @g : M = dense<2>
        func.func private @read(%y: M) { %g = memref.get_global @g : M
          copy %g %y
          return }"""
    body = """%g = memref.get_global @g : M
        new %a
        mix %in %a
        func.call @read(%out) : (M) -> ()
        copy %a %g"""
    assert coalesced(body, "", others) == (1, 128)


def test_copy_that_is_only_read():
    assert coalesced("new %a\n copy %in %a\n mix %a %out") == (0, 0)


def test_copy_of_an_argument_that_is_written_or_returned():
    assert coalesced("new %a\n copy %in %a\n step %a %a\n mix %a %out") == (1, 64)
    assert coalesced("new %a\n copy %in %a\n return %a : M", "-> M") == (1, 64)


def test_buffer_that_the_program_frees():
    assert coalesced("new %a\n mix %in %a\n copy %a %out\n memref.dealloc %a : M") == (1, 64)


def test_allocation_that_asks_for_more_than_the_usual():
    body = "%a = memref.alloc() {alignment = 4096} : M\n mix %in %a\n copy %a %out"
    assert coalesced(body) == (1, 64)
