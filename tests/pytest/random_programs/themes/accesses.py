"""The vector, affine and atomic ways to read and write elements."""

from random_programs.values import Value, listed

_LANES, _MASK, _OFFSETS = "vector<2xi32>", "vector<2xi1>", "vector<2xindex>"


def _with_adjacent_pair(w, is_written):
    """Something whose last dimension has two elements, which are adjacent in a buffer."""

    def fits(value):
        has_pair = value.is_sliceable and value.has_elements and value.shape[-1] >= 2
        return has_pair and value.strides[-1] == 1 and (value.is_writable or not is_written)

    value = w.with_elements(fits)
    if w.kind == "tensor" and value.shape[-1] >= 3 and w.choose.chance(50):
        return w.slice_of(value, w.part(value, (*value.shape[:-1], 2)))
    return value


def _mask(w):
    return w.op(f"vector.create_mask {w.index(2)} : {_MASK}")


def _lanes(w):
    return w.op(f"vector.from_elements {w.scalar()}, {w.scalar()} : {_LANES}")


def _offsets(w):
    return w.op(f"arith.constant dense<[1, 0]> : {_OFFSETS}")


def _zeros(value):
    return f"{value}[{listed([0] * len(value.shape))}]"


def read_lanes(w):
    value = _with_adjacent_pair(w, is_written=False)
    at, type_ = w.origin(value), value.type
    hows = ["load", "maskedload", "expandload", "affine"] * (w.kind == "memref")
    how = w.choose.one_of(["gather", "mask", *hows])
    if how == "gather":
        text = f"vector.gather {at} [{_offsets(w)}], {_mask(w)}, {_lanes(w)} "
        text += f": {type_}, {_OFFSETS}, {_MASK}, {_LANES} into {_LANES}"
    elif how == "mask":
        read = f"vector.transfer_read {at}, {w.scalar()} : {type_}, {_LANES}"
        text = f"vector.mask {_mask(w)} {{ {read} }} : {_MASK} -> {_LANES}"
    elif how == "load":
        text = f"vector.load {at} : {type_}, {_LANES}"
    elif how == "affine":
        text = f"affine.vector_load {_zeros(value)} : {type_}, {_LANES}"
    else:
        text = f"vector.{how} {at}, {_mask(w)}, {_lanes(w)} "
        text += f": {type_}, {_MASK}, {_LANES} into {_LANES}"
    lanes = w.op(text)
    if how == "mask":
        # Lanes that `vector.mask` turns off have no value.
        lanes = w.op(f"arith.select {text.split()[1]}, {lanes}, {_lanes(w)} : {_MASK}, {_LANES}")
    w.keep(Value(name=w.op(f"vector.reduction <add>, {lanes} : {_LANES} into i32")))


def write_lanes(w):
    value = _with_adjacent_pair(w, is_written=True)
    at, type_, lanes = w.origin(value), value.type, _lanes(w)
    hows = ["store", "maskedstore", "compressstore", "affine"] * (w.kind == "memref")
    how = w.choose.one_of(["scatter", "mask", *hows])
    if how == "scatter":
        text = f"vector.scatter {at} [{_offsets(w)}], {_mask(w)}, {lanes} "
        text += f": {type_}, {_OFFSETS}, {_MASK}, {_LANES}"
    elif how == "mask":
        write = f"vector.transfer_write {lanes}, {at} : {_LANES}, {type_}"
        text = f"vector.mask {_mask(w)} {{ {write} }} : {_MASK}"
    elif how == "store":
        text = f"vector.store {lanes}, {at} : {type_}, {_LANES}"
    elif how == "affine":
        text = f"affine.vector_store {lanes}, {_zeros(value)} : {type_}, {_LANES}"
    else:
        text = f"vector.{how} {at}, {_mask(w)}, {lanes} : {type_}, {_MASK}, {_LANES}"
    w.receive(w.written(text, [value], " -> {}"))


def affine_update(w):
    value = w.with_elements(lambda value: value.is_writable)
    old = w.op(f"affine.load {_zeros(value)} : {value.type}")
    w.line(f"affine.store {w.scalar()}, {_zeros(value)} : {value.type}")
    w.receive([Value(name=old), value])


def atomic_update(w):
    value = w.with_elements(lambda value: value.is_writable)
    at, term = w.position(value), w.scalar()
    if w.choose.chance(50):
        w.op(f"memref.atomic_rmw addi {term}, {at} : (i32, {value.type}) -> i32")
    else:
        old, new = w.new_name(), w.new_name()
        body = f"{new} = arith.xori {old}, {term} : i32 memref.atomic_yield {new} : i32"
        w.op(f"memref.generic_atomic_rmw {at} : {value.type} {{ ^bb0({old}: i32): {body} }}")
    w.keep(value)


def prefetch(w):
    value = w.with_elements()
    w.line(f"memref.prefetch {w.position(value)}, read, locality<3>, data : {value.type}")


STATEMENTS = {
    "tensor": {read_lanes: 1, write_lanes: 1},
    "memref": {read_lanes: 5, write_lanes: 5, affine_update: 1, atomic_update: 2, prefetch: 1},
}
