"""Loops and branches that yield new buffers get a fixed number of them, and copy nothing."""

import pytest

from coalescing_programs import coalesced

START = "new %s\n mix %in %s\n"
LOOP = "scf.for %i = %c0 to %n step %c1"


def loop(start: str, body: str, result: str = "%r", state: str = "%a") -> str:
    return f"{result} = {LOOP} iter_args({state} = {start}) -> (M) {{\n {body}\n }}\n"


def update(op: str, state: str = "%a") -> str:
    return f"new %b\n {op} {state} %b\n scf.yield %b : M"


@pytest.mark.parametrize(("op", "allocs"), [("step", 1), ("mix", 2)])
def test_initial_state_dies(op: str, allocs: int):
    assert coalesced(f"{START} {loop('%s', update(op))} return %r : M", "-> M") == (allocs, 0)


@pytest.mark.parametrize(("op", "allocs"), [("step", 1), ("mix", 2)])
def test_initial_state_is_an_argument(op: str, allocs: int):
    assert coalesced(f"{loop('%in', update(op))} mix %r %out") == (allocs, 0)


def test_initial_state_is_needed_afterwards():
    body = f"{START} {loop('%s', update('step'))} mix %s %out\n mix %r %in"
    assert coalesced(body) == (2, 0)


def test_initial_state_is_read_in_each_iteration():
    step = "new %b\n linalg.add ins(%a, %s : M, M) outs(%b : M)\n scf.yield %b : M"
    assert coalesced(f"{START} {loop('%s', step)} mix %r %out") == (2, 0)


def test_shared_fill_is_made_again_for_each_loop():
    loops = loop("%zero", update("step"), "%t") + loop("%zero", update("mix"))
    body = f"new %zero\n fill %zero\n {loops} copy %t %out\n return %r : M"
    assert coalesced(body, "-> M") == (2, 0)


def test_shared_fill_that_a_loop_writes():
    loops = loop("%zero", f"step %a %a\n {update('step')}", "%t") + loop("%zero", update("step"))
    assert coalesced(f"new %zero\n fill %zero\n {loops} mix %t %out\n mix %r %in") == (3, 0)


def test_old_state_is_dead_before_the_new_one_is_written():
    step = f"mix %a %out\n {update('mix', '%out')}"
    assert coalesced(f"{START} {loop('%s', step)} return %r : M", "-> M") == (1, 0)


def test_result_is_computed_where_it_is_going():
    assert coalesced(f"{START} {loop('%s', update('step'))} copy %r %out") == (0, 0)


@pytest.mark.parametrize(("op", "allocs"), [("step", 2), ("mix", 3)])
def test_state_of_two_time_steps(op: str, allocs: int):
    body = f"""{START}
        new %t
        step %in %t
        %r:2 = {LOOP} iter_args(%old = %s, %now = %t) -> (M, M) {{
          new %next
          {op} %old %next
          linalg.add ins(%now, %next : M, M) outs(%next : M)
          scf.yield %now, %next : M, M
        }}
        return %r#0, %r#1 : M, M"""
    assert coalesced(body, "-> (M, M)") == (allocs, 0)


@pytest.mark.parametrize(("op", "allocs"), [("step", 1), ("mix", 2)])
def test_nested_loops(op: str, allocs: int):
    inner = loop("%a", update(op, "%x"), "%y", "%x").replace("%i ", "%j ")
    outer = loop("%s", f"{inner} scf.yield %y : M")
    assert coalesced(f"{START} {outer} return %r : M", "-> M") == (allocs, 0)


@pytest.mark.parametrize(("op", "allocs"), [("step", 1), ("mix", 2)])
def test_state_changes_in_some_iterations(op: str, allocs: int):
    step = f"""%odd = arith.index_cast %i : index to i1
        %y = scf.if %odd -> (M) {{ scf.yield %a : M }} else {{
          {update(op)}
        }}
        scf.yield %y : M"""
    assert coalesced(f"{START} {loop('%s', step)} return %r : M", "-> M") == (allocs, 0)


def test_second_loop_takes_both_buffers_of_the_first():
    loops = loop("%s", update("mix"), "%t") + loop("%t", update("mix"))
    assert coalesced(f"{START} {loops} return %r : M", "-> M") == (2, 0)


@pytest.mark.parametrize(("op", "allocs"), [("step", 1), ("mix", 2)])
def test_while_loop(op: str, allocs: int):
    body = f"""{START}
        %r:2 = scf.while (%i = %c0, %x = %s) : (index, M) -> (index, M) {{
          %more = arith.cmpi ult, %i, %n : index
          scf.condition(%more) %i, %x : index, M
        }} do {{
        ^bb0(%j: index, %a: M):
          new %b
          {op} %a %b
          %k = arith.addi %j, %c1 : index
          scf.yield %k, %b : index, M
        }}
        return %r#1 : M"""
    assert coalesced(body, "-> M") == (allocs, 0)


def test_best_state_so_far_may_be_of_any_age():
    body = f"""
        %r:2 = {LOOP} iter_args(%a = %in, %best = %in) -> (M, M) {{
          new %b
          step %a %b
          %better = arith.cmpi eq, %i, %c0 : index
          %kept = arith.select %better, %b, %best : M
          scf.yield %b, %kept : M, M
        }}
        mix %r#1 %out"""
    assert coalesced(body) == (5, 0)


@pytest.mark.parametrize(
    ("size", "allocs"),
    [
        ("memref.dim %a, %c0 : D", 1),
        ("arith.addi %n, %c0 : index", 2),
        ("arith.addi %i, %c1 : index", 6),
    ],
    ids=["that of the state", "invariant", "growing"],
)
def test_dynamic_size(size: str, allocs: int):
    body = f"""
        %s = memref.alloc(%c3) : D
        linalg.fill ins(%one : i32) outs(%s : D)
        %r = {LOOP} iter_args(%a = %s) -> (D) {{
          %size = {size}
          %x = memref.load %a[%c0] : D
          %y = arith.addi %x, %x : i32
          %b = memref.alloc(%size) : D
          linalg.fill ins(%y : i32) outs(%b : D)
          scf.yield %b : D
        }}
        return %r : D""".replace("D", "memref<?xi32>")
    assert coalesced(body, "-> memref<?xi32>") == (allocs, 0)


@pytest.mark.parametrize(
    ("op", "after", "allocs"), [("step", "", 1), ("mix", "", 2), ("step", "mix %s %out", 2)]
)
def test_branch_yields_a_new_buffer_or_an_old_one(op: str, after: str, allocs: int):
    body = f"""{START}
        %r = scf.if %flag -> (M) {{
          {update(op, "%s")}
        }} else {{ scf.yield %s : M }}
        {after}
        return %r : M"""
    assert coalesced(body, "-> M") == (allocs, 0)
