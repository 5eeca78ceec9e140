"""`materialize_in_destination` writes the memory that it names, or is refused."""

import pytest

from tensor_programs import ONE_SHOT, costs, main, transformed
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.tools.check_buffers import check_buffers

both = pytest.mark.parametrize("pipeline", [ONE_SHOT, "bufferize"])


def into(result: str, source: str, destination: str, type_: str = "T4") -> str:
    return f"""{result} = bufferization.materialize_in_destination {source} in {destination}
        : ({type_}, {type_}) -> {type_}\n"""


def outcome(body: str, pipeline: str) -> tuple[list[float], int]:
    """The step's result and then its buffer, which starts as ones, and the bytes copied."""
    step = f"""func.func private @step(%m: M4, %x: f32, %c: i1) -> f32 {{
        {" ".join(f"%c{i} = arith.constant {i} : index" for i in range(4))}
        %d = bufferization.to_tensor %m restrict writable : M4 to T4
        %s = tensor.splat %x : T4\n{body}\nreturn %seen : f32 }}"""
    loads = "\n".join(f"%e{i} = memref.load %m[%c{i}] : M4" for i in range(4))
    caller = f"""%one = arith.constant 1.0 : f32\n%m = memref.alloca() : M4
        linalg.fill ins(%one : f32) outs(%m : M4)
        %seen = call @step(%m, %x, %c) : (M4, f32, i1) -> f32\n{loads}
        return %seen, %e0, %e1, %e2, %e3 : f32, f32, f32, f32, f32"""
    text = main("%x: f32, %c: i1", ", ".join(["f32"] * 5), caller, step)
    run = check_buffers(text, pipeline, args="5, true").after
    return [float(result) for result in run.results], run.copied


def in_loop(body: str) -> str:
    return f"scf.for %i = %c0 to %c2 step %c1 {{ {body} }}\n"


READ_OLD = "%seen = tensor.extract %d[%c0] : T4"


@both
def test_in_a_loop(pipeline):
    body = in_loop(into("%r", "%s", "%d")) + "%seen = arith.addf %x, %x : f32"
    values, copied = outcome(body, pipeline)
    assert values == [10, 5, 5, 5, 5]
    assert copied <= 32


@both
def test_in_a_loop_after_which_the_old_contents_are_read(pipeline):
    assert outcome(in_loop(into("%r", "%s", "%d")) + READ_OLD, pipeline)[0] == [1, 5, 5, 5, 5]


@both
def test_in_a_branch_after_which_the_old_contents_are_read(pipeline):
    body = f"scf.if %c {{ {into('%r', '%s', '%d')} }}\n{READ_OLD}"
    assert outcome(body, pipeline)[0] == [1, 5, 5, 5, 5]


@both
def test_into_a_slice_in_a_loop_that_reads_the_whole(pipeline):
    body = in_loop(f"""%old = tensor.extract %d[%c0] : T4\n%v = arith.addf %old, %x : f32
        %one = tensor.from_elements %v : T1\n%part = tensor.extract_slice %d[%i] [1] [1] : T4 to T1
        {into("%r", "%one", "%part", "T1")}""")
    assert outcome(body + READ_OLD, pipeline)[0] == [1, 6, 6, 1, 1]


@both
def test_twice_with_a_read_of_the_old_contents_between(pipeline):
    body = f"""{into("%r", "%s", "%d")} {READ_OLD}
        %twice = arith.addf %s, %s : T4\n{into("%q", "%twice", "%d")}"""
    assert outcome(body, pipeline)[0] == [1, 10, 10, 10, 10]


@both
@pytest.mark.parametrize("last", ["%l", "%d"])
def test_into_what_a_loop_carries(pipeline, last):
    body = f"""%l = scf.for %i = %c0 to %c2 step %c1 iter_args(%a = %d) -> T4 {{
          %sum = arith.addf %a, %s : T4\n{into("%r", "%sum", "%a")} scf.yield %r : T4 }}
        %seen = tensor.extract {last}[%c0] : T4"""
    assert outcome(body, pipeline)[0] == [11 if last == "%l" else 1, 11, 11, 11, 11]


@both
def test_into_a_choice_in_a_loop(pipeline):
    body = f"""%e = tensor.empty() : T4\n%either = arith.select %c, %d, %e : T4
        {in_loop(into("%r", "%s", "%either"))} %seen = arith.addf %x, %x : f32"""
    assert outcome(body, pipeline)[0] == [10, 5, 5, 5, 5]


def test_it_gives_up_an_argument_even_where_its_result_is_returned():
    body = f"%s = arith.addf %t, %t : T4\n{into('%r', '%s', '%t')} return %r : T4"
    printed = transformed(main("%t: T4", "T4", body), "bufferize")
    assert "outs(%t : " in printed or ", %t : memref<4xf32> to" in printed


@pytest.mark.parametrize(
    ("parameter", "pipeline", "why"),
    [
        ("%t: T4 READONLY", "bufferize", "the argument is not writable"),
        ("%t: T4 READONLY", ONE_SHOT, "the argument is not writable"),
        ("%t: T4", "one-shot-bufferize", "bufferize-function-boundaries"),
    ],
)
def test_a_destination_that_cannot_be_written_is_refused(parameter, pipeline, why):
    body = f"""%s = tensor.splat %x : T2\n%d = tensor.extract_slice %t[0] [2] [1] : T4 to T2
        {into("%r", "%s", "%d", "T2")} return"""
    with pytest.raises(BufferizationError, match=f"materialize_in_destination.*@main.*{why}"):
        transformed(main(f"{parameter}, %x: f32", "", body), pipeline)


@both
def test_an_updated_copy_of_a_read_only_argument_may_be_the_destination(pipeline):
    body = f"""%u = tensor.insert %x into %t[%c0] : T4\n%s = arith.addf %u, %u : T4
        {into("%r", "%s", "%u")} return %r : T4"""
    assert costs(main("%t: T4 READONLY, %x: f32", "T4", body), "_, 3", pipeline)[0] >= 1


@both
def test_a_transposed_view_goes_into_its_own_buffer_through_a_temporary(pipeline):
    view = "memref<2x2xf32, strided<[1, 2]>>"
    body = f"""%v = memref.transpose %m (i, j) -> (j, i) : M2x2 to {view}
        %u = bufferization.to_tensor %v : {view} to T2x2
        bufferization.materialize_in_destination %u in writable %m : (T2x2, M2x2) -> ()\nreturn"""
    assert costs(main("%m: M2x2", "", body), "_", pipeline) == (1, 32)


@both
def test_a_tensor_that_was_updated_in_its_buffer_is_not_copied_there(pipeline):
    body = """%t = bufferization.to_tensor %m restrict writable : M4 to T4
        %u = tensor.insert %x into %t[%c0] : T4
        bufferization.materialize_in_destination %u in writable %m : (T4, M4) -> ()
        %r = tensor.extract %u[%c1] : T4\nreturn %r : f32"""
    assert costs(main("%m: M4, %x: f32", "f32", body), "_, 3", pipeline) == (0, 0)
