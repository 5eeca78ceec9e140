"""Kept inputs, donated arguments and global tensors."""

import pytest

from tensor_programs import ONE_SHOT, costs, expand, main, transformed
from xdsl_bufferization.ir.errors import BufferizationError

both = pytest.mark.parametrize("pipeline", [ONE_SHOT, "bufferize"])
UPDATE = "%u = tensor.insert %x into %t[%i] : T8\n%r = tensor.extract %u[%i] : T8\nreturn %r : f32"


@pytest.mark.parametrize(
    ("mark", "pipeline", "allocations"),
    [
        ("", "bufferize", 1),
        ("", "bufferize{keep-inputs=false}", 0),
        ("", ONE_SHOT, 0),
        ("READONLY", "bufferize{keep-inputs=false}", 1),
        ("GIVEN_UP", "bufferize", 0),
        ("{tf.aliasing_output = 0 : i32}", "bufferize", 0),
        ("{iree.abi.output = 0 : index}", "bufferize", 0),
    ],
)
def test_an_argument_is_written_only_if_it_is_given_up(mark, pipeline, allocations):
    text = main(f"%t: T8 {mark}, %x: f32, %i: index", "f32", UPDATE)
    assert costs(text, "_, 2, 3", pipeline)[0] == allocations


def test_a_private_callee_does_not_write_the_input_either():
    callee = f"func.func private @set(%t: T8, %x: f32, %i: index) -> f32 {{ {UPDATE} }}"
    body = "%r = call @set(%t, %x, %c1) : (T8, f32, index) -> f32\nreturn %r : f32"
    assert costs(main("%t: T8, %x: f32", "f32", body, callee), "_, 2", "bufferize") == (1, 32)


def test_a_writable_to_tensor_is_still_written():
    body = f"%t = bufferization.to_tensor %m restrict writable : M8 to T8\n{UPDATE}"
    assert costs(main("%m: M8, %x: f32, %i: index", "f32", body), "_, 2, 3", "bufferize") == (0, 0)


def test_explain_names_the_arguments_that_are_written(capsys):
    text = main("%kept: T8, %t: T8 GIVEN_UP, %x: f32, %i: index", "f32", UPDATE)
    transformed(text, "bufferize{explain}")
    (remark,) = capsys.readouterr().err.splitlines()
    assert remark.startswith("remark: argument 1 (%t) of 'func.func' @main")
    assert remark.endswith("is written, because it is marked bufferization.writable")


DONATE = "bufferize{donate}"


def to(result: int) -> str:
    return f"{{tf.aliasing_output = {result} : i32}}"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%r = tensor.insert %x into %t[%c1] : T8", (0, 0)),
        ("%e = tensor.empty() : T8\n%r = linalg.exp ins(%t : T8) outs(%e : T8) -> T8", (0, 0)),
        ("%r = tensor.splat %x : T8", (0, 0)),
        ("%r = tensor.cast %other : T8 to T8", (0, 32)),
        (
            """%low = tensor.extract_slice %t[0] [4] [1] : T8 to T4
            %high = tensor.extract_slice %t[4] [4] [1] : T8 to T4
            %r = tensor.concat dim(0) %high, %low : (T4, T4) -> T8""",
            (1, 64),
        ),
    ],
    ids=["updated", "elementwise", "new", "another argument", "rotated"],
)
def test_a_result_comes_back_in_its_donated_argument(body, expected):
    text = main(f"%t: T8 {to(0)}, %other: T8, %x: f32", "T8", f"{body}\nreturn %r : T8")
    assert costs(text, "_, _, 2", DONATE) == expected
    assert "func.return %t :" in transformed(text, DONATE)


def test_donated_arguments_change_places_and_one_is_returned_twice():
    text = main(f"%a: T8 {to(0)}, %b: T8 {to(1)}", "T8, T8, T8", "return %b, %a, %a : T8, T8, T8")
    assert costs(text, "_, _", DONATE)[0] <= 3
    assert "func.return %a, %b, " in transformed(text, DONATE)


def test_a_caller_in_the_module_still_has_what_it_donated():
    callee = f"""func.func @step(%t: T8 {to(0)}, %x: f32) -> T8 {{
        %r = tensor.splat %x : T8\nreturn %r : T8 }}"""
    body = """%r = call @step(%t, %x) : (T8, f32) -> T8\n%s = arith.addf %r, %t : T8
        return %s : T8"""
    assert costs(main("%t: T8, %x: f32", "T8", body, callee), "_, 2", DONATE)[1] == 0


@pytest.mark.parametrize(("source", "asserts"), [("%t", 0), ("%other", 1)])
def test_a_dynamic_shape_is_asserted_unless_it_is_proved(source, asserts):
    body = f"%r = arith.addf {source}, {source} : T?\nreturn %r : T?"
    text = main(f"%t: T? {to(0)}, %other: T?", "T?", body)
    assert costs(text, "3, 3", DONATE)[1] <= 12
    assert transformed(text, DONATE).count("cf.assert") == asserts


@pytest.mark.parametrize(
    ("parameters", "why"),
    [
        (f"%a: T4 {to(0)}, %b: T8", "its type is tensor<4xf32>, and that of result 0 is"),
        (f"%a: T8 {to(1)}, %b: T8", "not the number of a result"),
        (f"%a: T8 {to(0)}, %b: T8 {to(0)}", "argument 0 is donated to result 0 too"),
    ],
)
def test_a_wrong_donation_is_refused(parameters, why):
    with pytest.raises(BufferizationError, match=f"@main.* donates argument .*{why}"):
        transformed(main(parameters, "T8", "return %b : T8"), DONATE)


