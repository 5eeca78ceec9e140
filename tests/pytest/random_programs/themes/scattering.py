"""Reads and writes of rows whose numbers stand in a tensor."""

from random_programs.values import static, typed, types


def _rows(w, whole):
    """Distinct row numbers of `whole`, as a constant, and how many they are."""
    numbers = w.choose.shuffled(range(whole.shape[0]))[:2]
    like = static(w.kind, (len(numbers), 1), "i64")
    elements = f"dense<{[[number] for number in numbers]}>"
    if w.kind == "tensor":
        return w.make(like, f"arith.constant {elements} : {{}}"), len(numbers)
    name = w.new_name("@rows")
    w.program.declare(name, f'memref.global "private" constant {name} : {like.type} = {elements}')
    return w.make(like, f"memref.get_global {name} : {{}}"), len(numbers)


def _table(w):
    return w.made_static(
        w.with_elements(lambda v: 0 < len(v.shape) < 3 and v.is_writable and not v.is_opaque)
    )


def gather(w):
    whole = _table(w)
    rows, count = _rows(w, whole)
    text = f"tensor.gather {whole}[{rows}] gather_dims([0]) : ({types([whole, rows])}) -> {{}}"
    w.keep(w.make(static("tensor", (count, *whole.shape[1:])), text))


def scatter(w):
    whole = _table(w)
    rows, count = _rows(w, whole)
    updates = w.made_static(w.source((count, *whole.shape[1:])))
    text = f"tensor.scatter {updates} into {whole}[{rows}] scatter_dims([0]) unique "
    w.keep(w.make(whole, text + f": ({types([updates, whole, rows])}) -> {{}}"))


def scatter_of_torch(w):
    whole = _table(w)
    rows, count = _rows(w, whole)
    shape = (count, *whole.shape[1:])
    updates = w.made_static(w.source(shape) if w.kind == "tensor" else w.fresh(w.shaped(shape)))
    new, old, total = (w.new_name() for _ in range(3))
    text = "tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(true) "
    text += f"ins({typed([updates, rows])}) outs({typed([whole])}) "
    text += f"{{ ^bb0({new}: i32, {old}: i32): {total} = arith.subi {new}, {old} : i32 "
    text += f"tm_tensor.yield {w.choose.one_of([new, total])} : i32 }}"
    w.receive(w.written(text, [whole], " -> {}"))


STATEMENTS = {
    "tensor": {gather: 1, scatter: 1, scatter_of_torch: 2},
    "memref": {scatter_of_torch: 1},
}
