"""Tensors beside buffers. A tensor keeps its value, whatever happens to a buffer.

With this theme, the loops, branches and functions of a program hand over both kinds. `restrict`
and `writable` are promises, so they are given only for buffers that no other statement sees.
"""

from dataclasses import replace

from random_programs.values import READ_ONLY, Value


def _to_tensor(w, buffer, promises=""):
    like = Value("tensor", buffer.shape, buffer.dynamic, is_ranked=buffer.is_ranked)
    return w.make(like, f"bufferization.to_tensor {buffer} {promises} : {buffer.type} to {{}}")


def _to_buffer(w, tensor, is_read_only):
    like = replace(tensor, kind="memref").with_roots(*[READ_ONLY] * is_read_only)
    like = like.with_any_layout() if w.choose.chance(40) else like
    text = f"bufferization.to_buffer {tensor} {'read_only' * is_read_only} : {tensor.type} to {{}}"
    made = w.make(like, text)
    return replace(made, base=made.name)


def _hiding_the_rank(w, value):
    hides = not value.is_opaque and w.choose.chance(15)
    return w.cast(value, replace(value, is_ranked=False)) if hides else value


def _with_rank(w, value):
    return w.cast(value, replace(value, is_ranked=True))


def _maybe_overwrite(w, value):
    if value.is_writable and value.has_elements and w.choose.chance(60):
        w.keep(w.on(value.kind).inserted(value))


def snapshot(w):
    """A tensor of a buffer, which may be stored to right afterwards."""

    def take(w, buffer):
        return [_with_rank(w, _to_tensor(w, _hiding_the_rank(w, buffer))), buffer]

    buffer = w.anything()
    tensor, buffer = w.maybe_outlined(25, [buffer], take)
    _maybe_overwrite(w, buffer)
    w.keep(tensor)


def give_up(w):
    promises = w.choose.one_of(["restrict", "restrict writable"])
    buffer = w.initialized(w.allocated(w.shaped()))
    tensor = _to_tensor(w, buffer, promises)
    if promises == "restrict" and buffer.has_elements and w.choose.chance(40):
        w.keep(w.element_of(w.inserted(buffer)))
    w.keep(tensor)


def expose(w):
    """A buffer of a tensor, which may be updated right afterwards."""

    def take(w, tensor):
        return [_with_rank(w, _to_buffer(w, _hiding_the_rank(w, tensor), w.choose.chance(75)))]

    tensor = w.anything()
    (buffer,) = w.maybe_outlined(25, [tensor], take)
    _maybe_overwrite(w, tensor)
    w.keep(buffer)


def there_and_back(w):
    w.keep(_to_tensor(w, _to_buffer(w, w.keep(w.anything()), is_read_only=True)))


def store_in_a_body(w):
    """A buffer changes while an op reads a tensor of it."""
    buffer = w.on("memref").with_elements(lambda value: value.is_writable)
    tensor, every = _to_tensor(w, buffer), list(range(len(buffer.shape)))
    body = [f"memref.store {w.scalar()}, {w.position(buffer)} : {buffer.type}"]
    output = w.destination(buffer.shape, is_read=False)
    loops = ["parallel"] * len(every)
    w.receive(
        w.structured(loops, [tensor], [output], [every] * 2, [*body, "linalg.yield %_0 : i32"])
    )


def _materialize(w, tensor, target, promises=""):
    tensor = w.cast(tensor, replace(tensor, dynamic=target.dynamic))
    text = f"bufferization.materialize_in_destination {tensor} in {promises} {target} "
    text += f": ({tensor.type}, {target.type}) -> "
    if target.kind == "tensor":
        return w.make(target, text + "{}")
    w.line(text + "()")
    return target


def materialize_in_a_buffer(w):
    """The source may be a tensor of another view of the same memory."""
    target = w.with_elements(lambda value: value.is_writable)
    if w.choose.chance(35):
        tensor = _to_tensor(w, w.source(target.shape))
    else:
        tensor = w.on("tensor").source(target.shape)
    w.keep(_materialize(w, tensor, target, "writable"))


def materialize_in_a_new_buffer(w):
    tensor = w.on("tensor").anything()
    target = _materialize(w, tensor, w.blank(w.shaped(tensor.shape)), "restrict writable")
    w.keep(w.digest(target))


def materialize_in_a_new_tensor(w):
    tensor = w.anything()
    w.keep(_materialize(w, tensor, w.blank(w.shaped(tensor.shape))))


def materialize_through_a_tensor(w):
    """Nothing uses the result, but the buffer behind the destination must get the elements."""

    def write(w, buffer):
        destination, tensors = _to_tensor(w, buffer, "restrict writable"), w.on("tensor")

        def once():
            _materialize(w, tensors.source(buffer.shape), destination)
            return w.scalar()

        if w.choose.chance(40):
            w.summed(w.trip_count(), once)
        else:
            once()
        return []

    buffer = w.filled(w.blank(w.shaped()))
    w.maybe_outlined(50, [buffer], write)
    w.keep(w.digest(buffer))


STATEMENTS = {
    "tensor": {expose: 6, there_and_back: 2, store_in_a_body: 1, materialize_in_a_new_tensor: 1},
    "memref": {snapshot: 6, give_up: 2, materialize_in_a_buffer: 3}
    | {materialize_in_a_new_buffer: 1, materialize_through_a_tensor: 2},
}
