"""A tensor sees no later store to its buffer, and a buffer no later update of its tensor."""

import pytest

from tensor_programs import ONE_SHOT, costs, expand, main, transformed

both = pytest.mark.parametrize("pipeline", [ONE_SHOT, "bufferize"])
FILLED = "%m = memref.alloc() : M4\nlinalg.fill ins(%x : f32) outs(%m : M4)\n"
UNKNOWN_OPS = "one-shot-bufferize{allow-unknown-ops}"


@both
def test_a_store_in_the_body_of_the_reader(pipeline):
    body = f"""{FILLED} %t = bufferization.to_tensor %m : M4 to T4\n%e = tensor.empty() : T4
        %g = linalg.map ins(%t : T4) outs(%e : T4) (%a: f32, %b: f32) {{
          memref.store %y, %m[%c3] : M4\nlinalg.yield %a : f32 }}
        %r = tensor.extract %g[%c3] : T4\nreturn %r : f32"""
    assert costs(main("%x: f32, %y: f32", "f32", body), "1, 7", pipeline)[1] == 16


@both
def test_a_store_to_an_unranked_buffer(pipeline):
    body = f"""{FILLED} %any = memref.cast %m : M4 to memref<*xf32>
        %u = bufferization.to_tensor %any : memref<*xf32> to tensor<*xf32>
        memref.store %y, %m[%c3] : M4\n%t = tensor.cast %u : tensor<*xf32> to T4
        %r = tensor.extract %t[%c3] : T4\nreturn %r : f32"""
    assert costs(main("%x: f32, %y: f32", "f32", body), "1, 7", pipeline)[1] == 16


@both
def test_a_tensor_is_returned_with_its_buffer(pipeline):
    callee = f"""func.func private @both(%x: f32) -> (T4, M4) {{ {FILLED}
        %t = bufferization.to_tensor %m : M4 to T4\nreturn %t, %m : T4, M4 }}"""
    body = """%t, %m = call @both(%x) : (f32) -> (T4, M4)\nmemref.store %y, %m[%c0] : M4
        %r = tensor.extract %t[%c0] : T4\nreturn %r : f32"""
    assert costs(main("%x: f32, %y: f32", "f32", body, callee), "1, 7", pipeline)[1] >= 16


@both
def test_a_callee_stores_to_a_global_that_a_restrict_tensor_shows(pipeline):
    others = """memref.global "private" @g : M2 = dense<[1.0, 2.0]>
        func.func private @set(%x: f32, %i: index) {
          %g = memref.get_global @g : M2\nmemref.store %x, %g[%i] : M2\nreturn }"""
    body = """%g = memref.get_global @g : M2\n%t = bufferization.to_tensor %g restrict : M2 to T2
        call @set(%x, %c0) : (f32, index) -> ()
        %r = tensor.extract %t[%c0] : T2\nreturn %r : f32"""
    assert costs(main("%x: f32", "f32", body, others), "7", pipeline) == (1, 8)


@both
def test_a_callee_that_only_reads_the_buffer_costs_no_copy(pipeline):
    callee = """func.func private @get(%m: M4, %i: index) -> f32 {
        %r = memref.load %m[%i] : M4\nreturn %r : f32 }"""
    body = f"""{FILLED} %t = bufferization.to_tensor %m : M4 to T4
        %a = call @get(%m, %c0) : (M4, index) -> f32\n%b = tensor.extract %t[%c1] : T4
        return %a, %b : f32, f32"""
    assert costs(main("%x: f32", "f32, f32", body, callee), "7", pipeline) == (1, 0)


@both
def test_a_tensor_leaves_the_scope_of_its_stack_buffer(pipeline):
    body = """%t = memref.alloca_scope -> (T4) {
          %m = memref.alloca() : M4\nlinalg.fill ins(%x : f32) outs(%m : M4)
          %s = bufferization.to_tensor %m restrict : M4 to T4\nmemref.alloca_scope.return %s : T4 }
        %r = tensor.extract %t[%c0] : T4\nreturn %r : f32"""
    assert costs(main("%x: f32", "f32", body), "7", pipeline) == (1, 16)


@both
def test_a_callee_keeps_the_buffer_of_its_argument(pipeline):
    callee = """func.func private @keep(%t: T4, %h: memref<M4>) {
        %m = bufferization.to_buffer %t read_only : T4 to M4
        memref.store %m, %h[] : memref<M4>\nreturn }"""
    body = """%h = memref.alloca() : memref<M4>\ncall @keep(%t, %h) : (T4, memref<M4>) -> ()
        %u = tensor.insert %x into %t[%c3] : T4\n%m = memref.load %h[] : memref<M4>
        %old = memref.load %m[%c3] : M4\n%new = tensor.extract %u[%c3] : T4
        return %old, %new : f32, f32"""
    text = main("%t: T4 GIVEN_UP, %x: f32", "f32, f32", body, callee)
    assert costs(text, "_, 77", pipeline)[1] > 0


