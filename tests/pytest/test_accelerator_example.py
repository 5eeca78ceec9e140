"""The ops of `examples/accelerator` join each stage, as the stock ones do."""

import ast
import subprocess
from importlib import import_module

import pytest
from xdsl.parser import Parser

import npu
from ir_text import context, write
from npu.passes import BufferizeForNpuPass, OffloadToNpuPass, Scratchpad
from tool_paths import ROOT, environment_with_plugin
from xdsl_bufferization.tools.check_buffers import check_buffers
from xdsl_bufferization.transforms.buffer_deallocation_pipeline import (
    BufferDeallocationPipelinePass,
)
from xdsl_bufferization.transforms.one_shot_bufferize import OneShotBufferizePass

EXAMPLE = ROOT / "examples" / "accelerator"
SMOOTH = (EXAMPLE / "smooth.mlir").read_text()
CONTEXT = context()
CONTEXT.load_dialect(npu.NPU)
FOR_NPU = BufferizeForNpuPass()


def program(body: str, result: str = "T") -> str:
    """`T` has 128 bytes, and `H` is half of it."""
    text = f"""func.func @main(%x: T, %n: index) -> ({result}) {{
      %c0 = arith.constant 0 : index
      %c16 = arith.constant 16 : index
      {body} }}"""
    return text.replace("T", "tensor<32xi32>").replace("H", "tensor<16xi32>")


def costs(text: str, pipeline=FOR_NPU, args="_, 5") -> tuple[int, int, int]:
    """Allocations, bytes copied and peak bytes. It raises on a fault or a changed result."""
    run = check_buffers(text, pipeline, args=args, context=CONTEXT).after
    return run.allocs, run.copied, run.peak


def output(text: str, *passes) -> str:
    module = Parser(CONTEXT, text).parse_module()
    for one in passes:
        one.apply(CONTEXT, module)
    module.verify()
    return write(module)


def test_a_destination_is_written_in_place():
    body = """%a = npu.flip(%x) : (T) -> T
      %b = npu.add(%a, %x, %a) : (T, T, T) -> T
      return %b : T"""
    assert costs(program(body)) == (1, 0, 128)


def test_a_destination_that_is_needed_later_gets_a_new_buffer_and_no_copy():
    body = """%a = npu.flip(%x) : (T) -> T
      %b = npu.add(%a, %x, %a) : (T, T, T) -> T
      return %a, %b : T, T"""
    assert costs(program(body, "T, T")) == (2, 0, 256)


def test_a_write_through_a_view_spares_a_source_that_is_needed_later():
    body = """%a = npu.flip(%x) : (T) -> T
      %w = npu.window(%a, %n) : (T, index) -> H
      %b = npu.add(%w, %w, %w) : (H, H, H) -> H
      return %a, %b : T, H"""
    assert costs(program(body, "T, H")) == (2, 0, 192)


def test_a_view_keeps_its_source_allocated():
    body = """%a = npu.flip(%x) : (T) -> T
      %w = npu.window(%a, %n) : (T, index) -> H
      %b = npu.flip(%w) : (H) -> H
      return %b : H"""
    assert costs(program(body, "H")) == (2, 0, 192)


def test_new_tensors_are_built_where_they_would_be_copied():
    body = """%low = npu.window(%x, %c0) : (T, index) -> H
      %high = npu.window(%x, %c16) : (T, index) -> H
      %a = npu.flip(%low) : (H) -> H
      %empty = tensor.empty() : H
      %b = npu.add(%low, %high, %empty) : (H, H, H) -> H
      %both = tensor.concat dim(0) %a, %b : (H, H) -> T
      return %both : T"""
    assert costs(program(body)) == (1, 0, 128)


def test_a_temporary_leaves_the_loop():
    assert costs(SMOOTH, args="_, 1") == costs(SMOOTH, args="_, 9") == (3, 128, 512)


@pytest.mark.parametrize("steps", [0, 1, 2, 7])
def test_a_loop_that_cannot_work_in_place_swaps_two_buffers(steps):
    body = """%a = npu.flip(%x) : (T) -> T
      %b = npu.repeat(%n, %a) : (index, T) -> T {
      ^bb0(%state: T):
        %next = npu.flip(%state) : (T) -> T
        npu.yield %next : T
      }
      return %b : T"""
    assert costs(program(body), args=f"_, {steps}") == (2, 0, 256)


