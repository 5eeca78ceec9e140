"""Sizes that are zero, that change, that have negative factors, or that only a guard keeps sane."""

from dataclasses import replace

from random_programs.values import Index, Part, Value, listed, static, types


def _use_scratch(w, size):
    """An `i32` that depends on all of a temporary with at least one element."""
    like = Value(w.kind, (1,), (True,))
    op = "tensor.empty" if w.kind == "tensor" else "memref.alloc"
    made = w.make(like, f"{op}({size}) : {{}}")
    made = w.maybe_owned(made) if w.kind == "memref" else made
    return w.digest(w.inserted(w.filled(made)))


def _positive_size(w):
    how = w.choose.one_of(["sum", "square", "product", "tile", "index dialect"])
    i, one = w.index(3), w.constant(1)
    if how == "sum":
        return w.op(f"arith.addi {i}, {one} : index")
    if how == "tile":
        return w.op(f"affine.min affine_map<(d0) -> (3, 5 - d0)>({i})")
    if how == "index dialect":
        return w.op(f"index.mins {w.op(f'index.add {i}, {one}')}, {w.op('index.constant 3')}")
    negative = w.op(f"arith.addi {w.hidden(-6)}, {i} : index")
    factor = w.op(f"arith.minsi {negative}, {w.constant(2)} : index")
    return w.op(f"arith.muli {factor}, {factor if how == 'square' else w.number(-2)} : index")


def scratch(w):
    """Temporaries whose size may differ from one iteration to the next."""
    if w.choose.chance(60):
        w.keep(w.summed(w.trip_count(), lambda: _use_scratch(w, _positive_size(w))))
    else:
        w.keep(_use_scratch(w, _positive_size(w)))


def guarded(w):
    """A size that is huge, negative or a division by zero, just where its op does not run."""
    how, runs = w.choose.one_of(["huge", "negative", "quotient"]), w.choose.chance(25)
    number = w.hidden(2 if runs else {"huge": 2**40, "negative": -3, "quotient": 0}[how])

    def use():
        is_quotient = how == "quotient"
        size = w.op(f"arith.divui {w.constant(6)}, {number} : index") if is_quotient else number
        return _use_scratch(w, size)

    def under_a_guard():
        if w.choose.chance(30):
            return w.summed(2 * runs, use)
        predicate, bound = ("ult", 1024) if how == "huge" else ("sgt", 0)
        return w.only_if(
            w.op(f"arith.cmpi {predicate}, {number}, {w.constant(bound)} : index"), use
        )

    w.keep(w.summed(2, under_a_guard) if w.choose.chance(70) else under_a_guard())


def _without_elements(w, shape, dim):
    return w.fresh(w.shaped((*shape[:dim], 0, *shape[dim + 1 :])))


def empty(w):
    shape = w.with_elements(lambda value: bool(value.shape)).shape
    w.keep(_without_elements(w, shape, w.choose.below(len(shape))))


def empty_slice_at_the_end(w):
    whole = w.with_elements(lambda value: value.is_sliceable)
    offsets = [w.hidden(whole.shape[0]), *[0] * len(whole.shape[1:])]
    w.keep(w.slice_of(whole, Part.static(offsets, (0, *whole.shape[1:]))))


def join_with_empty(w):
    value = w.made_static(w.with_elements(lambda value: bool(value.shape)))
    dim = w.choose.below(len(value.shape))
    pieces = w.choose.shuffled([value, w.made_static(_without_elements(w, value.shape, dim))])
    text = f"tensor.concat dim({dim}) {listed(pieces)} : ({types(pieces)}) -> {{}}"
    w.keep(w.make(static("tensor", value.shape), text))


def grow(w):
    """A loop whose tensor has another size in each iteration."""
    first = w.with_elements(lambda value: len(value.shape) == 1)
    first, count = w.cast(first, replace(first, dynamic=(True,))), w.trip_count()
    (carried, result), i = w.named_like([first, first]), w.new_name("%i")
    bounds = w.bounds(count)
    opening = f"{result} = scf.for {i} = {bounds} iter_args({carried} = {first}) -> ({first.type})"
    with w.region(opening, Index(i, max(count - 1, 0))):
        changed = w.inserted(carried)
        text = f"tensor.pad {changed} low[1] high[0] {w.generator(first)} : {{}} to {{}}"
        longer = w.make(first, text)
        if w.choose.chance(50):
            old = w.element_of(carried)
            longer = w.make(first, f"tensor.insert {old} into {w.position(longer)} : {{}}")
        w.line(f"scf.yield {longer} : {first.type}")
    w.keep(replace(result, shape=(first.shape[0] + count,)))


_BOTH = {scratch: 3, guarded: 3, empty: 1, empty_slice_at_the_end: 1}
STATEMENTS = {"tensor": _BOTH | {join_with_empty: 2, grow: 1}, "memref": _BOTH}
