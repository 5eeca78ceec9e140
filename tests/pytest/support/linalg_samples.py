"""An instance of each named linalg op, for the tests that go through the whole table."""

from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    MemRefType,
    TensorType,
    f64,
    i1,
    i32,
    i64,
)
from xdsl.ir import Block, Region

from xdsl_bufferization.dialects import func, linalg
from xdsl_bufferization.dialects.linalg._table import ROWS, indexing_maps

TABLE = [name for name in ROWS if name != "linalg.contract"]
STRIDES, DILATIONS = (2, 3, 1), (3, 1, 2)


def shapes(name):
    """Shapes that fit where every loop runs twice, and `None` for a scalar."""
    row = ROWS[name]
    if not row.signature:
        return [None if name == "linalg.fill" else (2, 3)] * row.inputs + [(2, 3)]
    maps = indexing_maps(row.signature, STRIDES[: row.windows], DILATIONS[: row.windows])
    found = [tuple(last + 1 for last in m.eval([1] * m.num_dims, [])) for m in maps]
    return [shape or None for shape in found[:-1]] + found[-1:]


def sample(name, source, target, container=MemRefType):
    """A function that runs the op on its arguments."""
    row = ROWS[name]
    elements = [source] * row.inputs + [target]
    if name == "linalg.select":
        elements[0] = i1
    elif name == "linalg.fill_rng_2d":
        elements[:3] = f64, f64, i32
    block = Block(
        arg_types=[
            element if shape is None else container(element, shape)
            for element, shape in zip(elements, shapes(name), strict=True)
        ]
    )
    steps = {"strides": STRIDES, "dilations": DILATIONS} if row.windows else {}
    kind = TensorType(i64, [row.windows])
    properties = {
        key: DenseIntOrFPElementsAttr.from_list(kind, steps[key][: row.windows]) for key in steps
    }
    op_type, inputs, outputs = linalg.NAMED_OPS[name], block.args[:-1], block.args[-1:]
    op = op_type.build(
        operands=(inputs, outputs),
        result_types=([outputs[0].type] if container is TensorType else [],),
        properties=properties,
        regions=(op_type.get_hidden_region(inputs, outputs),),
    )
    block.add_ops((op, func.ReturnOp()))
    return func.FuncOp("main", (block.arg_types, ()), Region(block))
