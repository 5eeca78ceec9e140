"""A task may run at any time between its start and the wait for it."""

import pytest

from checker_programs import main, verdict
from xdsl_bufferization.checker import Execution, FaultKind, register_op
from xdsl_bufferization.tools.check_buffers import check_buffers

M = "memref<4xi32>"
NEW = f"%m = memref.alloc() : {M}\nlinalg.fill ins(%one : i32) outs(%m : {M})\n"
FREE = f"memref.dealloc %m : {M}\n"
READ = f"%x = memref.load %m[%c0] : {M}\n"
WRITE = f"memref.store %one, %m[%c0] : {M}\n"
WRITE_ELSEWHERE = f"memref.store %one, %m[%c1] : {M}\n"
RACE, USE_AFTER_FREE = FaultKind.RACE, FaultKind.USE_AFTER_FREE


def task(name: str, body: str, after: str = "") -> str:
    return f"%{name} = async.execute {after and f'[%{after}]'} {{\n{body}async.yield\n}}\n"


def wait(*names: str) -> str:
    return "".join(f"async.await %{name} : !async.token\n" for name in names)


GROUP = "%g = async.create_group %c1 : !async.group\nasync.add_to_group %t, %g : !async.token\n"
DMA = f"""%tag = memref.alloca() : memref<1xi32>
  memref.dma_start %m[%c0], %a[%c0], %c2, %tag[%c0] : {M}, {M}, memref<1xi32>\n"""
DMA_WAIT = "memref.dma_wait %tag[%c0], %c2 : memref<1xi32>\n"
MEMSET = f'%t = "gpu.memset"(%m, %one) : ({M}, i32) -> !gpu.async.token\n'
GPU_WAIT = '"gpu.wait"(%t) : (!gpu.async.token) -> ()\n'
OMP_TASK = f""""omp.task"() <{{operandSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, 0, 0, 0>}}> ({{
  {READ} "omp.terminator"() : () -> ()
}}) : () -> ()\n"""
OMP_WAIT = '"omp.taskwait"() : () -> ()\n'
SEND = f'%t = "mine.send"(%m) : ({M}) -> !mine.request\n'
SEND_WAIT = '"mine.wait"(%t) : (!mine.request) -> ()\n'


@register_op("mine.send")
def _send(run: Execution, message):
    with run.task() as request:
        run.read(message)
    return request


@register_op("mine.wait")
def _wait(run: Execution, request):
    run.wait(request)


CASES = {
    "free after the wait": (None, task("t", READ) + wait("t") + FREE),
    "free before the wait": (USE_AFTER_FREE, task("t", READ) + FREE + wait("t")),
    "write while a task reads": (RACE, task("t", READ) + WRITE + wait("t") + FREE),
    "read while a task writes": (RACE, task("t", WRITE) + READ + wait("t") + FREE),
    "read while a task reads": (None, task("t", READ) + READ + wait("t") + FREE),
    "write elsewhere": (None, task("t", READ) + WRITE_ELSEWHERE + wait("t") + FREE),
    "read while a task frees": (USE_AFTER_FREE, task("t", FREE) + READ + wait("t")),
    "two tasks": (RACE, task("t", WRITE) + task("u", READ) + wait("t", "u") + FREE),
    "a chain": (None, task("t", WRITE) + task("u", READ, "t") + wait("u") + FREE),
    "the start of a chain": (
        USE_AFTER_FREE,
        task("t", WRITE) + task("u", READ, "t") + wait("t") + FREE + wait("u"),
    ),
    "a wait within a task": (None, task("t", WRITE) + task("u", wait("t")) + wait("u") + FREE),
    "another task's wait is not ours": (
        RACE,
        task("t", WRITE) + task("u", wait("t")) + READ + wait("u") + FREE,
    ),
    "an inner task that is awaited": (
        None,
        task("t", task("u", READ) + wait("u")) + wait("t") + FREE,
    ),
    "an inner task, before the wait for the outer": (
        RACE,
        task("t", task("u", READ) + wait("u")) + WRITE + wait("t") + FREE,
    ),
    "an inner task that outlives the outer": (
        USE_AFTER_FREE,
        task("t", task("u", READ)) + wait("t") + FREE,
    ),
    "a group": (None, task("t", READ) + GROUP + "async.await_all %g\n" + FREE),
    "a group that is not awaited": (USE_AFTER_FREE, task("t", READ) + GROUP + FREE),
    "a stack buffer dies under a task": (
        USE_AFTER_FREE,
        FREE + f"%s = memref.alloca() : {M}\n" + task("t", WRITE.replace("%m", "%s")),
    ),
    "the caller reads what a task still writes": (
        RACE,
        FREE + task("t", WRITE.replace("%m", "%a")),
    ),
    "a DMA transfer": (None, DMA + DMA_WAIT + FREE),
    "free during a DMA transfer": (USE_AFTER_FREE, DMA + FREE + DMA_WAIT),
    "a memset on the device": (None, MEMSET + GPU_WAIT + FREE),
    "write during a memset on the device": (RACE, MEMSET + WRITE + GPU_WAIT + FREE),
    "a task of OpenMP": (None, OMP_TASK + OMP_WAIT + FREE),
    "free during a task of OpenMP": (USE_AFTER_FREE, OMP_TASK + FREE + OMP_WAIT),
    "a user's send": (None, SEND + SEND_WAIT + FREE),
    "free during a user's send": (USE_AFTER_FREE, SEND + FREE + SEND_WAIT),
}


@pytest.mark.parametrize("name", CASES)
def test_verdict(name: str):
    expected, body = CASES[name]
    assert verdict(main(f"%a: {M}", NEW + body)) is expected


def test_values_pass_through_tasks_and_the_caller_awaits_a_result():
    value = f"!async.value<{M}>"
    body = f"""%t, %first = async.execute -> {value} {{
        {NEW} async.yield %m : {M}
      }}
      %u, %second = async.execute (%first as %b: {value}) -> {value} {{
        %two = arith.addi %one, %one : i32
        memref.store %two, %b[%c1] : {M}
        async.yield %b : {M}
      }}"""
    report = check_buffers(main("", body, f"%second : {value}"))
    assert report.after.results[0].tolist() == [1, 2, 1, 1]


@pytest.mark.parametrize(("index", "expected"), [("%tx", None), ("%c0", RACE)])
def test_the_threads_of_a_launch_are_parallel(index: str, expected: FaultKind | None):
    ids = ", ".join(f"%{name}: index" for name in ("bx", "by", "bz", "tx", "ty", "tz", *"pqrstu"))
    body = f""""gpu.launch"(%c1, %c1, %c1, %c2, %c1, %c1)
        <{{operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0>}}> ({{
      ^bb0({ids}):
        memref.store %one, %a[{index}] : {M}
        "gpu.terminator"() : () -> ()
      }}) : ({", ".join(["index"] * 6)}) -> ()"""
    assert verdict(main(f"%a: {M}", body)) is expected


@pytest.mark.parametrize(("clause", "expected"), [("seq", None), ("independent", RACE)])
def test_a_loop_of_openacc_is_parallel_if_it_says_so(clause: str, expected: FaultKind | None):
    segments = "operandSegmentSizes = array<i32: 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0>"
    body = f""""acc.loop"(%c0, %c1, %c1) <{{{segments}, inclusiveUpperbound = array<i1: true>,
                                         {clause} = [#acc.device_type<none>]}}> ({{
      ^bb0(%i: index):
        memref.store %one, %a[%c0] : {M}
        "acc.yield"() : () -> ()
      }}) : (index, index, index) -> ()"""
    assert verdict(main(f"%a: {M}", body)) is expected
