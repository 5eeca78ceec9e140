"""The estimate of live tensor bytes."""

import pytest

from ir_text import read
from tool_paths import EXAMPLES
from xdsl_bufferization.analysis.function_tensors import FunctionTensors
from xdsl_bufferization.tools.check_buffers import check_buffers

T = "tensor<8x8xf32>"


def live_bytes(*lines, mark=""):
    """During each line, in units of one tensor."""
    body = "\n".join([f"%e = tensor.empty() : {T}", *lines, "return"])
    tensors = FunctionTensors(read(f"func.func @f(%x: {T} {mark}) {{\n{body}\n}}").ops.first)
    return [size / 256 for size in next(iter(tensors.blocks.values())).during[1:-1]]


def exp(result, source):
    return f"{result} = linalg.exp ins({source} : {T}) outs(%e : {T}) -> {T}"


def transpose(result, source):
    return f"{result} = linalg.transpose ins({source} : {T}) outs(%e : {T}) permutation = [1, 0]"


def test_an_elementwise_result_takes_the_place_of_an_input_that_dies():
    assert live_bytes(exp("%a", "%x"), exp("%b", "%a")) == [1, 1]
    assert live_bytes(exp("%a", "%x"), exp("%b", "%a"), exp("%c", "%a")) == [1, 2, 1]
    assert live_bytes(exp("%a", "%x"), transpose("%b", "%a")) == [1, 2]


def test_a_view_keeps_its_source_alive():
    view = f"%v = tensor.collapse_shape %a [[0, 1]] : {T} into tensor<64xf32>"
    use = '"some.use"(%v) : (tensor<64xf32>) -> ()'
    assert live_bytes(exp("%a", "%x"), view, exp("%b", "%a"), use) == [1, 1, 2, 1]


@pytest.mark.parametrize(("rows", "columns", "expected"), [(4, 8, 0), (8, 4, 0.5)])
def test_flattening_a_slice_with_gaps_takes_a_copy(rows, columns, expected):
    part = f"tensor<{rows}x{columns}xf32>"
    take = f"%s = tensor.extract_slice %x[0, 0] [{rows}, {columns}] [1, 1] : {T} to {part}"
    flatten = f"%v = tensor.collapse_shape %s [[0, 1]] : {part} into tensor<32xf32>"
    assert live_bytes(take, flatten, exp("%a", "%x")) == [0, expected, 1]


@pytest.mark.parametrize(
    ("mark", "expected"),
    [("", 1), ("{tf.aliasing_output = 0}", 0), ("{bufferization.writable = false}", 1)],
)
def test_only_an_argument_that_is_given_up_is_written(mark, expected):
    assert live_bytes(exp("%a", "%x"), mark=mark) == [expected]


def peak(signature, *lines):
    """In units of one tensor."""
    body = "\n".join([f"%e = tensor.empty() : {T}", *lines])
    return (
        FunctionTensors(read(f"func.func {signature} -> {T} {{\n{body}\n}}").ops.first).peak / 256
    )


THERE_AND_BACK = [transpose("%a", "%x"), transpose("%b", "%a")]


@pytest.mark.parametrize(
    ("signature", "expected"),
    [
        (f"@f(%x: {T})", 2),
        (f"@f(%x: {T} {{bufferization.writable = true}})", 2),
        (f"@f(%x: {T} {{tf.aliasing_output = 0}})", 1),
        (f"private @f(%x: {T})", 1),
        (f"private @f(%x: {T} {{bufferization.writable = false}})", 2),
    ],
)
def test_a_result_is_made_in_the_dead_argument_that_it_ends_up_in(signature, expected):
    assert peak(signature, *THERE_AND_BACK, f"return %b : {T}") == expected


def test_a_home_that_is_still_read_is_not_free():
    assert peak(f"private @f(%x: {T})", transpose("%a", "%x"), f"return %a : {T}") == 1


def test_a_loop_is_not_made_in_a_parameter_that_it_does_not_start_from():
    loop = f"%r = scf.for %i = %n to %n step %n iter_args(%s = %e) -> {T} {{ scf.yield %s : {T} }}"
    assert peak(f"private @f(%x: {T}, %n: index)", loop, f"return %r : {T}") == 1


@pytest.mark.parametrize(("returned", "expected"), [("%r", 2), ("%x", 3)])
def test_a_branch_overwrites_only_what_is_not_needed_after_it(returned, expected):
    arms = [f"%r = scf.if %c -> {T} {{", *THERE_AND_BACK, f"scf.yield %b : {T}"]
    arms += [f"}} else {{ scf.yield %x : {T} }}"]
    lines = [exp("%x", "%y"), *arms, f"return {returned} : {T}"]
    assert peak(f"@f(%y: {T}, %c: i1)", *lines) == expected


def test_the_window_of_a_pooling_holds_memory():
    image, pixel = "tensor<1x8x8x1xf32>", "tensor<1x1x1x1xf32>"
    pool = f"%p = linalg.pooling_nhwc_sum ins(%i, %e : {image}, {T}) outs(%o : {pixel}) -> {pixel}"
    signature = f"@f(%x: {T}, %i: {image}, %o: {pixel} {{bufferization.writable = true}})"
    assert peak(signature, pool, f"return %x : {T}") == 1


def test_a_region_adds_its_own_peak_and_keeps_what_it_uses():
    region = f'"some.region"() ({{ {transpose("%b", "%a")} }}) : () -> ()'
    assert live_bytes(exp("%a", "%x"), region) == [1, 2]


@pytest.mark.parametrize("name", ["models/bert", "models/resnet", "workloads/mlp"])
def test_it_is_near_the_peak_that_bufferize_reaches(name):
    text = (EXAMPLES / f"{name}.mlir").read_text()
    estimate = FunctionTensors(read(text).ops.last).peak
    assert estimate == pytest.approx(check_buffers(text, "bufferize").after.peak, rel=0.05)
