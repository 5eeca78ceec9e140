"""Whole runs of `bufferize` in which dynamic sizes, loops and custom allocations leave no copy."""

from collections.abc import Sequence

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufferization.interfaces import Allocator
from xdsl_bufferization.tools.check_buffers import check_buffers
from xdsl_bufferization.transforms.bufferize import BufferizePass

ROWS = "tensor<?x4xf32>"


def doubled(result: str, source: str) -> str:
    return f"""
        {result}_rows = tensor.dim {source}, %c0 : {ROWS}
        {result}_empty = tensor.empty({result}_rows) : {ROWS}
        {result} = linalg.add ins({source}, {source} : {ROWS}, {ROWS})
            outs({result}_empty : {ROWS}) -> {ROWS}"""


def costs(body: str, result: str, allocator: Allocator | None = None) -> tuple[int, int]:
    text = f"""func.func @main(%x: {ROWS}, %y: {ROWS}, %n: index) -> {result} {{
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %zero = arith.constant 0.0 : f32
        {body}
        return %r : {result}
    }}"""
    bufferize = BufferizePass(allocator=allocator or Allocator())
    after = check_buffers(text, bufferize, args="3x4, 5x4, 5").after
    return after.allocs, after.copied


CONCATENATION = f"""{doubled("%a", "%x")} {doubled("%b", "%y")} {doubled("%c", "%b")}
    %r = tensor.concat dim(0) %a, %b, %c : ({ROWS}, {ROWS}, {ROWS}) -> {ROWS}"""


def test_parts_of_dynamic_sizes_do_not_overlap():
    assert costs(CONCATENATION, ROWS) == (1, 0)


def test_allocator_that_marks_its_allocations():
    class Marking(Allocator):
        def allocate(self, buffer_type: Attribute, sizes: Sequence[SSAValue]) -> Operation:
            op = super().allocate(buffer_type, sizes)
            op.attributes["marked"] = UnitAttr()
            return op

    assert costs(CONCATENATION, ROWS, Marking()) == (1, 0)


def test_stack_of_dynamic_parts():
    layer, stack = "tensor<1x?x4xf32>", "tensor<2x?x4xf32>"
    body = doubled("%a", "%x") + doubled("%b", "%a")
    for part in "ab":
        body += f"""
            %{part}1 = tensor.expand_shape %{part} [[0, 1], [2]] output_shape [1, %a_rows, 4]
                : {ROWS} into {layer}"""
    body += f"\n%r = tensor.concat dim(0) %a1, %b1 : ({layer}, {layer}) -> {stack}"
    assert costs(body, stack) == (1, 0)


def test_loop_state_is_a_pad_of_a_stencil():
    grid, inner = "tensor<4x4xf32>", "tensor<2x2xf32>"
    body = f"""
        %start = tensor.extract_slice %y[0, 0] [4, 4] [1, 1] : {ROWS} to {grid}
        %empty = tensor.empty() : {grid}
        %s = linalg.add ins(%start, %start : {grid}, {grid}) outs(%empty : {grid}) -> {grid}
        %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %s) -> {grid} {{
          %above = tensor.extract_slice %a[0, 1] [2, 2] [1, 1] : {grid} to {inner}
          %below = tensor.extract_slice %a[1, 1] [2, 2] [1, 1] : {grid} to {inner}
          %e = tensor.empty() : {inner}
          %sum = linalg.add ins(%above, %below : {inner}, {inner}) outs(%e : {inner}) -> {inner}
          %next = tensor.pad %sum low[1, 1] high[1, 1] {{
          ^bb0(%j: index, %k: index):
            tensor.yield %zero : f32
          }} : {inner} to {grid}
          scf.yield %next : {grid}
        }}"""
    assert costs(body, grid) == (2, 0)
