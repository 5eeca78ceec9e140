"""What the caller may rely on: inputs, donation, arenas, globals, output and tolerance."""

import pytest

from checker_programs import main, swapped, verdict
from xdsl_bufferization.checker import CannotCheck, Fault, FaultKind
from xdsl_bufferization.tools.check_buffers import check_buffers

T, M = "tensor<4xi32>", "memref<4xi32>"
WRONG, LEAK = FaultKind.WRONG_RESULT, FaultKind.LEAK
NINE = "%nine = arith.constant 9 : i32\n"
INSERT = NINE + f"%u = tensor.insert %nine into %a[%c0] : {T}\n"
STORE = NINE + f"memref.store %nine, %a[%c0] : {M}\n"
CLONE = f"%m = bufferization.clone %a : {M} to {M}\n"


@pytest.mark.parametrize(
    ("mark", "keep_inputs", "expected"),
    [
        ("", True, FaultKind.READ_ONLY),
        ("", False, None),
        ("bufferization.writable = false", False, FaultKind.READ_ONLY),
        ("bufferization.writable = true", True, None),
        ("tf.aliasing_output = 0 : i32", True, None),
        ("iree.abi.output = 0 : index", True, None),
    ],
)
def test_only_an_argument_that_is_given_up_may_be_written(mark: str, keep_inputs: bool, expected):
    before = main(f"%a: {T} {{{mark}}}", INSERT, f"%u : {T}")
    after = main(f"%a: {M}", STORE + CLONE, f"%m : {M}")
    assert verdict(before, after, "bufferize", keep_inputs=keep_inputs) is expected


def test_a_materialization_gives_up_its_destination_and_must_happen():
    pair = "memref<2xi32, strided<[1]>>"
    before = main(
        f"%a: {T}, %b: {T}",
        f"""{NINE} %new = tensor.splat %nine : tensor<2xi32>
        %head = tensor.extract_slice %a[0] [2] [1] : {T} to tensor<2xi32>
        %r = bufferization.materialize_in_destination %new in %head
          : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>""",
    )

    def filling(buffer: str) -> FaultKind | None:
        body = f"""{NINE} %head = memref.subview {buffer}[0] [2] [1] : {M} to {pair}
          linalg.fill ins(%nine : i32) outs(%head : {pair})"""
        after = main(f"%a: {M}, %b: {M}", body if buffer else "")
        return verdict(before, after, "bufferize", keep_inputs=True)

    assert [filling("%a"), filling("%b"), filling("")] == [None, FaultKind.READ_ONLY, WRONG]


def test_only_the_part_that_was_lent_to_tensors_may_change():
    half = "memref<2xi32, strided<[1]>>"
    lend = f"""%s = memref.subview %a[0] [2] [1] : {M} to {half}
      %t = bufferization.to_tensor %s restrict writable : {half} to tensor<2xi32>"""
    before = main(f"%a: {M}", lend)
    assert verdict(before, main(f"%a: {M}", STORE)) is None
    assert verdict(before, main(f"%a: {M}", STORE.replace("%c0", "%c2"))) is WRONG


def test_one_buffer_can_be_two_arguments():
    text = main(f"%a: {M}, %b: {M}", STORE + f"%x = memref.load %b[%c0] : {M}", "%x : i32")
    assert check_buffers(text, args="_, =0").after.results == (9,)
    assert check_buffers(text, args="_, _").after.results != (9,)

    before = main(f"%a: {T}, %b: {T}", INSERT + f"%x = tensor.extract %b[%c0] : {T}", "%x : i32")
    assert verdict(before, text, args="_, _") is None
    assert verdict(before, text, args="_, =0") is WRONG


@pytest.mark.parametrize(
    ("args", "message"), [("=1, _", "earlier"), ("_, =x", "earlier"), ("_, =0", "another type")]
)
def test_the_repeated_argument_must_be_an_earlier_one_of_that_type(args: str, message: str):
    with pytest.raises(CannotCheck, match=message):
        check_buffers(main(f"%a: {M}, %b: {T}", ""), args=args)


