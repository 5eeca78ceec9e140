"""A task's buffers are in use until it is surely awaited, and no longer."""

import pytest

from ir_text import read
from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.escape import Escape
from xdsl_bufferization.analysis.tasks import Completions

TASK = "async.execute { %v = memref.load %m[] : memref<f32>\nasync.yield } "
AWAIT = "async.await %t : !async.token"
CASES = {
    "an await": f"%t = {TASK}\n{AWAIT} {{done}}",
    "the first of two awaits": f"%t = {TASK}\n{AWAIT} {{done}}\n{AWAIT}",
    "an await under a condition may not run": f"""%t = {TASK}
        scf.if %c {{ {AWAIT} }}\n{AWAIT} {{done}}""",
    "a task that depends on it": f"""%t = {TASK}
        %u = async.execute [%t] {{ async.yield }}
        async.await %u : !async.token {{done}}""",
    "a group that is awaited after the loop": f"""%g = async.create_group %n : !async.group
        scf.for %i = %n to %n step %n {{
          %t = {TASK}\n%k = async.add_to_group %t, %g : !async.token }}
        async.await_all %g {{done}}""",
    "never awaited": f"scf.if %c {{ %t = {TASK}\nscf.yield {{done}} }}",
    "an unknown op": """scf.if %c { "my.spawn"() ({ "my.end"() : () -> () }) : () -> ()
        scf.yield {done} }""",
    "omp": """"omp.task"() <{operandSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, 0, 0, 0>}>
        ({ "omp.terminator"() : () -> () }) : () -> ()
        "omp.taskwait"() {done} : () -> ()""",
}


def function(body, results="", returned=""):
    head = f"func.func @f(%m: memref<f32>, %c: i1, %n: index) -> ({results})"
    return read(f"{head} {{ {body}\nreturn {returned} }}").body.block.first_op


def first_task(function):
    return Aliases(function).order.tasks[0]


@pytest.mark.parametrize("case", CASES)
def test_the_op_by_which_a_task_is_done(case):
    assert "done" in Completions().of(first_task(function(CASES[case]))).attributes


def test_a_token_that_a_loop_carries_lasts_to_the_end_of_the_block_around_it():
    op = function(f"""%first = async.execute {{ async.yield }}
        %last = scf.for %i = %n to %n step %n iter_args(%old = %first) -> !async.token {{
          async.await %old : !async.token
          %t = {TASK}\nscf.yield %t : !async.token }}""")
    assert Completions().of(Aliases(op).order.tasks[1]) is op.body.block.last_op


def test_a_returned_token_makes_the_tasks_buffers_escape():
    aliases = Aliases(function(f"%t = {TASK}", "!async.token", "%t : !async.token"))
    assert [group.escapes for group in aliases.groups] == [{Escape.OUTLIVED_BY_TASK}]
