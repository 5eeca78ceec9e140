"""Unranked tensors, unusual constants, tensors over buffers, and very wide branches."""

import pytest

from tensor_programs import ONE_SHOT, costs, expand, main, transformed
from xdsl_bufferization.tools.check_buffers import check_buffers

UNRANKED = "tensor<*xf32>"


@pytest.mark.parametrize("pipeline", [ONE_SHOT, "bufferize"])
def test_a_constant_is_copied_for_a_callee_that_writes_it_without_a_rank(pipeline):
    callee = f"""func.func @set(%a: {UNRANKED}, %x: f32, %i: index) -> f32 {{
        %r = tensor.cast %a : {UNRANKED} to T?\n%w = tensor.insert %x into %r[%i] : T?
        %z = arith.constant 0 : index\n%e = tensor.extract %w[%z] : T?\nreturn %e : f32 }}"""
    body = f"""%k = arith.constant dense<[1.0, 2.0]> : T2\n%u = tensor.cast %k : T2 to {UNRANKED}
        %e = call @set(%u, %x, %c1) : ({UNRANKED}, f32, index) -> f32\nreturn %e : f32"""
    assert costs(main("%x: f32", "f32", body, callee), "5.0", pipeline) == (1, 8)


def test_a_slice_loses_its_rank_and_gets_it_back_without_a_copy():
    body = f"""%s = tensor.extract_slice %t[1] [2] [2] : T8 to T2
        %u = tensor.cast %s : T2 to {UNRANKED}\n%r = tensor.cast %u : {UNRANKED} to T?
        %e = tensor.extract %r[%c1] : T?\nreturn %e : f32"""
    assert costs(main("%t: T8", "f32", body), "_") == (0, 0)


def test_an_unsigned_splat_is_copied():
    body = """%k = arith.constant dense<200> : tensor<4xui8>
        %u = tensor.insert %x into %k[%c1] : tensor<4xui8>\nreturn %u : tensor<4xui8>"""
    assert costs(main("%x: ui8", "tensor<4xui8>", body), "3") == (1, 4)


def test_tensors_in_unreachable_blocks_alone_do_not_stay():
    text = expand("func.func @f() { return\n^dead: %e = tensor.empty() : T4\nreturn }")
    assert "tensor" not in transformed(text, ONE_SHOT)


def test_a_part_of_a_buffer_is_materialized_over_itself_through_a_temporary():
    part = "memref<4xf32, strided<[1], offset: 2>>"
    body = f"""%t = bufferization.to_tensor %m restrict : M8 to T8
        %s = tensor.extract_slice %t[0] [4] [1] : T8 to T4
        %d = memref.subview %m[2] [4] [1] : M8 to {part}
        bufferization.materialize_in_destination %s in writable %d : (T4, {part}) -> ()
        return"""
    assert costs(main("%m: M8", "", body), "_") == (1, 32)


def test_a_returned_slice_with_no_rank_can_be_reshaped():
    callee = f"""func.func private @even(%a: T4) -> {UNRANKED} {{
        %s = tensor.extract_slice %a[0] [2] [2] : T4 to T2
        %u = tensor.cast %s : T2 to {UNRANKED}\nreturn %u : {UNRANKED} }}"""
    body = f"""%u = call @even(%t) : (T4) -> {UNRANKED}
        %s = arith.constant dense<[1, 2]> : tensor<2xindex>
        %r = tensor.reshape %u(%s) : ({UNRANKED}, tensor<2xindex>) -> T1x2\nreturn %r : T1x2"""
    # The second allocation holds the sizes, which only the running program knows.
    assert costs(main("%t: T4", "T1x2", body, callee), "_") == (2, 8)


def test_a_returned_tensor_outlasts_the_stack():
    body = """%m = memref.alloca() : M4\nlinalg.fill ins(%x : f32) outs(%m : M4)
        %t = bufferization.to_tensor %m restrict : M4 to T4\nreturn %t : T4"""
    assert costs(main("%x: f32", "T4", body), "7.0") == (1, 16)


def test_a_buffer_from_a_public_callee_outlasts_an_update_by_the_caller():
    callee = """func.func @expose(%t: T4) -> memref<4xf32, strided<[?], offset: ?>> {
        %m = bufferization.to_buffer %t read_only : T4 to memref<4xf32, strided<[?], offset: ?>>
        return %m : memref<4xf32, strided<[?], offset: ?>> }"""
    body = """%m = call @expose(%t) : (T4) -> memref<4xf32, strided<[?], offset: ?>>
        %u = tensor.insert %x into %t[%c0] : T4
        %e = memref.load %m[%c0] : memref<4xf32, strided<[?], offset: ?>>
        return %u, %e : T4, f32"""
    assert costs(main("%t: T4, %x: f32", "T4, f32", body, callee), "_, 7.0") == (1, 16)


