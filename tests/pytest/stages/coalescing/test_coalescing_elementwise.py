"""An elementwise op writes over an input that dies there."""

import pytest

from coalescing_programs import coalesced

START = "new %a\n mix %in %a\n"


def test_chain_needs_one_buffer():
    body = f"{START} new %b\n step %a %b\n new %c\n step %b %c\n return %c : M"
    assert coalesced(body, "-> M") == (1, 0)


def test_chain_is_built_in_its_out_parameter():
    assert coalesced(f"{START} new %b\n step %a %b\n step %b %out") == (0, 0)


@pytest.mark.parametrize(
    "rest",
    ["mix %a %b", "step %a %b\n mix %a %out"],
    ids=["not elementwise", "input is read later"],
)
def test_input_must_stay(rest: str):
    assert coalesced(f"{START} new %b\n {rest}\n return %b : M", "-> M") == (2, 0)


def test_argument_is_no_scratch():
    assert coalesced("new %b\n step %in %b\n mix %b %out") == (1, 0)


def test_input_is_read_again_in_the_next_iteration():
    body = f"{START} scf.for %i = %c0 to %n step %c1 {{\n new %b\n step %a %b\n mix %b %out\n }}"
    assert coalesced(body) == (6, 0)


def test_through_a_reshape():
    flat = "memref<16xi32>"
    body = f"""{START}
        %flat = memref.collapse_shape %a [[0, 1]] : M into {flat}
        %b = memref.alloc() : {flat}
        linalg.add ins(%flat, %flat : {flat}, {flat}) outs(%b : {flat})
        return %b : {flat}"""
    assert coalesced(body, f"-> {flat}") == (1, 0)


def test_one_of_two_outputs():
    same = "affine_map<(i, j) -> (i, j)>"
    body = f"""{START}
        new %b
        new %c
        linalg.generic {{indexing_maps = [{same}, {same}, {same}],
                         iterator_types = ["parallel", "parallel"]}}
            ins(%a : M) outs(%b, %c : M, M) {{
        ^bb0(%x: i32, %y: i32, %z: i32):
          %sum = arith.addi %x, %one : i32
          linalg.yield %sum, %x : i32, i32
        }}
        return %b, %c : M, M"""
    assert coalesced(body, "-> (M, M)") == (2, 0)


@pytest.mark.parametrize(
    ("callee", "allocs"),
    [("step %x %y", 1), ("mix %x %y", 2), ("step %x %y\n step %x %y", 2)],
    ids=["elementwise", "not elementwise", "reads again"],
)
def test_across_a_call(callee: str, allocs: int):
    others = f"func.func private @f(%x: M, %y: M) {{\n {callee}\n return }}"
    body = f"{START} new %b\n func.call @f(%a, %b) : (M, M) -> ()\n return %b : M"
    assert coalesced(body, "-> M", others) == (allocs, 0)
