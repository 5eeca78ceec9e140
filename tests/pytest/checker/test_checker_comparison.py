"""What counts as the same meaning after a pipeline. Each pipeline here swaps in another text."""

import pytest

from checker_programs import swapped
from xdsl_bufferization.checker import Fault, FaultKind

T, M = "tensor<4xf32>", "memref<4xf32>"
COPY = f"%m = memref.alloc() : {M}\nmemref.copy %a, %m : {M} to {M}\n"
LEAK = f"%lost = memref.alloc() : {M}\n"


def function(parameters: str, body: str, returned: str = "") -> str:
    results = returned.partition(" : ")[2]
    return f"func.func @main({parameters}) -> ({results}) {{\n{body}\nfunc.return {returned}\n}}"


IDENTITY = function(f"%a: {T}", "", f"%a : {T}")


def kind_of_fault(before: str, after: str, pass_name: str = "swap", **options: bool) -> FaultKind:
    with pytest.raises(Fault) as caught:
        swapped(before, after, pass_name, **options)
    assert caught.value.notes[-1] == "found after the pipeline"
    return caught.value.kind


def test_both_costs_are_reported():
    report = swapped(IDENTITY, function(f"%a: {M}", COPY, f"%m : {M}"), "bufferize")
    assert (report.before.allocs, report.after.allocs, report.after.copied) == (0, 1, 16)
    assert report.before.results[0].tolist() == report.after.results[0].tolist()


def test_another_value_is_wrong():
    after = function(f"%a: {T}", f"%r = arith.addf %a, %a : {T}", f"%r : {T}")
    assert kind_of_fault(IDENTITY, after) is FaultKind.WRONG_RESULT


def test_memref_arguments_are_compared_afterwards():
    parameters = f"%a: {M}, %b: {M}"
    after = function(parameters, f"memref.copy %a, %b : {M} to {M}")
    assert kind_of_fault(function(parameters, ""), after) is FaultKind.WRONG_RESULT


def test_a_buffer_that_two_calls_share_is_wrong():
    body = f"%m = memref.get_global @g : {M}\nmemref.copy %a, %m : {M} to {M}"
    after = f'memref.global "private" @g : {M} = uninitialized\n'
    after += function(f"%a: {M}", body, f"%m : {M}")
    assert kind_of_fault(IDENTITY, after) is FaultKind.WRONG_RESULT


def test_a_lost_copy_is_uninitialized():
    after = function(f"%a: {M}", LEAK, f"%lost : {M}")
    assert kind_of_fault(IDENTITY, after) is FaultKind.UNINITIALIZED


def test_what_the_source_leaves_uninitialized_is_not_compared():
    before = function(f"%a: {T}", f"%e = tensor.empty() : {T}", f"%a, %e : {T}, {T}")
    report = swapped(before, function(f"%a: {T}", "", f"%a, %a : {T}, {T}"))
    assert (report.undefined, report.compared) == (4, 4)


@pytest.mark.parametrize(
    "source",
    [
        function(f"%a: {T}", f"%e = tensor.empty() : {T}", f"%e : {T}"),
        function(
            f"%in: {M}, %out: {M}",
            f"%e = memref.alloca() : {M}\nmemref.copy %e, %out : {M} to {M}",
        ),
    ],
)
def test_there_is_no_verdict_where_nothing_is_defined(source: str):
    with pytest.raises(Fault) as caught:
        swapped(source, source)
    assert caught.value.kind is FaultKind.NOTHING_COMPARED
    assert "it comes from %e" in str(caught.value)


def test_out_parameters_are_supplied_with_the_sizes_of_the_results():
    before = function(
        f"%a: {T}", f"%d = tensor.cast %a : {T} to tensor<?xf32>", "%d : tensor<?xf32>"
    )
    after = function(
        f"%a: {M}, %out: memref<?xf32>", f"memref.copy %a, %out : {M} to memref<?xf32>"
    )
    assert swapped(before, after, "bufferize").after.results[0].shape == (4,)


def test_a_dropped_result_must_equal_an_argument():
    before = function(f"%a: {T}, %b: {T}", f"%r = arith.addf %b, %b : {T}", f"%r : {T}")
    doubling = f"linalg.add ins(%b, %b : {M}, {M}) outs(%b : {M})"
    assert swapped(before, function(f"%a: {M}, %b: {M}", doubling)).after.allocs == 0
    assert kind_of_fault(before, function(f"%a: {M}, %b: {M}", "")) is FaultKind.WRONG_RESULT


def test_a_leak_counts_where_the_pipeline_frees_or_the_source_had_none():
    leaky, tidy = (function(f"%a: {M}", COPY + rest, f"%m : {M}") for rest in (LEAK, ""))
    assert swapped(IDENTITY, leaky).after.allocs == swapped(leaky, leaky).after.allocs == 2
    assert kind_of_fault(tidy, leaky) is FaultKind.LEAK
    assert kind_of_fault(leaky, leaky, "buffer-deallocation-pipeline") is FaultKind.LEAK


def test_after_bufferize_the_caller_can_free_each_result():
    after = function(f"%a: {M}", "", f"%a : {M}")
    assert kind_of_fault(IDENTITY, after, "bufferize") is FaultKind.UNOWNED_RESULT
    before = function(f"%a: {T}", "", f"%a, %a : {T}, {T}")
    after = function(f"%a: {M}", COPY, f"%m, %m : {M}, {M}")
    assert kind_of_fault(before, after, "bufferize") is FaultKind.UNOWNED_RESULT


def test_keep_inputs_makes_tensor_arguments_read_only():
    after = function(f"%a: {M}", COPY + f"memref.copy %m, %a : {M} to {M}", f"%m : {M}")
    assert kind_of_fault(IDENTITY, after, "bufferize", keep_inputs=True) is FaultKind.READ_ONLY
