"""Adding and removing carried values on ops whose operands lie in segments."""

import pytest
from xdsl.pattern_rewriter import PatternRewriter

from ir_text import read, write
from xdsl_bufferization.interfaces.control import ControlModel, landing
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.carried_values import (
    add_operands,
    add_receivers,
    remove_receivers,
)
from xdsl_bufferization.rewriting.rewriter import IRRewriter

BODIES = [
    "cf.cond_br %c, ^a, ^a\n^a:",
    "cf.cond_br %c, ^a, ^b(%n : i32)\n^a:\nreturn\n^b(%v: i32):",
    "cf.switch %n : i32, [default: ^a, 1: ^b(%n : i32), 2: ^a]\n^a:\nreturn\n^b(%v: i32):",
    "affine.for %i = 0 to 4 {}",
    """%r = scf.while (%v = %n) : (i32) -> i32 { scf.condition(%c) %v : i32 }
    do { ^bb0(%w: i32): scf.yield %w : i32 }""",
]


def jumps_in(module):
    models = ((op, model_of(op)) for op in module.walk())
    return [j for op, model in models if isinstance(model, ControlModel) for j in model.jumps(op)]


@pytest.mark.parametrize("body", BODIES)
def test_a_value_is_added_to_every_jump_and_removed_again(body):
    module = read(f"func.func @main(%c: i1, %n: i32, %x: f32) {{\n{body}\nreturn\n}}")
    before, jumps = write(module), jumps_in(module)
    x = module.body.block.first_op.body.first_block.args[2]
    rewriter = IRRewriter(PatternRewriter(module.body.block.first_op))
    places = dict.fromkeys(map(landing, jumps))
    added = {new for place in places for new in add_receivers(rewriter, place, [x.type])}
    add_operands(rewriter, [(jump, [x]) for jump in jumps])

    for grown in (module, read(write(module))):
        grown.verify()
        assert [jump.values[-1].name_hint for jump in jumps_in(grown)] == ["x"] * len(jumps)
    remove_receivers(rewriter, jumps_in(module), added)
    module.verify()
    assert write(module) == before