@pytest.mark.parametrize("mark", ["tf.aliasing_output = 0 : i32", "iree.abi.output = 0 : index"])
def test_a_donated_argument_comes_back_as_its_result(mark: str):
    before = main(f"%a: {T} {{{mark}}}", INSERT, f"%u : {T}")
    itself = main(f"%a: {M}", STORE, f"%a : {M}")
    cloned = main(f"%a: {M}", STORE + CLONE, f"%m : {M}")
    assert verdict(before, itself, "bufferize", donate=True) is None
    assert verdict(before, cloned, "bufferize", donate=True) is WRONG
    assert verdict(before, itself, "bufferize") is FaultKind.UNOWNED_RESULT


def test_a_dropped_result_is_in_the_argument_that_was_donated():
    before = main(f"%a: {T} {{tf.aliasing_output = 0 : i32}}, %b: {T}", "", f"%b : {T}")
    idle = main(f"%a: {M}, %b: {M}", "")
    assert verdict(before, idle, "bufferize", args="_, _", donate=True) is WRONG
    pipeline = "bufferize{donate},drop-equivalent-buffer-results{modify-public-functions}"
    assert check_buffers(before, pipeline).after.copied == 16


def test_the_planner_asks_for_an_arena_in_the_way_that_the_checker_reads():
    body = """%t = tensor.splat %one[%n] : tensor<?xi32>
      %u = tensor.insert %x into %t[%c0] : tensor<?xi32>
      %r = tensor.extract %u[%i] : tensor<?xi32>"""
    text = main("%n: index, %i: index, %x: i32", body, "%r : i32")
    run = check_buffers(text, "bufferize{arena arena-mode=arg}", args="100, 0, 7").after
    assert (run.results, run.allocs) == ((7,), 0)
    assert run.peak >= 400


def test_some_of_many_results_of_one_type_may_be_dropped():
    floats, count = "memref<2xf32>", 20
    parameters = ", ".join(f"%a{n}: {floats}" for n in range(count))

    def returning(numbers: range) -> str:
        names = ", ".join(f"%a{n}" for n in numbers)
        return main(parameters, "", f"{names} : {', '.join([floats] * len(numbers))}")

    report = swapped(returning(range(count)), returning(range(1, count, 2)))
    assert [r.tolist() for r in report.after.results] == [a.tolist() for a in report.inputs]


SIZE = """func.func private @size(%n: index) -> index {
  %c4 = arith.constant 4 : index
  %bytes = arith.muli %n, %c4 : index
  return %bytes : index
}
"""


def with_arena(size: str, alignment: int = 64, returned: str = "%x : i32") -> str:
    marks = f"bufferize.arena_size = {size}, bufferize.arena_alignment = {alignment}"
    body = """%m = memref.view %arena[%c0][%n] : memref<?xi8> to memref<?xi32>
      memref.store %one, %m[%c0] {alignment = 64} : memref<?xi32>
      %x = memref.load %m[%c0] : memref<?xi32>"""
    return SIZE + main(f"%n: index, %arena: memref<?xi8> {{{marks}}}", body, returned)


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (with_arena("20"), None),
        (with_arena("@size"), None),
        (with_arena("19"), FaultKind.OUT_OF_BOUNDS),
        (with_arena("20", alignment=32), FaultKind.MISALIGNED),
    ],
)
def test_an_arena_is_just_what_the_function_asks_for(after: str, expected: FaultKind | None):
    assert verdict(main("%n: index", "", "%one : i32"), after, args="5") is expected


def test_an_arena_counts_in_the_peak_and_holds_no_result():
    run = check_buffers(with_arena("@size"), args="5").after
    assert (run.allocs, run.peak) == (0, 20)
    escaping = with_arena("20", returned="%m : memref<?xi32>")
    assert verdict(escaping, args="1") is FaultKind.USE_AFTER_FREE


STATE = f'memref.global "private" @state : {M} = dense<0>\n'
GET = f"%a = memref.get_global @state : {M}\n"


def test_what_is_left_in_a_global_is_compared():
    writing, idle = STATE + main("", GET + STORE), STATE + main("", "")
    assert verdict(writing, writing) is None
    assert verdict(writing, idle) is WRONG
    assert verdict(idle, writing) is WRONG
    assert verdict(writing, main("", "")) is None
    assert verdict(writing.replace("private", "public"), main("", "")) is WRONG


