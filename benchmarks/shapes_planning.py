"""Programs of about `n` ops that attack the planner and the reuse of dead buffers."""

from collections.abc import Iterable, Iterator
from random import Random

_PLAN = "plan-buffers"


def _program(passes: str, body: Iterable[str]) -> str:
    return "\n".join(
        [
            f"// PASSES: {passes}",
            "// ARGS: 1.5, 3, _",
            "func.func @main(%x: f32, %n: index, %out: memref<f32>) {",
            "%c0 = arith.constant 0 : index",
            "%c1 = arith.constant 1 : index",
            *body,
            "return",
            "}\n",
        ]
    )


def _make(i: int, length: int | str, size: str = "") -> str:
    return (
        f"%b{i} = memref.alloc({size}) {{alignment = 64}} : memref<{length}xf32>\n"
        f"memref.store %x, %b{i}[%c0] : memref<{length}xf32>"
    )


def _use(i: int, length: int | str) -> str:
    return (
        f"%v{i} = memref.load %b{i}[%c0] : memref<{length}xf32>\n"
        f"memref.store %v{i}, %out[] : memref<f32>"
    )


def _churn(count: int, window: int, dynamic: bool = False) -> Iterator[str]:
    """Buffers of many sizes. Once `window` are live, a random one dies for each new one."""
    rng, live = Random(0), list[tuple[int, int | str]]()
    for i in range(count):
        if dynamic:
            live.append((i, "?"))
            yield f"%k{i} = arith.constant {rng.randrange(64)} : index"
            yield f"%n{i} = arith.addi %n, %k{i} : index"
        else:
            live.append((i, 16 * rng.randrange(1, 200)))
        yield _make(*live[-1], f"%n{i}" * dynamic)
        if len(live) > window:
            dead = rng.randrange(len(live))
            live[dead], live[-1] = live[-1], live[dead]
            yield _use(*live.pop())
    yield from (_use(*buffer) for buffer in live)


def arena_all_live(n: int) -> str:
    """Every buffer is live together with every other."""
    return _program(_PLAN, _churn(n // 4 + 1, n))


def arena_few_live(n: int) -> str:
    """Eight buffers are live at a time, in sizes that no first plan packs well."""
    return _program(_PLAN, _churn(n // 4 + 1, 8))


def arena_fragmented(n: int) -> str:
    """Half of the buffers are live at a time, and they die in random order."""
    return _program(_PLAN, _churn(n // 4 + 1, n // 8))


def arena_hard_to_pack(n: int) -> str:
    """A hundred buffers are live at a time, so that the packer's search spends all its work."""
    return _program(_PLAN, _churn(n // 4 + 1, 100))


def arena_dynamic(n: int) -> str:
    """Many live buffers, whose offsets the program must compute."""
    return _program(_PLAN, _churn(n // 6 + 1, n // 12, dynamic=True))


def arena_parallel_loops(n: int) -> str:
    """Many parallel loops, each with a buffer for each iteration."""
    loops = (f"scf.forall (%i{i}) in (4) {{\n{_make(i, 8)}\n}}" for i in range(n // 4 + 1))
    return _program(_PLAN, loops)


def reuse_fragmented(n: int) -> str:
    """Dead buffers of many sizes compete for each new one, over long spans of the program."""
    return _program("bufferize", _churn(n // 4 + 1, n // 8))


def reuse_dynamic(n: int) -> str:
    """Dead buffers whose sizes are equal only in part."""
    return _program("bufferize", _churn(n // 6 + 1, 8, dynamic=True))


def reuse_in_one_loop(n: int) -> str:
    """One loop holds all the buffers."""
    body = ["scf.for %i = %c0 to %n step %c1 {", *_churn(n // 4 + 1, 8), "}"]
    return _program("bufferize", body)


def _call_chain(passes: str, n: int, length: int | str, size: str = "") -> str:
    signature = "(%x: f32, %n: index, %out: memref<f32>)"
    lines: list[str] = []
    call = ""
    for i in range(n // 8 + 1):
        lines += [f"func.func private @f{i}{signature} {{", "%c0 = arith.constant 0 : index"]
        lines += [_make(i, length, size), call, _use(i, length), "return", "}"]
        call = f"func.call @f{i}(%x, %n, %out) : (f32, index, memref<f32>) -> ()"
    return _program(passes, [call]) + "\n".join(lines)


def arena_call_chain(n: int) -> str:
    """Each function holds a buffer while it calls the next, and a limit sums them all."""
    return _call_chain("bufferize{arena=true max-bytes=1000000000}", n, 8)


def arena_dynamic_call_chain(n: int) -> str:
    """The size of each function's scratch follows from that of all below it."""
    return _call_chain("bufferize{arena=true}", n, "?", "%n")


def arena_cut_often(n: int) -> str:
    """Buffers outside the arena are live wherever it is not full, so it is cut again and again."""
    body: list[str] = []
    for i, line in enumerate(_churn(n // 6 + 1, 8)):
        body.append(line)
        if i % 4 == 0:
            body.append(f"%s{i} = memref.alloc() {{pinned}} : memref<256xf32>")
            body.append(f"memref.store %x, %s{i}[%c0] : memref<256xf32>")
            body.append(f"%w{i} = memref.load %s{i}[%c0] : memref<256xf32>")
            body.append(f"memref.store %w{i}, %out[] : memref<f32>")
    return _program("bufferize{arena=true}", body)


def arena_sizes_from_memory(n: int) -> str:
    """Each pair of buffers has a size that is known only when it is loaded."""
    body = ["%table = memref.alloca() : memref<index>", "memref.store %n, %table[] : memref<index>"]
    count = n // 9 + 1
    for i in range(0, 2 * count, 2):
        body.append(f"%n{i} = memref.load %table[] : memref<index>")
        body += [_make(i, "?", f"%n{i}"), _make(i + 1, "?", f"%n{i}")]
    return _program("bufferize{arena=true}", [*body, *(_use(i, "?") for i in range(2 * count))])


def callees_that_choose(n: int) -> str:
    """Many callees in loops may return a new buffer, which rises into an arena argument."""
    type_, body, callees = "memref<f32>", ["%ok = arith.cmpi ne, %n, %c0 : index"], list[str]()
    for i in range(n // 10 + 1):
        callees += [
            f"func.func private @f{i}(%old: {type_}, %x: f32, %ok: i1) -> {type_} {{",
            f"%new = memref.alloc() : {type_}",
            f"memref.store %x, %new[] : {type_}",
            f"%next = arith.select %ok, %new, %old : {type_}",
            f"return %next : {type_} }}",
        ]
        body += [
            f"%r{i} = scf.for %i = %c0 to %n step %c1 iter_args(%s = %out) -> {type_} {{",
            f"%t = func.call @f{i}(%s, %x, %ok) : ({type_}, f32, i1) -> {type_}",
            f"scf.yield %t : {type_} }}",
            f"%v{i} = memref.load %r{i}[] : {type_}",
            f"memref.store %v{i}, %out[] : {type_}",
        ]
    return _program("bufferize{arena=true arena-mode=arg}", body) + "\n".join(callees)
