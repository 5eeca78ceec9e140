"""Programs that manage memory themselves: callees that free, `realloc`, clones and addresses."""

from dataclasses import replace

from random_programs.values import Part, Value


def _new(w, like=None):
    """A heap buffer with elements, which no other statement sees."""
    return w.initialized(w.allocated(like or w.shaped(w.with_elements().shape)))


def _free(w, buffer, condition=""):
    text = f"memref.dealloc {buffer} : {buffer.type}"
    w.line(f"scf.if {condition} {{ {text} }}" if condition else text)


def _reallocated(w, old):
    like = w.shaped((w.choose.between(1, 6),))
    size = f"({w.sizes(like)})" * like.dynamic[0]
    new = w.make(like, f"memref.realloc {old}{size} : {old.type} to {{}}")
    if (added := new.shape[0] - old.shape[0]) > 0:
        w.filled(w.slice_of(new, Part.static([old.shape[0]], (added,))))
    return replace(new, base=new.name)


def realloc(w):
    old = _new(w, w.shaped((w.choose.between(1, 4),)))
    w.statements(1)
    (new,) = w.maybe_outlined(50, [old], lambda w, given: [_reallocated(w, given)])
    w.keep(w.maybe_owned(new))


def callee_frees(w):
    def consume(w, given):
        if w.choose.chance(25):
            return w.outlined([given], consume)
        element = w.element_of(given)
        _free(w, given)
        return [element]

    w.receive(w.outlined([_new(w)], consume))


def callee_frees_sometimes(w):
    """Where the callee does not free the buffer, the caller may."""
    does, is_public = w.choose.chance(50), w.choose.chance(25)

    def consume(w, given):
        element = w.element_of(given)
        _free(w, given, w.hidden_flag(does))
        return [element]

    if is_public or "aliases" in w.program.themes:
        w.program.hard_to_free["a function with unknown callers frees on some paths"] = None
    buffer = _new(w)
    w.receive(w.outlined([buffer], consume, is_public))
    if w.choose.chance(w.program.free_percent):
        _free(w, buffer, w.hidden_flag(not does))


def callee_frees_one_of_two(w):
    def consume(w, given):
        chosen = w.passed_along(given, _new(w, given))
        element = w.element_of(chosen)
        _free(w, chosen)
        return [element]

    w.program.hard_to_free["one free gets an argument or a local buffer"] = None
    w.receive(w.outlined([_new(w)], consume))


def free_by_hand(w):
    like = w.shaped(w.with_elements().shape)
    buffer = w.initialized(w.allocated(like, attributes="{bufferization.manual_deallocation}"))
    w.statements(1)
    w.keep(w.element_of(buffer))
    _free(w, buffer)


def on_a_device(w):
    """A buffer with an allocator of its own, which the program frees or leaves to us."""
    like = Value("memref", (w.choose.between(1, 4),), (False,))
    segments = "operandSegmentSizes = array<i32: 0, 0, 0>"
    buffer = w.initialized(w.make(like, f'"gpu.alloc"() <{{{segments}}}> : () -> {{}}'))
    w.statements(1)
    w.keep(w.element_of(buffer))
    if w.choose.chance(w.program.free_percent):
        w.line(f'"gpu.dealloc"({buffer}) : ({buffer.type}) -> ()')


def free_unless_retained(w):
    first, true = _new(w), w.hidden_flag(True)
    second = _new(w, first)
    kept, type_ = w.passed_along(first, second), first.type
    w.op(
        f"bufferization.dealloc ({first}, {second} : {type_}, {type_}) if ({true}, {true}) "
        f"retain ({kept} : {type_})"
    )
    w.keep(w.element_of(kept))
    _free(w, kept)


def clone(w):
    old = w.with_elements(lambda value: value.is_identity or set(value.layout or [0]) == {None})
    made = w.make(old, f"bufferization.clone {old} : {{}} to {{}}", roots=frozenset())
    w.keep(w.maybe_owned(replace(made, base=made.name)))


def read_by_address(w):
    def address(w):
        buffer = _new(w)
        pointer = w.op(f"memref.extract_aligned_pointer_as_index {buffer} : {buffer.type} -> index")
        return w.op(f"arith.index_cast {pointer} : index to i64")

    if w.choose.chance(25):
        w.program.hard_to_free["an address leaves its block"] = None
        number = w.new_name()
        with w.region(f"{number} = scf.execute_region -> i64"):
            found = address(w)
            w.leave(1)
            w.line(f"scf.yield {found} : i64")
    else:
        number = address(w)
    w.create()
    pointer = w.op(f"llvm.inttoptr {number} : i64 to !llvm.ptr")
    w.keep(Value(name=w.op(f"llvm.load {pointer} : !llvm.ptr -> i32")))


def free_a_tensor(w):
    old = w.with_elements()
    copy = w.inserted(w.make(old, f"bufferization.alloc_tensor() copy({old}) : {{}}"))
    w.keep(w.element_of(copy))
    w.line(f"bufferization.dealloc_tensor {copy} : {copy.type}")


STATEMENTS = {
    "tensor": {free_a_tensor: 1},
    "memref": {realloc: 5, callee_frees: 3, callee_frees_sometimes: 3, callee_frees_one_of_two: 1}
    | {free_by_hand: 1, free_unless_retained: 1, clone: 2, read_by_address: 2, on_a_device: 1},
}
