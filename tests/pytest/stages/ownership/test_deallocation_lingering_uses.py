"""A buffer is not freed while an address, a tensor, a declaration or a task may still use it."""

import re

import pytest
from xdsl.pattern_rewriter import PatternRewriteWalker

from deallocation_support import PIPELINE, M, function, new, refusal, rewritten, sound_runs
from ir_text import read
from xdsl_bufferization.transforms.ownership_based_buffer_deallocation import InsertDeallocations

ADDRESS = f"\n%p = memref.extract_aligned_pointer_as_index %a : {M} -> index\n"
READ_A = f"%v = memref.load %a[%c0] : {M}\n"
MARKER = '"their.marker"() : () -> ()\n'


def events(text: str) -> list[str]:
    """The frees, and the ops that matter to them, from `@main` on."""
    output = rewritten(text, PIPELINE).split("@main")[1]
    return re.findall(r"dealloc|marker|call|await|async.yield", output)


@pytest.mark.parametrize(
    ("attribute", "expected"),
    [
        ("", ["call", "marker", "dealloc"]),
        ('{bufferization.access = "read"}', ["call", "dealloc", "marker"]),
    ],
)
def test_a_declaration_uses_a_buffer_to_the_end_of_the_block(attribute, expected):
    send = f"func.func private @send({M} {attribute})\n"
    body = f"{new('a', 1)} func.call @send(%a) : ({M}) -> ()\n{MARKER} return"
    assert events(send + function(body)) == expected


def test_a_send_that_a_helper_starts():
    text = f"""func.func private @send({M})
    func.func private @start(%a: {M}) {{ func.call @send(%a) : ({M}) -> ()\n return }}"""
    body = f"{new('a', 1)} func.call @start(%a) : ({M}) -> ()\n{MARKER} return"
    assert events(text + function(body)) == ["call", "marker", "dealloc"]


USE_P = '"their.marker"(%q) : (index) -> ()\n'
KEPT_FOR_ITS_ADDRESS = {
    "yielded": f"""{new("a", 1)}
        %q = scf.if %c -> index {{ {ADDRESS} scf.yield %p : index }}
             else {{ scf.yield %c0 : index }}
        {USE_P} return""",
    "passed to a join": f"""{new("a", 1)} cf.cond_br %c, ^take, ^join(%c0 : index)
        ^take: {ADDRESS} cf.br ^join(%p : index)
        ^join(%q: index): {USE_P} return""",
    "used in a later block of one arm": f"""cf.cond_br %c, ^take, ^end
        ^take: {new("a", 1)} {ADDRESS} cf.br ^use
        ^use: {USE_P.replace("%q", "%p")} cf.br ^end
        ^end: return""",
    "stored": f"""{new("a", 1)} %slot = memref.alloca() : memref<index>
        cf.cond_br %c, ^take, ^end
        ^take: {ADDRESS} memref.store %p, %slot[] : memref<index>
        cf.br ^end
        ^end: %q = memref.load %slot[] : memref<index>
        {USE_P} return""",
}


@pytest.mark.parametrize("name", KEPT_FOR_ITS_ADDRESS)
def test_an_address_keeps_its_buffer(name):
    assert events(function(KEPT_FOR_ITS_ADDRESS[name])) == ["marker", "dealloc"]


ADDRESS_OF = f"func.func private @address(%a: {M}) -> index {{ {ADDRESS} return %p : index }}\n"
OUTLIVED_BY_ITS_ADDRESS = {
    "returned": function(f"{new('a', 1)} {ADDRESS} return %p : index", "index"),
    "returned with an offset": function(
        f"{new('a', 1)} {ADDRESS} %q = arith.addi %p, %c5 : index\n return %q : index", "index"
    ),
    "returned from a helper's result": ADDRESS_OF
    + function(
        f"{new('a', 1)} %p = func.call @address(%a) : ({M}) -> index\n return %p : index", "index"
    ),
    "carried to the next iteration": function(
        f"""%r = scf.for %i = %c0 to %c5 step %c1 iter_args(%q = %c0) -> index {{
          {USE_P} {new("a", 1)} {ADDRESS} scf.yield %p : index
        }}
        return"""
    ),
    "stored outside its block": function(
        f"""%slot = memref.alloca() : memref<index>
        scf.if %c {{ {new("a", 1)} {ADDRESS} memref.store %p, %slot[] : memref<index> }}
        return"""
    ),
}


