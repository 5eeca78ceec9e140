"""Work that outlasts its op. Until it is awaited, all older buffers are only read."""

from dataclasses import replace

from random_programs.values import Value, listed, typed

_TOKEN = "!gpu.async.token"


def meanwhile(w):
    """Statements between the start of a task and the wait. Gives what stays of them."""
    with w.concurrently(), w.scope():
        w.create()
        w.statements(2)
        tensors = [value for value in w.scopes[-1].values if value.kind == "tensor"]
        total = w.summary()
        w.leave(1)
    return [*tensors, total]


def private_buffer(w):
    """A buffer for a task to write, which no other statement sees until the wait."""
    return w.fresh(w.shaped(w.with_elements().shape))


def work(w, output=None):
    """What a task does. It reads at least one older value."""
    w.keep(w.element_of(w.with_elements()))
    w.statements(2)
    if output:
        w.generic(output)


def _promised(slot):
    return f"!async.value<{slot.type}>"


def _execute(w, slots, output=None, after="", given=()):
    """Gives the token, and a promise for each slot. `given` are pairs of a promise and its slot."""
    token, *promises = [w.new_name() for _ in range(1 + len(slots))]
    received = w.named_like([slot for _, slot in given])
    operands = [
        f"{promise} as {value}: {_promised(value)}"
        for (promise, _), value in zip(given, received, strict=True)
    ]
    opening = f"{listed([token, *promises])} = async.execute" + f" [{after}]" * bool(after)
    opening += f" ({listed(operands)})" * bool(operands)
    opening += f" -> ({listed(list(map(_promised, slots)))})" * bool(slots)
    with w.concurrently(), w.region(opening):
        w.receive(received)
        work(w, output)
        w.line(f"async.yield {typed(w.body((), slots, 0))}")
    return token, promises


def _result_slots(w):
    slots = [Value()] * w.choose.chance(70)
    if w.choose.chance(40):
        is_owned = w.kind == "memref" and w.choose.chance(w.program.free_percent)
        slots.append(replace(w.shaped(), owned=is_owned))
    return slots


def _await(w, slots, promises):
    pairs = zip(slots, promises, strict=True)
    return [w.make(slot, f"async.await {one} : {_promised(slot)}") for slot, one in pairs]


def task(w):
    if not w.can_nest():
        return
    output = private_buffer(w) if w.kind == "memref" and w.choose.chance(50) else None
    slots = _result_slots(w)
    token, promises = _execute(w, slots, output)
    if w.choose.chance(30):
        given, slots = list(zip(promises, slots, strict=True)), _result_slots(w)
        token, promises = _execute(w, slots, output, after=token, given=given)
    others = meanwhile(w)
    if not slots or w.choose.chance(30):
        w.line(f"async.await {token} : !async.token")
    w.receive([*others, *[output] * bool(output), *_await(w, slots, promises)])


def group(w):
    """A loop starts tasks, and one op waits for them all."""
    if not w.can_nest():
        return
    name = w.op(f"async.create_group {w.constant(2)} : !async.group")
    slots, outputs = [], []
    if w.kind == "memref":
        outputs.append(w.fresh(w.shaped((2, *w.with_elements().shape[:1]))))

    def start():
        i = w.scopes[-1].indices[0].name
        rows = [w.slice_of(whole, w.row(whole, i)) for whole in outputs]
        token, _ = _execute(w, slots, *rows)
        w.op(f"async.add_to_group {token}, {name} : !async.token")
        return w.scalar()

    with w.concurrently():
        w.summed(2, start)
    others = meanwhile(w)
    w.line(f"async.await_all {name}")
    w.receive([*others, *outputs])


def transfer(w):
    source = w.with_elements(lambda value: value.is_identity and bool(value.shape))
    target, count = w.blank(w.shaped(source.shape)), w.constant(source.shape[-1])
    tag = w.allocated(Value("memref", (1,), (False,)), "alloca")
    w.filled(target)
    places = f"{w.origin(source)}, {w.origin(target)}, {count}, {w.origin(tag)}"
    w.line(f"memref.dma_start {places} : {source.type}, {target.type}, {tag.type}")
    others = meanwhile(w)
    w.line(f"memref.dma_wait {w.origin(tag)}, {count} : {tag.type}")
    w.receive([*others, target])


def copy_on_a_stream(w):
    source = w.with_elements(lambda value: value.is_identity and not value.space)
    target = w.blank(source)
    first = w.op(f'"gpu.wait"() : () -> {_TOKEN}')
    copied = w.op(
        f'"gpu.memcpy"({first}, {target}, {source}) '
        f": ({_TOKEN}, {target.type}, {source.type}) -> {_TOKEN}"
    )
    others = meanwhile(w)
    w.line(f'"gpu.wait"({copied}) : ({_TOKEN}) -> ()')
    w.receive([*others, target])


def launch(w):
    if not w.can_nest():
        return
    output, token, one = private_buffer(w), w.new_name(), w.constant(1)
    segments = "operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0>"
    opening = f'{token} = "gpu.launch"({listed([one] * 6)}) <{{{segments}}}> ('
    closing = f") : ({listed(['index'] * 6)}) -> {_TOKEN}"
    with w.concurrently(), w.region(opening, closing=closing):
        w.line(f"^bb0({listed([w.new_name() + ': index' for _ in range(12)])}):")
        work(w, output)
        w.leave(1)
        w.line('"gpu.terminator"() : () -> ()')
    others = meanwhile(w)
    w.line(f'"gpu.wait"({token}) : ({_TOKEN}) -> ()')
    w.receive([*others, output])


def openmp_task(w):
    if not w.can_nest():
        return
    output, segments = private_buffer(w), f"operandSegmentSizes = array<i32: {listed([0] * 9)}>"
    with w.concurrently(), w.region(f'"omp.task"() <{{{segments}}}> (', closing=") : () -> ()"):
        work(w, output)
        w.leave(1)
        w.line('"omp.terminator"() : () -> ()')
    others = meanwhile(w)
    w.line('"omp.taskwait"() : () -> ()')
    w.receive([*others, output])


STATEMENTS = {
    "tensor": {task: 6, group: 1},
    "memref": {task: 6, group: 2, transfer: 1, copy_on_a_stream: 1, launch: 1, openmp_task: 1},
}
