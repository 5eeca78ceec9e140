"""Bytes that are viewed as several types are split where no load can tell, and else refused."""

import re

import pytest

from every_pass import compiled
from ir_text import write
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.tools.check_buffers import check_buffers

LOWER = "linalg-generalize-named-ops,convert-linalg-to-loops,lower-buffer-ops"
INTS, FLOATS = "memref<4xi32>", "memref<4xf32>"


def fill(name: str, end: str = "%c4") -> str:
    value, type_ = ("%k", INTS) if name == "ints" else ("%x", FLOATS)
    return f"scf.for %i = %c0 to {end} step %c1 {{ memref.store {value}, %{name}[%i] : {type_} }}\n"


def program(body: str, floats_at: int = 0) -> str:
    constants = "\n".join(f"%c{i} = arith.constant {i} : index" for i in (0, 1, 3, 4, 16))
    return f"""
    func.func private @set(%floats: {FLOATS}, %x: f32) {{ {constants} {fill("floats")} return }}
    func.func private @some(%floats: {FLOATS}, %x: f32) {{
      {constants} {fill("floats", "%c3")} return
    }}
    func.func @main(%c: i1, %k: i32, %x: f32) -> f32 {{
      {constants}
      %bytes = memref.alloc() : memref<32xi8>
      %ints = memref.view %bytes[%c0][] : memref<32xi8> to {INTS}
      %floats = memref.view %bytes[%c{floats_at}][] : memref<32xi8> to {FLOATS}
      {body}
      %v = memref.load %floats[%c3] : {FLOATS}
      memref.dealloc %bytes : memref<32xi8>
      return %v : f32
    }}"""


def call(name: str) -> str:
    return f"func.call @{name}(%floats, %x) : ({FLOATS}, f32) -> ()\n"


def repeated(body: str) -> str:
    return f"scf.for %n = %c0 to %c3 step %c1 {{ {body} }}\n"


MOVE = f"%y = memref.load %floats[%c1] : {FLOATS}\nmemref.store %y, %floats[%c3] : {FLOATS}\n"

SPLIT = {
    "one after the other": program(fill("ints") + fill("floats")),
    "side by side": program(fill("floats") + fill("ints"), floats_at=16),
    "filled by a callee": program(fill("ints") + call("set")),
    "only the element that is read": program(
        fill("ints") + f"memref.store %x, %floats[%c3] : {FLOATS}"
    ),
    "in turns in a loop": program(repeated(fill("ints") + fill("floats") + MOVE) + fill("floats")),
}
REINTERPRETED = {
    "never stored as that type": program(fill("ints")),
    "stored over": program(fill("floats") + fill("ints")),
    "filled in part": program(fill("ints") + fill("floats", "%c3")),
    "filled in part by a callee": program(fill("ints") + call("some")),
    "filled on one path": program(fill("ints") + f"scf.if %c {{ {fill('floats')} }}"),
    "from the iteration before": program(
        fill("floats") + repeated(MOVE + fill("ints")) + fill("floats")
    ),
    "at the end of a loop": program(repeated(fill("floats") + fill("ints"))),
    "stored through a select": program(
        fill("floats")
        + f"%s = arith.select %c, %ints, %ints : {INTS}\nmemref.store %k, %s[%c3] : {INTS}"
    ),
}


@pytest.mark.parametrize("name", SPLIT)
def test_each_type_gets_a_buffer(name):
    report = check_buffers(SPLIT[name], "lower-buffer-ops", args="true, 7, 2.5")
    assert (report.after.results, report.after.allocs) == ((2.5,), 2)


@pytest.mark.parametrize("name", REINTERPRETED)
def test_a_load_that_may_see_another_type_is_refused(name):
    with pytest.raises(BufferizationError, match="one type of element"):
        compiled(REINTERPRETED[name], "lower-buffer-ops")


TEMPORARIES = """
func.func @main() -> f64 {
  %c0 = arith.constant 0 : index
  %ints = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %e = tensor.empty() : tensor<4xi32>
  %a = linalg.add ins(%ints, %ints : tensor<4xi32>, tensor<4xi32>)
      outs(%e : tensor<4xi32>) -> tensor<4xi32>
  %two = tensor.extract %a[%c0] : tensor<4xi32>
  %i = arith.index_cast %two : i32 to index
  %floats = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf64>
  %f = tensor.empty() : tensor<4xf64>
  %b = linalg.add ins(%floats, %floats : tensor<4xf64>, tensor<4xf64>)
      outs(%f : tensor<4xf64>) -> tensor<4xf64>
  %r = tensor.extract %b[%i] : tensor<4xf64>
  return %r : f64
}"""


@pytest.mark.parametrize("first", ["bufferize", "bufferize{arena}"])
def test_temporaries_of_two_types_are_lowered(first):
    assert check_buffers(TEMPORARIES, f"{first},{LOWER}").after.results == (6.0,)
    assert "memref.view" not in write(compiled(TEMPORARIES, f"{first},{LOWER}"))


FIBONACCI = """
func.func private @next(%s: tensor<2xf64>) -> tensor<2xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = tensor.extract %s[%c0] : tensor<2xf64>
  %b = tensor.extract %s[%c1] : tensor<2xf64>
  %sum = arith.addf %a, %b : f64
  %m = tensor.from_elements %b, %sum : tensor<2xf64>
  return %m : tensor<2xf64>
}
func.func @main() -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %w = arith.constant dense<[1.0, 2.0]> : tensor<2xf64>
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%s = %w) -> tensor<2xf64> {
    %m = func.call @next(%s) : (tensor<2xf64>) -> tensor<2xf64>
    scf.yield %m : tensor<2xf64>
  }
  %x = tensor.extract %r[%c1] : tensor<2xf64>
  return %x : f64
}"""


def test_the_pipeline_that_a_refusal_names_runs_as_written():
    with pytest.raises(BufferizationError) as refusal:
        compiled(REINTERPRETED["stored over"], "lower-buffer-ops")
    (advised,) = re.findall(r"`(one-shot.*?)`", str(refusal.value))
    assert check_buffers(FIBONACCI, f"{advised},{LOWER}").after.results == (8.0,)