@pytest.mark.parametrize("name", OUTLIVED_BY_ITS_ADDRESS)
def test_an_address_that_outlives_its_buffer_is_refused(name):
    message = refusal(OUTLIVED_BY_ITS_ADDRESS[name])
    assert "'memref.alloc' in @main" in message
    assert "takes its address out of its block" in message


def test_the_low_bits_of_an_address_are_no_address():
    body = f"{new('a', 1)} {ADDRESS} %q = arith.remui %p, %c5 : index\n return %q : index"
    assert events(function(body, "index")) == ["dealloc"]


TENSOR = "tensor<4xi32>"
AS_TENSOR = f"{new('a', 1)} %t = bufferization.to_tensor %a : {M} to {TENSOR}\n"


def test_the_buffer_of_a_returned_tensor_is_left_to_a_caller_outside_and_to_no_other():
    callee = function(AS_TENSOR + f"return %t : {TENSOR}", TENSOR)
    assert events(callee) == []
    caller = function(
        f"%t = func.call @main(%c, %given) : (i1, {M}) -> {TENSOR}\n return", "", "@g"
    )
    assert "bufferize-function-boundaries" in refusal(callee + caller)


def test_a_buffer_that_comes_back_from_its_tensor():
    body = AS_TENSOR + f"%m = bufferization.to_buffer %t : {TENSOR} to {M}\n return %m : {M}"
    assert [run.copied for run in sound_runs(function(body, M))] == [16, 16]


def test_an_unknown_region_may_run_until_the_end_of_the_block():
    body = f'{new("a", 1)} "their.later"() ({{ {READ_A} "their.end"() : () -> () }}) : () -> ()\n'
    assert events(function(body + MARKER + "return")) == ["marker", "dealloc"]


def test_an_unknown_terminator_may_pass_on_an_outer_buffer_but_not_its_own():
    region = f'%r = "their.scope"() ({{ INNER "their.yield"(%a) : ({M}) -> () }}) : () -> {M}\n'
    later = f'cf.br ^next\n^next: "their.marker"(%r) : ({M}) -> ()\n return'
    outer = function(new("a", 1) + region.replace("INNER", "") + later)
    assert events(outer) == ["marker", "dealloc"]
    assert "'their.yield' passes it on" in refusal(
        function(region.replace("INNER", new("a", 1)) + later)
    )


# Tasks

TASK = f"%token = async.execute {{ {READ_A} async.yield }}\n"
AWAIT = "async.await %token : !async.token\n"
VALUE = f"!async.value<{M}>"
TAKE = f"%m = async.await %value : {VALUE}\n memref.copy %m, %given : {M} to {M}\n"


def yielding(body: str) -> str:
    return f"%token, %value = async.execute -> {VALUE} {{ {body} async.yield %r : {M} }}\n"


def test_a_buffer_is_freed_right_after_its_task_is_awaited():
    text = function(new("a", 1) + TASK + MARKER + AWAIT + MARKER + "return")
    assert events(text) == ["async.yield", "marker", "await", "dealloc", "marker"]


IN_A_GROUP = f"""%group = async.create_group %c5 : !async.group
    scf.for %i = %c0 to %c5 step %c1 {{
      {new("a", 1)} {TASK}
      %rank = async.add_to_group %token, %group : !async.token
      AFTER
    }}
    async.await_all %group
    return"""
