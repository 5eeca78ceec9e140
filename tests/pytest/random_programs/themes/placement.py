"""What a buffer is besides its size: its alignment, its memory space, and `llvm.noalias`."""

from dataclasses import replace

from random_programs.values import Value, typed


def _rely_on_alignment(w, buffer):
    how = w.choose.one_of(["store", "load", "assume", "callee"])
    access = f"{w.origin(buffer)} {{alignment = 64}} : {buffer.type}, vector<1xi32>"
    if how == "store":
        lanes = w.op(f"vector.broadcast {w.scalar()} : i32 to vector<1xi32>")
        w.line(f"vector.store {lanes}, {access}")
    elif how == "load":
        lanes = w.op(f"vector.load {access}")
        w.keep(Value(name=w.op(f"vector.extract {lanes}[0] : i32 from vector<1xi32>")))
    elif how == "assume":
        w.keep(w.inserted(w.make(buffer, f"memref.assume_alignment {buffer}, 64 : {{}}")))
    else:
        marks = "{llvm.align = 64 : i64}"
        w.receive(w.outlined([buffer], lambda w, given: [w.element_of(given)], marks=marks))


def aligned(w):
    """A temporary that needs its alignment, and that copy removal would like to replace."""
    like = w.shaped(w.with_elements(lambda value: bool(value.shape)).shape)
    op = "alloca" if not any(like.dynamic) and w.choose.chance(15) else "alloc"
    made = w.allocated(like, op, "{alignment = 64 : i64}")
    made = w.initialized(made.with_roots(made.name) if op == "alloca" else w.maybe_owned(made))
    _rely_on_alignment(w, made)
    w.keep(w.copied(made, w.target_for(made)) if w.choose.chance(60) else made)


def buffer_in_another_space(w):
    made = w.fresh(replace(w.shaped(), space=w.choose.between(1, 2)))
    w.keep(w.cast(made, replace(made, space=0)) if w.choose.chance(20) else made)


def tensor_in_another_space(w):
    space = f"{{memory_space = {w.choose.between(1, 2)} : i64}}"
    if w.choose.chance(50):
        old = w.anything()
        w.keep(w.make(old, f"bufferization.alloc_tensor() copy({old}) {space} : {{}}"))
    else:
        like = w.shaped()
        w.keep(
            w.filled(w.make(like, f"bufferization.alloc_tensor({w.sizes(like)}) {space} : {{}}"))
        )


def no_alias(w):
    """A callee whose arguments must not share memory that it writes."""

    def add(w, first, second):
        output = first if w.choose.chance(50) else w.shaped(first.shape)
        if output is not first:
            output = w.blank(output) if w.kind == "tensor" else w.allocated(output)
        text = f"linalg.add ins({typed([first, second])}) outs({typed([output])})"
        return w.written(text, [output], " -> {}")

    second = w.anything()
    first = w.fresh(w.shaped(second.shape)) if w.kind == "memref" else w.source(second.shape)
    w.receive(w.outlined([first, second], add, marks="{llvm.noalias}"))


STATEMENTS = {
    "tensor": {tensor_in_another_space: 2, no_alias: 1},
    "memref": {aligned: 4, buffer_in_another_space: 3, no_alias: 1},
}
