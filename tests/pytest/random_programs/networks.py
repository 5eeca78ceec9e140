"""Small random networks: convolutions, pads, pools, reductions, reshapes and products on tensors.

Each layer mostly takes the one before, and sometimes an older tensor. So there are residuals,
values with several consumers, and several results. Some layers may stand in a callee, a loop or a
branch, and the input may be donated.
"""

from math import prod
from random import Random
from typing import NamedTuple

MOST_ELEMENTS = 1200
PLACES = ["line", "block", "slice", "branch", "loop", "callee"]
"""Where the layers stand. All but those of a line end in the type with which they begin."""


class Tensor(NamedTuple):
    name: str
    shape: tuple
    element: str

    @property
    def type(self):
        return f"tensor<{''.join(f'{extent}x' for extent in self.shape)}{self.element}>"


def _typed(values):
    return f"{', '.join(v.name for v in values)} : {', '.join(v.type for v in values)}"


def _loops(count):
    return [f"d{loop}" for loop in range(count)]


class Draws(Random):
    """Takes each choice from `below(n)`, a number under `n`, so that a fuzzer can replay it."""

    def __init__(self, below):
        self._randbelow = below

    def random(self):
        return self._randbelow(100) / 100


class Network:
    def __init__(self, below):
        self.random = Draws(below)
        self.element, self.wide, self.narrow = self.random.choice(
            [("f32", "f64", "f16"), ("i32", "i64", "i8")]
        )
        self.is_float = self.element == "f32"
        self.suffix = "f" if self.is_float else "i"
        self.arguments, self.lines, self.tensors, self.zeros = [], [], [], {}
        self.callee = []

    # Pieces of text

    def op(self, text, shape, element=None):
        """`{type}` in `text` stands for the type of the result."""
        result = Tensor(f"%v{len(self.lines)}", tuple(shape), element or self.element)
        self.lines.append(f"{result.name} = {text.replace('{type}', result.type)}")
        return result

    def argument(self, shape, element=None):
        value = Tensor(f"%a{len(self.arguments)}", tuple(shape), element or self.element)
        mark = " {bufferization.writable = true}" if self.random.random() < 0.3 else ""
        self.arguments.append(f"{value.name}: {value.type}{mark}")
        return value

    def scalar(self, number):
        text = f"{number}.0" if self.is_float else number
        return self.op(f"arith.constant {text} : {self.element}", ()).name

    def empty(self, shape, element=None):
        return self.op("tensor.empty() : {type}", shape, element)

    def into(self, head, inputs, output, tail=" -> {type}"):
        text = f"linalg.{head} ins({_typed(inputs)}) outs({_typed([output])}){tail}"
        return self.op(text, output.shape, output.element)

    def generic(self, inputs, output, maps, body, reduced=()):
        loops = _loops(len(maps[-1]) + len(reduced) - maps[-1].count("0"))
        listed = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(m)})>" for m in maps)
        kinds = ", ".join('"reduction"' if loop in reduced else '"parallel"' for loop in loops)
        elements = ", ".join(f"%e{i}: {v.element}" for i, v in enumerate([*inputs, output]))
        head = f"generic {{indexing_maps = [{listed}], iterator_types = [{kinds}]}}"
        tail = f" {{\n^bb0({elements}):\n{body}\nlinalg.yield %r : {output.element}\n}} -> {{type}}"
        return self.into(head, inputs, output, tail)

    def accumulator(self, shape):
        """Zeros that other ops start from too, a bias, or an older tensor."""
        shape, choice = tuple(shape), self.random.random()
        if choice < 0.2 and (older := self.older(shape)):
            return older
        if choice < 0.5 and len(shape) > 1:
            return self.broadcast(shape)
        if shape not in self.zeros:
            self.zeros[shape] = self.fill(shape, 0)
        return self.zeros[shape]

    def broadcast(self, shape):
        kept = self.random.randrange(len(shape))
        added = [d for d in range(len(shape)) if d != kept]
        source = self.argument([shape[kept]])
        return self.into("broadcast", [source], self.empty(shape), f" dimensions = {added}")

    def older(self, shape):
        fitting = [tensor for tensor in self.tensors if tensor.shape == tuple(shape)]
        return self.random.choice(fitting) if fitting else None

    def weight(self, shape):
        """As it is, or stored transposed, narrow, or transposed as a part of a larger one."""
        choice = self.random.random()
        if choice < 0.4:
            order = self.random.sample(range(len(shape)), len(shape))
            stored = [shape[order.index(d)] for d in range(len(shape))]
            if choice < 0.3:
                return self.transpose(self.argument(stored), order)
            return self.window(self.transpose(self.argument([n + 2 for n in stored]), order), shape)
        if choice < 0.6:
            return self.convert(self.argument(shape, self.narrow), self.element, "ext")
        return self.argument(shape)

    def convert(self, x, element, way):
        name = f"{way}f" if self.is_float else {"ext": "extsi", "trunc": "trunci"}[way]
        body = f"%r = arith.{name} %e0 : {x.element} to {element}"
        return self.generic([x], self.empty(x.shape, element), [_loops(len(x.shape))] * 2, body)

    def window(self, x, shape):
        """The last elements of `x` in each dimension."""
        return self.op(
            f"tensor.extract_slice {x.name}{_last(x, shape)} : {x.type} to {{type}}", shape
        )

    def insert(self, x, whole, place):
        text = f"tensor.insert_slice {x.name} into {whole.name}{place} : {x.type} into {{type}}"
        return self.op(text, whole.shape)

    def fill(self, shape, number):
        fill = f"linalg.fill ins({self.scalar(number)} : {self.element})"
        return self.op(f"{fill} outs({_typed([self.empty(shape)])}) -> {{type}}", shape)

    def reshape_to(self, x, shape):
        sizes = self.op(f"arith.constant dense<{list(shape)}> : {{type}}", [len(shape)], "i64")
        text = f"tensor.reshape {x.name}({sizes.name}) : ({x.type}, {sizes.type}) -> {{type}}"
        return self.op(text, shape)

    def reshape(self, x, shape, groups):
        if len(shape) < len(x.shape):
            return self.op(
                f"tensor.collapse_shape {x.name} {groups} : {x.type} into {{type}}", shape
            )
        sizes = f"output_shape {list(shape)}"
        return self.op(
            f"tensor.expand_shape {x.name} {groups} {sizes} : {x.type} into {{type}}", shape
        )

    # Layers. Each gives None where it does not fit its input.

    def transpose(self, x, order=None):
        order = order or self.random.sample(range(len(x.shape)), len(x.shape))
        output = self.empty([x.shape[d] for d in order])
        return self.into("transpose", [x], output, f" permutation = {order}")

    def pad(self, x, dimensions=None):
        rank = len(x.shape)
        dimensions = dimensions or [self.random.randrange(rank)]
        low, high = (
            [self.random.choice([0, 1, 1, 1, 3]) * (d in dimensions) for d in range(rank)]
            for _ in range(2)
        )
        shape = list(map(sum, zip(low, x.shape, high, strict=True)))
        if self.random.random() < 0.2:
            return self.insert(x, self.fill(shape, 1), f"{low} {list(x.shape)} {[1] * rank}")
        indices = ", ".join(f"%i{d}: index" for d in range(rank))
        body = f"{{\n^bb0({indices}):\ntensor.yield {self.scalar(1)} : {self.element}\n}}"
        text = f"tensor.pad {x.name} low{low} high{high} {body} : {x.type} to {{type}}"
        return self.op(text, shape)

    def convolution(self, x):
        if len(x.shape) != 4:
            return None
        kind = self.random.choice(["nhwc", "nchw", "depthwise", "pool"])
        space = [2, 3] if kind == "nchw" else [1, 2]
        if self.random.random() < 0.7:
            x = self.pad(x, space)
        stride, dilation = self.random.choice([(1, 1), (1, 1), (2, 1), (1, 2), (3, 1)])
        kernel = [self.random.randint(1, min(3, (x.shape[d] - 1) // dilation + 1)) for d in space]
        rows = [
            (x.shape[d] - (k - 1) * dilation - 1) // stride + 1
            for d, k in zip(space, kernel, strict=True)
        ]
        batch, channels = x.shape[0], x.shape[1 if kind == "nchw" else 3]
        filters, shape = self.random.choice([2, 4, 8]), [batch, *rows, channels]
        if kind == "nchw":
            name, shape = "conv_2d_nchw_fchw", [batch, filters, *rows]
            weight = self.weight([filters, channels, *kernel])
        elif kind == "nhwc":
            name, shape = "conv_2d_nhwc_hwcf", [batch, *rows, filters]
            weight = self.weight([*kernel, channels, filters])
        elif kind == "depthwise":
            name, weight = "depthwise_conv_2d_nhwc_hwc", self.weight([*kernel, channels])
        else:
            name, weight = (
                self.random.choice(["pooling_nhwc_max", "pooling_nhwc_sum"]),
                self.empty(kernel),
            )
        steps = f"dilations = dense<{dilation}> : tensor<2xi64>, "
        steps += f"strides = dense<{stride}> : tensor<2xi64>"
        return self.into(f"{name} {{{steps}}}", [x, weight], self.accumulator(shape))

    def product(self, x):
        """With a weight, or with the input's own transpose, as attention has it."""
        if len(x.shape) not in (2, 3):
            return None
        *batch, rows, inner = x.shape
        if self.random.random() < 0.3:
            right = self.transpose(self.older(x.shape), [0, 2, 1] if batch else [1, 0])
        else:
            right = self.weight([*batch, inner, self.random.choice([1, 4, 7, 24])])
        output = self.accumulator([*batch, rows, right.shape[-1]])
        return self.into("batch_matmul" if batch else "matmul", [x, right], output)

    def elementwise(self, x):
        loops, name = _loops(len(x.shape)), self.random.choice(["add", "sub", "mul"])
        other = self.older(x.shape) if self.random.random() < 0.7 else self.broadcast(x.shape)
        choice = self.random.random()
        if choice < 0.1:
            return self.op(f"arith.{name}{self.suffix} {x.name}, {other.name} : {{type}}", x.shape)
        output = self.older(x.shape) if self.random.random() < 0.2 else self.empty(x.shape)
        if choice < 0.4:
            return self.into(name, [x, other], output)
        body = f"%r = arith.{name}{self.suffix} %e0, %e1 : {self.element}"
        return self.generic([x, other], output, [loops] * 3, body)

    def position(self, x):
        """Adds one of each element's indices to it."""
        body = [
            f"%i = linalg.index {self.random.randrange(len(x.shape))} : index",
            "%n = arith.index_cast %i : index to i32",
            "%f = arith.sitofp %n : i32 to f32"
            if self.is_float
            else "%f = arith.muli %n, %n : i32",
            f"%r = arith.add{self.suffix} %e0, %f : {self.element}",
        ]
        return self.generic([x], self.empty(x.shape), [_loops(len(x.shape))] * 2, "\n".join(body))

    def widen(self, x):
        wide, loops = self.convert(x, self.wide, "ext"), _loops(len(x.shape))
        body = f"%r = arith.add{self.suffix} %e0, %e1 : {self.wide}"
        twice = self.generic([wide, wide], self.empty(x.shape, self.wide), [loops] * 3, body)
        return self.convert(twice, self.element, "trunc")

    def reduction(self, x):
        """Half the time it is taken off its input again, as a normalization does."""
        if len(x.shape) < 2:
            return None
        loops, along = _loops(len(x.shape)), self.random.randrange(len(x.shape))
        kept = [loop for loop in loops if loop != loops[along]]
        output = self.accumulator(x.shape[:along] + x.shape[along + 1 :])
        body = f"%r = arith.add{self.suffix} %e0, %e1 : {self.element}"
        total = self.generic([x], output, [loops, kept], body, [loops[along]])
        if self.random.random() < 0.5:
            return total
        body = f"%r = arith.sub{self.suffix} %e0, %e1 : {self.element}"
        return self.generic([x, total], self.empty(x.shape), [loops, kept, loops], body)

    def softmax(self, x):
        if not self.is_float:
            return None
        head = f"softmax dimension({self.random.randrange(len(x.shape))})"
        return self.into(head, [x], self.empty(x.shape))

    def collapse(self, x):
        if len(x.shape) < 3:
            return None
        at = self.random.randrange(len(x.shape) - 1)
        shape = [*x.shape[:at], prod(x.shape[at : at + 2]), *x.shape[at + 2 :]]
        return self.reshape(x, shape, _joining(at, len(x.shape)))

    def expand(self, x):
        if len(x.shape) > 3:
            return None
        at = self.random.randrange(len(x.shape))
        outer = self.random.choice([n for n in range(1, x.shape[at] + 1) if x.shape[at] % n == 0])
        shape = [*x.shape[:at], outer, x.shape[at] // outer, *x.shape[at + 1 :]]
        return self.reshape(x, shape, _joining(at, len(shape)))

    def regroup(self, x):
        """Moves a factor of the last dimension to the first."""
        if len(x.shape) < 2:
            return None
        factor = self.random.choice([n for n in range(1, 5) if x.shape[-1] % n == 0])
        return self.reshape_to(x, [x.shape[0] * factor, *x.shape[1:-1], x.shape[-1] // factor])

    def cast(self, x):
        return self.op(f"tensor.cast {x.name} : {x.type} to {{type}}", x.shape)

    def part(self, x):
        at = self.random.randrange(len(x.shape))
        return self.window(x, [-(-n // 2) if d == at else n for d, n in enumerate(x.shape)])

    def concatenation(self, x):
        other, at = self.older(x.shape), self.random.randrange(len(x.shape))
        text = f"tensor.concat dim({at}) {x.name}, {other.name} : ({x.type}, {x.type}) -> {{type}}"
        return self.op(text, [n * 2 if d == at else n for d, n in enumerate(x.shape)])

    # Rows of layers

    def layers(self, count):
        layers = [self.convolution] * 6 + [self.product] * 5 + [self.elementwise] * 4
        layers += [self.reduction, self.collapse, self.expand, self.transpose] * 2
        layers += [self.pad, self.position, self.widen, self.softmax, self.part, self.concatenation]
        layers += [self.regroup, self.cast]
        for _ in range(count):
            x = self.tensors[-1] if self.random.random() < 0.9 else self.random.choice(self.tensors)
            layer = self.random.choice(layers) if prod(x.shape) < MOST_ELEMENTS else self.part
            if (result := layer(x)) is not None:
                self.tensors.append(result)
        return self.tensors[-1]

    def block(self, x):
        """Layers from `x` to a tensor of its type. Products bring that about, if need be."""
        self.tensors.append(x)
        narrow = self.random.random() < 0.5
        if narrow:  # A bottleneck leaves little to gain, so that one buffer too many shows.
            weight = self.argument([x.shape[-1], self.random.choice([2, 4, 8])])
            rows = self.matrix(x)
            zeros = self.fill([rows.shape[0], weight.shape[1]], 0)
            self.tensors.append(self.into("matmul", [rows, weight], zeros))
        y = self.layers(self.random.randint(0, 2) if narrow else self.random.randint(1, 6))
        if y.shape == x.shape:
            return y
        rows, columns = prod(x.shape[:-1]), x.shape[-1]
        y = self.matrix(y)
        if y.shape[0] != rows:
            left = self.argument([rows, y.shape[0]])
            y = self.into("matmul", [left, y], self.accumulator([rows, y.shape[1]]))
        right = self.weight([y.shape[1], columns])
        y = self.into("matmul", [y, right], self.accumulator([rows, columns]))
        return y if y.shape == x.shape else self.reshape(y, x.shape, _as_matrix(len(x.shape)))

    def matrix(self, x):
        if len(x.shape) == 2:
            return x
        shape = [prod(x.shape[:-1]), x.shape[-1]]
        return self.reshape(x, shape, _as_matrix(len(x.shape)) if x.shape[1:] else [[0, 1]])

    def inner_block(self, x, visible):
        """What it makes is not seen outside."""
        outer = self.tensors, self.zeros
        self.tensors, self.zeros = list(visible), {}
        result = self.block(x)
        self.tensors, self.zeros = outer
        return result

    def in_slice(self, x):
        part = self.part(x)
        return self.insert(self.block(part), x, _last(x, part.shape))

    def in_branch(self, x):
        # The arms get the same tensors, and the one with the layers is taken.
        first = self.op(f"tensor.extract {x.name}[{self.origin(x)}] : {x.type}", ()).name
        test = "arith.cmpf ueq" if self.is_float else "arith.cmpi eq"
        condition = self.op(f"{test}, {first}, {first} : {self.element}", ()).name
        result = self.op(f"scf.if {condition} -> {{type}} {{", x.shape)
        y = self.inner_block(x, self.tensors)
        self.lines.append(f"scf.yield {_typed([y])}\n}} else {{\nscf.yield {_typed([x])}\n}}")
        return result

    def origin(self, x):
        return ", ".join([self.index(0)] * len(x.shape))

    def index(self, number):
        return self.op(f"arith.constant {number} : index", ()).name

    def in_loop(self, x):
        bounds = f"{self.index(0)} to {self.index(2)} step {self.index(1)}"
        state = x._replace(name="%state")
        head = f"scf.for %step = {bounds} iter_args({state.name} = {x.name}) -> {{type}} {{"
        result = self.op(head, x.shape)
        y = self.inner_block(state, self.tensors[:-1])
        self.lines.append(f"scf.yield {_typed([y])}\n}}")
        return result

    def in_callee(self, x):
        lines, self.lines, known = self.lines, [], len(self.arguments)
        y = self.inner_block(x._replace(name="%x"), [])
        weights = [argument.partition(" {")[0] for argument in self.arguments[known:]]
        head = f"func.func private @block({', '.join([f'%x: {x.type}', *weights])}) -> {x.type} {{"
        self.callee = [head, *self.lines, f"return {_typed([y])}", "}"]
        self.lines = lines
        names, types = zip((x.name, x.type), *(w.split(": ") for w in weights), strict=True)
        for _ in range(self.random.randint(1, 2)):
            operands = ", ".join([x.name, *names[1:]])
            x = self.op(f"func.call @block({operands}) : ({', '.join(types)}) -> {{type}}", x.shape)
        return x

    def text(self, place=None):
        place = place or self.random.choice(["line"] * 3 + PLACES)
        extents = self.random.choice(
            [(1, 12, 5, 2), (2, 7, 6, 3), (1, 2, 23, 4), (12, 8), (3, 10, 4), (16, 32), (24, 40)]
        )
        self.tensors.append(first := self.argument(extents))
        if place == "line":
            last = self.layers(self.random.randint(4, 16))
            last = (self.random.random() < 0.5 and self.reduction(last)) or last
        else:
            x = self.layers(self.random.randint(0, 2))
            last = self.block(x) if place == "block" else getattr(self, f"in_{place}")(x)
            self.tensors.append(last)
        results = [last, *(tensor for tensor in self.tensors[1:-1] if self.random.random() < 0.08)]
        if last.type == first.type and self.random.random() < 0.6:
            self.arguments[0] = f"{first.name}: {first.type} {{tf.aliasing_output = 0 : i32}}"
        types = ", ".join(result.type for result in results)
        args = "// ARGS: " + ", ".join("_" for _ in self.arguments)
        head = f"func.func @main({', '.join(self.arguments)}) -> ({types}) {{"
        end = f"return {_typed(results)}"
        return "\n".join([args, *self.callee, head, *self.lines, end, "}", ""])


def _last(x, shape):
    offsets = [extent - size for extent, size in zip(x.shape, shape, strict=True)]
    return f"{offsets} {list(shape)} {[1] * len(shape)}"


def _as_matrix(rank):
    """The groups of a reshape between `rank` dimensions and two."""
    return [list(range(rank - 1)), [rank - 1]] if rank > 1 else [[0, 1]]


def _joining(at, rank):
    """The groups of a reshape between dimensions `at` and `at + 1` of `rank`, and one."""
    return [[d, d + 1] if d == at else [d] for d in range(rank) if d != at + 1]


def network(below, place=None):
    """The text of a module. `below` is such as `Random(seed).randrange`."""
    return Network(below).text(place)
