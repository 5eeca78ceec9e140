"""Statements that compute, in the same way on tensors and on buffers."""

from dataclasses import replace

from random_programs.builder import Builder
from random_programs.values import Shape, Value, listed, typed, types

WEIGHTS = {"insert": 5, "extract": 3, "slice": 4, "fill": 2, "generic": 7, "named": 4}
WEIGHTS |= {"select": 2, "transfer": 2, "recast": 1, "create": 2}


class Computations(Builder):
    def destination(self, shape: Shape, is_read: bool) -> Value:
        raise NotImplementedError

    def blank(self, like: Value) -> Value:
        """A new tensor or buffer with no contents yet."""
        raise NotImplementedError

    def written(
        self, text: str, outputs: list[Value], result_types: str = " -> ({})"
    ) -> list[Value]:
        """Writes an op with destinations, and gives what holds its outcome."""
        if self.kind == "memref":
            self.line(text)
            return outputs
        results = [replace(output, name=self.new_name()) for output in outputs]
        self.line(f"{listed(results)} = {text}{result_types.format(types(results))}")
        return results

    def create(self) -> None:
        self.keep(self.fresh(self.shaped()))

    def slice(self) -> None:
        if whole := self.pick(lambda value: value.is_sliceable):
            self.keep(self.slice_of(whole, self.part(whole)))

    def recast(self) -> None:
        value = self.anything()
        dynamic = tuple(self.choose.chance(50) for _ in value.shape)
        self.keep(self.cast(value, replace(value, dynamic=dynamic)))

    def reading(self, value: Value) -> str:
        op = "tensor.extract" if value.kind == "tensor" else "memref.load"
        return f"{op} {self.position(value)} : {value.type}"

    def element_of(self, value: Value) -> Value:
        return Value(name=self.op(self.reading(value)))

    def extract(self) -> None:
        self.keep(self.element_of(self.with_elements()))

    def inserted(self, value: Value) -> Value:
        op = "tensor.insert {} into" if self.kind == "tensor" else "memref.store {},"
        text = f"{op.format(self.scalar())} {self.position(value)} : {value.type}"
        return self.written(text, [value], "")[0]

    def insert(self) -> None:
        self.keep(self.inserted(self.with_elements(lambda value: value.is_writable)))

    def filled(self, output: Value) -> Value:
        text = f"linalg.fill ins({self.scalar()} : i32) outs({typed([output])})"
        return self.written(text, [output], " -> {}")[0]

    def fill(self) -> None:
        self.keep(self.filled(self.destination(self.anything().shape, is_read=False)))

    def structured(
        self,
        loops: list[str],
        inputs: list[Value],
        outputs: list[Value],
        maps: list,
        body: list[str],
    ) -> list[Value]:
        """A `linalg.generic`. Names in `body` start with `%_`, and its arguments are `%_0`..."""
        dims = listed([f"d{dim}" for dim in range(len(loops))])
        affine = [f"affine_map<({dims}) -> ({listed([f'd{d}' for d in m])})>" for m in maps]
        iterators = listed([f'"{loop}"' for loop in loops])
        arguments = listed([f"%_{n}: {v.element}" for n, v in enumerate(inputs + outputs)])
        region = " ".join([f"^bb0({arguments}):", *body]).replace("%_", self.new_name("%b") + "_")
        text = (
            f"linalg.generic {{indexing_maps = [{listed(affine)}], iterator_types = [{iterators}]}}"
        )
        text += f" ins({typed(inputs)})" * bool(inputs) + f" outs({typed(outputs)}) {{ {region} }}"
        return self.written(text, outputs)

    def mixing(self, terms: list[str], prefix: str) -> tuple[list[str], str]:
        """Ops whose result changes with each of `terms`."""
        lines, total = [], terms[0]
        for number, term in enumerate(terms[1:] or [self.scalar()]):
            op = self.choose.one_of(["addi", "subi", "xori"])
            lines.append(f"%_{prefix}{number} = arith.{op} {total}, {term} : i32")
            total = f"%_{prefix}{number}"
        return lines, total

    def generic(self, first: Value | None = None, reading: Value | None = None) -> Value:
        """Reads, transposes, broadcasts and reduces. `first` becomes the first destination.

        `reading` has its shape, and is read in its place.
        """
        choose, sizes = self.choose, (first or self.anything()).shape
        every = list(range(len(sizes)))
        kept = every if first or not choose.chance(20) else [d for d in every if choose.chance(50)]

        def order(dims: list[int]) -> list[int]:
            return choose.shuffled(dims) if choose.chance(30) else dims

        def shape(dims: list[int]) -> Shape:
            return tuple(sizes[dim] for dim in dims)

        in_maps = [order(every)] * (kept != every or choose.chance(90))
        for _ in range(choose.weighted({0: 5, 1: 4, 2: 1})):
            in_maps.append(order([d for d in every if not choose.chance(20)]))
        inputs = [self.source(shape(dims)) for dims in in_maps]
        if reading:
            in_maps, inputs = [every, *in_maps], [reading, *inputs]
        out_maps = [kept] + [order(kept)] * choose.chance(20)
        reads = [kept != every or (not reading and choose.chance(30)) for _ in out_maps]
        outputs = [first] if first else []
        for dims, is_read in list(zip(out_maps, reads, strict=True))[len(outputs) :]:
            outputs.append(self.destination(shape(dims), is_read))

        body, terms = [], [f"%_{n}" for n in range(len(inputs)) if not choose.chance(8)]
        if every and (not terms or choose.chance(15)):
            body.append(f"%_i = linalg.index {choose.one_of(every)} : index")
            body.append("%_j = arith.index_cast %_i : index to i32")
            terms.append("%_j")
        if choose.chance(12) and (captured := self.any_writer().pick(lambda v: v.has_elements)):
            body.append(f"%_x = {self.reading(captured)}")
            terms.append("%_x")
        totals = []
        for number, is_read in enumerate(reads):
            own = terms + [f"%_{len(inputs) + number}"] * is_read
            lines, total = self.mixing(choose.shuffled(own) or [self.scalar()], f"t{number}_")
            body, totals = body + lines, [*totals, total]
        body.append(f"linalg.yield {listed(totals)} : {listed(['i32'] * len(totals))}")
        loops = ["parallel" if dim in kept else "reduction" for dim in every]
        results = self.structured(loops, inputs, outputs, in_maps + out_maps, body)
        for result in results:
            self.keep(result)
        return results[0]

    def named(self) -> None:
        choose, value = self.choose, self.anything()
        shape, inputs, rest, arrow = value.shape, [value], "", " -> {}"
        names = ["add", "copy", "map", "broadcast"][: 4 if len(shape) < 3 else 3]
        name = choose.one_of(
            names + ["transpose", "reduce"] * bool(shape) + ["matmul"] * 3 * (len(shape) == 2)
        )
        if name in ("add", "map"):
            inputs.append(self.source(shape))
        if name == "matmul":
            inputs.append(self.source((shape[1], choose.one_of(shape))))
            shape = (shape[0], inputs[1].shape[1])
        elif name == "transpose":
            order = choose.shuffled(range(len(shape)))
            shape, rest = tuple(shape[dim] for dim in order), f" permutation = {order}"
        elif name == "broadcast":
            shape, rest = (choose.between(1, 4), *shape), " dimensions = [0]"
        elif name == "reduce":
            dim = choose.below(len(shape))
            shape, rest = shape[:dim] + shape[dim + 1 :], f" dimensions = [{dim}]"
        output = self.destination(shape, is_read=name in ("matmul", "reduce"))
        if name in ("map", "reduce", "transpose", "broadcast"):
            arrow = ""
            # These four want static sizes to agree exactly.
            *inputs, output = map(self.made_static, (*inputs, output))
        short = {"map": " { arith.subi }", "reduce": " { arith.addi }"}.get(name, "")
        text = f"linalg.{name}{short} ins({typed(inputs)}) outs({typed([output])}){rest}"
        self.keep(self.written(text, [output], arrow)[0])

    def converted(self, value: Value, output: Value, *steps: str) -> Value:
        """Applies `steps` to each element. In each, `{}` stands for the result of the last."""
        every, body, last = list(range(len(value.shape))), [], "%_0"
        for number, step in enumerate(steps):
            body.append(f"%_r{number} = {step.replace('{}', last)}")
            last = f"%_r{number}"
        body.append(f"linalg.yield {last} : {output.element}")
        return self.structured(["parallel"] * len(every), [value], [output], [every] * 2, body)[0]

    def transfer(self) -> None:
        """Vector reads and writes, which may be masked or run over the end."""
        source = self.pick(lambda value: value.is_sliceable and value.has_elements)
        if source is None:
            return
        lanes = self.choose.one_of([source.shape[-1], 2, 3])
        type_ = f"vector<{lanes}xi32>"

        def place(value: Value) -> tuple[str, str]:
            if lanes <= value.shape[-1] and self.choose.chance(60):
                start = [self.index(size - 1) for size in value.shape[:-1]]
                start.append(self.index(value.shape[-1] - lanes))
                at, promise = f"{value}[{listed(start)}]", " {in_bounds = [true]}"
            else:
                at, promise = self.position(value), ""
            if self.choose.chance(20):
                mask = self.op(f"vector.create_mask {self.index(lanes)} : vector<{lanes}xi1>")
                promise = f", {mask}{promise}"
            return at, promise

        at, rest = place(source)
        read = self.op(f"vector.transfer_read {at}, {self.scalar()}{rest} : {source.type}, {type_}")
        self.statements(1)
        target = self.with_elements(lambda value: value.is_sliceable and value.is_writable)
        at, rest = place(target)
        text = f"vector.transfer_write {read}, {at}{rest} : {type_}, {target.type}"
        self.keep(self.written(text, [target], "")[0])

    def digest(self, value: Value) -> Value:
        """An `i32` that depends on every element of `value` and on its place."""
        every = list(range(len(value.shape)))
        body = [f"%_m = arith.muli %_1, {self.constant(7, 'i32')} : i32"]
        body += ["%_s = arith.addi %_m, %_0 : i32", "linalg.yield %_s : i32"]
        total = self.filled(self.blank(Value(self.kind)))
        (total,) = self.structured(["reduction"] * len(every), [value], [total], [every, []], body)
        return self.element_of(total)

    def summary(self) -> Value:
        """An `i32` that depends on what this scope made and nothing has read."""
        total = self.scalar()
        for value in [v for v in self.scopes[-1].values if v.name in self.function.unread][-3:]:
            self.mark_read(value)
            if value.kind != "i32":
                whole = not value.has_elements or self.choose.chance(30)
                value = self.on(value.kind).digest(value) if whole else self.element_of(value)
            total = self.op(f"arith.subi {value}, {total} : i32")
        return Value(name=total)

    def regrouped(self, value: Value) -> Value:
        """`value` with two dimensions joined, or with one split."""
        shape, dynamic, rank = value.shape, value.dynamic, len(value.shape)
        joins = rank > 2 or (rank == 2 and self.choose.chance(60))
        at = self.choose.below(max(rank - joins, 1))
        groups = [[d] for d in range(at)] + [[at, at + 1]] * bool(rank)
        groups += [[d] for d in range(at + 2, rank + 1 - joins)]
        if joins:
            shape = (*shape[:at], shape[at] * shape[at + 1], *shape[at + 2 :])
            dynamic = (*dynamic[:at], dynamic[at] or dynamic[at + 1], *dynamic[at + 2 :])
            text = f"collapse_shape {value} {groups}"
        else:
            if rank:
                inner = self.choose.one_of([n for n in (2, 3, 4, 1) if shape[at] % n == 0])
                shape = (*shape[:at], shape[at] // inner, inner, *shape[at + 1 :])
                dynamic = (*dynamic[: at + 1], False, *dynamic[at + 1 :])
            else:
                shape, dynamic = (1,), (False,)
            sizes = [self.size(n) if hide else n for n, hide in zip(shape, dynamic, strict=True)]
            text = f"expand_shape {value} {groups} output_shape [{listed(sizes)}]"
        text = f"{self.kind}.{text} : {value.type} into {{}}"
        return self.make(value, text, shape=shape, dynamic=dynamic)
