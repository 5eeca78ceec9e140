"""Ops that only the checker knows. The passes must assume the worst of them."""

from random_programs.themes.tasks import meanwhile, private_buffer
from random_programs.values import Value
from xdsl_bufferization.checker import register_op


@register_op("unknown.same")
def _same(run, buffer):
    return buffer


@register_op("unknown.increment")
def _increment(run, buffer):
    old = run.read(buffer)
    run.write(buffer, old + 1)
    return old.sum(dtype=old.dtype)


@register_op("unknown.twice")
def _twice(run):
    for _ in range(2):
        run.run_region(run.op.regions[0])


@register_op("unknown.later")
def _later(run):
    with run.task() as token:
        run.run_region(run.op.regions[0])
    return token


@register_op("unknown.end")
def _end(run):
    pass


@register_op("unknown.wait")
def _wait(run, token):
    run.wait(token)


def alias(w):
    value = w.anything()
    w.keep(w.make(value, f'"unknown.same"({value}) : ({{}}) -> {{}}'))


def update(w):
    value = w.with_elements(lambda value: value.is_writable)
    w.keep(Value(name=w.op(f'"unknown.increment"({value}) : ({value.type}) -> i32')))
    w.keep(value)


def _region(w, opening, result, output=None):
    # MLIR takes an unknown op with just one region for a symbol table, which would hide callees.
    with w.region(opening, closing=f", {{}}) : () -> ({result})"):
        if output:
            w.generic(output)
        w.body((), (), 2)
        w.line('"unknown.end"() : () -> ()')


def loop(w):
    if w.can_nest():
        _region(w, '"unknown.twice"() (', "")


def deferred(w):
    """The region may run until the wait, which stands in the same block."""
    if not w.can_nest():
        return
    output, token, may_branch = private_buffer(w), w.new_name(), w.function.may_branch
    with w.concurrently():
        _region(w, f'{token} = "unknown.later"() (', "!unknown.token", output)
    w.function.may_branch = False
    others = meanwhile(w)
    w.function.may_branch = may_branch
    w.line(f'"unknown.wait"({token}) : (!unknown.token) -> ()')
    w.receive([*others, output])


STATEMENTS = {"memref": {alias: 2, update: 2, loop: 1, deferred: 3}}
