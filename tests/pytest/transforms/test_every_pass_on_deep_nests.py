"""Regions nest 64 deep in every pass and target. Work that doubled per level would never end."""

import pytest

from every_pass import ON_BUFFERS, ON_TENSORS, compiled, emitted, short_name
from ir_text import context, read, write
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.tools.check_buffers import check_buffers
from xdsl_bufferization.universe import UNIVERSE

# Level `#` takes %in# and gives %out#. `BODY` makes %next# from %x#.
LEVELS = {
    "for": """%out# = scf.for %i# = %c0 to %n step %c1 iter_args(%x# = %in#) -> (TYPE) {
        BODY
        scf.yield %next# : TYPE }""",
    "if": """%out# = scf.if %go -> (TYPE) {
        BODY
        scf.yield %next# : TYPE } else { scf.yield %in# : TYPE }""",
    "while": """%out#, %k# = scf.while (%w# = %in#, %j# = %c0) : (TYPE, index) -> (TYPE, index) {
        %more# = arith.cmpi slt, %j#, %n : index
        scf.condition(%more#) %w#, %j# : TYPE, index
        } do { ^bb0(%x#: TYPE, %i#: index):
        BODY
        %step# = arith.addi %i#, %c1 : index
        scf.yield %next#, %step# : TYPE, index }""",
    "tensor forall": """%out# = scf.forall (%i#) in (%n) shared_outs(%x# = %in#) -> (TYPE) {
        BODY
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %next# into %x#[0] [4] [1] : TYPE into TYPE } }""",
    "memref forall": """%out# = memref.alloc() : TYPE
        scf.forall (%i#) in (%n) {
        BODY
        memref.copy %next#, %out# : TYPE to TYPE }""",
}
BODIES = {
    "tensor": """%e# = tensor.empty() : TYPE
        %in+ = linalg.add ins(%x#, %x# : TYPE, TYPE) outs(%e# : TYPE) -> TYPE
        INNER
        %old# = tensor.extract %x#[%c1] : TYPE
        %next# = tensor.insert %old# into %out+[%c0] : TYPE""",
    "memref": """%in+ = memref.alloc() : TYPE
        linalg.add ins(%x#, %x# : TYPE, TYPE) outs(%in+ : TYPE)
        INNER
        %next# = arith.select %go, %out+, %x# : TYPE""",
}
MIXES = ["for", "if", "while", "for if while forall"]


def nest(kind: str, mix: str, depth: int) -> str:
    names, text = mix.replace("forall", f"{kind}_forall").split(), ""
    for level in reversed(range(depth)):
        template = LEVELS[names[level % len(names)].replace("_", " ")]
        body = BODIES[kind] if text else BODIES[kind].replace("%out+", "%in+")
        body = body if "%x#" in template else body.replace("%x#", "%in#")
        template = template.replace("BODY", body).replace("#", str(level))
        text = template.replace("+", str(level + 1)).replace("INNER", text)
    return f"""// ARGS: _, 1, true
        func.func @main(%in0: TYPE, %n: index, %go: i1) -> TYPE {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          {text}
          return %out0 : TYPE
        }}""".replace("TYPE", f"{kind}<4xi32>")


@pytest.mark.parametrize("mix", MIXES)
@pytest.mark.parametrize("kind", ["tensor", "memref"])
def test_bufferize_keeps_the_values(kind, mix):
    report = check_buffers(nest(kind, mix, 64), "bufferize")
    assert report.after.results[0].tolist() == report.before.results[0].tolist()


@pytest.mark.parametrize("pipeline", ON_TENSORS[1:], ids=short_name)
def test_passes_on_tensors(pipeline):
    pipeline = pipeline.replace("copy-before", "allow-return-allocs-from-loops copy-before")
    report = check_buffers(nest("tensor", MIXES[-1], 64), pipeline)
    assert report.after.results[0].tolist() == report.before.results[0].tolist()


@pytest.mark.parametrize("pipeline", ON_BUFFERS, ids=short_name)
def test_passes_on_buffers(pipeline):
    report = check_buffers(nest("memref", MIXES[-1], 64), pipeline)
    assert report.after.results[0].tolist() == report.before.results[0].tolist()


def test_the_output_can_be_read_back_reported_and_passed_on():
    module = read(write(compiled(nest("tensor", MIXES[-1], 64), "bufferize")))
    for target in UNIVERSE.all_targets:
        assert "@main" in emitted(module, target)
    assert write(compiled(module, "buffer-deallocation-pipeline")).count("scf.while") == 16


def test_every_pass_and_target_refuses_a_deeper_nest():
    module = read(nest("tensor", "for", 100))
    refused = pytest.raises(BufferizationError, match="regions may nest 64 deep")
    for factory in UNIVERSE.all_passes.values():
        with refused:
            factory()().apply(context(), module)
    for target in UNIVERSE.all_targets:
        with refused:
            emitted(module, target)


def test_a_transform_script_has_the_same_limit():
    script = """transform.named_sequence @__transform_main(%root: !transform.any_op) {
      %done = transform.bufferization.one_shot_bufferize %root
        {bufferize_function_boundaries = true, allow_return_allocs_from_loops = true}
        : (!transform.any_op) -> !transform.any_op
      transform.yield }"""
    deep, deeper = (
        f"module attributes {{transform.with_named_sequence}} {{ {program} {script} }}"
        for program in (nest("tensor", MIXES[-1], 64), nest("tensor", "for", 80))
    )
    assert "tensor<" not in write(compiled(deep, "transform-interpreter"))
    with pytest.raises(BufferizationError, match="regions may nest 64 deep"):
        compiled(deeper, "transform-interpreter")
