"""A result is cloned only where no caller in the module can tell."""

import pytest

from deallocation_support import PIPELINE, M, function, new, refusal, rewritten, sound_runs

GLOBAL = f'memref.global "private" @g : {M} = dense<1>\n'
CALL = f"%r = func.call @f(%c, %a) : (i1, {M}) -> {M}\n"
SEVEN = "%seven = arith.constant 7 : i32\n"
CALLEES = {
    "its argument": f"return %given : {M}",
    "its argument or a new buffer": f"""{new("b", 2)}
        %s = arith.select %c, %given, %b : {M}
        return %s : {M}""",
    "its argument, from the bottom of a recursion": f"""%no = arith.constant false
        %s = scf.if %c -> {M} {{
          %t = func.call @f(%no, %given) : (i1, {M}) -> {M}
          scf.yield %t : {M}
        }} else {{ scf.yield %given : {M} }}
        return %s : {M}""",
}


def writes(written: str, read: str) -> str:
    return f"""{SEVEN} memref.store %seven, {written}[%c0] : {M}
        %v = memref.load {read}[%c0] : {M}
        return %v : i32"""


@pytest.mark.parametrize("visibility", ["private", ""])
@pytest.mark.parametrize("callee", CALLEES)
@pytest.mark.parametrize("names", [("%r", "%a"), ("%a", "%r")])
def test_a_store_to_one_name_is_seen_through_the_other(visibility, callee, names):
    text = function(CALLEES[callee], M, f"{visibility} @f")
    text += function(new("a", 1) + CALL + writes(*names), "i32")
    assert sound_runs(text)[0].results == (7,)


@pytest.mark.parametrize("visibility", ["private", ""])
def test_a_store_two_calls_up(visibility):
    text = function(CALLEES["its argument or a new buffer"], M, "@f")
    relay = CALL.replace("%a", "%given") + f"return %r : {M}"
    text += function(relay, M, f"{visibility} @relay")
    text += function(new("a", 1) + CALL.replace("@f", "@relay") + writes("%r", "%a"), "i32")
    assert sound_runs(text)[0].results == (7,)


def test_a_global_that_another_function_writes():
    get = f"%g = memref.get_global @g : {M}\n"
    text = GLOBAL + function(f"{get} return %g : {M}", M, "@f")
    text += function(get + writes("%g", "%g"), "i32", "private @set")
    text += function(
        f"""{CALL.replace("%a", "%given")}
        %ignored = func.call @set(%c, %given) : (i1, {M}) -> i32
        %v = memref.load %r[%c0] : {M}
        return %v : i32""",
        "i32",
    )
    assert sound_runs(text)[0].results == (7,)


def test_one_buffer_by_two_names():
    text = function(new("a", 1) + f"return %a, %a : {M}, {M}", f"{M}, {M}", "@f")
    call = f"%p, %q = func.call @f(%c, %given) : (i1, {M}) -> ({M}, {M})\n"
    assert sound_runs(text + function(call + writes("%q", "%p"), "i32"))[0].results == (7,)


def test_arguments_of_a_public_function_may_overlap():
    text = function(CALLEES["its argument"], M, "@f")
    text += f"""func.func @main(%c: i1, %a: {M}, %out: {M}) -> i32 {{
        %c0 = arith.constant 0 : index
        {CALL} {writes("%out", "%r")} }}"""
    assert "func.call @f_internal" in rewritten(text, PIPELINE)


def test_callers_outside_still_own_the_result():
    text = function(CALLEES["its argument"], M, "@main")
    caller = new("a", 1) + CALL.replace("@f", "@main") + writes("%r", "%a")
    assert [run.copied for run in sound_runs(text + function(caller, "i32", "@other"))] == [16, 16]


@pytest.mark.parametrize("visibility", ["private", ""])
def test_a_caller_that_only_reads_gets_a_clone_and_no_flag(visibility):
    text = function(CALLEES["its argument or a new buffer"], M, f"{visibility} @f")
    text += function(
        f"{new('a', 1)} {CALL} %v = memref.load %r[%c0] : {M}\n return %v : i32", "i32"
    )
    output = rewritten(text, PIPELINE)
    assert output.count("func.func") == 2
    assert "i1) attributes" not in output


POINTER = f"(i1, {M}) -> {M}"


def test_a_call_through_a_known_pointer():
    call = f"""{new("a", 1)}
        %p = func.constant @f : {POINTER}
        %r = func.call_indirect %p(%c, %a) : {POINTER}
    """
    text = function(CALLEES["its argument"], M, "@f") + function(call + writes("%r", "%a"), "i32")
    assert sound_runs(text)[0].results == (7,)


def test_a_call_through_any_other_pointer_is_refused_if_it_could_tell():
    text = function(CALLEES["its argument"], M, "@f")
    text += f"func.func private @pick({POINTER}) -> ({POINTER})\n"
    call = f"""{new("a", 1)}
        %p = func.constant @f : {POINTER}
        %q = func.call @pick(%p) : ({POINTER}) -> ({POINTER})
        %r = func.call_indirect %q(%c, %a) : {POINTER}
    """
    telling = function(call + writes("%r", "%a"), "i32")
    assert "Call the function directly" in refusal(text + telling)
    assert "memref.copy" in rewritten(text + function(call + "return"), PIPELINE)
