"""Temporaries whose elements are not `i32`."""

from dataclasses import replace

from random_programs.values import static


def _arith(*steps):
    """Each step is an op and the types that it converts between."""
    return [f"arith.{op} {{}} : {old} to {new}" for op, old, new in map(str.split, steps)]


def _by_bits(float_):
    there = _arith("trunci i32 i16", f"bitcast i16 {float_}")
    return there, _arith(f"bitcast {float_} i16", "extsi i16 i32"), "0x7FC1"


# The way there, the way back, and a constant.
_ELEMENTS = {
    "i64": (_arith("extsi i32 i64"), _arith("trunci i64 i32"), "-3"),
    "i8": (_arith("trunci i32 i8"), _arith("extsi i8 i32"), "-3"),
    "i1": (_arith("trunci i32 i1"), _arith("extui i1 i32"), "true"),
    "i4": (_arith("trunci i32 i4"), _arith("extsi i4 i32"), "-3"),
    "i128": (_arith("extsi i32 i128"), _arith("trunci i128 i32"), "-3"),
    "index": (_arith("index_cast i32 index"), _arith("index_cast index i32"), "3"),
    "f64": (_arith("sitofp i32 f64"), _arith("fptosi f64 i32"), "3.0"),
    "f16": _by_bits("f16"),
    "bf16": _by_bits("bf16"),
    "complex<f64>": (
        [*_arith("sitofp i32 f64"), "complex.create {}, {} : complex<f64>"],
        ["complex.im {} : complex<f64>", *_arith("fptosi f64 i32")],
        "(1.0, 3.0)",
    ),
}


def _uniform(w, like, constant):
    if w.kind == "tensor":
        return w.cast(
            w.make(like.with_static_shape(), f"arith.constant dense<{constant}> : {{}}"), like
        )
    name = w.new_name("@uniform")
    type_ = like.with_static_shape().type
    w.program.declare(
        name, f'memref.global "private" constant {name} : {type_} = dense<{constant}>'
    )
    return w.cast(w.make(like.with_static_shape(), f"memref.get_global {name} : {{}}"), like)


def detour(w):
    value, element = w.anything(), w.choose.one_of(list(_ELEMENTS))
    there, back, constant = _ELEMENTS[element]
    like = replace(w.shaped(value.shape), element=element)
    other = w.converted(value, w.blank(like), *there)
    if value.has_elements and w.choose.chance(40):
        other = w.passed_along(other, _uniform(w, like, constant))
    w.statements(1)
    w.keep(w.converted(other, w.destination(value.shape, is_read=False), *back))


def bitcast(w):
    value = w.anything()
    element, is_ranked = w.choose.one_of(["ui32", "si32", "f32"]), not w.choose.chance(20)
    text = f"tensor.bitcast {value} : {value.type} to {{}}"
    other = w.make(value, text, element=element, is_ranked=is_ranked)
    w.statements(1)
    w.keep(w.make(value, f"tensor.bitcast {other} : {other.type} to {{}}"))


def sparse_constant(w):
    shape = w.with_elements(lambda value: bool(value.shape)).shape
    place = [w.choose.below(size) for size in shape]
    w.keep(w.make(static("tensor", shape), f"arith.constant sparse<[{place}], [17]> : {{}}"))


STATEMENTS = {"tensor": {detour: 6, bitcast: 2, sparse_constant: 1}, "memref": {detour: 1}}
