"""Strides of 0 and below, overlaps, symbols, tiled maps, unranked types and raw views."""

from dataclasses import replace
from math import prod

from random_programs.values import READ_ONLY, Part, Value, listed, static

_OPAQUE_MAPS = {
    1: ["(d0) -> (d0 floordiv 2, d0 mod 2)"],
    2: ["(d0, d1) -> (d0 floordiv 2, d1 floordiv 2, d0 mod 2, d1 mod 2)", "(d0, d1) -> (d1, d0)"],
}


def _here_or_in_a_callee(w, value, make):
    return w.maybe_outlined(25, [value], lambda writer, given: [make(writer, given)])[0]


def _with_stride(w, whole, stride):
    """All of `whole`'s shape, with another stride in one dimension."""
    rank, dim = len(whole.shape), w.choose.below(len(whole.shape))
    offsets, strides = [0] * rank, [1] * rank
    offsets[dim] = whole.shape[dim] - 1
    strides[dim] = w.hidden(stride) if w.choose.chance(40) else stride
    return w.slice_of(whole, Part.static(offsets, whole.shape, strides))


def _keep_overlapping(w, view):
    """Only a store of one element is well defined where elements share an address."""
    if view.is_writable and w.choose.chance(50):
        view = w.inserted(view)
    w.keep(view.with_roots(READ_ONLY) if w.kind == "memref" else view)


def repeat(w):
    whole = w.with_elements(lambda value: value.is_sliceable)
    view = _here_or_in_a_callee(w, whole, lambda w, whole: _with_stride(w, whole, 0))
    if w.kind == "tensor" and w.choose.chance(50):
        view = w.passed_along(view, w.for_slot(view))
    _keep_overlapping(w, view)


def reverse(w):
    w.keep(_with_stride(w, w.with_elements(lambda value: value.is_sliceable), -1))


def _reinterpreted(w, allocation, shape, layout):
    offset, *strides = layout or static("memref", shape).strides
    text = f"memref.reinterpret_cast {allocation} to offset: [{offset}], sizes: {list(shape)}, "
    text += f"strides: {strides} : {allocation.type} to {{}}"
    return w.make(allocation, text, shape=shape, dynamic=(False,) * len(shape), layout=layout)


def reinterpret(w):
    """A cast that counts from the start of the allocation. Its elements may overlap."""
    shape = w.with_elements().shape
    allocation = w.keep(w.fresh(w.shaped((prod(shape) + 1,))))
    how = w.choose.one_of(["plain", "shifted", "windows", "one element"])
    strides = static("memref", shape).strides[1:]
    layout = {
        "plain": None,
        "shifted": (1, *strides),
        "windows": (0, *[1] * len(shape)),
        "one element": (0, *[0] * len(shape)),
    }[how]
    view = _here_or_in_a_callee(w, allocation, lambda w, it: _reinterpreted(w, it, shape, layout))
    if how in ("plain", "shifted"):
        w.keep(view)
    else:
        _keep_overlapping(w, view)


def take_apart(w):
    """Rebuilds a view from its base, offset, sizes and strides."""
    value = w.with_elements(lambda value: not value.is_opaque)
    rank, base = len(value.shape), Value("memref", name=w.new_name(), space=value.space)
    offset, *rest = numbers = [w.new_name() for _ in range(2 * rank + 1)]
    results = listed([base.type, *["index"] * len(numbers)])
    w.line(
        f"{listed([base, *numbers])} = memref.extract_strided_metadata {value} "
        f": {value.type} -> {results}"
    )
    text = f"memref.reinterpret_cast {base} to offset: [{offset}], sizes: [{listed(rest[:rank])}], "
    text += f"strides: [{listed(rest[rank:])}] : {base.type} to {{}}"
    w.keep(w.make(value.with_any_layout(), text, dynamic=(True,) * rank))


def transpose(w):
    if value := w.pick(lambda v: len(v.shape) == 2 and v.is_sliceable and v.has_elements):
        offset, *strides = value.strides
        text = f"memref.transpose {value} (i, j) -> (j, i) : {value.type} to {{}}"
        swapped = {"shape": value.shape[::-1], "dynamic": value.dynamic[::-1]}
        w.keep(w.make(value, text, layout=(offset, *strides[::-1]), map="", **swapped))