def test_a_returned_tensor_outlasts_a_store_by_the_caller():
    callee = """func.func @load(%m: M4) -> T4 {
        %t = bufferization.to_tensor %m : M4 to T4\nreturn %t : T4 }"""
    body = """%t = call @load(%m) : (M4) -> T4\nmemref.store %x, %m[%c0] : M4
        %e = tensor.extract %t[%c0] : T4\nreturn %e : f32"""
    assert costs(main("%m: M4, %x: f32", "f32", body, callee), "_, 7.0") == (1, 16)


def test_a_forall_that_inserts_the_whole_works_in_its_output():
    body = """%u = scf.forall (%i) in (1) shared_outs(%o = %t) -> T4 {
          %f = linalg.fill ins(%x : f32) outs(%o : T4) -> T4
          scf.forall.in_parallel { tensor.parallel_insert_slice %f into %o[0] [4] [1] : T4 into T4 }
        }\nreturn %u : T4"""
    assert costs(main("%t: T4, %x: f32", "T4", body), "_, 7.0") == (0, 0)


def test_a_loop_that_reshapes_back_keeps_its_dynamic_shape():
    body = """%u = scf.for %i = %c0 to %c2 step %c1 iter_args(%a = %t) -> T?x2 {
          %flat = tensor.collapse_shape %a [[0, 1]] : T?x2 into T?
          %w = tensor.insert %x into %flat[%i] : T?\n%n = tensor.dim %a, %c0 : T?x2
          %b = tensor.expand_shape %w [[0, 1]] output_shape [%n, 2] : T? into T?x2
          scf.yield %b : T?x2 }\nreturn %u : T?x2"""
    text = main("%t: T?x2, %x: f32", "T?x2", body)
    options = "bufferize-function-boundaries function-boundary-type-conversion="
    assert costs(text, "4x2, 7.0", f"one-shot-bufferize{{{options}identity-layout-map}}") == (0, 0)
    assert costs(text, "4x2, 7.0", f"one-shot-bufferize{{{options}infer-layout-map}}") == (2, 128)


def update(i):
    return f"%w{i} = tensor.insert %x into %t[%c{i % 4}] : T4\n"


def index_switch(first=""):
    cases = [f"case {i} {{ {update(i)} scf.yield %w{i} : T4 }}" for i in range(1, 100)]
    return f"""%u = scf.index_switch %k -> T4 case 0 {{ {update(0)} {first} scf.yield %w0 : T4 }}
        {" ".join(cases)} default {{ scf.yield %t : T4 }}\n"""


def cf_switch():
    targets = ", ".join(f"{i}: ^case{i}" for i in range(100))
    cases = [f"^case{i}: {update(i)} cf.br ^end(%w{i} : T4)\n" for i in range(100)]
    return f"""%n = arith.index_cast %k : index to i32
        cf.switch %n : i32, [default: ^end(%t : T4), {targets}]\n{"".join(cases)} ^end(%u: T4):\n"""


@pytest.mark.parametrize("switch", [index_switch(), cf_switch()], ids=["scf", "cf"])
def test_reads_in_the_other_cases_of_a_wide_switch_force_no_copy(switch):
    text = main("%t: T4, %x: f32, %k: index", "T4", f"{switch} return %u : T4")
    assert "memref.copy" not in transformed(text, ONE_SHOT)
    assert costs(text, "_, 7.0, 0") == (0, 0)


@pytest.mark.parametrize("within", [True, False])
def test_a_read_within_or_after_a_wide_switch_still_counts(within):
    read = "%e = tensor.extract %t[%k] : T4\n"
    if within:
        body = index_switch(f"{read} memref.store %e, %m[%c0] : M4\n")
    else:
        body = f"{index_switch()} {read} memref.store %e, %m[%c0] : M4\n"
    text = main("%t: T4, %x: f32, %k: index, %m: M4", "T4", f"{body} return %u : T4")
    assert costs(text, "_, 7.0, 0, _") == (1, 16)


