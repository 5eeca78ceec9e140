"""The scalar computations of the named ops.

Nothing is checked here. Types that do not fit give ops that their verifier refuses.
"""

from collections.abc import Callable, Sequence
from importlib import import_module

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import (
    AnyFloat,
    ComplexType,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    f64,
    i1,
    i32,
    i64,
)
from xdsl.dialects.linalg.ops import IndexOp, YieldOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

# The op for floats, then the one for integers.
_BINARY: dict[str, tuple[type[Operation], type[Operation]]] = {
    "add": (arith.AddfOp, arith.AddiOp),
    "sub": (arith.SubfOp, arith.SubiOp),
    "mul": (arith.MulfOp, arith.MuliOp),
    "div": (arith.DivfOp, arith.DivSIOp),
    "div_unsigned": (arith.DivUIOp, arith.DivUIOp),
    "max_signed": (arith.MaximumfOp, arith.MaxSIOp),
    "min_signed": (arith.MinimumfOp, arith.MinSIOp),
    "max_unsigned": (arith.MaximumfOp, arith.MaxUIOp),
    "min_unsigned": (arith.MinimumfOp, arith.MinUIOp),
    "powf": (math.PowFOp, math.PowFOp),
}
_BOOLEAN: dict[str, type[Operation]] = {"add": arith.OrIOp, "mul": arith.AndIOp}
_COMPLEX = {"add": "AddOp", "sub": "SubOp", "mul": "MulOp", "div": "DivOp"}
_UNARY: dict[str, type[Operation]] = {
    "exp": math.ExpOp,
    "log": math.LogOp,
    "abs": math.AbsFOp,
    "ceil": math.CeilOp,
    "floor": math.FloorOp,
    "negf": arith.NegfOp,
    "round": math.RoundOp,
    "sqrt": math.SqrtOp,
    "rsqrt": math.RsqrtOp,
    "tanh": math.TanhOp,
    "erf": math.ErfOp,
}


def arity(function: str) -> int:
    """The number of arguments of a function that `Body.apply` knows."""
    return 3 if function == "select" else 2 if function in _BINARY else 1


class Body:
    """A body under construction. Its last argument is the element of the output."""

    def __init__(self, argument_types: Sequence[Attribute], unsigned: bool) -> None:
        self.block = Block(arg_types=argument_types)
        self.args = self.block.args
        self.output = self.args[-1]
        self.unsigned = unsigned

    def finish(self, result: SSAValue) -> Region:
        self.block.add_op(YieldOp.create(operands=(result,)))
        return Region(self.block)

    def add(self, op: Operation) -> SSAValue:
        self.block.add_op(op)
        return op.results[0]

    def apply(self, function: str, *values: SSAValue) -> SSAValue:
        """Applies the function that an `ElementwiseKind` names."""
        kind = values[-1].type
        if function == "square":
            function, values = "mul", (*values, *values)
        elif function == "reciprocal":
            one = FloatAttr(1.0, kind if isinstance(kind, AnyFloat) else f64)
            return self._build(arith.DivfOp, (self.add(arith.ConstantOp(one)), *values), kind)
        if function == "select":
            op_type = arith.SelectOp
        elif function in _UNARY:
            op_type = _UNARY[function]
        elif isinstance(kind, ComplexType) and function in _COMPLEX:
            op_type = getattr(import_module("xdsl.dialects.complex"), _COMPLEX[function])
        elif kind == i1 and function in _BOOLEAN:
            op_type = _BOOLEAN[function]
        else:
            op_type = _BINARY[function][isinstance(kind, IntegerType | IndexType)]
        return self._build(op_type, values, values[-1].type)

    def cast(self, value: SSAValue, to: Attribute | None = None) -> SSAValue:
        """Converts `value`, by default to the element type of the output."""
        to = to or self.output.type
        conversion = None if value.type == to else self._conversion(value.type, to)
        return value if conversion is None else self._build(conversion, (value,), to)

    def _conversion(self, source: Attribute, target: Attribute) -> type[Operation] | None:
        if isinstance(source, IntegerType):
            if isinstance(target, AnyFloat):
                return arith.UIToFPOp if self.unsigned else arith.SIToFPOp
            if isinstance(target, IntegerType) and target.bitwidth > source.bitwidth:
                return arith.ExtUIOp if self.unsigned else arith.ExtSIOp
            return arith.IndexCastOp if isinstance(target, IndexType) else arith.TruncIOp
        if isinstance(source, AnyFloat):
            if isinstance(target, AnyFloat):
                return arith.ExtFOp if target.bitwidth > source.bitwidth else arith.TruncFOp
            return arith.FPToUIOp if self.unsigned else arith.FPToSIOp
        return arith.IndexCastOp if isinstance(source, IndexType) else None

    def _build(
        self, op_type: type[Operation], operands: Sequence[SSAValue], result: Attribute
    ) -> SSAValue:
        return self.add(op_type.create(operands=operands, result_types=(result,)))


Computation = Callable[[Body], SSAValue]


def pointwise(function: str) -> Computation:
    return lambda body: body.apply(function, *body.args[: arity(function)])


def pool(function: str) -> Computation:
    return lambda body: body.apply(function, body.output, body.cast(body.args[0]))


def first_input(body: Body) -> SSAValue:
    return body.args[0]


def converted_input(body: Body) -> SSAValue:
    return body.cast(body.args[0])


def multiply_add(body: Body) -> SSAValue:
    return body.apply("add", body.output, _product(body))


def multiply_add_swapped(body: Body) -> SSAValue:
    """The same sum, with its terms in the order that xDSL's own ops have always had."""
    return body.apply("add", _product(body), body.output)


def _product(body: Body) -> SSAValue:
    return body.apply("mul", body.cast(body.args[0]), body.cast(body.args[1]))


def quantized_multiply_add(body: Body) -> SSAValue:
    """The third and fourth inputs are the zero points of the first and second."""
    factors = [
        body.apply("sub", body.cast(body.args[i]), body.cast(body.args[i + 2])) for i in (0, 1)
    ]
    return body.apply("add", body.output, body.apply("mul", *factors))


def random_value(body: Body) -> SSAValue:
    """A linear congruential step for each index, scaled to lie between the first two inputs."""
    low, high, state = body.args[:3]

    def integer(value: int, kind: Attribute) -> SSAValue:
        return body.cast(body.add(arith.ConstantOp(IntegerAttr(value, i64))), kind)

    half_range = integer(2**31 - 1, f64)
    column, row = (body.cast(body.add(IndexOp(dim)), i32) for dim in (1, 0))
    for index in (row, column):
        state = body.apply("mul", body.apply("add", index, state), integer(1103515245, i32))
        state = body.apply("add", state, integer(12345, i32))
    draw = body.apply("add", half_range, body.cast(state, f64))
    width = body.apply("sub", high, low)
    step = body.apply("mul", width, body.add(arith.ConstantOp(FloatAttr(2.3283064e-10, f64))))
    return body.cast(body.apply("add", body.apply("mul", draw, step), low))
