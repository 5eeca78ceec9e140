"""What the clean-up of `bufferize` removes, and what it must leave."""

from dataclasses import dataclass
from random import Random

import pytest
from xdsl.passes import ModulePass

from ir_text import read, write
from random_programs import generate
from random_programs.trial import args_of
from xdsl_bufferization.rewriting.passes import sweep
from xdsl_bufferization.tools.check_buffers import check_buffers
from xdsl_bufferization.transforms.bufferize import CleanUp

SIGNATURE = "(%m: memref<4xf32>, %d: memref<?xf32>, %x: f32, %n: index, %c: i1)"
M, D = "memref<4xf32>", "memref<?xf32>"
ANY = "memref<4xf32, strided<[?], offset: ?>>"
HALF = "memref<2xf32, strided<[1]>>"
STORE = f"memref.store %x, %m[%n] : {M}"
LOOP = "scf.for %i = %n to %n step %n"

BECOMES = {
    "dead ops": (
        f"""%a = arith.addi %n, %n : index
        %b = memref.load %m[%a] : {M}
        %v = memref.subview %m[0] [2] [1] : {M} to {HALF}
        {LOOP} {{ %e = arith.addf %b, %b : f32 }}""",
        "",
    ),
    "buffers that are only written, one from the other": (
        f"""%b = memref.alloc() : {M}
        %a = memref.alloc() : {M}
        %v = memref.subview %a[0] [2] [1] : {M} to {HALF}
        linalg.fill ins(%x : f32) outs(%v : {HALF})
        {LOOP} {{ memref.store %x, %a[%i] : {M} }}
        linalg.add ins(%a, %b : {M}, {M}) outs(%b : {M})
        memref.dealloc %a : {M}""",
        "",
    ),
    "a copy between equal views": (
        f"""%a = memref.subview %m[0] [2] [1] : {M} to {HALF}
        %b = memref.subview %m[0] [2] [1] : {M} to {HALF}
        memref.copy %a, %b : {HALF} to {HALF}""",
        "",
    ),
    "casts there and back": (
        f"""%a = memref.cast %m : {M} to memref<*xf32>
        %b = memref.cast %a : memref<*xf32> to {M}
        "test.use"(%b) : ({M}) -> ()""",
        f'"test.use"(%m) : ({M}) -> ()',
    ),
    "casts that forget": (
        f"""%a = memref.cast %m : {M} to {ANY}
        %b = memref.cast %a : {ANY} to {D}
        linalg.fill ins(%x : f32) outs(%a : {ANY})
        %e = memref.cast %m : {M} to {D}
        memref.store %x, %e[%n] : {D}""",
        f"linalg.fill ins(%x : f32) outs(%m : {M})\n{STORE}",
    ),
    "sizes that are known": (
        f"""%c0 = arith.constant 0 : index
        %c4 = arith.constant 4 : index
        %a = memref.alloc(%n) : {D}
        %v = memref.subview %m[0] [%n] [1] : {M} to memref<?xf32, strided<[1]>>
        %p = memref.dim %a, %c0 : {D}
        %q = memref.dim %v, %c0 : memref<?xf32, strided<[1]>>
        %r = memref.dim %m, %c0 : {M}
        "test.use"(%p, %q, %r) : (index, index, index) -> ()""",
        '%c4 = arith.constant 4 : index\n"test.use"(%n, %n, %c4) : (index, index, index) -> ()',
    ),
    "conditions that are constant": (
        f"""%true = arith.constant true
        %false = arith.xori %true, %true : i1
        %same = arith.andi %c, %true : i1
        %yes = arith.ori %c, %true : i1
        %chosen = arith.select %false, %yes, %same : i1
        scf.if %yes {{ scf.if %chosen {{ {STORE} }} }}
        scf.if %false {{ {STORE} }}""",
        f"scf.if %c {{ {STORE} }}",
    ),
    "values that only pass through a loop": (
        f"""%a, %b = {LOOP} iter_args(%p = %m, %q = %x) -> ({M}, f32) {{
          %inner = scf.if %c -> ({M}) {{ scf.yield %p : {M} }} else {{ scf.yield %p : {M} }}
          memref.store %x, %inner[%n] : {M}
          %unused = arith.addf %x, %x : f32
          scf.yield %inner, %unused : {M}, f32
        }}
        memref.store %x, %a[%n] : {M}""",
        f"{LOOP} {{ {STORE} }}\n{STORE}",
    ),
    "an unused value of an affine loop": (
        f"""%r = affine.for %i = 0 to 4 iter_args(%p = %x) -> (f32) {{
          {STORE}
          affine.yield %p : f32
        }}""",
        f"affine.for %i = 0 to 4 {{ {STORE} }}",
    ),
}
STAYS = {
    "unknown ops, and all that is in them": f"""%a = memref.alloc() : {M}
        %u = "test.unknown"() ({{
          %dead = arith.addi %n, %n : index
          memref.store %x, %a[%n] : {M}
          "test.end"() : () -> ()
        }}) : () -> index""",
    "a writer that does more": f"""%a = memref.alloc() : {M}
        linalg.map outs(%a : {M}) (%o: f32) {{
          {STORE}
          linalg.yield %x : f32
        }}""",
    "a cast that knows more": f"""%a = memref.cast %d : {D} to {M}
        linalg.fill ins(%x : f32) outs(%a : {M})""",
    "values that swap": f"""%y = arith.negf %x : f32
        %a, %b = {LOOP} iter_args(%p = %x, %q = %y) -> (f32, f32) {{
          scf.yield %q, %p : f32, f32
        }}
        memref.store %a, %m[%n] : {M}""",
    "zeros of either sign": """%a = arith.constant 0.0 : f32
        %b = arith.constant -0.0 : f32
        "test.use"(%a, %b) : (f32, f32) -> ()""",
    "equal constants of which neither dominates": """cf.cond_br %c, ^left, ^right
      ^left:
        %a = arith.constant 1 : index
        "test.use"(%a) : (index) -> ()
        cf.br ^right
      ^right:
        %b = arith.constant 1 : index
        "test.use"(%b) : (index) -> ()""",
}


