"""A user's ops get what the stock ones get, also where they are shaped or limited otherwise."""

from dataclasses import replace
from random import Random

import pytest
from xdsl.dialects.builtin import NoneAttr
from xdsl.parser import Parser

from every_pass import ONE_SHOT, compiled
from ir_text import context, read, write
from npu.passes import Scratchpad
from random_programs import generate
from tool_paths import ROOT
from user_twins import TWIN, UseTwins, use_twins_of_insertions_and_forall
from xdsl_bufferization.checker import Execution, register_op
from xdsl_bufferization.interfaces import (
    Allocator,
    ChoiceModel,
    DestinationModel,
    NewTensorModel,
    RegionModel,
    ViewModel,
    register_model,
)
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.tools.check_buffers import check_buffers
from xdsl_bufferization.transforms.bufferize import BufferizePass
from xdsl_bufferization.transforms.one_shot_bufferize import OneShotBufferizePass


def costs(text: str, *passes, args: str | None = None) -> tuple[int, int, int]:
    run = check_buffers(text, passes, args=args).after
    return run.allocs, run.copied, run.peak


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", ["tensor", "buffer"])
def test_twins_of_the_loop_the_slices_and_the_allocator_cost_the_same(kind, seed):
    text, stock = generate(kind, Random(seed).randrange), BufferizePass(arena=seed % 2 == 1)
    own = replace(stock, allocator=Scratchpad(alignment=64, memory_space=NoneAttr()))
    assert costs(text, UseTwins(), own) == costs(text, stock)


def buffer_ops(module) -> list[str]:
    """The ops in order, with their types. The two kinds of loop look alike."""
    twins = {"twin.grid": "scf.forall", "twin.publish": "scf.forall.in_parallel"}
    return [
        f"{twins.get(op.name, op.name)} {op.operand_types} {op.result_types}"
        for op in module.walk()
    ]


@pytest.mark.parametrize("workload", ["encoder-tiled-forall", "kv-cache-decode"])
@pytest.mark.parametrize("pipeline", ["bufferize", f"eliminate-empty-tensors,{ONE_SHOT}"])
def test_twins_of_insert_slice_and_forall_get_the_same_buffers(workload, pipeline):
    text = (ROOT / "examples" / "workloads" / f"{workload}.mlir").read_text()
    twins = read(text)
    assert use_twins_of_insertions_and_forall(twins) > 0
    assert buffer_ops(compiled(twins, pipeline)) == buffer_ops(compiled(text, pipeline))


def test_a_region_that_is_isolated_from_above_keeps_its_arguments():
    text = """func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
      %r = "twin.launch"(%x) ({
      ^bb0(%a: tensor<4xf32>):
        %b = linalg.exp ins(%a : tensor<4xf32>) outs(%a : tensor<4xf32>) -> tensor<4xf32>
        "twin.next"(%b) : (tensor<4xf32>) -> ()
      }) : (tensor<4xf32>) -> tensor<4xf32>
      return %r : tensor<4xf32> }"""
    ctx = context()
    ctx.load_dialect(TWIN)
    printed = write(compiled(Parser(ctx, text).parse_module(), ONE_SHOT))
    assert "linalg.exp ins(%a : memref" in printed
    assert "memref.alloc" not in printed


SWAPS = """
func.func @main(%x: tensor<3x3xi32>, %n: index) -> tensor<3x3xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%state = %x) -> (tensor<3x3xi32>) {
    %empty = tensor.empty() : tensor<3x3xi32>
    %next = linalg.transpose ins(%state : tensor<3x3xi32>) outs(%empty : tensor<3x3xi32>)
                             permutation = [1, 0]
    scf.yield %next : tensor<3x3xi32>
  }
  return %end : tensor<3x3xi32>
}"""


def test_a_loop_with_its_bounds_last_gains_a_spare_buffer():
    assert costs(SWAPS, UseTwins(), BufferizePass(), args="_, 9")[0] <= 2


def test_a_loop_with_its_bounds_last_gains_an_ownership_flag():
    module = read(SWAPS)
    UseTwins().apply(context(), module)
    one_shot = "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops}"
    pipeline = f"{one_shot},buffer-deallocation-pipeline"
    assert check_buffers(module, pipeline, args="_, 3").after.allocs == 3
    assert "i1, %i: index):" in write(compiled(module, pipeline))


class RunningSumModel(DestinationModel):
    def dense_operands(self, op):
        return (0, 1)


register_model("dense.accumulate", RunningSumModel())


