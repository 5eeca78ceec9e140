"""Deallocation with other people's ops, allocators and patterns."""

from dataclasses import dataclass

import pytest
from xdsl.dialects.builtin import UnitAttr
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriteWalker,
    RewritePattern,
)
from xdsl.rewriter import InsertPoint
from xdsl.traits import IsolatedFromAbove

from deallocation_support import PIPELINE, M, costs, function, new, rewritten
from ir_text import context, read, write
from xdsl_bufferization import checker
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces import (
    Allocator,
    ChoiceModel,
    FreeModel,
    Jump,
    LoopModel,
    OwnershipModel,
    RegionModel,
    register_model,
)
from xdsl_bufferization.transforms.buffer_deallocation_pipeline import (
    BufferDeallocationPipelinePass,
)
from xdsl_bufferization.transforms.buffer_deallocation_simplification import SimplifyDeallocs
from xdsl_bufferization.transforms.buffer_results_to_out_params import BufferResultsToOutParamsPass
from xdsl_bufferization.transforms.bufferization_lower_deallocations import LowerDealloc
from xdsl_bufferization.transforms.bufferize import FreeBuffers
from xdsl_bufferization.transforms.convert_bufferization_to_memref import LowerClone
from xdsl_bufferization.transforms.expand_realloc import ExpandRealloc, ExpandReallocPass
from xdsl_bufferization.transforms.optimize_allocation_liveness import FreeAfterLastUse
from xdsl_bufferization.transforms.ownership_based_buffer_deallocation import InsertDeallocations


class PickModel(ChoiceModel, OwnershipModel):
    """The second buffer if the condition holds."""

    def ownership(self, op, result, owned, builder):
        return builder.select(op.operands[0], owned[2], owned[1])


class SendModel(OwnershipModel):
    """Its second operand tells it to free the first."""

    def takes(self, op):
        return [0]

    def process(self, op, owned, builder):
        op.operands[1] = builder.value(owned[0])


class FetchModel(OwnershipModel):
    """Its second result says whether the first is new, or is its operand."""

    def ownership(self, op, result, owned, builder):
        return op.results[1]


class MakeModel(OwnershipModel):
    def ownership(self, op, result, owned, builder):
        return True


class ReceiveModel(OwnershipModel):
    """Its region gets a new buffer if the condition holds, and else the op's operand."""

    def ownership(self, op, result, owned, builder):
        # Ops that must come before the region's frees.
        return builder.negate(builder.negate(op.operands[0]))


register_model("owner.make", MakeModel())
register_model("owner.receive", ReceiveModel())
register_model("owner.pick", PickModel())
register_model("owner.pick_unaided", ChoiceModel())
register_model("owner.send", SendModel())
register_model("owner.fetch", FetchModel())
register_model("owner.thrice", LoopModel())
register_model("owner.release", FreeModel())


@checker.register_op("owner.pick")
@checker.register_op("owner.pick_unaided")
def _pick(x, condition, first, second):
    return second if x.read(condition) else first


@checker.register_op("owner.send")
def _send(x, buffer, frees):
    x.read(buffer)
    if x.read(frees):
        x.free(buffer)


@checker.register_op("owner.fetch")
def _fetch(x, condition, buffer):
    if not x.read(condition):
        return buffer, False
    x.copy(buffer, made := x.allocate(x.op.results[0].type))
    return made, True


@checker.register_op("owner.receive")
def _receive(x, condition, buffer):
    x.run_region(
        x.op.regions[0], x.allocate(x.op.operands[1].type) if x.read(condition) else buffer
    )


@checker.register_op("owner.thrice")
def _thrice(x, *values):
    for _ in range(3):
        values = x.run_region(x.op.regions[0], *values)
    return values


@checker.register_op("owner.release")
def _release(x, buffer):
    x.free(buffer)


@pytest.mark.parametrize("name", ["owner.pick", "owner.pick_unaided"])
def test_a_choice_with_its_own_ownership_needs_no_pointers(name):
    pick = f'%r = "{name}"(%c, %a, %given) : (i1, {M}, {M}) -> {M}\n'
    text = function(new("a", 1) + pick + f"return %r : {M}", M)
    assert [run.copied for run in costs(text, PIPELINE)] == [16, 0]
    assert ("pointer" in rewritten(text, PIPELINE)) == (name == "owner.pick_unaided")