CHAIN = program("""%a = npu.flip(%x) : (T) -> T
  %b = npu.flip(%a) : (T) -> T
  %c = npu.flip(%b) : (T) -> T
  %d = npu.flip(%c) : (T) -> T
  %w = npu.window(%d, %n) : (T, index) -> H
  %e = npu.flip(%w) : (H) -> H
  return %e : H""", "H")  # fmt: skip


def test_dead_buffers_are_used_again():
    assert costs(CHAIN) == (3, 0, 256)


def test_the_arena_comes_from_the_scratchpad():
    assert costs(CHAIN, BufferizeForNpuPass(arena=True)) == (2, 0, 256 + 64)
    arena = "npu.alloc() align 128 : i64 : memref<256xi8, 1 : i64>"
    assert arena in output(CHAIN, BufferizeForNpuPass(arena=True))


def test_a_dynamic_size_comes_from_the_source():
    text = """func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
      %a = tosa.reciprocal %x : (tensor<?xf32>) -> tensor<?xf32>
      %b = npu.flip(%a) : (tensor<?xf32>) -> tensor<?xf32>
      return %b : tensor<?xf32> }"""
    assert costs(text, args="5") == (2, 0, 40)


@pytest.mark.parametrize(
    "passes",
    [
        [FOR_NPU],
        [
            OneShotBufferizePass(
                bufferize_function_boundaries=True,
                function_boundary_type_conversion="identity-layout-map",
                allocator=Scratchpad(),
            ),
            BufferDeallocationPipelinePass(allocator=Scratchpad()),
        ],
    ],
    ids=["whole job", "single passes"],
)
def test_only_its_own_ops_allocate_copy_and_free(passes):
    printed = output(SMOOTH, *passes)
    assert all(f"npu.{name}" in printed for name in ("alloc", "dma", "free"))
    assert not any(f"memref.{name}" in printed for name in ("alloc", "copy", "dealloc"))
    assert "memref<64xf32>" not in printed
    assert costs(SMOOTH, passes)[1:] == (128, 512)


def test_a_buffer_of_the_host_is_freed_as_one():
    body = """%host = memref.alloc() : memref<4xi32>
      "vendor.log"(%host) : (memref<4xi32>) -> ()
      %a = npu.flip(%x) : (T) -> T
      return %a : T"""
    assert "memref.dealloc %host" in output(program(body), FOR_NPU)


def test_buffer_alignment_overrides_that_of_an_allocator():
    printed = output(CHAIN, OneShotBufferizePass(buffer_alignment=16, allocator=Scratchpad()))
    assert printed.count("npu.alloc() align 16 ") == 5


def test_its_pattern_and_ours_share_one_walk():
    printed = output(SMOOTH, OffloadToNpuPass())
    assert printed.count("npu.add") == 2
    assert "linalg.add" not in printed
    assert costs(SMOOTH, OffloadToNpuPass()) == costs(SMOOTH, FOR_NPU)


def test_its_own_list_of_patterns_returns_no_allocation_twice():
    text = program("%y = npu.flip(%x) : (T) -> T\nreturn %y, %y : T, T", "T, T")
    assert costs(text, OffloadToNpuPass())[:2] == (2, 128)


def test_as_a_plugin_it_reaches_the_commands(tmp_path):
    command = ["xdsl-check-buffers", EXAMPLE / "smooth.mlir", "-p", "bufferize-for-npu{arena=true}"]
    printed = subprocess.check_output(command, env=environment_with_plugin(EXAMPLE, tmp_path))
    assert b"after:  allocs=2 copied=128 peak=640" in printed


def test_it_imports_public_names_alone():
    imports = [
        (node.module, name.name)
        for path in EXAMPLE.glob("npu/*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("xdsl_bufferization")
        for name in node.names
    ]
    private = [
        (module, name)
        for module, name in imports
        if module != "xdsl_bufferization.dialects" and name not in import_module(module).__all__
    ]
    assert imports
    assert private == []
