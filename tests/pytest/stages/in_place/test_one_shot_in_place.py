"""Which writes are in place, and how little is copied for those that are not."""

import pytest

from tensor_programs import ONE_SHOT, costs, main

READ = "%r = tensor.extract %u[%i] : T8\n"
VECTOR_FILL = "%e = tensor.empty() : T8\n%t = vector.transfer_write %v, %e[%c0] : vector<8xf32>, T8"


def test_a_dead_tensor_is_updated_in_place():
    body = "%u = tensor.insert %x into %t[%i] : T8\n" + READ + "return %r : f32"
    assert costs(main("%t: T8, %x: f32, %i: index", "f32", body), "_, 1, 3") == (0, 0)


def test_a_later_read_of_the_same_element_forces_a_copy():
    body = f"""%u = tensor.insert %x into %t[%i] : T8\n{READ}
        %old = tensor.extract %t[%i] : T8
        return %r, %old : f32, f32"""
    text = main("%t: T8 GIVEN_UP, %x: f32, %i: index", "f32, f32", body)
    assert costs(text, "_, 1, 3") == (1, 32)
    assert costs(text, "_, 1, 3", "bufferize") == (0, 0)


def test_a_later_read_of_a_neighbour_does_not():
    body = f"""%j = arith.addi %i, %c1 : index
        %u = tensor.insert %x into %t[%i] : T8\n{READ}
        %old = tensor.extract %t[%j] : T8
        return %r, %old : f32, f32"""
    assert costs(main("%t: T8, %x: f32, %i: index", "f32, f32", body), "_, 1, 3") == (0, 0)


def test_a_read_is_not_moved_above_the_assertion_that_guards_it():
    body = f"""%u = tensor.insert %x into %t[%c0] : T8
        cf.assert %ok, "out of bounds"\n{READ}
        %old = tensor.extract %t[%i] : T8
        return %r, %old : f32, f32"""
    text = main("%t: T8, %x: f32, %i: index, %ok: i1", "f32, f32", body)
    assert costs(text, "_, 1, 3, true", "bufferize") == (1, 32)


def test_a_read_in_the_other_branch_is_no_conflict():
    body = f"""%v = scf.if %c -> f32 {{
          %u = tensor.insert %x into %t[%c0] : T8\n{READ} scf.yield %r : f32
        }} else {{ %r = tensor.extract %t[%i] : T8\n scf.yield %r : f32 }}
        return %v : f32"""
    assert costs(main("%t: T8, %x: f32, %i: index, %c: i1", "f32", body), "_, 1, 0, true") == (0, 0)


def test_only_the_slice_that_is_read_later_is_copied():
    body = f"""%s = tensor.extract_slice %t[2] [2] [1] : T8 to T2
        %u = tensor.insert %x into %t[%i] : T8\n{READ}
        %old = tensor.extract %s[%c1] : T2
        return %r, %old : f32, f32"""
    assert costs(main("%t: T8, %x: f32, %i: index", "f32, f32", body), "_, 1, 3") == (1, 8)


LOOPS_OVER_T = {
    "for": """%u = scf.for %k = %c0 to %c4 step %c1 iter_args(%a = %t) -> T8 {
        READ\n%b = tensor.insert %y into %a[%k] : T8\nscf.yield %b : T8 }""",
    "forall": """%u = scf.forall (%k) in (4) shared_outs(%a = %t) -> T8 {
        READ\n%own = tensor.extract_slice %a[%k] [1] [1] : T8 to T1
        %b = tensor.insert %y into %own[%c0] : T1
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %b into %a[%k] [1] [1] : T1 into T8 } }""",
    "branches": """cf.br ^loop(%c0, %t : index, T8)
        ^loop(%k: index, %a: T8): READ\n%u = tensor.insert %y into %a[%k] : T8
        %next = arith.addi %k, %c1 : index\n%more = arith.cmpi slt, %next, %c4 : index
        cf.cond_br %more, ^loop(%next, %u : index, T8), ^end\n^end:""",
}