@register_op("dense.accumulate")
def _accumulate(run: Execution, source, sums):
    assert not any("strided" in str(type_) for type_ in run.op.operand_types)
    return run.write(sums, run.read(sums) + run.read(source))


def test_an_op_that_needs_dense_buffers_gets_them():
    text = """func.func @main(%x: tensor<8xi32>, %y: tensor<8xi32>) -> (tensor<8xi32>) {
      %a = tensor.extract_slice %x[0] [4] [2] : tensor<8xi32> to tensor<4xi32>
      %b = tensor.extract_slice %y[1] [4] [2] : tensor<8xi32> to tensor<4xi32>
      %c = "dense.accumulate"(%a, %b) : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
      %d = tensor.insert_slice %c into %y[1] [4] [2] : tensor<4xi32> into tensor<8xi32>
      return %d : tensor<8xi32> }"""
    one_shot = OneShotBufferizePass(bufferize_function_boundaries=True)
    assert costs(text, one_shot)[:2] == (2, 3 * 16)
    assert costs(text, BufferizePass())[1] == 3 * 16 + 32


register_model("opaque.evens", ViewModel())
register_model("opaque.scope", RegionModel())
register_model("opaque.pick", ChoiceModel())
register_op("opaque.evens")(lambda run, source: run.slice(source, [0], [4], [2]))
register_op("opaque.scope")(lambda run: run.run_region(run.op.regions[0]))
register_op("opaque.pick")(lambda run, which, *options: options[int(run.read(which))])


@pytest.mark.parametrize("which", [0, 1])
@pytest.mark.parametrize("arena", [False, True])
def test_a_view_a_region_and_a_choice_with_models_that_say_nothing(arena, which):
    text = """func.func @main(%x: tensor<8xi32>, %v: i32, %i: index) -> (tensor<4xi32>, i32) {
      %all = "opaque.scope"() ({
        %new = tensor.splat %v : tensor<8xi32>
        "twin.next"(%new) : (tensor<8xi32>) -> ()
      }) : () -> tensor<8xi32>
      %one = "opaque.pick"(%i, %x, %all) : (index, tensor<8xi32>, tensor<8xi32>) -> tensor<8xi32>
      %evens = "opaque.evens"(%one) : (tensor<8xi32>) -> tensor<4xi32>
      %c0 = arith.constant 0 : index
      %nine = arith.constant 9 : i32
      %changed = tensor.insert %nine into %evens[%c0] : tensor<4xi32>
      %old = tensor.extract %all[%c0] : tensor<8xi32>
      return %changed, %old : tensor<4xi32>, i32 }"""
    ctx = context()
    ctx.load_dialect(TWIN)
    run = check_buffers(text, BufferizePass(arena=arena), args=f"_, 5, {which}", context=ctx).after
    assert (run.results[0][0], run.results[1]) == (9, 5)
    assert run.allocs == 2


class Pool(Allocator):
    """No dataclass, and with state of its own."""

    def __init__(self, sizes_seen: list[str]):
        super().__init__()
        self.sizes_seen = sizes_seen

    def allocate(self, buffer_type, sizes):
        self.sizes_seen.append(str(buffer_type))
        return super().allocate(buffer_type, sizes)


def test_buffer_alignment_with_an_allocator_that_has_its_own_constructor():
    seen, module = [], read(SWAPS)
    OneShotBufferizePass(buffer_alignment=16, allocator=Pool(seen)).apply(context(), module)
    assert seen == ["memref<3x3xi32>"] * write(module).count("alignment = 16") != []


def test_a_model_class_in_place_of_an_instance_is_refused_at_once():
    with pytest.raises(TypeError, match=r"write DestinationModel\(\)"):
        register_model("user.any", DestinationModel)


class EmptyLikeModel(NewTensorModel):
    def is_undefined(self, op):
        return True


@pytest.mark.parametrize("pipeline", ["bufferize", f"eliminate-empty-tensors,{ONE_SHOT}"])
def test_an_op_with_no_write_is_dropped_only_if_its_model_says_so(pipeline):
    register_model("shapes.no_write", NewTensorModel())
    register_model("shapes.empty_like", EmptyLikeModel())
    text = """func.func @f(%x: tensor<?xf32>) -> tensor<?xf32> {
      %r = "shapes.no_write"(%x) : (tensor<?xf32>) -> tensor<?xf32>
      return %r : tensor<?xf32>
    }"""
    with pytest.raises(BufferizationError, match=r"'shapes\.no_write' in @f .* no `write`"):
        compiled(text, pipeline)
    assert "memref.alloc" in write(compiled(text.replace("no_write", "empty_like"), pipeline))