def function(body):
    return read(f"func.func @main{SIGNATURE} {{\n{body}\nreturn\n}}")


def cleaned(module):
    sweep(CleanUp(), module.body)
    module.verify()
    return write(module)


@pytest.mark.parametrize("name", BECOMES)
def test_removes(name):
    before, after = BECOMES[name]
    assert cleaned(function(before)) == write(function(after))


@pytest.mark.parametrize("name", STAYS)
def test_leaves(name):
    assert cleaned(function(STAYS[name])) == write(function(STAYS[name]))


def test_an_op_with_many_operands_gets_all_replacements():
    def use_of(names):
        return f'"test.use"({", ".join(names)}) : ({", ".join(["i1"] * len(names))}) -> ()'

    names = [f"%same{i}" for i in range(40)]
    body = "".join(f"{name} = arith.andi %c, %c : i1\n" for name in names)
    assert cleaned(function(body + use_of(names))) == write(function(use_of(["%c"] * 40)))


def test_only_private_constants_that_nothing_names_go():
    text = cleaned(
        read("""
        memref.global "private" constant @fetched_in_vain : memref<i32> = dense<1>
        memref.global "private" constant @named : memref<i32> = dense<1>
        memref.global "private" @variable : memref<i32> = dense<1>
        memref.global constant @public : memref<i32> = dense<1>
        func.func @main() {
          %g = memref.get_global @fetched_in_vain : memref<i32>
          "test.use"() {tables = [@named]} : () -> ()
          return
        }""")
    )
    assert "@fetched_in_vain" not in text
    assert text.count("memref.global") == 3


@dataclass(frozen=True)
class CleanUpPass(ModulePass):
    name = "clean-up"

    def apply(self, ctx, op):
        sweep(CleanUp(), op.body)


@pytest.mark.parametrize("seed", range(15))
def test_random_programs_keep_their_meaning(seed):
    text = generate("buffer", Random(seed).randrange)
    report = check_buffers(text, CleanUpPass(), args=args_of(text))
    assert report.after.allocs <= report.before.allocs
