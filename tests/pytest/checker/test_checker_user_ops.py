"""Ops that a user registers get the same checks and counts as the stock ones."""

import pytest

from xdsl_bufferization.checker import Execution, Fault, FaultKind, register_op
from xdsl_bufferization.tools.check_buffers import check_buffers

T, M = "tensor<4xi32>", "memref<4xi32>"


@register_op("mine.double")
def _double(run: Execution, source, destination):
    return run.write(destination, 2 * run.read(source))


@register_op("mine.sum")
def _sum(run: Execution, source):
    return run.read(source).sum()


@register_op("mine.stage")
def _stage(run: Execution, source):
    staged = run.allocate(run.op.results[0].type)
    run.copy(source, staged)
    return staged


@register_op("mine.release")
def _release(run: Execution, buffer):
    run.free(buffer)


@register_op("mine.tail")
def _tail(run: Execution, whole):
    return run.slice(whole, [2], [2])


@register_op("mine.lanes")
def _lanes(run: Execution):
    for lane in run.parallel(4):
        run.run_region(run.op.regions[0], lane)


@register_op("mine.end")
def _end(run: Execution):
    return None


def check(body: str):
    return check_buffers(
        f"""memref.global "private" constant @g : {M} = dense<[1, 2, 3, 4]>
        func.func @main() -> i32 {{
          %g = memref.get_global @g : {M}
          {body}
          func.return %r : i32
        }}"""
    ).after


def test_one_function_serves_tensors():
    body = f"""%t = arith.constant dense<[1, 2, 3, 4]> : {T}
      %e = tensor.empty() : {T}
      %d = "mine.double"(%t, %e) : ({T}, {T}) -> {T}
      %s = "mine.tail"(%d) : ({T}) -> tensor<2xi32>
      %r = "mine.sum"(%s) : (tensor<2xi32>) -> i32"""
    assert check(body).results == (14,)


def test_and_buffers_with_their_costs():
    tail = "memref<2xi32, strided<[1], offset: 2>>"
    run = check(f"""%m = "mine.stage"(%g) : ({M}) -> {M}
      %s = "mine.tail"(%m) : ({M}) -> {tail}
      "mine.double"(%g, %m) : ({M}, {M}) -> ()
      %r = "mine.sum"(%s) : ({tail}) -> i32
      "mine.release"(%m) : ({M}) -> ()""")
    assert (run.results, run.allocs, run.copied) == ((14,), 1, 16)


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (FaultKind.UNINITIALIZED, ""),
        (FaultKind.READ_ONLY, f'"mine.double"(%m, %g) : ({M}, {M}) -> ()'),
        (FaultKind.INVALID_FREE, f'"mine.release"(%m) : ({M}) -> ()'),
        (
            FaultKind.RACE,
            f""""mine.lanes"() ({{
            ^bb0(%lane: index):
              "mine.double"(%g, %m) : ({M}, {M}) -> ()
              "mine.end"() : () -> ()
            }}) : () -> ()""",
        ),
    ],
)
def test_faults_in_user_ops_are_caught(kind: FaultKind, body: str):
    with pytest.raises(Fault) as caught:
        check(f'%m = memref.alloca() : {M}\n{body}\n%r = "mine.sum"(%m) : ({M}) -> i32')
    assert caught.value.kind is kind