def test_an_op_takes_over_only_a_buffer_that_is_owned_and_needed_no_more():
    send = f'"owner.send"(%r, %no) : ({M}, i1) -> ()\n'
    text = function(
        f"""%no = arith.constant false
        %r = scf.if %c -> {M} {{ {new("a", 1)} scf.yield %a : {M} }}
             else {{ scf.yield %given : {M} }}
        {send}{send} return"""
    )
    assert [run.allocs for run in costs(text, PIPELINE, PIPELINE)] == [1, 0]
    assert "memref.dealloc" not in rewritten(text, PIPELINE)


def test_a_result_that_is_owned_only_at_times():
    fetch = f'%r, %is_new = "owner.fetch"(%c, %a) : (i1, {M}) -> ({M}, i1)\n'
    text = function(new("a", 1) + fetch + f"return %r : {M}", M)
    assert [run.allocs for run in costs(text, PIPELINE)] == [2, 1]


@pytest.mark.parametrize("use", ["", f"memref.copy %given, %got : {M} to {M}"])
def test_a_region_frees_the_argument_that_its_op_says_it_owns(use):
    region = f'^entry(%got: {M}):\n{use}\n"test.termop"() : () -> ()'
    text = function(
        f'{new("a", 1)} "owner.receive"(%c, %a) ({{{region}}}) : (i1, {M}) -> ()\nreturn'
    )
    assert [run.allocs for run in costs(text, PIPELINE, PIPELINE)] == [2, 1]


def test_the_pattern_comes_to_rest_with_such_ops():
    text = function(
        f"""%r = "owner.make"() : () -> {M}
        "owner.send"(%given, %c) : ({M}, i1) -> ()
        return"""
    )
    module, pattern = read(text), InsertDeallocations(lower=True)
    assert PatternRewriteWalker(pattern, apply_recursively=False).rewrite_module(module)
    assert not PatternRewriteWalker(pattern, apply_recursively=False).rewrite_module(module)
    assert write(module).count("memref.dealloc %r") == 1


def test_a_loop_op_carries_a_flag():
    text = function(
        f"""%r = "owner.thrice"(%given) ({{
        ^bb0(%x: {M}):
          {new("a", 1)}
          linalg.add ins(%x, %a : {M}, {M}) outs(%a : {M})
          "test.termop"(%a) : ({M}) -> ()
        }}) : ({M}) -> {M}
        return %r : {M}""",
        M,
    )
    run = costs(text, PIPELINE)[0]
    assert (run.allocs, run.copied, run.peak) == (3, 0, 32)


def test_the_allocator_gives_the_op_that_frees():
    class Releasing(Allocator):
        def free(self, buffer):
            return context().get_op("owner.release").create(operands=[buffer])

    stage = BufferDeallocationPipelinePass(allocator=Releasing())
    text = function(new("a", 1) + "\n return")
    assert costs(text, stage, stage)[0].allocs == 1
    assert rewritten(text, stage, stage).count("owner.release") == 1


@pytest.mark.parametrize("kind", [ExpandReallocPass, BufferResultsToOutParamsPass])
def test_an_allocator_with_its_own_constructor_gets_the_alignment(kind):
    class Own(Allocator):
        def __init__(self):
            super().__init__(alignment=None)

    body = f"""%a = memref.alloc() : memref<2xi32>
        %b = memref.realloc %a {{alignment = 32 : i64}} : memref<2xi32> to {M}
        return %b : {M}"""
    text = function(body, M, "private @f")
    text += function(f"%r = func.call @f(%c, %given) : (i1, {M}) -> {M}\n return")
    assert f"memref.alloc() {{alignment = 32 : i64}} : {M}" in rewritten(
        text, kind(allocator=Own())
    )


class CopyThroughScratch(RewritePattern):
    """Makes a new buffer, and a new last use of an old one."""

    def match_and_rewrite(self, op, rewriter):
        if not isinstance(op, memref.CopyOp) or op.attributes.pop("late", None) is None:
            return
        scratch = memref.AllocOp((), (), op.source.type)
        ops = [scratch, memref.CopyOp(op.source, scratch), memref.CopyOp(scratch, op.destination)]
        ops[2].attributes["staged"] = UnitAttr()
        rewriter.insert(ops, InsertPoint.before(op.parent.last_op))
        rewriter.erase(op)


