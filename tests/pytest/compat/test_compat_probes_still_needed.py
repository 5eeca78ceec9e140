"""Patches that do not show in printed text. Once a probe passes on xDSL alone, drop its patch."""

import json
import subprocess
import sys

import pytest
from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects import memref, tensor
from xdsl.dialects.builtin import Builtin
from xdsl.parser import Parser
from xdsl.transforms.canonicalize import CanonicalizePass
from xdsl.transforms.convert_linalg_to_loops import ConvertLinalgToLoopsPass
from xdsl.transforms.transform_interpreter import TransformInterpreterPass
from xdsl.utils.exceptions import ParseError, VerifyException
from xdsl.utils.mlir_lexer import MLIRLexer

from ir_text import context, read, same_imports, write

ARGUMENTS = "%i: index, %v: vector<4xi32>, %m: memref<4xf32>, %s: memref<f32>"
PROBES = {}


def probe(function):
    PROBES[function.__name__] = function
    return function


def function_of(body: str, completed: bool):
    return read(f"func.func @f({ARGUMENTS}) {{\n{body}\nreturn\n}}", completed)


def after(pass_, module, completed: bool) -> str:
    pass_.apply(context(completed), module)
    module.verify()
    return write(module)


def gets_a_message(body: str, completed: bool) -> bool:
    try:
        write(function_of(body, completed))
    except (ParseError, VerifyException):
        return True
    return False


def calls_while_reading(text: str, completed: bool) -> list[str]:
    parser, names = Parser(context(completed), text), []

    def note(frame, event, callee):
        names.append(callee.__qualname__ if event == "c_call" else frame.f_code.co_qualname)

    sys.setprofile(note)
    try:
        parser.parse_module()
    finally:
        sys.setprofile(None)
    return names


for op in (
    *(memref.AllocaScopeOp, memref.AllocaScopeReturnOp, memref.CollapseShapeOp),
    *(memref.ExpandShapeOp, tensor.CollapseShapeOp),
):
    PROBES[f"{op.name} has a constructor"] = lambda completed, op=op: (
        context(completed).get_op(op.name) and (hasattr(op, "get") or "__init__" in vars(op))
    )

for name, body in {
    "an unknown combining kind": '"a.b"() {kind = #vector.kind<none>} : () -> ()',
    "a number that is too large": '"a.b"() {x = dense<1.0e99> : tensor<f16>} : () -> ()',
    "a value of an op's own region": "scf.for %j = %j to %i step %i {}",
}.items():
    PROBES[f"{name} gets a message"] = lambda completed, body=body: gets_a_message(body, completed)


@probe
def comparing_a_vector_with_itself_stays_valid(completed):
    body = """%r = "arith.cmpi"(%v, %v) <{predicate = 0}>
                : (vector<4xi32>, vector<4xi32>) -> vector<4xi1>
              "a.b"(%r) : (vector<4xi1>) -> ()"""
    return "(vector<4xi1>) -> ()" in after(
        CanonicalizePass(), function_of(body, completed), completed
    )


@probe
def an_unregistered_op_stays_in_its_loop(completed):
    body = 'scf.for %j = %i to %i step %i { "a.tick"() : () -> () }'
    text = after(CanonicalizePass(), function_of(body, completed), completed)
    return text.index("scf.for") < text.index("a.tick")


@probe
def a_broadcast_becomes_loops(completed):
    body = "linalg.broadcast ins(%s : memref<f32>) outs(%m : memref<4xf32>) dimensions = [0]"
    return "scf.for" in after(ConvertLinalgToLoopsPass(), function_of(body, completed), completed)


@probe
def a_transform_script_finds_the_passes_of_plugins(completed):
    script = """module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%root: !transform.any_op) {
        %0 = transform.apply_registered_pass "expand-realloc" to %root
          : (!transform.any_op) -> !transform.any_op
        transform.yield
      }
    }"""
    return after(TransformInterpreterPass(), read(script, completed), completed)


@probe
def a_second_file_keeps_its_resource(completed):
    for blob in ("0x0100000001", "0x0100000002"):
        resources = f'{{-# dialect_resources: {{builtin: {{twice: "{blob}"}}}} #-}}'
        module = read(f"arith.constant dense_resource<twice> : tensor<1xi8>{resources}", completed)
    key = module.ops.first.value.resource_handle.data
    return Builtin.get_interface(OpAsmDialectInterface).lookup(key) == blob


@probe
def files_may_have_a_byte_order_mark(completed):
    return read("module {}".encode("utf-8-sig"), completed) is not None


@probe
def a_region_does_not_copy_the_values_in_scope(completed):
    return "dict.copy" not in calls_while_reading(
        '"a.b"() ({ "a.c"() : () -> () }) : () -> ()', completed
    )


@probe
def a_block_gets_all_its_arguments_at_once(completed):
    text = '"a.b"() ({ ^bb0(%x: i1, %y: i1): "a.c"() : () -> () }) : () -> ()'
    return "Block.insert_arg" not in calls_while_reading(text, completed)


@probe
def the_pattern_for_strings_does_not_backtrack(completed):
    context(completed)
    return "*+" in MLIRLexer._unescaped_characters_regex.pattern


def passes_alone(name: str) -> bool:
    try:
        return bool(PROBES[name](completed=False))
    except Exception:
        return False


@pytest.fixture(scope="module")
def stock_outcomes():
    return json.loads(subprocess.check_output([sys.executable, __file__], env=same_imports()))


@pytest.mark.parametrize("name", PROBES)
def test_it_passes_only_with_the_patch(name, stock_outcomes):
    assert PROBES[name](completed=True)
    assert not stock_outcomes[name]


if __name__ == "__main__":
    print(json.dumps({name: passes_alone(name) for name in PROBES}))