def view_bytes(w):
    like, shift = w.shaped(), w.choose.one_of([0, 4, 16])
    raw = w.blank(static("memref", (shift + 4 * prod(like.shape),), "i8"))
    if raw.roots and raw not in w.scopes[-1].to_free:
        return  # Bytes on the stack are not aligned for an i32.
    text = f"memref.view {raw}[{w.number(shift)}][{w.sizes(like)}] : {raw.type} to {{}}"
    w.keep(w.initialized(w.make(like, text, roots=raw.roots, base=raw.base)))


def tiled(w):
    shape = w.with_elements(lambda value: len(value.shape) in _OPAQUE_MAPS).shape
    like = replace(static("memref", shape), map=w.choose.one_of(_OPAQUE_MAPS[len(shape)]))
    w.keep(w.fresh(like))


def with_gaps(w):
    """An allocation whose own type has an offset and gaps."""
    like = static("memref", w.with_elements().shape)
    layout = (1, *[2 * stride for stride in like.strides[1:]])
    made = w.make(like, "memref.alloc() : {}", layout=layout)
    w.keep(w.initialized(w.maybe_owned(replace(made, base=made.name))))


def with_symbol(w):
    value = w.with_elements(lambda v: v.is_sliceable and v.strides[1:] == (1,))
    w.keep(w.cast(value, replace(value, layout=(None, 1), map="(d0)[s0] -> (d0 + s0)")))


def _reshaped(w, value, shape):
    sizes = static(w.kind, (len(shape),), "index")
    if w.kind == "tensor":
        sizes = w.make(sizes, f"arith.constant dense<{list(shape)}> : {{}}")
    else:
        sizes = w.allocated(sizes, "alloca")
        for dim, size in enumerate(shape):
            w.line(f"memref.store {w.number(size)}, {sizes}[{w.constant(dim)}] : {sizes.type}")
    text = f"{w.kind}.reshape {value}({sizes}) : ({value.type}, {sizes.type}) -> {{}}"
    return w.make(value, text, shape=shape, dynamic=w.shaped(shape).dynamic, is_ranked=True)


def flatten(w):
    value = w.with_elements(lambda value: value.is_identity)
    w.keep(_reshaped(w, value, (prod(value.shape),)))


def reshape_slice(w):
    """A slice that is contiguous, often from the very start, and then reshaped."""
    whole = w.with_elements(lambda value: value.is_sliceable)
    height = w.choose.between(1, whole.shape[0])
    start = w.choose.one_of([0, 0, whole.shape[0] - height])
    w.keep(w.regrouped(w.slice_of(whole, w.row(whole, start, height))))


def unranked(w):
    value = w.with_elements(lambda value: not value.is_opaque)
    if value.shape and w.choose.chance(50):
        value = w.slice_of(value, w.part(value))
    hidden = w.cast(value, replace(value, is_ranked=False))
    if w.kind == "tensor" and w.choose.chance(40):
        hidden = w.make(hidden, f"tensor.cast {hidden} : {{}} to {{}}")
    if w.choose.chance(40):
        hidden = w.passed_along(hidden, hidden)
    if w.choose.chance(30):
        rank = w.op(f"{w.kind}.rank {hidden} : {hidden.type}")
        w.keep(Value(name=w.op(f"arith.index_cast {rank} : index to i32")))
    if w.kind == "tensor" and w.choose.chance(50):
        w.keep(_reshaped(w, hidden, (prod(value.shape),)))
    else:
        w.keep(w.cast(hidden, value))


STATEMENTS = {
    "tensor": {repeat: 3, reverse: 1, reshape_slice: 3, unranked: 3},
    "memref": {repeat: 3, reverse: 1, reinterpret: 3, take_apart: 1, transpose: 2, view_bytes: 2}
    | {tiled: 3, with_gaps: 1, with_symbol: 2, flatten: 1, unranked: 1},
}
