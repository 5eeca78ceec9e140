"""Nothing is assumed that the types do not give, nor that a task ends with its op."""

import pytest

from tensor_programs import ONE_SHOT, costs, expand, main, transformed
from xdsl_bufferization.ir.errors import BufferizationError

both = pytest.mark.parametrize("pipeline", [ONE_SHOT, "bufferize"])
SLICE = "%s = tensor.extract_slice %t[0] [4] [%step] : T8 to T4\n"
SET_AND_GET = """%u = tensor.insert %x into %v[%c0] : T4\n%r = tensor.extract %u[%one] : T4
    return %r : f32"""
PARAMETERS = "%t: T8 GIVEN_UP, %w: T4 GIVEN_UP, %step: index, %one: index, %c: i1, %x: f32"


@both
@pytest.mark.parametrize(
    "way",
    [
        "%v = tensor.cast %s : T4 to T4",
        "%v = arith.select %c, %s, %w : T4",
        "%v = scf.for %i = %c0 to %one step %c1 iter_args(%a = %w) -> T4 { scf.yield %s : T4 }",
        """%v = scf.for %i = %c0 to %one step %c1 iter_args(%a = %s) -> T4 {
            %n = tensor.insert %x into %a[%c2] : T4\nscf.yield %n : T4 }""",
        "%v = call @every(%t, %step) : (T8, index) -> T4",
    ],
    ids=["direct", "join", "yielded", "carried", "returned"],
)
def test_a_computed_step_may_be_zero(way, pipeline):
    callee = f"func.func private @every(%t: T8, %step: index) -> T4 {{ {SLICE} return %s : T4 }}"
    text = main(PARAMETERS, "f32", f"{SLICE} {way}\n{SET_AND_GET}", callee)
    assert costs(text, "_, _, 0, 1, true, 99", pipeline)[0] >= 1


@both
def test_a_buffer_with_a_computed_stride_is_not_written(pipeline):
    view = "memref<4xf32, strided<[?]>>"
    body = f"""%s = memref.subview %m[0] [4] [%step] : M8 to {view}
        %v = bufferization.to_tensor %s restrict writable : {view} to T4\n{SET_AND_GET}"""
    text = main("%m: M8, %step: index, %one: index, %x: f32", "f32", body)
    assert costs(text, "_, 0, 1, 99", pipeline)[0] == 1


@both
@pytest.mark.parametrize("casts", [1, 2])
def test_an_unranked_slice_with_gaps_is_reshaped(casts, pipeline):
    body = f"""%k = arith.constant dense<3> : tensor<1xindex>
        %s = tensor.extract_slice %t[0, 1] [3, 1] [1, 1] : T3x3 to T3x1
        %u1 = tensor.cast %s : T3x1 to tensor<*xf32>
        %u2 = tensor.cast %u1 : tensor<*xf32> to tensor<*xf32>
        %r = tensor.reshape %u{casts}(%k) : (tensor<*xf32>, tensor<1xindex>) -> T3
        %e = tensor.extract %r[%c1] : T3\nreturn %e : f32"""
    assert costs(main("%t: T3x3", "f32", body), "_", pipeline) == (1, 12)


TILED = "memref<4x4xf32, affine_map<(i, j) -> (i floordiv 2, j floordiv 2, i mod 2, j mod 2)>>"


@both
@pytest.mark.parametrize(
    "use",
    [
        "%u = tensor.insert_slice %row into %t[1, 0] [1, 4] [1, 1] : T4 into T4x4",
        "%u = arith.select %c, %t, %w : T4x4",
        "%u = scf.for %i = %c0 to %c2 step %c1 iter_args(%a = %t) -> T4x4 { scf.yield %a : T4x4 }",
        "%u = call @same(%t) : (T4x4) -> T4x4",
    ],
    ids=["insertion", "join", "loop", "call"],
)
def test_no_view_or_cast_is_taken_of_a_tiled_layout(use, pipeline):
    callee = "func.func private @same(%t: T4x4) -> T4x4 { return %t : T4x4 }"
    body = f"""%t = bufferization.to_tensor %m restrict writable : {TILED} to T4x4\n{use}
        %r = tensor.extract %u[%c1, %c2] : T4x4\nreturn %r : f32"""
    text = main(f"%m: {TILED}, %row: T4, %w: T4x4, %c: i1", "f32", body, callee)
    assert costs(text, "_, _, _, true", pipeline)[0] == 1


