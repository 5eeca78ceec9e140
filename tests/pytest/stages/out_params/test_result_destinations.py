"""The stage of `bufferize` that lets callers allocate the results of private functions."""

from dataclasses import dataclass

import pytest
from test_out_params_keep_meaning import MAIN, PROGRAMS

from function_programs import checked, returns_buffers, transformed
from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.transforms.bufferize import AllocateResultsInCallers


@dataclass(frozen=True)
class Stage(BufferPass):
    name = "destinations"

    def patterns(self):
        return [AllocateResultsInCallers()]


KEEP_THEIR_RESULTS = {
    "front of a larger allocation",
    "each return frees the other buffer",
    "carried round a cycle of branches",
    "recursion",
    "swapped at one return",
    "two choices among two buffers",
    "global",
    "strided view of an argument",
    "strided view of an allocation",
    "strided view of dynamic size",
    "realloc",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_adds_no_copy_and_no_allocation(name):
    text, _ = PROGRAMS[name]
    report = checked(text, Stage())
    assert (report.after.allocs, report.after.copied) == (
        report.before.allocs,
        report.before.copied,
    )
    assert returns_buffers(transformed(text, Stage())) == (name in KEEP_THEIR_RESULTS)


def test_allocation_rises_through_several_calls():
    text = """
        func.func private @inner(SCALARS) -> D { %m = memref.alloc(%k) : D
            linalg.fill ins(%x : i32) outs(%m : D)\nreturn %m : D }
        func.func private @f(SCALARS) -> D { %n = arith.addi %k, %k : index
            %m = func.call @inner(%x, %y, %c, %n) : (i32, i32, i1, index) -> D\nreturn %m : D }
    """ + MAIN.format("%m = CALL @f -> D\n%r = memref.load %m[%k] : D\nmemref.dealloc %m : D")
    checked(text, Stage())
    callees, main = transformed(text, Stage()).split("@main")
    assert "memref.alloc" not in callees
    assert main.count("memref.alloc") == 1


def test_size_that_the_caller_cannot_compute_is_no_error():
    text = """func.func private @f(%sizes: memref<index>) -> D {
        %n = memref.load %sizes[] : memref<index>
        %m = memref.alloc(%n) : D\nreturn %m : D }"""
    assert returns_buffers(transformed(text, Stage()))
