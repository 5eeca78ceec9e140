"""Tensor programs that make an in-place analysis work hard."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from math import prod

from random_programs import computations, control_flow
from random_programs.calls import Calls
from random_programs.values import Index, Part, Shape, Value, listed, literal, types


class TensorWriter(Calls):
    kind = "tensor"
    statement_weights = computations.WEIGHTS | control_flow.WEIGHTS
    statement_weights |= {"insert_slice": 4, "update_slice": 5, "assemble": 2, "tile": 3}
    statement_weights |= {"pad": 2, "concat": 2, "reshape": 3, "call": 3}
    statement_weights |= {"split_and_join": 1, "element_loop": 1}

    def blank(self, like: Value) -> Value:
        op = "bufferization.alloc_tensor" if self.choose.chance(10) else "tensor.empty"
        return self.make(like, f"{op}({self.sizes(like)}) : {{}}")

    def shared_blank(self, shape: Shape) -> Value:
        old = [blank for scope in self.scopes for blank in scope.blanks if blank.shape == shape]
        if old and self.choose.chance(70):
            return self.choose.one_of(old)
        self.scopes[-1].blanks.append(self.blank(self.shaped(shape)))
        return self.scopes[-1].blanks[-1]

    def destination(self, shape: Shape, is_read: bool) -> Value:
        return self.source(shape) if is_read or self.choose.chance(45) else self.shared_blank(shape)

    def fresh(self, like: Value) -> Value:
        how = self.choose.weighted({"fill": 5, "constant": 3, "splat": 1, "generate": 1, "list": 1})
        static = like.with_static_shape()
        if how == "constant" and 0 not in like.shape:
            elements = literal(like.shape * self.choose.chance(70), self.choose.between(20, 23))
            return self.make(static, f"arith.constant dense<{elements}> : {{}}")
        if how == "list" and 0 < prod(like.shape) <= 6:
            elements = listed([self.scalar() for _ in range(prod(like.shape))])
            return self.make(static, f"tensor.from_elements {elements} : {{}}")
        if how == "splat":
            sizes = f"[{self.sizes(like)}]" * any(like.dynamic)
            return self.make(like, f"tensor.splat {self.scalar()}{sizes} : {{}}")
        if how == "generate" and like.shape:
            return self.make(
                like, f"tensor.generate {self.sizes(like)} {self.generator(like)} : {{}}"
            )
        return self.keep(self.filled(self.shared_blank(like.shape)))

    def generator(self, like: Value) -> str:
        """The body of a `tensor.generate` or a `tensor.pad`."""
        indices, made = [self.new_name("%i") for _ in like.shape], self.new_name()
        how = self.choose.weighted({"scalar": 4, "index": 1, "element": 1})
        if how == "element" and (other := self.any_writer().pick(lambda v: v.has_elements)):
            body = f"{made} = {self.reading(other)}"
        elif how == "index":
            body = f"{made} = arith.index_cast {self.choose.one_of(indices)} : index to i32"
        else:
            body, made = "", self.scalar()
        parameters = listed([f"{i}: index" for i in indices])
        return f"{{ ^bb0({parameters}): {body} tensor.yield {made} : i32 }}"

    def slot(self, like: Value) -> Value:
        return replace(like, name="")

    def for_slot(self, slot: Value) -> Value:
        return self.cast(self.source(slot.shape), slot)

    def result_slots(self, parameters: Sequence[Value]) -> list[Value]:
        like = [*parameters, self.shaped()]
        return [self.choose.one_of(like) for _ in range(self.choose.between(1, 2))]

    def select(self) -> None:
        one = self.anything()
        text = f"arith.select {self.condition()}, {one}, {self.for_slot(one)} : {{}}"
        self.keep(self.make(one, text))

    def slice_of(self, whole: Value, part: Part) -> Value:
        text = f"tensor.extract_slice {whole}{part} : {whole.type} to {{}}"
        return self.make(whole, text, shape=part.shape, dynamic=part.dynamic)

    def _placing(self, piece: Value, whole: Value, part: Part) -> str:
        piece = self.cast(piece, replace(piece, dynamic=part.dynamic))
        return f"{piece} into {whole}{part} : {piece.type} into {whole.type}"

    def placed(self, piece: Value, whole: Value, part: Part) -> Value:
        return self.make(whole, f"tensor.insert_slice {self._placing(piece, whole, part)}")

    def insert_slice(self) -> None:
        if whole := self.pick(lambda value: bool(value.shape)):
            part = self.part(whole)
            self.keep(self.placed(self.source(part.shape), whole, part))

    def updated(self, value: Value) -> Value:
        """Something of the shape of `value`, mostly with it as the destination."""
        how = self.choose.weighted({"insert": 2, "generic": 4, "fill": 1, "nest": 2, "other": 1})
        if how == "insert" and 0 not in value.shape:
            return self.inserted(value)
        if how == "generic":
            return self.generic(value)
        if how == "nest" and value.shape:
            return self.update_slice(value)
        return self.source(value.shape) if how == "other" else self.filled(value)

    def update_slice(self, whole: Value | None = None) -> Value | None:
        """Extracts, computes and inserts, sometimes into another place or another tensor."""
        if not (whole := whole or self.pick(lambda value: bool(value.shape))):
            return None
        part = self.part(whole)
        piece = self.slice_of(whole, part)
        self.scopes[-1].values += [piece] * self.choose.chance(40)
        self.statements(self.choose.chance(40))
        piece = self.updated(piece)
        self.statements(self.choose.chance(40))
        self.mark_read(piece)
        if self.choose.chance(15) and part.kept == list(range(len(whole.shape))):
            part = self.part(whole, part.shape)
        return self.keep(
            self.placed(piece, self.source(whole.shape) if self.choose.chance(15) else whole, part)
        )

    def assemble(self) -> None:
        """Fills an empty tensor piece by piece, from pieces computed before or on the way."""
        shape = self.with_elements(lambda value: bool(value.shape)).shape
        cut = self.choose.between(1, shape[0])
        spans = [(start, end) for start, end in ((0, cut), (cut, shape[0])) if start < end]

        def piece(start: int, end: int) -> Value:
            made = self.filled(self.shared_blank((end - start, *shape[1:])))
            return self.keep(self.updated(made)) if self.choose.chance(70) else self.keep(made)

        early = {span: piece(*span) for span in spans if self.choose.chance(50)}
        whole = self.shared_blank(shape)
        for start, end in self.choose.shuffled(spans):
            made, offsets = (
                early.get((start, end)) or piece(start, end),
                [start, *[0] * len(shape[1:])],
            )
            self.mark_read(made)
            whole = self.placed(made, whole, Part.static(offsets, made.shape))
        self.keep(whole)

    def split_and_join(self) -> None:
        """Cuts a tensor in two, updates the halves, and puts them together in an empty one."""
        whole = self.made_static(self.with_elements(lambda value: bool(value.shape)))
        if self.choose.chance(70):
            whole = self.updated(whole)
        cut, rest = self.choose.between(1, whole.shape[0]), whole.shape[1:]
        spans = [(0, cut), (cut, whole.shape[0] - cut)]
        parts = [Part.static([start, *[0] * len(rest)], (n, *rest)) for start, n in spans if n]
        pieces = [self.updated(self.slice_of(whole, part)) for part in parts]
        self.statements(self.choose.chance(40))
        joined = self.blank(whole)
        for piece, part in self.choose.shuffled(list(zip(pieces, parts, strict=True))):
            joined = self.placed(piece, joined, part)
        self.keep(joined)

    def element_loop(self) -> None:
        """A loop that reads single elements of its initial tensor, and writes the carried one."""
        if not self.can_nest():
            return
        first = self.with_elements(lambda value: len(value.shape) == 1)
        (carried, result), i = self.named_like([first, first]), self.new_name("%i")
        dialect, (count,) = self.choose.one_of(["scf", "affine"]), first.shape
        bounds = self.bounds(count)
        opening = (
            f"{result} = {dialect}.for {i} = {bounds if dialect == 'scf' else f'0 to {count}'}"
        )
        opening += f" iter_args({carried} = {first}) -> ({first.type})"
        with self.region(opening, Index(i, count - 1)):
            element = self.element_of(first)
            twice = self.op(f"arith.addi {element}, {element} : i32")
            new = self.make(first, f"tensor.insert {twice} into {self.position(carried)} : {{}}")
            self.line(f"{dialect}.yield {new} : {first.type}")
        self.keep(result)

    def tile(self) -> None:
        """An `scf.for` or `scf.forall` that computes a tensor row by row."""
        if not self.can_nest():
            return
        choose, first = self.choose, self.with_elements(lambda value: bool(value.shape))
        is_blank, is_parallel, rows = choose.chance(35), choose.chance(60), first.shape[0]
        first = self.shared_blank(first.shape) if is_blank else first
        height = 2 if rows % 2 == 0 and choose.chance(50) else 1
        (carried, result), i = self.named_like([first, first]), self.new_name("%i")
        if is_parallel:
            end = self.hidden(rows) if self.is_dynamic() else rows
            opening = f"scf.forall ({i}) = (0) to ({end}) step ({height}) shared_outs"
        else:
            bounds = self.bounds(rows, height)
            opening = f"scf.for {i} = {bounds} iter_args"
        opening = f"{result} = {opening}({carried} = {first}) -> ({first.type})"
        limits = self.concurrently() if is_parallel else nullcontext()
        with limits, self.region(opening, Index(i, rows - height)):
            part = self.row(first, i, height)
            piece = self.slice_of(carried if is_blank or choose.chance(80) else first, part)
            piece = self.keep(self.filled(piece) if is_blank else piece)
            if not (is_blank or is_parallel):
                self.keep(carried)
            self.statements(2)
            piece = self.updated(piece)
            self.leave(1)
            if is_parallel:
                placing = self._placing(piece, carried, part)
                self.line(f"scf.forall.in_parallel {{ tensor.parallel_insert_slice {placing} }}")
            else:
                self.line(f"scf.yield {self.placed(piece, carried, part)} : {first.type}")
        self.keep(result)

    def pad(self) -> None:
        if not (value := self.pick(lambda value: len(value.shape) > 0 and prod(value.shape) < 40)):
            return
        low, high = ([self.choose.between(0, 2) for _ in value.shape] for _ in range(2))
        hidden = [self.is_dynamic() for _ in value.shape]
        given = [self.hidden(n) if hide else n for n, hide in zip(low, hidden, strict=True)]
        nofold = " nofold" * self.choose.chance(10)
        text = f"tensor.pad {value}{nofold} low[{listed(given)}] high{high}"
        shape = tuple(map(sum, zip(low, value.shape, high, strict=True)))
        dynamic = tuple(map(any, zip(hidden, value.dynamic, strict=True)))
        text += f" {self.generator(value)} : {value.type} to {{}}"
        self.keep(self.make(value, text, shape=shape, dynamic=dynamic))

    def concat(self) -> None:
        if not (first := self.pick(lambda value: len(value.shape) > 0 and prod(value.shape) < 40)):
            return
        dim, parts = self.choose.below(len(first.shape)), [first]
        parts += [self.for_slot(first) for _ in range(self.choose.weighted({1: 5, 2: 2, 0: 1}))]
        shape = (*first.shape[:dim], first.shape[dim] * len(parts), *first.shape[dim + 1 :])
        text = f"tensor.concat dim({dim}) {listed(parts)} : ({types(parts)}) -> {{}}"
        self.keep(self.make(first, text, shape=shape))

    def reshape(self) -> None:
        value = self.anything()
        if self.choose.chance(20) and value.shape:
            shape = value.shape[::-1]
            listing = f"tensor<{len(shape)}xindex>"
            sizes = self.op(f"arith.constant dense<{list(shape)}> : {listing}")
            text = f"tensor.reshape {value}({sizes}) : ({value.type}, {listing}) -> {{}}"
            self.keep(self.make(self.shaped(shape), text))
        else:
            self.keep(self.regrouped(value))
