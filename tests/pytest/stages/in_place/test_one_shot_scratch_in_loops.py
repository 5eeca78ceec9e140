"""A loop that overwrites a tensor from outside it."""

import pytest

from tensor_programs import ONE_SHOT, costs, main

PIPELINE = ONE_SHOT[:-1] + " function-boundary-type-conversion=identity-layout-map}"


def fill(name, value="%s", into="%t"):
    return f"%{name} = linalg.fill ins({value} : f32) outs({into} : T4) -> T4\n"


def add(total, tensor, to="%s"):
    element = f"{total}_element"
    return f"""%{element} = tensor.extract {tensor}[%c1] : T4
        %{total} = arith.addf {to}, %{element} : f32\n"""


def summing(body, before="", after="return %r : f32", parameter="%t: T4"):
    """Three iterations, each of which computes `%next` from `%s`."""
    loop = f"""%r = scf.for %i = %c0 to %c3 step %c1 iter_args(%s = %x) -> f32 {{
        {body} scf.yield %next : f32 }}"""
    return main(f"{parameter}, %x: f32", "f32", f"{before}\n{loop}\n{after}")


def allocations(text):
    return costs(text, "_, 1.5", PIPELINE)[0]


ONCE = fill("f") + add("next", "%f")
TWICE = "%twice = arith.addf %s, %s : f32\n"


def test_an_argument_serves_every_iteration():
    assert allocations(summing(ONCE)) == 0


def test_an_empty_tensor_is_allocated_once():
    assert allocations(summing(ONCE, "%t = tensor.empty() : T4", parameter="%u: T4")) == 1


def test_writers_take_turns():
    body = fill("f") + add("a", "%f") + fill("g", "%a") + add("next", "%g")
    assert allocations(summing(body)) == 0


def test_a_second_writer_keeps_away_while_the_first_is_needed():
    body = TWICE + fill("f") + fill("g", "%twice") + add("a", "%f") + add("next", "%g", "%a")
    assert allocations(summing(body)) == 3


def test_a_late_write_that_nobody_reads_still_holds_the_buffer():
    body = TWICE + fill("f") + fill("g", "%twice") + fill("unread", into="%f") + add("next", "%g")
    assert allocations(summing(body)) == 3


def test_a_buffer_is_not_lent_twice_over():
    inner = TWICE + fill("g", into="%f") + fill("h", "%twice") + add("a", "%g")
    body = f"""{fill("f")}%next = scf.for %j = %c0 to %c1 step %c1 iter_args(%old = %s) -> f32 {{
        {inner}{add("b", "%h", "%a")} scf.yield %b : f32 }}\n"""
    assert allocations(summing(body)) == 3


@pytest.mark.parametrize(
    "text",
    [
        summing(add("a", "%t") + fill("f") + add("next", "%f", "%a")),
        summing(ONCE, after=add("sum", "%t", "%r") + "return %sum : f32"),
        summing(ONCE, parameter="%t: T4 READONLY"),
    ],
    ids=["read by the next iteration", "read after the loop", "read-only"],
)
def test_old_contents_that_are_needed_stay(text):
    assert allocations(text) == 3


def test_a_value_that_the_next_iteration_reads_has_its_own_buffer():
    body = f"""%r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%s = %x, %old = %u) -> (f32, T4) {{
        {fill("f")}{add("next", "%old")} scf.yield %next, %f : f32, T4 }}
        return %r#0 : f32"""
    assert costs(main("%t: T4, %u: T4, %x: f32", "f32", body), "_, _, 1.5", PIPELINE)[0] == 3


def test_parallel_iterations_share_no_scratch():
    body = f"""%r = scf.forall (%i) in (4) shared_outs(%o = %u) -> T4 {{ {fill("f", "%x")}
        %one = tensor.extract_slice %f[0] [1] [1] : T4 to T1
        scf.forall.in_parallel {{
          tensor.parallel_insert_slice %one into %o[%i] [1] [1] : T1 into T4 }} }}
        return %r : T4"""
    assert costs(main("%t: T4, %u: T4, %x: f32", "T4", body), "_, _, 1.5", PIPELINE)[0] == 4


def test_a_caller_knows_that_its_tensor_is_overwritten():
    callee = summing(ONCE).replace("@main", "private @sum")
    body = f"%r = call @sum(%t, %x) : (T4, f32) -> f32\n{add('sum', '%t', '%r')}return %sum : f32"
    assert allocations(main("%t: T4, %x: f32", "f32", body, callee)) == 1
