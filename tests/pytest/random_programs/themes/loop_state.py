"""Loops that would allocate in each iteration: long histories, choices in callees, prefixes."""

from dataclasses import replace

from random_programs.values import Index, listed, typed, types


def _loop(w, first, step):
    """`step(carried)` writes the body, and gives the next states."""
    carried, results, i = w.named_like(first), w.named_like(first), w.new_name("%i")
    count, pairs = w.choose.between(0, 7), zip(carried, first, strict=True)
    opening = (
        f"{listed(results)} = scf.for {i} = {w.bounds(count)} "
        f"iter_args({listed([f'{a} = {b}' for a, b in pairs])}) "
        f"-> ({types(first)})"
    )
    with w.region(opening, Index(i, max(count - 1, 0))):
        handed = step(carried)
        w.leave(1)
        w.line(f"scf.yield {typed(handed)}")
    return results


def _next_state(w, a, b):
    output = w.blank(w.shaped(a.shape))
    made = w.written(f"linalg.add ins({typed([a, b])}) outs({typed([output])})", [output], " -> {}")
    return w.cast(made[0], a)


def history(w):
    """Each state is needed for several iterations."""
    first = [w.with_elements()] * w.choose.between(2, 7)
    results = _loop(w, first, lambda old: [_next_state(w, old[0], old[-1]), *old[:-1]])
    w.keep(w.choose.one_of(results))


def choice_in_callee(w):
    def step(w, old):
        new = _next_state(w, old, old)
        return [w.passed_along(*w.choose.shuffled([old, new]))]

    w.keep(*_loop(w, [w.with_elements()], lambda old: w.outlined(old, step)))


def loop_in_callee(w):
    def run(w, first):
        return _loop(w, [first], lambda old: [_next_state(w, old[0], first)])

    w.keep(*w.outlined([w.with_elements()], run))


def prefix(w):
    """A temporary that grows with the counter."""
    whole = w.with_elements(lambda value: len(value.shape) == 1 and value.is_sliceable)
    whole = w.cast(whole, replace(whole, dynamic=(True,)))

    def term():
        counter = w.scopes[-1].indices[0].name
        length = w.op(f"arith.addi {counter}, {w.constant(1)} : index")
        part = w.make(whole, f"tensor.extract_slice {whole}[0] [{length}] [1] : {{}} to {{}}")
        return w.digest(w.inserted(replace(part, shape=(1,))))

    w.keep(w.summed(whole.shape[0], term))


STATEMENTS = {
    "tensor": {history: 2, choice_in_callee: 2, loop_in_callee: 2, prefix: 2},
    "memref": {},
}
