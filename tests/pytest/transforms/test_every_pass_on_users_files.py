"""What a user's file holds besides the program comes through every pass."""

import re

import pytest
from xdsl.dialects.builtin import FileLineColLoc, IntAttr, StringAttr, UnknownLoc
from xdsl.passes import PassPipeline

from every_pass import ON_BUFFERS, ON_TENSORS, PIPELINES, compiled, short_name
from ir_text import read, write
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.tools.check_buffers import check_buffers
from xdsl_bufferization.universe import UNIVERSE

each_pipeline = pytest.mark.parametrize("pipeline", PIPELINES, ids=short_name)

CLEAN = """
func.func private @layer(%x: tensor<4xi32>) -> (tensor<4xi32>, tensor<4xi32>) {
  %weights = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %y = linalg.mul ins(%x, %weights : tensor<4xi32>, tensor<4xi32>)
                  outs(%weights : tensor<4xi32>) -> tensor<4xi32>
  return %y, %x : tensor<4xi32>, tensor<4xi32>
}
func.func @main(%v: i32, %n: index, %go: i1) -> (tensor<4xi32>, tensor<6xi32>, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %start = tensor.splat %v : tensor<4xi32>
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%x = %start) -> (tensor<4xi32>) {
    %y, %same = func.call @layer(%x) : (tensor<4xi32>) -> (tensor<4xi32>, tensor<4xi32>)
    %empty = tensor.empty() : tensor<4xi32>
    %sum = linalg.add ins(%y, %same : tensor<4xi32>, tensor<4xi32>)
                      outs(%empty : tensor<4xi32>) -> tensor<4xi32>
    %next = arith.select %go, %sum, %x : tensor<4xi32>
    scf.yield %next : tensor<4xi32>
  }
  %padded = tensor.pad %end low[1] high[1] {
  ^bb0(%j: index):
    tensor.yield %v : i32
  } : tensor<4xi32> to tensor<6xi32>
  %made = tensor.generate {
  ^bb0(%j: index):
    tensor.yield %v : i32
  } : tensor<3xi32>
  %first = tensor.extract %made[%c0] : tensor<3xi32>
  return %end, %padded, %first : tensor<4xi32>, tensor<6xi32>, i32
}
"""
BUFFERS = """
func.func private @grow(%old: memref<?xi32>, %n: index) -> memref<?xi32> {
  %copy = bufferization.clone %old : memref<?xi32> to memref<?xi32>
  %new = memref.realloc %copy(%n) : memref<?xi32> to memref<?xi32>
  return %new : memref<?xi32>
}
func.func @main(%given: memref<?xi32>, %n: index, %go: i1) -> memref<?xi32> {
  %a = func.call @grow(%given, %n) : (memref<?xi32>, index) -> memref<?xi32>
  %b = memref.alloc(%n) : memref<?xi32>
  %c = arith.select %go, %a, %b : memref<?xi32>
  cf.cond_br %go, ^end(%given : memref<?xi32>), ^end(%c : memref<?xi32>)
^end(%result: memref<?xi32>):
  return %result : memref<?xi32>
}
"""


@each_pipeline
def test_windows_line_ends_byte_order_mark_tabs_and_other_scripts(pipeline):
    untidy = f"// 重み\n{CLEAN}".replace("@layer", '@"größe"').replace("  ", "\t")
    printed = write(compiled(untidy.replace("\n", "\r\n").encode("utf-8-sig"), pipeline))
    assert re.sub(r'@"gr[^"]*e"', "@layer", printed) == write(compiled(CLEAN, pipeline))


@each_pipeline
def test_nested_modules_and_their_attributes(pipeline):
    inner = f'module @inner attributes {{vendor.target = #vendor.chip<"é">}} {{{CLEAN}}}'
    outer = compiled(f"module attributes {{vendor.version = 3}} {{ {inner} }}", pipeline)
    (nested,) = outer.ops
    assert (list(outer.attributes), list(nested.attributes)) == (
        ["vendor.version"],
        ["vendor.target"],
    )
    assert nested.body.is_structurally_equivalent(compiled(CLEAN, pipeline).body)


@pytest.mark.parametrize("pipeline", [*ON_TENSORS[:2], PIPELINES[5]], ids=short_name)
def test_weights_in_a_resource(pipeline):
    blob = "0x04000000" + "".join(f"0{weight}000000" for weight in (1, 2, 3, 4))
    text = CLEAN.replace("dense<[1, 2, 3, 4]>", "dense_resource<weights>")
    text += f'{{-# dialect_resources: {{builtin: {{weights: "{blob}"}}}} #-}}'
    resource, clean = (check_buffers(t, pipeline, args="1, 2, true").after for t in (text, CLEAN))
    assert resource.results[0].tolist() == [4, 9, 16, 25]
    assert (resource.allocs, resource.copied) == (clean.allocs, clean.copied)


@each_pipeline
def test_unknown_ops_and_attributes(pipeline):
    unknown = """%token = "vendor.trace"(%v) <{level = #vendor.level<2>}> ({
        "vendor.done"() : () -> ()
      }) : (i32) -> !vendor.token
      "vendor.wait"(%token) : (!vendor.token) -> ()"""
    text = (
        CLEAN.replace("%empty =", f"{unknown}\n%empty =")
        .replace("%v: i32", "%v: i32 {vendor.argument}")
        .replace("xi32>, i32) {", "xi32>, i32) attributes {vendor.function} {")
        .replace("linalg.add", "linalg.add {vendor.add}")
        .replace("@layer(%x) :", "@layer(%x) {vendor.call} :")
        .replace("%made[%c0]", "%made[%c0] {vendor.load}")
        .replace("}\n  %padded", "} {vendor.loop}\n  %padded")
    )
    printed = write(compiled(f'"vendor.config"() : () -> ()\n{text}', pipeline))
    marks = re.compile(r"vendor\.[\w<>]+")
    assert sorted(marks.findall(printed)) == sorted(["vendor.config", *marks.findall(text)])
    assert re.search(r"scf\.for.*vendor\.trace.*vendor\.wait.*vendor\.loop", printed, re.DOTALL)


@pytest.mark.parametrize(
    ("text", "pipeline"),
    [pytest.param(CLEAN, one, id=short_name(one)) for one in PIPELINES]
    + [pytest.param(BUFFERS, one, id=f"buffers {short_name(one)}") for one in ON_BUFFERS[:4]]
    + [pytest.param(BUFFERS, one, id=f"buffers {short_name(one)}") for one in ON_BUFFERS[5:]],
)
def test_every_new_op_has_a_location(text, pipeline):
    module = read(text)
    for line, op in enumerate(module.walk()):
        op.location = FileLineColLoc(StringAttr("model.py"), IntAttr(line), IntAttr(1))
    assert [
        op.name
        for op in compiled(module, pipeline).walk()
        # The body of a named linalg op is never printed.
        if isinstance(op.location, UnknownLoc) and op.parent_op().name != "linalg.fill"
    ] == []


@pytest.mark.parametrize("name", UNIVERSE.all_passes)
def test_a_wrong_option_gets_one_line(name):
    with pytest.raises(BufferizationError) as error:
        PassPipeline.parse_spec(UNIVERSE.all_passes, f"{name}{{fast}}")
    assert re.fullmatch(
        f"error: {name} has no option 'fast'; (its options are: [a-z, -]+|it takes none)",
        str(error.value),
    )


def test_these_pipelines_hold_every_pass():
    assert set(UNIVERSE.all_passes) <= set(re.findall(r"[\w-]+", " ".join(PIPELINES)))