WITH_TASKS = {
    "awaited outside the loop that makes its buffer": IN_A_GROUP.replace("AFTER", ""),
    "that frees the buffer itself": new("a", 1)
    + TASK.replace("async.yield", f"memref.dealloc %a : {M}\n async.yield")
    + AWAIT
    + "return",
    "that reads a choice of outer buffers": new("x", 1)
    + new("y", 2)
    + IN_A_GROUP.replace(new("a", 1), f"%a = arith.select %c, %x, %y : {M}").replace("AFTER", ""),
    "that yields a new buffer": yielding(new("r", 1)) + TAKE + "return",
    "whose buffer is awaited twice": yielding(new("r", 1))
    + TAKE
    + TAKE.replace("%m", "%n")
    + "return",
    "whose buffer is never taken": yielding(new("r", 1)) + AWAIT + "return",
    "that yields an outer buffer": new("r", 1) + yielding("") + TAKE + "return",
    "that yields a new or an outer buffer": new("a", 1)
    + yielding(f"{new('b', 2)} %r = arith.select %c, %a, %b : {M}\n")
    + TAKE
    + "return",
    "whose buffer goes to the next task": yielding(new("r", 1))
    + f"""%next = async.execute (%value as %m: {VALUE}) {{
          memref.copy %m, %given : {M} to {M}
          async.yield
        }}
        async.await %next : !async.token
        return""",
}


@pytest.mark.parametrize("name", WITH_TASKS)
def test_a_task(name):
    assert all(run.allocs for run in sound_runs(function(WITH_TASKS[name])))


def test_a_buffer_from_a_task_is_returned_with_no_copy():
    text = function(
        yielding(new("r", 1)) + f"%m = async.await %value : {VALUE}\nreturn %m : {M}", M
    )
    assert [run.copied for run in sound_runs(text)] == [0, 0]


def test_a_task_that_a_helper_starts():
    start = f"""func.func private @start(%a: {M}, %c0: index) -> !async.token {{
        {TASK} return %token : !async.token }}"""
    call = f"%token = func.call @start(%a, %c0) : ({M}, index) -> !async.token\n"
    assert all(
        run.allocs for run in sound_runs(start + function(new("a", 1) + call + AWAIT + "return"))
    )


def test_a_task_that_outlives_a_buffer_which_others_use_too_is_refused():
    message = refusal(function(IN_A_GROUP.replace("AFTER", READ_A)))
    assert "'async.execute' starts a task that may use it beyond its block" in message


# Other kinds of memory and of scope

DEVICE = f'%d = "gpu.alloc"() <{{operandSegmentSizes = array<i32: 0, 0, 0>}}> : () -> {M}\n'


def test_device_memory_is_freed_by_its_own_op_also_in_a_caller():
    callee = function(DEVICE + f"return %d : {M}", M, "private @f")
    output = rewritten(
        callee + function(f"%d = func.call @f(%c, %given) : (i1, {M}) -> {M}\n return"), PIPELINE
    )
    assert re.findall(r"\w+\.(?:dealloc|copy)", output) == ["gpu.dealloc"]
    assert rewritten(output, PIPELINE) == output


def test_a_choice_between_device_and_host_memory_is_refused():
    choice = f"{DEVICE} {new('a', 1)} %s = arith.select %c, %a, %d : {M}\n return %s : {M}"
    assert "needs a free of its own kind" in refusal(function(choice, M))


def test_ops_right_in_a_module_free_their_buffers():
    script = f"%c0 = arith.constant 0 : index\n {new('a', 1)} {READ_A} vector.print %v : i32"
    last_ops = re.findall(r"memref.load|memref.dealloc|vector.print", rewritten(script, PIPELINE))
    assert last_ops == ["memref.load", "memref.dealloc", "vector.print"]


def test_a_function_in_a_gpu_module():
    text = (
        f'"gpu.module"() <{{sym_name = "k"}}> ({{ {function(new("a", 1) + "return")} }}) : () -> ()'
    )
    assert events(text) == ["dealloc"]


def test_a_free_at_the_end_of_the_block_stays_so_that_a_walk_ends():
    uses = f'"their.task"() ({{ "their.use"(%a, %b) : ({M}, {M}) -> () }}) : () -> ()'
    module = read(rewritten(function(f"{new('a', 1)} {new('b', 2)} {uses}\n return"), PIPELINE))
    walker = PatternRewriteWalker(InsertDeallocations(lower=True), apply_recursively=False)
    assert not walker.rewrite_module(module)
