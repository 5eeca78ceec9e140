"""Regions nest 64 deep. Deeper ones get a message."""

from dataclasses import dataclass

import pytest
from xdsl.pattern_rewriter import RewritePattern

from ir_text import context, read, write
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.rewriting.passes import BufferPass


class EraseFunction(RewritePattern):
    def match_and_rewrite(self, op, rewriter):
        if op.name == "func.func":
            rewriter.erase(op)


@dataclass(frozen=True)
class EraseAll(BufferPass):
    name = "erase-all"

    def patterns(self):
        return [EraseFunction()]


def nested(depth: int) -> str:
    loops = "".join(f"scf.for %i{level} = %n to %n step %n {{\n" for level in range(depth))
    return f"func.func @deep(%n: index) {{\n{loops}{'}' * depth}\nreturn }}"


def test_64_levels_are_read_printed_and_passed():
    module = read(write(read(nested(64)), generic=True))
    assert write(module).count("scf.for") == 64
    EraseAll().apply(context(), module)
    assert not module.ops


def test_a_pass_refuses_deeper_regions_before_it_runs():
    module = read(nested(300))
    with pytest.raises(BufferizationError, match=r"'scf\.for' in @deep is nested too deep"):
        EraseAll().apply(context(), module)
    assert module.ops


def test_the_parser_refuses_what_its_stack_cannot_hold():
    with pytest.raises(BufferizationError, match="nested too deep"):
        read(nested(5000))