@pytest.mark.parametrize("pipeline", [ONE_SHOT, "one-shot-bufferize", "bufferize"])
def test_a_buffer_is_stored_in_one_iteration_and_read_in_the_next(pipeline):
    body = f"""{FILLED} %h = memref.alloca() : memref<M4>\nmemref.store %m, %h[] : memref<M4>
        %t = tensor.splat %x : T4
        %r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %t, %s = %x) -> (T4, f32) {{
          %w = tensor.insert %y into %a[%i] : T4
          %previous = memref.load %h[] : memref<M4>\n%v = memref.load %previous[%i] : M4
          %b = bufferization.to_buffer %w read_only : T4 to M4\nmemref.store %b, %h[] : memref<M4>
          scf.yield %w, %v : T4, f32 }}
        return %r#1 : f32"""
    text = main("%x: f32, %y: f32", "f32", body)
    if pipeline == "bufferize":
        pipeline = "one-shot-bufferize{bufferize-function-boundaries copy-before-write}"
    assert costs(text, "1, 9", pipeline)[1] >= 32


@both
def test_a_buffer_becomes_a_tensor_that_the_loop_carries(pipeline):
    body = """%t = tensor.splat %x : T2\n%k = arith.constant dense<0.0> : T2
        %r:3 = scf.for %i = %c0 to %c2 step %c1 iter_args(%a = %t, %old = %k, %s = %x)
            -> (T2, T2, f32) {
          %w = tensor.insert %y into %a[%i] : T2\n%v = tensor.extract %old[%i] : T2
          %m = bufferization.to_buffer %w read_only : T2 to M2
          %u = bufferization.to_tensor %m : M2 to T2\nscf.yield %w, %u, %v : T2, T2, f32 }
        return %r#2 : f32"""
    assert costs(main("%x: f32, %y: f32", "f32", body), "1, 9", pipeline)[1] > 0


def test_a_stored_buffer_is_written_under_another_name():
    body = """%t = tensor.from_elements %x, %x : T2\n%m = bufferization.to_buffer %t : T2 to M2
        %h = memref.alloca() : memref<M2>\nmemref.store %m, %h[] : memref<M2>
        %again = memref.load %h[] : memref<M2>\nmemref.store %y, %again[%c0] : M2
        %r = tensor.extract %t[%c0] : T2\nreturn %r : f32"""
    assert costs(main("%x: f32, %y: f32", "f32", body), "1, 9") == (2, 8)


def test_each_tensor_in_one_buffer_gets_its_own_to_tensor():
    body = """%t = tensor.from_elements %x, %x : T2\n%a = "test.op"(%t) : (T2) -> f32
        %u = tensor.insert %a into %t[%c0] : T2\n%b = "test.op"(%u) : (T2) -> f32
        return %b : f32"""
    assert transformed(main("%x: f32", "f32", body), UNKNOWN_OPS).count("to_tensor") == 2


@pytest.mark.parametrize("first", ["linalg", "tensor", "scf,tensor", "func,linalg"])
def test_bufferizing_in_two_steps(first):
    body = """%t = tensor.splat %x : T4
        %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %t) -> T4 {
          %e = linalg.add ins(%a, %t : T4, T4) outs(%a : T4) -> T4
          %w = tensor.insert %x into %e[%i] : T4\nscf.yield %w : T4 }
        return %r : T4"""
    step = f"one-shot-bufferize{{dialect-filter={first} allow-return-allocs-from-loops}}"
    text = main("%x: f32", "T4", body)
    assert costs(text, "2", f"{step},bufferize")[0] > 0
    assert "tensor" not in transformed(text, f"{step},bufferize")


def region(between: str) -> str:
    return expand(f"""func.func @f(%state: M8) {{ "test.op"(%state) ({{
        ^bb0(%inbox: M8, %acc: M8):
          %sum = bufferization.to_tensor %acc restrict writable : M8 to T8
          {between}
          %new = linalg.exp ins(%sum : T8) outs(%sum : T8) -> T8
          %out = bufferization.to_buffer %new : T8 to M8
          "test.termop"(%out) : (M8) -> () }}) : (M8) -> ()\nreturn }}""")


@pytest.mark.parametrize(
    ("between", "copies"),
    [
        ('%a = "test.op"(%inbox) : (M8) -> M8\n"test.op"(%a) : (M8) -> ()', 0),
        ('"test.op"(%acc) : (M8) -> ()', 1),
        ('%v = memref.cast %acc : M8 to M?\n"test.op"(%v) : (M?) -> ()', 1),
        ("memref.copy %state, %inbox : M8 to M8", 2),
    ],
)
def test_an_unknown_op_changes_only_the_restrict_buffer_that_it_gets(between, copies):
    assert transformed(region(between), UNKNOWN_OPS).count("memref.copy") == copies


def test_a_slice_of_the_whole_size_at_a_dynamic_offset_is_inserted_in_place():
    body = """%place = tensor.extract_slice %t[%at] [8] [1] : T8 to T8
        %new = linalg.exp ins(%place : T8) outs(%place : T8) -> T8
        %all = tensor.insert_slice %new into %t[%at] [8] [1] : T8 into T8\nreturn %all : T8"""
    assert costs(main("%t: T8, %at: index", "T8", body), "_, 0") == (0, 0)