@both
@pytest.mark.parametrize("layout", ["affine_map<(d0, d1) -> (d1, d0)>", "strided<[1, 4]>"])
def test_a_requested_layout_is_kept(layout, pipeline):
    callee = f"""func.func private @get(%t: T4x8 {{bufferization.buffer_layout = {layout}}},
        %i: index) -> f32 {{ %e = tensor.extract %t[%i, %i] : T4x8\nreturn %e : f32 }}"""
    body = "%r = call @get(%t, %c1) : (T4x8, index) -> f32\nreturn %r : f32"
    text = main("%t: T4x8", "f32", body, callee)
    assert costs(text, "_", pipeline) == (1, 128)
    assert f"@get(%t: memref<4x8xf32, {layout}>" in transformed(text, pipeline)


@both
def test_a_gather_gets_adjacent_elements(pipeline):
    body = """%s = tensor.extract_slice %t[0] [4] [2] : T8 to T4
        %at = arith.constant dense<[1, 3]> : vector<2xindex>
        %all = arith.constant dense<true> : vector<2xi1>
        %else = arith.constant dense<9.0> : vector<2xf32>
        %g = vector.gather %s[%c0] [%at], %all, %else
            : T4, vector<2xindex>, vector<2xi1>, vector<2xf32> into vector<2xf32>
        %r = vector.extract %g[1] : f32 from vector<2xf32>\nreturn %r : f32"""
    assert costs(main("%t: T8", "f32", body), "_", pipeline) == (1, 16)


def test_a_sparse_encoding_is_refused():
    sparse = "tensor<8xf32, #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>>"
    body = f"%s = tensor.cast %t : T8 to {sparse}\n%r = tensor.extract %s[%c0] : {sparse}"
    with pytest.raises(BufferizationError, match=r"@main.* sparse encoding"):
        transformed(main("%t: T8", "f32", f"{body}\nreturn %r : f32"), "bufferize")


@both
@pytest.mark.parametrize(
    ("source", "result"),
    [("4xui8", "4xi8"), ("4xf32", "4xsi32"), ("*xf32", "4xi32"), ("4xf32", "*xi32")],
)
def test_a_bitcast_of_any_type(source, result, pipeline):
    element, new = source.partition("x")[2], result.partition("x")[2]
    body = f"""%s = tensor.cast %t : tensor<4x{element}> to tensor<{source}>
        %b = tensor.bitcast %s : tensor<{source}> to tensor<{result}>
        %r = tensor.cast %b : tensor<{result}> to tensor<4x{new}>
        %e = tensor.extract %r[%c1] : tensor<4x{new}>\nreturn %e : {new}"""
    assert costs(main(f"%t: tensor<4x{element}>", new, body), "_", pipeline) == (1, 0)


@both
def test_a_bitcast_with_no_rank_on_either_side(pipeline):
    body = """%s = tensor.extract_slice %t[0] [4] [2] : T8 to T4
        %u = tensor.cast %s : T4 to tensor<*xf32>
        %n = tensor.bitcast %u : tensor<*xf32> to tensor<*xf32>
        %r = tensor.cast %n : tensor<*xf32> to T4\n%e = tensor.extract %r[%c1] : T4
        return %e : f32"""
    assert costs(main("%t: T8", "f32", body), "_", pipeline)[1] == 16


def test_an_elementwise_op_with_two_results():
    body = """%low, %high = arith.mului_extended %t, %t : tensor<?xi8>
        return %low, %high : tensor<?xi8>, tensor<?xi8>"""
    text = main("%t: tensor<?xi8>", "tensor<?xi8>, tensor<?xi8>", body)
    assert costs(text, "5", "bufferize") == (2, 0)


@both
@pytest.mark.parametrize("tail", ["0", "?"])
def test_a_concatenation_with_an_empty_tail(tail, pipeline):
    body = f"%r = tensor.concat dim(0) %t, %e : (T2, T{tail}) -> T2\nreturn %r : T2"
    assert costs(main(f"%t: T2, %e: T{tail}", "T2", body), "_, 0", pipeline) == (1, 8)


@both
def test_shape_assuming_updates_in_place(pipeline):
    body = """%w = shape.const_witness true\n%u = shape.assuming %w -> (T4) {
          %n = tensor.insert %x into %t[%c0] : T4\nshape.assuming_yield %n : T4 }
        %r = tensor.extract %u[%c1] : T4\nreturn %r : f32"""
    assert costs(main("%t: T4 GIVEN_UP, %x: f32", "f32", body), "_, 2", pipeline) == (0, 0)


READING_TASK = """%token, %value = async.execute -> !async.value<f32> {
    %e = tensor.extract %t[%k] : T4\nasync.yield %e : f32 }\n"""