@pytest.mark.parametrize(
    "user",
    [
        """scf.forall (%k) in (1) shared_outs(%a = %t) -> T4 { scf.forall.in_parallel {
            tensor.parallel_insert_slice %f into %a[0] [4] [1] : T4 into T4 } }""",
        """vector.mask %m { vector.transfer_write %v, %f[%c0] : vector<4xf32>, T4 }
            : vector<4xi1> -> T4""",
    ],
    ids=["in_parallel", "mask"],
)
def test_no_conversion_is_put_in_a_region_that_takes_one_kind_of_op(user):
    body = f"""%m = vector.create_mask %c2 : vector<4xi1>
        %v = arith.constant dense<3.0> : vector<4xf32>
        %f = linalg.fill ins(%x : f32) outs(%t : T4) -> T4\n%u = {user}\nreturn %u : T4"""
    text = main("%t: T4, %x: f32", "T4", body)
    assert costs(text, "_, 1", "one-shot-bufferize{dialect-filter=linalg}") == (1, 0)


def test_a_transfer_that_starts_out_of_bounds_replaces_nothing():
    body = """%v = arith.constant dense<3.0> : vector<4xf32>\n%far = arith.constant 10 : index
        %u = vector.transfer_write %v, %t[%far] : vector<4xf32>, T8\nreturn %u : T8"""
    assert costs(main("%t: T8 READONLY", "T8", body), "_", "bufferize") == (1, 32)


def test_a_slice_with_a_stride_of_zero_is_not_updated_where_it_lies():
    body = """%s = tensor.extract_slice %t[1] [4] [0] : T8 to T4
        %u = tensor.insert %x into %s[%c1] : T4\nreturn %u : T4"""
    text = main("%t: T8, %x: f32", "T4", body)
    assert costs(text, "_, 1") == (1, 16)


@pytest.mark.parametrize("pipeline", [ONE_SHOT, "bufferize"])
def test_a_tensor_from_a_global_outlasts_a_store_by_a_callee(pipeline):
    others = """memref.global "private" @g : M2 = dense<[1.0, 2.0]>
        func.func private @set(%x: f32, %i: index) {
          %m = memref.get_global @g : M2\nmemref.store %x, %m[%i] : M2\nreturn }"""
    body = """%m = memref.get_global @g : M2\n%t = bufferization.to_tensor %m : M2 to T2
        call @set(%x, %c0) : (f32, index) -> ()
        %r = tensor.extract %t[%c0] : T2\nreturn %r : f32"""
    assert costs(main("%x: f32", "f32", body, others), "7", pipeline) == (1, 8)


@pytest.mark.parametrize("pipeline", [ONE_SHOT, "bufferize", "bufferize{arena}"])
def test_a_tensor_whose_rank_is_known_only_at_run_time_is_copied(pipeline):
    others = """func.func private @set(%a: tensor<*xf32>, %x: f32, %i: index) -> f32 {
          %t = tensor.cast %a : tensor<*xf32> to T2x2
          %u = tensor.insert %x into %t[%i, %i] : T2x2
          %r = tensor.extract %u[%i, %i] : T2x2\nreturn %r : f32 }
        func.func @lend(%a: tensor<*xf32> READONLY, %x: f32, %i: index) -> f32 {
          %r = call @set(%a, %x, %i) : (tensor<*xf32>, f32, index) -> f32\nreturn %r : f32 }"""
    body = """%a = tensor.cast %t : T2x2 to tensor<*xf32>
        %r = call @lend(%a, %x, %c1) : (tensor<*xf32>, f32, index) -> f32\nreturn %r : f32"""
    text = main("%t: T2x2 READONLY, %x: f32", "f32", body, others)
    assert costs(text, "_, 7", pipeline)[1] == 16


def test_an_insertion_into_a_tensor_with_no_elements_and_a_dynamic_size():
    body = """%e = tensor.empty() : T0x1
        %r = tensor.insert_slice %e into %t[0, 1] [0, 1] [1, 1] : T0x1 into T0x?
        return %r : T0x?"""
    # Without `costs`: MLIR 22 refuses any slice of a dimension of size 0, here in the source too.
    text = main("%t: T0x? READONLY", "T0x?", body)
    assert check_buffers(text, "bufferize", args="0x3").after.copied == 0


def test_a_loop_reshapes_a_slice_that_is_the_whole_of_its_source():
    body = """%s = tensor.extract_slice %t[0] [8] [1] : T8 to T8
        %shape = arith.constant dense<8> : tensor<1xindex>
        %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%a = %s) -> T8 {
          %b = tensor.reshape %a(%shape) : (T8, tensor<1xindex>) -> T8\nscf.yield %b : T8 }
        %e = tensor.extract %r[%c3] : T8\nreturn %e : f32"""
    assert costs(main("%t: T8", "f32", body), "_", "bufferize") == (0, 0)
