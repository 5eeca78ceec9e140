"""Programs that free all they allocate give the same values and leak nothing afterwards."""

import re

import pytest

from function_programs import checked, expand, returns_buffers, transformed
from ir_text import context, read, write
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.transforms.buffer_results_to_out_params import BufferResultsToOutParamsPass

PLAIN = BufferResultsToOutParamsPass()
HOISTING = BufferResultsToOutParamsPass(hoist_static_allocs=True, hoist_dynamic_allocs=True)

MAIN = "func.func @main(SCALARS) -> i32 {{\n{}\nreturn %r : i32\n}}\n"
USE_ONE = MAIN.format("%m = CALL @f -> M\n%r = LOAD %m\nFREE %m")
PAIR = "func.func private @f(SCALARS) -> (M, M) { %m = NEW %x\nreturn %m, %m : M, M }"
SAME = "func.func private @f(%m: M) -> M { return %m : M }"
SUM = "%u = LOAD %p\n%v = LOAD %q\n%r = arith.addi %u, %v : i32\n"
PART = "memref<2xi32, strided<[2], offset: 1>>"
PART_OF = f"memref.subview %m[1] [2] [2] : M to {PART}"


def making(body: str) -> str:
    return f"func.func private @f(SCALARS) -> M {{\n{body}\n}}\n{USE_ONE}"


def sized(body: str, type_: str = "D") -> str:
    main = f"""%m = CALL @f -> {type_}
        %c0 = arith.constant 0 : index
        %n = memref.dim %m, %c0 : {type_}
        %v = memref.load %m[%c0] : {type_}
        %size = arith.index_cast %n : index to i32
        %r = arith.addi %v, %size : i32
        memref.dealloc %m : {type_}"""
    return f"func.func private @f(SCALARS) -> {type_} {{\n{body}\n}}\n{MAIN.format(main)}"


