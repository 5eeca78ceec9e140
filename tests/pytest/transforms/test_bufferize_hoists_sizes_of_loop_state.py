"""A temporary whose size is read from a loop's state is hoisted if the state keeps its size."""

import pytest

from xdsl_bufferization.tools.check_buffers import check_buffers

T = "tensor<?xf32>"
STEP = f"""
    %d = tensor.dim %state, %c0 : {T}
    %wide = arith.addi %d, %c1 : index
    %empty = tensor.empty(%wide) : {T}
    %first = tensor.extract %state[%c0] : {T}
    %scratch = linalg.fill ins(%first : f32) outs(%empty : {T}) -> {T}
    %last = tensor.extract %scratch[%d] : {T}
    %sum = arith.addf %last, %first : f32
    %same = tensor.insert %sum into %state[%c0] : {T}
    %longer = tensor.insert %sum into %scratch[%c0] : {T}"""
LOOPS = {
    "for": f"""%r = scf.for %i = %c0 to %n step %c1 iter_args(%state = %t) -> {T} {{
      {STEP}
      scf.yield NEXT : {T}
    }}""",
    "branches": f"""cf.br ^head(%c0, %t : index, {T})
    ^head(%i: index, %state: {T}):
      {STEP}
      %j = arith.addi %i, %c1 : index
      %more = arith.cmpi slt, %j, %n : index
      cf.cond_br %more, ^head(%j, NEXT : index, {T}), ^end(NEXT : {T})
    ^end(%r: {T}):""",
}


def allocations(loop, handed_on, trips):
    text = f"""func.func @main(%n: index, %t: {T}) -> f32 {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      {LOOPS[loop].replace("NEXT", handed_on)}
      %x = tensor.extract %r[%c0] : {T}
      return %x : f32
    }}"""
    return check_buffers(text, "bufferize", args=f"{trips}, 3").after.allocs


@pytest.mark.parametrize("loop", LOOPS)
def test_state_of_one_size(loop):
    assert allocations(loop, "%same", 6) == allocations(loop, "%same", 2)


@pytest.mark.parametrize("loop", LOOPS)
def test_state_that_grows(loop):
    assert allocations(loop, "%longer", 6) > allocations(loop, "%longer", 2)