@pytest.mark.parametrize(("visibility", "expected"), [("private", None), ("public", WRONG)])
def test_only_a_private_global_may_get_another_type(visibility: str, expected):
    before = STATE.replace("private", visibility) + main("", GET + STORE)
    assert verdict(before, before.replace(M, "memref<8xi32>")) is expected


def test_a_global_tensor_is_a_value_and_is_compared_with_its_buffer():
    before = f"ml_program.global private mutable @state(dense<0> : {T}) : {T}\n" + main(
        "",
        f"""%a = ml_program.global_load @state : {T}
        {INSERT} ml_program.global_store @state = %u : {T}
        %x = tensor.extract %a[%c0] : {T}""",
        "%x : i32",
    )
    load = GET + f"%x = memref.load %a[%c0] : {M}\n"
    assert check_buffers(before).after.results == (0,)
    assert verdict(before, STATE + main("", load + STORE, "%x : i32")) is None
    assert verdict(before, STATE + main("", load, "%x : i32")) is WRONG


HOLDER = f"""memref.global "private" @holder : memref<{M}> = uninitialized
  memref.global "private" @is_set : memref<i1> = dense<false>\n"""
KEEP = f"%h = memref.get_global @holder : memref<{M}>\n{CLONE}"
SET = f"memref.store %m, %h[] : memref<{M}>\n"


def test_a_buffer_that_a_global_holds_is_no_leak_and_must_live():
    keeping = HOLDER + main(f"%a: {M}", KEEP + SET)
    assert verdict(keeping) is None
    assert verdict(keeping, keeping, "bufferize") is None
    freeing = HOLDER + main(f"%a: {M}", KEEP + SET + f"memref.dealloc %m : {M}")
    assert verdict(keeping, freeing) is FaultKind.USE_AFTER_FREE


def test_a_buffer_that_the_source_frees_in_the_next_call_must_not_be_lost():
    free_old = f"""%flag = memref.get_global @is_set : memref<i1>
      %was_set = memref.load %flag[] : memref<i1>
      scf.if %was_set {{
        %old = memref.load %h[] : memref<{M}>
        memref.dealloc %old : {M}
      }}
      %true = arith.constant true
      memref.store %true, %flag[] : memref<i1>\n"""
    before = HOLDER + main(f"%a: {M}", KEEP + free_old + SET)
    assert verdict(before, before.replace(f"memref.dealloc %old : {M}", "")) is LEAK


def test_buffers_within_a_result_are_compared():
    table = f"%h = memref.alloc() : memref<{M}>\n{CLONE}{SET}"
    before = main(f"%a: {M}", table, f"%h : memref<{M}>")
    after = main(f"%a: {M}", table + STORE.replace("%a", "%m"), f"%h : memref<{M}>")
    assert (verdict(before, before), verdict(before, after)) == (None, WRONG)


@pytest.mark.parametrize("rest", ["", main("", "")])
def test_ops_outside_any_function_run_and_may_leak(rest: str):
    script = f"%m = memref.alloc() : {M}\n"
    assert verdict(script + rest) is LEAK
    assert verdict(f"{script}memref.dealloc %m : {M}\n{rest}") is None


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("vector.print %c1 : index", "vector.print %c2 : index"),
        ("vector.print %c1 : index", ""),
        ("", "vector.print %c1 : index"),
        ('vector.print str "a"', 'vector.print str "b"'),
        ('printf.print_format "{}", %c1 : index', 'printf.print_format "{}", %c2 : index'),
        ("func.call @printI32(%one) : (i32) -> ()", "func.call @printI32(%a) : (i32) -> ()"),
    ],
)
def test_what_is_printed_is_compared(before: str, after: str):
    old, new = (
        "func.func private @printI32(i32)\n" + main("%a: i32", body) for body in (before, after)
    )
    assert (verdict(old, old, args="5"), verdict(old, new, args="5")) == (None, WRONG)