# Each program, and the bytes that it copies with hoisting while `%c` is true.
PROGRAMS = {
    "allocation": (making("%m = NEW %x\nreturn %m : M"), 0),
    "reshape": (
        making("""%m = memref.alloc() : memref<2x2xi32>
            linalg.fill ins(%x : i32) outs(%m : memref<2x2xi32>)
            %flat = memref.collapse_shape %m [[0, 1]] : memref<2x2xi32> into M
            return %flat : M"""),
        0,
    ),
    "front of a larger allocation": (
        making("""%m = memref.alloc() : memref<8xi32>
            linalg.fill ins(%x : i32) outs(%m : memref<8xi32>)
            %v = memref.reinterpret_cast %m to offset: [0], sizes: [4], strides: [1]
                : memref<8xi32> to M
            return %v : M"""),
        16,
    ),
    "an allocation in each region": (
        making("""%m = scf.if %c -> M { %a = NEW %x
            scf.yield %a : M } else { %b = NEW %y
            scf.yield %b : M }
            return %m : M"""),
        0,
    ),
    "an allocation in each block": (
        making("""cf.cond_br %c, ^a, ^b
            ^a: %a = NEW %x
            cf.br ^end(%a : M)
            ^b: %b = NEW %y
            cf.br ^end(%b : M)
            ^end(%m: M): return %m : M"""),
        0,
    ),
    "each return frees the other buffer": (
        making("""%a = NEW %x\n%b = NEW %y
            cf.cond_br %c, ^a, ^b
            ^a: FREE %b\nreturn %a : M
            ^b: FREE %a\nreturn %b : M"""),
        0,
    ),
    "carried round a cycle of branches": (
        making("""%first = NEW %x
            %false = arith.constant false
            cf.br ^loop(%first, %c : M, i1)
            ^loop(%old: M, %again: i1):
            %new = NEW %y
            %v = LOAD %old
            %w = arith.addi %v, %v : i32
            memref.store %w, %new[%k] : M
            FREE %old
            cf.cond_br %again, ^loop(%new, %false : M, i1), ^end
            ^end: return %new : M"""),
        16,
    ),
    "recursion": (
        making("""%m = scf.if %c -> M {
            %no = arith.constant false
            %deep = func.call @f(%y, %x, %no, %k) : (i32, i32, i1, index) -> M
            scf.yield %deep : M } else { %a = NEW %x
            scf.yield %a : M }
            return %m : M"""),
        0,
    ),
    "swapped at one return": (
        """func.func private @f(SCALARS) -> (M, M) { %a = NEW %x\n%b = NEW %y
            cf.cond_br %c, ^a, ^b
            ^a: return %a, %b : M, M
            ^b: return %b, %a : M, M }"""
        + MAIN.format("%p, %q = CALL @f -> (M, M)\n%r = LOAD %p\nFREE %p\nFREE %q"),
        32,
    ),
    "two choices among two buffers": (
        """func.func private @f(SCALARS) -> (M, M) { %a = NEW %x\n%b = NEW %y
            %p = arith.select %c, %a, %b : M
            %q = arith.select %c, %b, %a : M
            return %p, %q : M, M }"""
        + MAIN.format("%p, %q = CALL @f -> (M, M)\n%r = LOAD %q\nFREE %p\nFREE %q"),
        32,
    ),
    "repeat, first freed": (PAIR + MAIN.format(f"%p, %q = CALL @f -> (M, M)\n{SUM}FREE %p"), 16),
    "repeat, second freed": (PAIR + MAIN.format(f"%p, %q = CALL @f -> (M, M)\n{SUM}FREE %q"), 16),
    "repeat, read in a later block": (
        PAIR + MAIN.format(f"%p, %q = CALL @f -> (M, M)\ncf.br ^next\n^next: {SUM}FREE %q"),
        16,
    ),
    "repeat, either freed": (
        PAIR
        + MAIN.format(
            f"%p, %q = CALL @f -> (M, M)\n{SUM}scf.if %c {{ FREE %p }} else {{ FREE %q }}"
        ),
        16,
    ),
    "argument, freed by its old name": (
        SAME + MAIN.format(f"%p = NEW %x\n%q = func.call @f(%p) : (M) -> M\n{SUM}FREE %p"),
        16,
    ),
    "argument, freed by its new name": (
        SAME + MAIN.format(f"%p = NEW %x\n%q = func.call @f(%p) : (M) -> M\n{SUM}FREE %q"),
        16,
    ),
    "argument, written by its new name": (
        SAME
        + MAIN.format(f"%p = NEW %x\n%q = func.call @f(%p) : (M) -> M\nFILL %q %y\n{SUM}FREE %p"),
        16,
    ),
    "global": (
        """memref.global "private" constant @table : M = dense<[1, 2, 3, 4]>
        func.func private @f() -> M { %m = memref.get_global @table : M\nreturn %m : M }"""
        + MAIN.format("%m = func.call @f() : () -> M\n%r = LOAD %m"),
        16,
    ),
    "strided view of an argument": (
        f"func.func private @f(%m: M) -> {PART} {{ %v = {PART_OF}\nreturn %v : {PART} }}"
        + MAIN.format(f"""%m = NEW %x
            %v = func.call @f(%m) : (M) -> {PART}
            %c1 = arith.constant 1 : index
            %r = memref.load %v[%c1] : {PART}
            FREE %m"""),
        8,
    ),
    "strided view of an allocation": (
        sized(f"%m = NEW %x\n%v = {PART_OF}\nreturn %v : {PART}", PART),
        8,
    ),
    "strided view of dynamic size": (
        sized(
            """%m = NEW %x
            %v = memref.subview %m[1] [%k] [2] : M to memref<?xi32, strided<[2], offset: 1>>
            return %v : memref<?xi32, strided<[2], offset: 1>>""",
            "memref<?xi32, strided<[2], offset: 1>>",
        ),
        4,
    ),
    "computed size": (
        sized("""%n = arith.addi %k, %k : index
            %m = memref.alloc(%n) : D
            linalg.fill ins(%x : i32) outs(%m : D)
            return %m : D"""),
        0,
    ),
    "dynamic reshape": (
        sized("""%m = memref.alloc(%k) : memref<?x3xi32>
            linalg.fill ins(%x : i32) outs(%m : memref<?x3xi32>)
            %flat = memref.collapse_shape %m [[0, 1]] : memref<?x3xi32> into D
            return %flat : D"""),
        0,
    ),
    "static allocation behind a cast": (
        sized("%m = NEW %x\n%d = memref.cast %m : M to D\nreturn %d : D"),
        0,
    ),
    "realloc": (sized("%m = NEW %x\n%d = memref.realloc %m(%k) : M to D\nreturn %d : D"), 4),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_values_stay_and_nothing_leaks(name):
    text, copied = PROGRAMS[name]
    checked(text, PLAIN)
    report = checked(text, HOISTING)
    assert report.after.copied - report.before.copied == copied
    assert not returns_buffers(transformed(text, PLAIN))


@pytest.mark.parametrize("other", ["%given", "%table"])
def test_public_result_is_freed_only_where_it_is_new(other):
    text = f"""memref.global "private" constant @table : M = dense<[1, 2, 3, 4]>
        func.func @main(SCALARS, %given: M) -> M {{
        %table = memref.get_global @table : M
        %m = scf.if %c -> M {{ scf.yield {other} : M }} else {{ %a = NEW %x
        scf.yield %a : M }}
        return %m : M }}"""
    pass_ = BufferResultsToOutParamsPass(modify_public_functions=True)
    assert not returns_buffers(transformed(text, pass_), "main")
    assert checked(text, pass_, ", _").after.copied == 16


LEFT_ALONE = {
    "shows memory that a caller goes on to write": (
        f"func.func private @f(%m: M) -> {PART} {{ %v = {PART_OF}\nreturn %v : {PART} }}"
        + MAIN.format(f"""%m = NEW %x
            %v = func.call @f(%m) : (M) -> {PART}
            linalg.fill ins(%y : i32) outs(%v : {PART})
            %r = LOAD %m
            FREE %m""")
    ),
    "may not own it": (
        """func.func private @f(%m: M, %c: i1, %x: i32) -> M {
            %r = scf.if %c -> M { scf.yield %m : M } else { %a = NEW %x\nFREE %m
            scf.yield %a : M }
            return %r : M }"""
        + MAIN.format("""%m = NEW %x
            %p = func.call @f(%m, %c, %y) : (M, i1, i32) -> M
            %r = LOAD %p
            FREE %p""")
    ),
    "is also stored in another buffer": (
        """func.func private @f(%table: memref<M>, %x: i32) -> M { %m = NEW %x
            memref.store %m, %table[] : memref<M>
            return %m : M }"""
        + MAIN.format("""%table = memref.alloca() : memref<M>
            %p = func.call @f(%table, %x) : (memref<M>, i32) -> M
            FILL %p %y
            %q = memref.load %table[] : memref<M>
            %r = LOAD %q
            FREE %p""")
    ),
}


@pytest.mark.parametrize("reason", LEFT_ALONE)
def test_function_keeps_results_that_a_copy_would_spoil(reason, capsys):
    checked(LEFT_ALONE[reason], HOISTING)
    assert reason in capsys.readouterr().err
    assert returns_buffers(transformed(LEFT_ALONE[reason], HOISTING))


STATE = """memref.global "private" @state : M = dense<1>
    func.func private @f() -> M { %m = memref.get_global @state : M\nreturn %m : M }
    func.func private @set(%x: i32) { %m = memref.get_global @state : M\nFILL %m %x\nreturn }"""
GET_STATE = "%m = func.call @f() : () -> M\n{}\n%r = LOAD %m"
WRITTEN_BY_ANOTHER_NAME = {
    "a global": STATE
    + MAIN.format(GET_STATE.format("%g = memref.get_global @state : M\nFILL %g %x")),
    "a global, in a callee": STATE
    + MAIN.format(GET_STATE.format("func.call @set(%x) : (i32) -> ()")),
    "another argument": SAME
    + """func.func private @both(%a: M, %b: M, %y: i32, %k: index) -> i32 {
        %m = func.call @f(%a) : (M) -> M\nFILL %b %y\n%r = LOAD %m\nreturn %r : i32 }"""
    + MAIN.format("%m = NEW %x\n%r = func.call @both(%m, %m, %y, %k) : (M, M, i32, index) -> i32"),
    "a loaded buffer": SAME
    + MAIN.format("""%m = NEW %x\n%table = memref.alloca() : memref<M>
        memref.store %m, %table[] : memref<M>
        %p = func.call @f(%m) : (M) -> M
        %q = memref.load %table[] : memref<M>\nFILL %q %y\n%r = LOAD %p"""),
    "a repeat": PAIR + MAIN.format("%p, %q = CALL @f -> (M, M)\nFILL %p %y\n%r = LOAD %q"),
    "a view that is returned with it": f"""func.func private @f(SCALARS) -> (M, {PART}) {{
        %m = NEW %x\n%part = {PART_OF}\nreturn %m, %part : M, {PART} }}"""
    + MAIN.format(f"""%p, %q = CALL @f -> (M, {PART})\nFILL %p %y
        %c0 = arith.constant 0 : index\n%r = memref.load %q[%c0] : {PART}\nFREE %p"""),
    "an indirect call": f"""func.func private @f(%m: M) -> {PART} {{
        %part = {PART_OF}\nreturn %part : {PART} }}
        func.func private @fill(%m: M, %y: i32) {{ FILL %m %y\nreturn }}"""
    + MAIN.format(f"""%m = NEW %x\n%q = func.call @f(%m) : (M) -> {PART}
        %fill = func.constant @fill : (M, i32) -> ()
        func.call_indirect %fill(%m, %y) : (M, i32) -> ()
        %c0 = arith.constant 0 : index\n%r = memref.load %q[%c0] : {PART}"""),
    "the result of a function that stays": STATE
    + "func.func @relay() -> M { %m = func.call @f() : () -> M\nreturn %m : M }"
    + MAIN.format("""%p = func.call @relay() : () -> M\nFILL %p %x
        %g = memref.get_global @state : M\n%r = LOAD %g"""),
}


@pytest.mark.parametrize("name", WRITTEN_BY_ANOTHER_NAME)
def test_a_result_shows_what_is_written_by_another_name(name):
    (result,) = checked(WRITTEN_BY_ANOTHER_NAME[name], HOISTING).after.results
    assert result == (3 if STATE in WRITTEN_BY_ANOTHER_NAME[name] else 5)


def test_the_arguments_of_a_public_function_may_overlap():
    text = f"""func.func private @f(%m: M) -> {PART} {{ %part = {PART_OF}\nreturn %part : {PART} }}
        func.func @kernel(%in: M, %out: M, %x: i32, %k: index) -> i32 {{
          %q = func.call @f(%in) : (M) -> {PART}\nFILL %out %x
          %r = memref.load %q[%k] : {PART}\nreturn %r : i32 }}"""
    assert returns_buffers(transformed(text, HOISTING))
    promised = text.replace("%out: M", "%out: M {llvm.noalias}")
    assert not returns_buffers(transformed(promised, HOISTING))


def test_a_copy_is_as_aligned_as_its_users_assume():
    text = (
        SAME
        + """func.func @g(%m: M, %k: index) -> i32 { %p = func.call @f(%m) : (M) -> M
        %q = memref.assume_alignment %p, 128 : M\n%r = LOAD %q\nreturn %r : i32 }"""
    )
    assert "memref.alloc() {alignment = 128" in transformed(text, PLAIN)


def test_a_global_that_is_written_only_after_the_last_read_is_copied():
    text = STATE + MAIN.format(GET_STATE.format("") + "\nfunc.call @set(%x) : (i32) -> ()")
    assert not returns_buffers(transformed(text, HOISTING))


def test_public_function_keeps_a_loaded_result_that_its_caller_may_own(capsys):
    text = """func.func @main(SCALARS) -> M { %table = memref.alloc() : memref<M>
        %m = NEW %x
        memref.store %m, %table[] : memref<M>
        %loaded = memref.load %table[] : memref<M>
        memref.dealloc %table : memref<M>
        return %loaded : M }"""
    assert (
        checked(text, BufferResultsToOutParamsPass(modify_public_functions=True)).after.copied == 0
    )
    assert "whether callers must free result 0" in capsys.readouterr().err


def test_unknown_size_is_an_error_and_nothing_changes():
    text = "func.func private @g(SCALARS) -> M { %m = NEW %x\nreturn %m : M }" + sized(
        """%g = CALL @g -> M
        %v = LOAD %g
        %n = arith.index_cast %v : i32 to index
        %m = memref.alloc(%n) : D
        return %m : D"""
    )
    module = read(expand(text))
    before = write(module)
    with pytest.raises(BufferizationError, match=r"@main cannot allocate result 0 of @f.*size"):
        HOISTING.apply(context(), module)
    assert write(module) == before


def test_returns_that_disagree_on_the_size_are_an_error():
    text = sized("""cf.cond_br %c, ^a, ^b
        ^a: %a = memref.alloc(%k) : D\nreturn %a : D
        ^b: %n = arith.addi %k, %k : index\n%b = memref.alloc(%n) : D\nreturn %b : D""")
    with pytest.raises(BufferizationError, match="size of dimension 0"):
        transformed(text, HOISTING)


@pytest.mark.parametrize("name", PROGRAMS)
def test_deallocation_may_come_before_or_after(name):
    text, _ = PROGRAMS[name]
    unfreed = re.sub(r"FREE %\w+|memref\.dealloc .*", "", text)
    free = "buffer-deallocation-pipeline"
    convert = "buffer-results-to-out-params{hoist-static-allocs}"
    checked(unfreed, f"{convert},{free}")
    checked(text, f"{free},{convert}")