@pytest.mark.parametrize("loop", LOOPS_OVER_T)
@pytest.mark.parametrize(
    "read",
    [
        "%x = tensor.extract %s[%c1] : T2",
        "%v = tensor.extract_slice %s[1] [1] [1] : T2 to T1\n%x = tensor.extract %v[%c0] : T1",
    ],
    ids=["directly", "through a view"],
)
def test_only_the_slice_that_an_updating_loop_reads_is_copied(loop, read):
    loop = LOOPS_OVER_T[loop].replace("READ", f"{read}\n%y = arith.addf %x, %x : f32")
    body = f"%s = tensor.extract_slice %t[1] [2] [1] : T8 to T2\n{loop}\n{READ} return %r : f32"
    text = main("%t: T8 GIVEN_UP, %i: index", "f32", body)
    assert costs(text, "_, 3") == costs(text, "_, 3", "bufferize") == (1, 8)


def test_only_the_slice_that_is_read_after_an_updating_branch_is_copied():
    body = f"""%s = tensor.extract_slice %t[2] [2] [1] : T8 to T2
        %u = scf.if %c -> T8 {{ %b = tensor.insert %x into %t[%i] : T8\nscf.yield %b : T8
        }} else {{ scf.yield %t : T8 }}\n{READ}
        %old = tensor.extract %s[%c1] : T2
        return %r, %old : f32, f32"""
    text = main("%t: T8, %x: f32, %i: index, %c: i1", "f32, f32", body)
    assert costs(text, "_, 1, 3, true") == (1, 8)


def test_a_row_and_a_column_are_less_than_a_dynamic_matrix():
    body = """%row = tensor.extract_slice %t[0, 0] [1, %n] [1, 1] : T?x? to T1x?
        %column = tensor.extract_slice %t[0, 0] [%n, 1] [1, 1] : T?x? to T?x1
        %u = linalg.matmul ins(%column, %row : T?x1, T1x?) outs(%t : T?x?) -> T?x?
        return %u : T?x?"""
    assert costs(main("%t: T?x?, %n: index", "T?x?", body), "5x5, 5") == (2, 40)


def test_a_part_whose_old_value_is_needed_is_still_updated_where_it_lies():
    body = f"""%s = tensor.extract_slice %t[2] [2] [1] : T8 to T2
        %new = linalg.add ins(%s, %s : T2, T2) outs(%s : T2) -> T2
        %u = tensor.insert_slice %new into %t[2] [2] [1] : T2 into T8\n{READ}
        %old = tensor.extract %s[%c1] : T2
        return %r, %old : f32, f32"""
    assert costs(main("%t: T8, %i: index", "f32, f32", body), "_, 3") == (1, 8)


def test_only_the_part_of_an_update_that_is_used_is_copied():
    body = """%u = tensor.insert %x into %t[%i] : T8
        %s = tensor.extract_slice %u[2] [2] [1] : T8 to T2
        %r = tensor.extract %s[%j] : T2
        return %r : f32"""
    text = main("%t: T8 READONLY, %x: f32, %i: index, %j: index", "f32", body)
    assert costs(text, "_, 1, 3, 0", "bufferize") == (1, 8)


def test_the_part_that_an_insertion_replaces_is_not_copied():
    body = "%u = tensor.insert_slice %s into %t[2] [4] [1] : T4 into T8\nreturn %u : T8"
    assert costs(main("%t: T8 READONLY, %s: T4", "T8", body), "_, _", "bufferize") == (1, 32)


@pytest.mark.parametrize(("offset", "expected"), [(4, (0, 16)), (2, (1, 32))])
def test_slices_are_compared_as_ranges(offset, expected):
    body = f"""%s = tensor.extract_slice %t[0] [4] [1] : T8 to T4
        %u = tensor.insert_slice %s into %t[{offset}] [4] [1] : T4 into T8
        return %u : T8"""
    assert costs(main("%t: T8", "T8", body), "_") == expected


@pytest.mark.parametrize(
    "make",
    [
        "%e = tensor.empty() : T8\n%t = linalg.fill ins(%x : f32) outs(%e : T8) -> T8",
        "%t = tensor.splat %x : T8",
        "%t = arith.constant dense<2.0> : T8",
        f"%v = arith.constant dense<2.0> : vector<8xf32>\n{VECTOR_FILL}",
        f"%v = vector.broadcast %x : f32 to vector<8xf32>\n{VECTOR_FILL}",
    ],
)
def test_a_uniform_tensor_is_made_again(make):
    body = f"""{make}
        %a = tensor.insert %y into %t[%c0] : T8
        %b = tensor.insert %y into %t[%c1] : T8
        return %a, %b : T8, T8"""
    assert costs(main("%x: f32, %y: f32", "T8, T8", body), "2, 5") == (2, 0)