AWAIT = "%old = async.await %value : !async.value<f32>\n"
UPDATE = "%u = tensor.insert %x into %t[%k] : T4\n"


@both
@pytest.mark.parametrize(("then", "copied"), [(UPDATE + AWAIT, 16), (AWAIT + UPDATE, 0)])
def test_a_tensor_is_in_use_until_its_task_is_awaited(then, copied, pipeline):
    body = f"{READING_TASK} {then} %new = tensor.extract %u[%k] : T4\nreturn %old, %new : f32, f32"
    text = main("%t: T4 GIVEN_UP, %x: f32, %k: index", "f32, f32", body)
    assert costs(text, "_, 2, 1", pipeline)[1] == copied


def test_a_task_is_awaited_in_the_next_iteration():
    body = f"""%t = tensor.splat %x : T4\n{READING_TASK}
        %r:3 = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %t, %f = %value, %s = %x)
            -> (T4, !async.value<f32>, f32) {{
          %w = linalg.add ins(%a, %a : T4, T4) outs(%a : T4) -> T4
          %v = async.await %f : !async.value<f32>
          %done, %next = async.execute -> !async.value<f32> {{
            %e = tensor.extract %w[%k] : T4\nasync.yield %e : f32 }}
          scf.yield %w, %next, %v : T4, !async.value<f32>, f32 }}
        %last = async.await %r#1 : !async.value<f32>\nreturn %r#2, %last : f32, f32"""
    assert costs(main("%x: f32, %k: index", "f32, f32", body), "2, 1")[1] >= 32


def test_a_callee_returns_before_its_task_has_read_the_argument():
    callee = f"""func.func private @start(%t: T4, %k: index) -> !async.value<f32> {{
        {READING_TASK} return %value : !async.value<f32> }}"""
    body = f"""%value = call @start(%t, %k) : (T4, index) -> !async.value<f32>\n{UPDATE} {AWAIT}
        %new = tensor.extract %u[%k] : T4\nreturn %old, %new : f32, f32"""
    text = main("%t: T4, %x: f32, %k: index", "f32, f32", body, callee)
    assert costs(text, "_, 2, 1") == (1, 16)


def test_an_unknown_region_may_read_until_the_end_of_its_block():
    body = f""""test.op"() ({{ %e = tensor.extract %t[%k] : T4
        "test.termop"(%e) : (f32) -> () }}) : () -> ()\n{UPDATE} return %u : T4"""
    assert "memref.copy" in transformed(main("%t: T4, %x: f32, %k: index", "T4", body), ONE_SHOT)


@both
@pytest.mark.parametrize(
    ("yielded", "awaits", "copied"), [("%new", 1, 0), ("%t", 1, 16), ("%new", 2, 16)]
)
def test_a_task_gives_a_tensor(yielded, awaits, copied, pipeline):
    future = "!async.value<T4>"
    again = f"async.await %f : {future}" if awaits == 2 else "tensor.splat %x : T4"
    body = f"""%token, %f = async.execute -> {future} {{
          %new = linalg.add ins(%t, %t : T4, T4) outs(%t : T4) -> T4\nasync.yield {yielded} : T4 }}
        %got = async.await %f : {future}\n%u = tensor.insert %x into %got[%k] : T4\n%b = {again}
        %e = tensor.extract %u[%k] : T4\n%g = tensor.extract %b[%k] : T4
        return %e, %g : f32, f32"""
    text = main("%t: T4, %x: f32, %k: index", "f32, f32", body)
    assert costs(text, "_, 2, 1", pipeline)[1] == copied


@both
def test_a_task_updates_the_tensor_of_another(pipeline):
    future = "!async.value<T4>"
    body = f"""%t0, %f = async.execute -> {future} {{
          %new = tensor.splat %x : T4\nasync.yield %new : T4 }}
        %t1, %g = async.execute (%f as %a: {future}) -> {future} {{
          %u = linalg.add ins(%a, %a : T4, T4) outs(%a : T4) -> T4\nasync.yield %u : T4 }}
        %got = async.await %g : {future}\n%e = tensor.extract %got[%c1] : T4\nreturn %e : f32"""
    assert costs(main("%x: f32", "f32", body), "2", pipeline) == (1, 0)


def test_a_future_in_a_signature_that_stays_is_not_converted():
    text = expand("""func.func @f(%f: !async.value<T4>) -> T4 {
        %t = async.await %f : !async.value<T4>\n%u = arith.negf %t : T4\nreturn %u : T4 }""")
    assert "!async.value<memref<4xf32>>" in transformed(text, ONE_SHOT)
    assert "value<memref" not in transformed(text, "one-shot-bufferize{allow-unknown-ops}")
