"""Small programs of one op each, with one type or number changed, and what MLIR says of them."""

import re
import subprocess

from xdsl.dialects import builtin, func
from xdsl.ir import Block, Region
from xdsl.traits import IsTerminator

from ir_text import write
from tool_paths import MLIR_OPT
from xdsl_bufferization.dialects.layouts import strided_layout

SHAPED = builtin.TensorType | builtin.MemRefType | builtin.VectorType
DYNAMIC = builtin.DYNAMIC_INDEX


def alone(op):
    """A function that takes all that `op` uses from outside, and holds a copy of it."""
    inside = set(op.walk())
    used = [
        value
        for user in op.walk()
        for value in user.operands
        if (value.owner.parent_op() if isinstance(value.owner, Block) else value.owner)
        not in inside
    ]
    block = Block(arg_types=[value.type for value in used])
    copy = op.clone(dict(zip(used, block.args, strict=True)))
    copy.operands = block.args[: len(op.operands)]
    block.add_ops([copy, func.ReturnOp()])
    return block, copy


def can_stand_alone(op):
    return (
        (op.operands or op.results)
        and not op.has_trait(IsTerminator)
        and sum(1 for _ in op.walk()) < 20
        and not any(
            isinstance(value, builtin.SymbolRefAttr)
            for inner in op.walk()
            for value in inner.properties.values()
        )
    )


def other_number(number, chance):
    return chance.choice(
        [DYNAMIC, 0, 1, 2] + ([] if number == DYNAMIC else [number + 1, number - 1])
    )


def other_type(type, chance):
    element = builtin.i16 if getattr(type, "element_type", type) != builtin.i16 else builtin.f32
    if not isinstance(type, SHAPED):
        return element
    shape, rest = list(type.get_shape()), []
    if isinstance(type, builtin.MemRefType):
        rest = [type.layout, type.memory_space]
    change = chance.choice(
        ["element", "rank", "size", "size", *["layout", "layout", "space"] * bool(rest)]
    )
    if change == "rank":
        shape = chance.choice([shape[1:], [1, *shape], [*shape, 2]])
        rest = rest and [builtin.NoneAttr(), rest[1]]
    elif change == "size" and shape:
        dim = chance.randrange(len(shape))
        size = other_number(shape[dim], chance)
        shape[dim] = (
            size if size > 0 or (size != -1 and not isinstance(type, builtin.VectorType)) else 3
        )
    elif change == "layout":
        layout = strided_layout(type)
        entries = [*layout.strides, layout.offset] if layout else [None] * (len(shape) + 1)
        at = chance.randrange(len(entries))
        entries[at] = chance.choice([None, entries[at], (entries[at] or 0) + 1])
        rest[0] = chance.choice(
            [builtin.NoneAttr(), *[builtin.StridedLayoutAttr(entries[:-1], entries[-1])] * 3]
        )
    elif change == "space":
        rest[1] = builtin.IntegerAttr(5, 64)
    return type.__class__(element if change == "element" else type.element_type, shape, *rest)


def mutant(op, chance):
    block, copy = alone(op)
    values = [*copy.operands, *copy.results]
    values += [arg for region in copy.regions for inner in region.blocks for arg in inner.args]
    arrays = [
        name
        for name, value in copy.properties.items()
        if isinstance(value, builtin.DenseArrayBase) and len(value) and "egment" not in name
    ]
    if arrays and chance.random() < 0.35:
        array = copy.properties[name := chance.choice(arrays)]
        entries = list(array.get_values())
        at = chance.randrange(len(entries))
        entries[at : at + 1] = chance.choice([[], *[[other_number(entries[at], chance)]] * 5])
        copy.properties[name] = builtin.DenseArrayBase.from_list(builtin.i64, entries)
    else:
        victim = chance.choice(values)
        old, new = victim.type, other_type(victim.type, chance)
        everywhere = chance.random() < 0.3
        for value in values:
            if value is victim or (everywhere and value.type == old):
                value._type = new
    function = func.FuncOp("f", (block.arg_types, ()), Region(block))
    return write(builtin.ModuleOp([function]), generic=True).strip()


def mlir_errors(texts):
    """For each text, MLIR's first complaint, or `None`."""
    joined = "\n// -----\n".join(texts)
    flags = ["--allow-unregistered-dialect", "--split-input-file"]
    ran = subprocess.run([MLIR_OPT, *flags], input=joined, capture_output=True, text=True)
    if ran.returncode not in (0, 1):
        half = len(texts) // 2
        return mlir_errors(texts[:half]) + mlir_errors(texts[half:]) if half else ["a crash"]
    owner = [number for number, text in enumerate(texts) for _ in range(text.count("\n") + 2)]
    errors = [None] * len(texts)
    for start, message in re.findall(r"<stdin>:(\d+):\d+: error: (.*)", ran.stderr)[::-1]:
        errors[owner[int(start) - 1]] = message
    return errors