@pytest.mark.parametrize(("lanes", "start"), [(4, "%c0"), (8, "%c1")])
def test_equal_lanes_over_a_part_are_no_fill(lanes, start):
    body = f"""%v = vector.broadcast %x : f32 to vector<{lanes}xf32>
        %a = vector.transfer_write %v, %t[{start}] : vector<{lanes}xf32>, T8
        %b = tensor.insert %x into %a[%c1] : T8
        return %a, %b : T8, T8"""
    assert costs(main("%t: T8, %x: f32", "T8, T8", body), "_, 2") == (1, 32)


def test_a_result_is_not_computed_in_an_argument_and_then_copied():
    body = "%u = linalg.add ins(%a, %a : T8, T8) outs(%t : T8) -> T8\nreturn %u : T8"
    assert costs(main("%a: T8, %t: T8", "T8", body), "_, _", "bufferize") == (1, 0)


def test_a_private_function_updates_a_slice_where_it_lies():
    callee = """func.func private @bump(%s: T4, %x: f32, %i: index) -> T4 {
        %u = tensor.insert %x into %s[%i] : T4\nreturn %u : T4 }"""
    body = f"""%s = tensor.extract_slice %t[%i] [4] [1] : T8 to T4
        %b = func.call @bump(%s, %x, %c0) : (T4, f32, index) -> T4
        %u = tensor.insert_slice %b into %t[%i] [4] [1] : T4 into T8\n{READ} return %r : f32"""
    text = main("%t: T8 GIVEN_UP, %x: f32, %i: index", "f32", body, callee)
    assert costs(text, "_, 1, 3", "bufferize") == costs(text, "_, 1, 3") == (0, 0)


def test_keep_inputs_copies_before_the_first_write():
    body = "%u = tensor.insert %x into %t[%i] : T8\n" + READ + "return %r : f32"
    text = main("%t: T8, %x: f32, %i: index", "f32", body)
    assert costs(text, "_, 1, 3", "bufferize{keep-inputs}") == (1, 32)


SWAP = """%a, %b = scf.for %k = %c0 to %n step %c1 iter_args(%p = %s, %q = %t) -> (T8, T8) {
      %w = tensor.insert %x into %p[%k] : T8
      scf.yield %q, %w : T8, T8 }
    %u = tensor.insert %x into %a[%c4] : T8
    return %u, %b : T8, T8"""


def test_swapped_results_stay_apart():
    assert costs(main("%s: T8, %t: T8, %x: f32, %n: index", "T8, T8", SWAP), "_, _, 9, 3") == (0, 0)


def test_without_the_option_a_loop_copies_back():
    text = main("%s: T8, %t: T8, %x: f32, %n: index", "T8, T8", SWAP)
    pipeline = ONE_SHOT.replace(" allow-return-allocs-from-loops", "")
    assert costs(text, "_, _, 9, 1", pipeline) == (2, 128)


def test_choices_between_unwritten_carried_tensors_may_be_one_buffer():
    body = """%a, %b = scf.while (%p = %t, %q = %t) : (T8, T8) -> (T8, T8) {
          %y, %z = scf.if %c -> (T8, T8) { scf.yield %p, %q : T8, T8 }
                   else { scf.yield %q, %p : T8, T8 }
          scf.condition(%c) %y, %z : T8, T8
        } do { ^bb0(%p: T8, %q: T8): scf.yield %p, %q : T8, T8 }
        %u = tensor.insert %x into %a[%c0] : T8
        return %u, %b : T8, T8"""
    assert costs(main("%t: T8, %x: f32, %c: i1", "T8, T8", body), "_, 9, false") == (1, 32)


@pytest.mark.parametrize(("source", "expected"), [("%k", (0, 0)), ("%next", (1, 48))])
def test_forall_works_in_its_output_only_on_its_own_slice(source, expected):
    body = f"""%u = scf.forall (%k) in (4) shared_outs(%o = %t) -> T8 {{
          %next = arith.addi %k, %c1 : index
          %s = tensor.extract_slice %o[{source}] [1] [1] : T8 to T1
          %d = linalg.add ins(%s, %s : T1, T1) outs(%s : T1) -> T1
          scf.forall.in_parallel {{
            tensor.parallel_insert_slice %d into %o[%k] [1] [1] : T1 into T8 }}
        }}\n{READ} return %r : f32"""
    allocs, copied = costs(main("%t: T8, %i: index", "f32", body), "_, 2")
    assert (min(allocs, 1), copied) == expected
