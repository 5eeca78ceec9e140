"""A value is computed where it is inserted, but only where that is right and costs no more."""

import pytest

from tensor_programs import ONE_SHOT, costs, main, transformed

PASS = "eliminate-empty-tensors"
INSERT = "%u = tensor.insert_slice %v into %t[%i] [4] [1] : T4 into T16\n"
CALLEE = """func.func private @set(%a: T4, %x: f32) -> T4 {
    %f = linalg.fill ins(%x : f32) outs(%a : T4) -> T4\nreturn %f : T4 }"""


def filled(name, type_="T4", size=""):
    return f"""%{name}_empty = tensor.empty({size}) : {type_}
        %{name} = linalg.fill ins(%x : f32) outs(%{name}_empty : {type_}) -> {type_}\n"""


def program(body, mark=""):
    parameters = f"%t: T16 {mark}, %x: f32, %i: index, %c: i1, %other: T4"
    return main(parameters, "T16", f"{body}\nreturn %u : T16", CALLEE)


def eliminated(text, args="_, 2.0, 3, true, _"):
    once = transformed(text, PASS)
    assert transformed(once, PASS) == once
    return costs(text, args, f"{PASS},{ONE_SHOT}")


IN_PLACE = {
    "both branches": f"""%v = scf.if %c -> T4 {{ {filled("a")} scf.yield %a : T4 }}
        else {{ {filled("b")} scf.yield %b : T4 }}\n{INSERT}""",
    "update in one branch": f"""{filled("a")} %v = scf.if %c -> T4 {{
        %b = tensor.insert %x into %a[%c0] : T4\nscf.yield %b : T4
        }} else {{ scf.yield %a : T4 }}\n{INSERT}""",
    "call": f"%e = tensor.empty() : T4\n%v = call @set(%e, %x) : (T4, f32) -> T4\n{INSERT}",
    "while": f"""%e = tensor.empty() : T4\n%no = arith.constant false
        %v = scf.while (%a = %e) : (T4) -> T4 {{
          %f = linalg.fill ins(%x : f32) outs(%a : T4) -> T4\nscf.condition(%no) %f : T4
        }} do {{ ^bb0(%b: T4): scf.yield %b : T4 }}\n{INSERT}""",
    "loop over a dynamic size": """%e = tensor.empty(%i) : T?
        %v = scf.for %k = %c0 to %i step %c1 iter_args(%a = %e) -> T? {
          %b = tensor.insert %x into %a[%k] : T?\nscf.yield %b : T? }
        %u = tensor.insert_slice %v into %t[1] [%i] [1] : T? into T16""",
    "late offset that is not linear": f"""{filled("v")} %at = arith.muli %i, %i : index
        {INSERT.replace("[%i]", "[%at]")}""",
    "insertion of an insertion": f"""{filled("a", "T2")} %e = tensor.empty() : T4
        %v = tensor.insert_slice %a into %e[1] [2] [1] : T2 into T4\n{INSERT}""",
    "linalg.copy": f"{filled('v', 'T16')} %u = linalg.copy ins(%v : T16) outs(%t : T16) -> T16",
}


@pytest.mark.parametrize("name", IN_PLACE)
def test_no_buffer_and_no_copy_remain(name):
    assert eliminated(program(IN_PLACE[name])) == (0, 0)


def test_pieces_are_computed_in_a_tensor_that_is_made_after_them():
    body = f"""{filled("a", "T8")} {filled("b", "T8")} %e = tensor.empty() : T16
        %half = tensor.insert_slice %a into %e[0] [8] [1] : T8 into T16
        %u = tensor.insert_slice %b into %half[8] [8] [1] : T8 into T16"""
    assert eliminated(program(body)) == (1, 0)


def test_a_destination_that_is_itself_empty_comes_to_rest():
    body = f"""%e = tensor.empty() : T16\n{filled("v", "T16")}
        %u = bufferization.materialize_in_destination %v in %e : (T16, T16) -> T16"""
    assert eliminated(program(body)) == (1, 0)


def test_a_slice_is_not_taken_before_the_test_that_keeps_it_within_bounds():
    body = f"""{filled("v")} %r = scf.if %c -> T16 {{ {INSERT} scf.yield %u : T16 }}
        else {{ scf.yield %t : T16 }}
        %first = tensor.extract %v[%c0] : T4\n%u = tensor.insert %first into %r[%c0] : T16"""
    body = body.replace("%u = tensor.insert_slice", "%w = tensor.insert_slice")
    assert eliminated(program(body.replace("yield %u", "yield %w")), "_, 2.0, 99, false, _") == (
        1,
        0,
    )


def test_a_buffer_is_not_written_before_a_load_of_its_old_contents():
    body = f"""{filled("v")} %old = memref.load %m[%c0] : M4
        bufferization.materialize_in_destination %v in restrict writable %m : (T4, M4) -> ()
        return %old : f32"""
    assert eliminated(main("%m: M4, %x: f32", "f32", body), "_, 2.0") == (1, 16)


@pytest.mark.parametrize(
    ("source", "mark"),
    [
        ("%e = tensor.empty() : T4\n%v = tensor.insert %x into %e[%c0] : T4", "READONLY"),
        (
            f"""%v = scf.if %c -> T4 {{ {filled("a")} scf.yield %a : T4 }}
                else {{ scf.yield %other : T4 }}""",
            "",
        ),
    ],
)
def test_nothing_changes_where_it_would_add_a_copy(source, mark):
    text = program(f"{source}\n{INSERT}", mark)
    assert "extract_slice" not in transformed(text, PASS)