@dataclass(frozen=True)
class Greedy(ModulePass):
    name = "buffer-deallocation-pipeline"

    patterns: tuple
    reverse: bool

    def apply(self, ctx, module):
        applier = GreedyRewritePatternApplier(list(self.patterns))
        PatternRewriteWalker(applier, walk_reverse=self.reverse).rewrite_module(module)


MIXED = function(
    f"{new('a', 1)}\n %r = arith.select %c, %a, %given : {M}\n return %r : {M}", M, "private @f"
) + function(
    f"""{new("a", 2)} {new("b", 3)}
    %r = func.call @f(%c, %a) : (i1, {M}) -> {M}
    memref.copy %b, %given {{late}} : {M} to {M}
    return %r : {M}""",
    M,
)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("lowerings", [(), (LowerDealloc(), LowerClone(), ExpandRealloc())])
def test_patterns_beside_one_that_changes_the_ir(reverse, lowerings):
    ours = (InsertDeallocations(), SimplifyDeallocs(), FreeAfterLastUse(), *lowerings)
    stage = Greedy((*ours, CopyThroughScratch()), reverse)
    assert [run.copied for run in costs(MIXED, stage)] == [32, 48]
    output = rewritten(MIXED, stage)
    assert "staged" in output
    assert ("bufferization." in output) == (not lowerings)


def test_the_pattern_adds_flags_to_a_function_once():
    module = read(MIXED)
    Greedy((InsertDeallocations(private_function_dynamic_ownership=True),), False).apply(
        None, module
    )
    assert f"-> ({M}, i1) attributes" in write(module)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    "ours", [InsertDeallocations(private_function_dynamic_ownership=True), FreeBuffers()]
)
def test_a_program_that_changes_after_its_functions_got_flags_is_seen_to_again(ours, reverse):
    stage = Greedy((ours, CopyThroughScratch()), reverse)
    assert [run.allocs for run in costs(MIXED, stage)] == [4, 4]
    assert f"-> ({M}, i1) attributes" in rewritten(MIXED, stage)


def test_a_marked_free_moves_when_a_use_has_come_after_it():
    body = f"""%r = scf.if %c -> {M} {{ {new("a", 1)} scf.yield %a : {M} }}
        else {{ scf.yield %given : {M} }}
        %v = memref.load %r[%c0] : {M}
        return"""
    late_use = f"%w = memref.load %r[%c1] : {M}\nfunc.return"
    module = read(rewritten(function(body), PIPELINE).replace("func.return", late_use))
    PIPELINE.apply(context(), module)
    before_free, _ = write(module).split("memref.dealloc")
    assert "%w = " in before_free


@irdl_op_definition
class IsolatedOp(IRDLOperation):
    name = "owner.isolated"

    given, gives, body = var_operand_def(), var_result_def(), region_def()
    traits = traits_def(IsolatedFromAbove())


class IsolatedModel(RegionModel):
    def jumps(self, op):
        block = op.body.block
        return [Jump(op, block, 0, block.args), Jump(block.last_op, None, 0, op.results)]


register_model(IsolatedOp, IsolatedModel())


@checker.register_op("owner.isolated")
def _isolated(x, *values):
    return x.run_region(x.op.regions[0], *values)


@pytest.mark.parametrize("later_use", ["", f"memref.copy %s, %given : {M} to {M}"])
def test_an_isolated_region_gets_its_flags_as_arguments(later_use):
    ctx = context().clone()
    ctx.load_op(IsolatedOp)
    text = function(
        f"""{new("a", 1)}
        %s = arith.select %c, %a, %given : {M}
        %r = "owner.isolated"(%c, %s) ({{
        ^entry(%d: i1, %x: {M}):
          {new("b", 2)}
          %y = arith.select %d, %x, %b : {M}
          "test.termop"(%y) : ({M}) -> ()
        }}) : (i1, {M}) -> {M}
        {later_use}
        return %r : {M}""",
        M,
    )
    module = Parser(ctx, text).parse_module()
    PIPELINE.apply(ctx, module)
    module.verify()
    assert [run.allocs for run in costs(write(module), ExpandReallocPass())] == [2, 2]