@pytest.mark.parametrize(
    ("element", "old", "new", "expected"),
    [
        ("f32", "1.0e-20, 2.0e-20", "1.0e-20, 3.0e-20", WRONG),
        ("f32", "1.0, 1.0e-20", "1.0, 1.0e-12", WRONG),
        ("f32", "1.0, 1.0e-20", "1.0, 1.000001e-20", None),
        ("f32", "1.0e9, 0.0", "1.0e9, 64.0", None),
        ("f32", "1.0e9, 0.0", "1.0e9, 6400.0", WRONG),
        ("f64", "1.0e9, 0.0", "1.0e9, 1.0", WRONG),
        ("f16", "1.0, 1.0", "1.0, 1.001", None),
        ("f16", "1.0, 1.0", "1.0, 1.01", WRONG),
        ("f32", "0x7F800000, 1.0", "0x7F800000, 2.0", WRONG),
        ("f32", "0x7F800000, 1.0", "3.0e38, 1.0", WRONG),
        ("f32", "0x7FC00000, 1.0", "0x7FC00000, 1.0", None),
        ("f32", "1.0, 1.0", "0x7FC00000, 1.0", WRONG),
        ("i64", "1000000000000, 0", "1000000000001, 0", WRONG),
        ("i128", f"{2**100}, 0", f"{2**101}, 0", WRONG),
    ],
)
def test_the_tolerance_scales_with_the_data(element: str, old: str, new: str, expected):
    type_ = f"tensor<2x{element}>"
    before, after = (
        main("", f"%r = arith.constant dense<[{numbers}]> : {type_}", f"%r : {type_}")
        for numbers in (old, new)
    )
    assert verdict(before, after) is expected


def test_frees_and_public_functions_that_never_ran_are_named():
    text = "func.func @other() { return }\nfunc.func private @unused() { return }\n" + main(
        "%flag: i1",
        f"""%m = memref.alloc() : {M}
        scf.if %flag {{
          memref.dealloc %m : {M}
        }} else {{
          memref.dealloc %m : {M}
        }}""",
    )
    other = "'func.func' @other (f:1:1)"
    free = "'memref.dealloc' in @main (f:13:11), which frees %m"
    assert check_buffers(text, args="true", name="f").unreached == (other, free)
    assert check_buffers(text, args=["true", "false"], name="f").unreached == (other,)
    assert free in check_buffers(text, "bufferize", args="true", name="f").unreached


def test_invalid_ir_is_named_with_its_function_and_line():
    valid = "func.func @main(%x: i32) -> i32 {\n  return %x : i32\n}"
    with pytest.raises(CannotCheck, match=r"f:2:3: 'func\.return' in @main"):
        check_buffers(valid.replace("-> i32", "-> i8"), name="f")
    assert verdict(valid, valid.replace("-> i32", "-> i8")) is FaultKind.INVALID_IR


def test_after_deallocation_two_calls_return_two_buffers():
    body = f"""%h = memref.get_global @holder : memref<{M}>
      %flag = memref.get_global @is_set : memref<i1>
      %was_set = memref.load %flag[] : memref<i1>
      scf.if %was_set {{
      }} else {{
        {CLONE}{SET}
      }}
      %true = arith.constant true
      memref.store %true, %flag[] : memref<i1>
      %cached = memref.load %h[] : memref<{M}>"""
    text = HOLDER + main(f"%a: {M}", body, f"%cached : {M}")
    assert verdict(text, text) is None
    assert verdict(text, text, "bufferize") is FaultKind.UNOWNED_RESULT


def test_text_of_the_program_stays_on_its_line():
    text = main(
        "",
        r"""%no = arith.constant false
      cf.assert %no, "\1B[2J\0Aok" """,
    )
    with pytest.raises(Fault) as caught:
        check_buffers(text)
    assert str(caught.value).endswith(r"fails: \x1b[2J\nok")


def test_a_returned_tensor_keeps_its_buffer_reachable():
    pipeline = "one-shot-bufferize,buffer-deallocation-pipeline"
    report = check_buffers(main(f"%a: {T}", INSERT, f"%u : {T}"), pipeline)
    assert (report.after.results[0][0], report.after.allocs) == (9, 1)

    shown = CLONE + f"%t = bufferization.to_tensor %m : {M} to {T}\n"
    part = f"%p = tensor.extract_slice %t[0] [2] [1] : {T} to tensor<2xi32>\n"
    check_buffers(
        main(f"%a: {M}", shown + part, "%p : tensor<2xi32>"), "buffer-deallocation-pipeline"
    )

    computed = main(f"%a: {M}", shown + f"%s = arith.addi %t, %t : {T}", f"%s : {T}")
    assert verdict(computed, computed, "bufferize") is LEAK