GLOBALS = """ml_program.global private mutable @g(dense<[1.0, 2.0, 3.0, 4.0]> : T4) : T4
    ml_program.global private mutable @h(dense<5.0> : T4) : T4
    ml_program.global private @k(dense<[6.0, 7.0, 8.0, 9.0]> : T4) : T4
    func.func private @bump(%t: T4, %x: f32, %i: index) -> T4 {
      %u = tensor.insert %x into %t[%i] : T4\nreturn %u : T4 }
    func.func private @reset(%x: f32) {
      %t = tensor.splat %x : T4\nml_program.global_store @g = %t : T4\nreturn }"""
LOAD = "%t = ml_program.global_load @g : T4\n"
SET = "%u = tensor.insert %x into %t[%c1] : T4\n"
STORE = "ml_program.global_store @g = %u : T4\n"
LOOP = "scf.for %i = %c0 to %c3 step %c1"


def with_globals(body: str, seen: str) -> str:
    end = f"""%j = arith.addi %i1, %c0 : index\n%a = tensor.extract {seen}[%j] : T4
        %last = ml_program.global_load @g : T4
        %b = tensor.extract %last[%i1] : T4\nreturn %a, %b : f32, f32"""
    return main("%x: f32, %c: i1, %i1: index", "f32, f32", body + end, GLOBALS)


@both
@pytest.mark.parametrize(
    "body",
    [
        LOAD + SET + STORE,
        LOAD + "%u = call @bump(%t, %x, %c1) : (T4, f32, index) -> T4\n" + STORE,
        f"""{LOAD} %u = {LOOP} iter_args(%s = %t) -> T4 {{
            %n = tensor.insert %x into %s[%i] : T4\nscf.yield %n : T4 }}\n{STORE}""",
        f"{LOOP} {{ {LOAD} {SET} {STORE} }}\n%u = ml_program.global_load_const @k : T4\n",
        f"{LOAD} scf.if %c {{ {SET} {STORE} }}\n%u = ml_program.global_load @h : T4\n",
    ],
    ids=["plain", "callee", "carried", "each trip", "branch"],
)
def test_load_update_store_copies_nothing(body, pipeline):
    assert costs(with_globals(body, "%u"), "0.5, true, 1", pipeline) == (0, 0)


@both
@pytest.mark.parametrize("condition", ["true", "false"])
@pytest.mark.parametrize(
    ("body", "seen"),
    [
        (LOAD + SET, "%u"),
        (LOAD + SET + f"scf.if %c {{ {STORE} }}\n", "%u"),
        (LOAD + SET + STORE, "%t"),
        (LOAD + "call @reset(%x) : (f32) -> ()\n", "%t"),
        (f"%first = ml_program.global_load @g : T4\n{LOAD} {SET} {STORE}", "%first"),
        (f"{LOAD} {SET} %between = ml_program.global_load @g : T4\n{STORE}", "%between"),
        (LOAD + SET + STORE + "%v = linalg.exp ins(%u : T4) outs(%u : T4) -> T4\n", "%v"),
        (f"{LOAD} %u = ml_program.global_load @h : T4\n{STORE}"
         "ml_program.global_store @h = %t : T4\n", "%u"),
        (f"""%z = tensor.splat %x : T4\n%old = {LOOP} iter_args(%s = %z) -> T4 {{ {LOAD}
            %u = linalg.add ins(%s, %t : T4, T4) outs(%t : T4) -> T4\n{STORE}
            scf.yield %t : T4 }}\n""", "%old"),
    ],
    ids=["no store", "maybe", "old", "callee", "two", "between", "after", "swap", "carried"],
)  # fmt: skip
def test_a_loaded_tensor_and_its_global_stay_apart(body, seen, condition, pipeline):
    assert costs(with_globals(body, seen), f"0.5, {condition}, 1", pipeline)[0] >= 1


@both
def test_a_returned_state_is_copied_once(pipeline):
    text = main("%x: f32", "T4", f"{LOAD} {SET} {STORE} return %u : T4", GLOBALS)
    assert costs(text, "0.5", pipeline) == (1, 16)


def test_each_kind_of_global():
    printed = transformed(
        expand("""ml_program.global private mutable @undefined : T4
        ml_program.global public @outside(#ml_program.extern : T4) : T4
        ml_program.global private mutable @count(0 : i32) : i32"""),
        ONE_SHOT,
    )
    assert '"private" @undefined : memref<4xf32> = uninitialized' in printed
    assert "constant @outside : memref<4xf32>\n" in printed
    assert "ml_program.global private mutable @count" in printed


def test_a_global_of_a_dynamic_shape_is_refused():
    with pytest.raises(BufferizationError, match=r"@g.* has a dynamic shape"):
        transformed(expand("ml_program.global private mutable @g : T?"), "bufferize")


def test_a_scatter_into_a_donated_cache():
    body = """%at = arith.constant dense<[[5], [2]]> : tensor<2x1xi32>
        %r = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(true)
            ins(%new, %at : T2, tensor<2x1xi32>) outs(%t : T8) {
          ^bb0(%update: f32, %old: f32): tm_tensor.yield %update : f32 } -> T8
        return %r : T8"""
    printed = transformed(main(f"%t: T8 {to(0)}, %new: T2", "T8", body), DONATE)
    assert "outs(%t : memref<8xf32>)" in printed
    assert "alloc" not in printed
