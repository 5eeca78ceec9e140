"""Every named linalg op."""

from dataclasses import replace

from random_programs.values import Value, listed, typed
from xdsl_bufferization.dialects.linalg._table import ROWS, indexing_maps

_WITH_LOOPS = [name for name, row in ROWS.items() if row.signature and "rng" not in name]
_ON_INTEGERS = ["sub", "mul", "max", "min", "elementwise kind=#linalg.elementwise_kind<add>"]
_ON_FLOATS = "exp log abs ceil floor negf reciprocal round sqrt rsqrt square tanh erf div powf"


def _named(w, op, inputs, output):
    text = f"linalg.{op} ins({typed(inputs)}) outs({typed([output])})"
    return w.written(text, [output], " -> {}")[0]


def product(w):
    """A product, a convolution or a pooling, where at most three loops run twice."""
    name = w.choose.one_of(_WITH_LOOPS)
    row, stride = ROWS[name], w.choose.between(1, 2)
    maps = indexing_maps(row.signature, (stride,) * row.windows)
    last = w.choose.shuffled([int(dim < 3) for dim in range(maps[0].num_dims)])
    *shapes, shape = [tuple(index + 1 for index in one.eval(last, [])) for one in maps]
    inputs = [w.source(one) if one else Value(name=w.scalar()) for one in shapes]
    op = name.removeprefix("linalg.")
    if row.windows:
        op += f" {{strides = dense<{stride}> : tensor<{row.windows}xi64>}}"
    w.keep(_named(w, op, inputs, w.destination(shape, is_read=True)))


def contract(w):
    value = w.with_elements(lambda value: len(value.shape) == 1)
    maps = listed([f"affine_map<(k) -> ({dims})>" for dims in ("k", "k", "")])
    inputs = [value, w.source(value.shape)]
    w.keep(_named(w, f"contract indexing_maps = [{maps}]", inputs, w.destination((), True)))


def on_integers(w):
    value = w.anything()
    inputs, op = (
        [value, w.source(value.shape)],
        w.choose.one_of([*_ON_INTEGERS, "select", "div_unsigned"]),
    )
    if op == "select":
        flags = w.blank(replace(w.shaped(value.shape), element="i1"))
        inputs.insert(0, w.converted(value, flags, "arith.trunci {} : i32 to i1"))
    elif op == "div_unsigned":
        odd = f"arith.ori {{}}, {w.constant(1, 'i32')} : i32"
        inputs[1] = w.converted(inputs[1], w.blank(w.shaped(value.shape)), odd)
    w.keep(_named(w, op, inputs, w.destination(value.shape, is_read=False)))


def on_floats(w):
    value = w.with_elements(lambda value: bool(value.shape))
    like = replace(w.shaped(value.shape), element="f32")
    floats = w.converted(value, w.blank(like), "arith.sitofp {} : i32 to f32")
    op = "softmax dimension(0)" if w.choose.chance(20) else w.choose.one_of(_ON_FLOATS.split())
    may_overwrite = w.kind == "tensor" or not op.startswith("softmax")
    output = floats if may_overwrite and w.choose.chance(50) else w.blank(like)
    result = _named(w, op, [floats] * (2 if op in ("div", "powf") else 1), output)
    destination = w.destination(value.shape, is_read=False)
    w.keep(w.converted(result, destination, "arith.bitcast {} : f32 to i32"))


def random_numbers(w):
    low, high = (w.op(f"arith.constant {bound} : f64") for bound in (0.0, 99.0))
    output = w.destination((2, 3), is_read=False)
    text = f"linalg.fill_rng_2d ins({low}, {high}, {w.scalar()} : f64, f64, i32)"
    w.receive(w.written(f"{text} outs({typed([output])})", [output], " -> {}"))


def pack(w):
    """Splits the first dimension into tiles of two, with padding where it is odd."""
    value = w.made_static(w.with_elements(lambda value: 0 < len(value.shape) < 3))
    rows, tiles = value.shape[0], "inner_dims_pos = [0] inner_tiles = [2]"
    output = w.made_static(w.destination(((rows + 1) // 2, *value.shape[1:], 2), is_read=False))
    padding = f"padding_value({w.scalar()} : i32)" * (rows % 2)
    text = f"linalg.pack {value} {padding} {tiles} into {output} : {value.type} -> {{}}"
    w.keep(w.make(output, text))


def unpack(w):
    shape = w.with_elements(lambda value: 0 < len(value.shape) < 3).shape
    value = w.made_static(w.source(((shape[0] + 1) // 2, *shape[1:], 2)))
    output = w.made_static(w.destination(shape, is_read=False))
    tiles = "inner_dims_pos = [0] inner_tiles = [2]"
    w.keep(w.make(output, f"linalg.unpack {value} {tiles} into {output} : {value.type} -> {{}}"))


_BOTH = {product: 10, contract: 1, on_integers: 3, on_floats: 4, random_numbers: 1}
STATEMENTS = {"tensor": _BOTH | {pack: 2, unpack: 2}, "memref": _BOTH}
