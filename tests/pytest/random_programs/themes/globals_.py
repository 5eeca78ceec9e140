"""What outlasts a call: globals of both kinds, printed output, and ops outside any function."""

from dataclasses import replace

from random_programs.program import Function
from random_programs.values import GLOBAL, OUTSIDE, READ_ONLY, literal, static


def _global(w, stem):
    """The name, the type and the visibility of a global."""
    like = static(w.kind, w.with_elements().shape)
    name = f"@{stem}_{'x'.join(map(str, like.shape))}"
    return name, like, "public" if w.choose.chance(20) else "private"


def get_global(w):
    if w.function.is_concurrent:
        return
    is_constant = w.choose.chance(30)
    name, like, visibility = _global(w, "constant" if is_constant else "state")
    w.program.declare(
        name,
        f'memref.global "{visibility}" {"constant " * is_constant}{name} : {like.type} '
        f"= dense<{literal(like.shape, 30)}>",
    )
    like = replace(like, base=OUTSIDE).with_roots(GLOBAL, *[READ_ONLY] * is_constant)
    w.keep(w.make(like, f"memref.get_global {name} : {{}}"))


def _tensor_global(w, is_mutable):
    name, like, visibility = _global(w, "variable" if is_mutable else "weights")
    w.program.declare(
        name,
        f"ml_program.global {visibility} {'mutable ' * is_mutable}{name}"
        f"(dense<{literal(like.shape, 40)}> : {like.type}) : {like.type}",
    )
    return name, like


def load_weights(w):
    name, like = _tensor_global(w, is_mutable=False)
    w.keep(w.make(like, f"ml_program.global_load_const {name} : {{}}"))


def use_variable(w):
    """Loads, stores, or updates. What was loaded keeps its value."""
    if w.function.is_concurrent:
        return
    name, like = _tensor_global(w, is_mutable=True)
    how = w.choose.one_of(["update", "load", "store"])

    def load(w):
        return [w.make(like, f"ml_program.global_load {name} : {{}}")]

    def store(w, value):
        new = w.cast(w.updated(value), like) if how == "update" else value
        w.line(f"ml_program.global_store {name} = {new} : {like.type}")
        return [new] * w.choose.chance(30)

    if how != "store":
        (loaded,) = w.maybe_outlined(30, [], load)
        if how == "load" or w.choose.chance(40):
            w.keep(loaded)
    if how != "load":
        w.statements(1)
        new = loaded if how == "update" else w.for_slot(like)
        for stored in w.maybe_outlined(30, [new], store):
            w.keep(stored)


def print_(w):
    if not w.function.is_concurrent:
        w.line(f"vector.print {w.summary()} : i32")


def script(w):
    """Ops right in the module, which run before `@main` is called."""
    if w.function.name != "main" or w.function.is_concurrent or w.program.script:
        return
    function = Function(w.program, "script")
    function.may_branch = function.may_recurse = function.has_stack = False
    writer = function.writers[w.kind]
    writer.create()
    writer.statements(3)
    print_(writer)
    writer.leave(1)
    numbers = ["  %zero = arith.constant 0 : index", "  %fuel = arith.constant 1 : index"]
    w.program.script = [*numbers, *writer.prologue_lines(), *writer.region_lines()]


STATEMENTS = {
    "tensor": {use_variable: 10, load_weights: 2, print_: 1, script: 1},
    "memref": {get_global: 10, print_: 1, script: 1},
}
