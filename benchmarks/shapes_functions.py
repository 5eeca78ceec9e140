"""Programs of about `n` ops that attack out-parameters, dropped results and elevation."""

from collections.abc import Iterable

M, D = "memref<4xi32>", "memref<?xi32>"
OUT_PARAMS = "buffer-results-to-out-params{hoist-static-allocs=true hoist-dynamic-allocs=true}"
ELEVATE = "elevate-allocs-to-globals"
DROP = "drop-equivalent-buffer-results"


def _function(head: str, body: Iterable[str]) -> str:
    return "\n".join([f"func.func {head} {{", *(f"  {line}" for line in body), "}"])


def _case(passes: str, body: Iterable[str], *functions: str) -> str:
    """`body` has `%x`, `%k` and `%n` to work with, and defines `%r`."""
    main = _function("@main(%x: i32, %k: index, %n: index) -> i32", [*body, "return %r : i32"])
    return "\n".join([f"// PASSES: {passes}", "// ARGS: 7, 1, 4", main, *functions]) + "\n"


def _filled(name: str) -> list[str]:
    return [f"{name} = memref.alloc() : {M}", f"memref.store %x, {name}[%k] : {M}"]


def _maker(index: int) -> str:
    head = f"private @f{index}(%x: i32, %k: index) -> {M}"
    return _function(head, [*_filled("%m"), f"return %m : {M}"])


def _make(name: str, index: int) -> str:
    return f"{name} = func.call @f{index}(%x, %k) : (i32, index) -> {M}"


def _consume(name: str, result: str = "%r", type_: str = M) -> list[str]:
    return [f"{result} = memref.load {name}[%k] : {type_}", f"memref.dealloc {name} : {type_}"]


def _relay_chain(passes: str, n: int) -> str:
    relays = [
        _function(
            f"private @f{i}(%x: i32, %k: index) -> {M}",
            [*_filled("%t"), _make("%m", i + 1), *_consume("%t"), f"return %m : {M}"],
        )
        for i in range(n // 7)
    ]
    return _case(passes, [_make("%m", 0), *_consume("%m")], *relays, _maker(len(relays)))


def result_rises_through_calls(n: int) -> str:
    """A long chain of functions, each returning the buffer that the next one made."""
    return _relay_chain(OUT_PARAMS, n)


def global_rises_through_calls(n: int) -> str:
    """The same chain for elevation, with a scratch buffer live across each call."""
    return _relay_chain(ELEVATE, n)


def size_passes_through_calls(n: int) -> str:
    """A long chain of functions, each copying a buffer of dynamic size for the next one."""
    body = [
        "%c0 = arith.constant 0 : index",
        f"%n = memref.dim %m, %c0 : {D}",
        f"%t = memref.alloc(%n) : {D}",
        f"memref.copy %m, %t : {D} to {D}",
    ]
    count = n // 8
    functions = [
        _function(
            f"private @f{i}(%m: {D}) -> {D}",
            [
                *body,
                f"%u = func.call @f{i + 1}(%t) : ({D}) -> {D}",
                f"memref.dealloc %t : {D}",
                f"return %u : {D}",
            ],
        )
        for i in range(count)
    ]
    last = _function(f"private @f{count}(%m: {D}) -> {D}", [*body, f"return %t : {D}"])
    main = [
        f"%m = memref.alloc(%n) : {D}",
        f"memref.store %x, %m[%k] : {D}",
        f"%u = func.call @f0(%m) : ({D}) -> {D}",
        f"memref.dealloc %m : {D}",
        *_consume("%u", type_=D),
    ]
    return _case(OUT_PARAMS, main, *functions, last)


def _many_results_held(passes: str, n: int) -> str:
    each = range(n // 7 + 1)
    body = [_make(f"%m{i}", i) for i in each]
    body += [line for i in each for line in _consume(f"%m{i}", f"%r{i or ''}")]
    return _case(passes, body, *map(_maker, each))


def many_out_parameters_live(n: int) -> str:
    """Many functions, whose results are all live at once."""
    return _many_results_held(OUT_PARAMS, n)


def many_globals_live(n: int) -> str:
    """The same for elevation: each call must be checked against each buffer that is held."""
    return _many_results_held(ELEVATE, n)


def _argument_handed_back(passes: str, n: int) -> str:
    count = n // 2 + 1
    body = _filled("%m0")
    for i in range(count):
        body += [
            f"%m{i + 1} = func.call @same(%m{i}) : ({M}) -> {M}",
            f"memref.store %x, %m{i + 1}[%k] : {M}",
        ]
    same = _function(f"private @same(%m: {M}) -> {M}", [f"return %m : {M}"])
    return _case(passes, [*body, *_consume(f"%m{count}")], same)


def argument_copied_out_often(n: int) -> str:
    """One buffer goes through many calls that return it, and is freed by its last name."""
    return _argument_handed_back(OUT_PARAMS, n)


def argument_dropped_often(n: int) -> str:
    """The same calls lose their results."""
    return _argument_handed_back(DROP, n)


def _many_returns(passes: str, n: int) -> str:
    each, exits = range(n // 8 + 1), list[str]()
    for i in each:
        exits += [f"cf.cond_br %c, ^exit{i}, ^next{i}", f"^exit{i}:", *_filled(f"%m{i}")]
        exits += [f"return %m{i} : {M}", f"^next{i}:"]
    callee = _function(
        f"private @f0(%x: i32, %k: index) -> {M}",
        ["%c = arith.cmpi eq, %k, %k : index", *exits, *_filled("%m"), f"return %m : {M}"],
    )
    body = [x for i in each for x in (_make(f"%m{i}", 0), *_consume(f"%m{i}", f"%r{i or ''}"))]
    return _case(passes, body, callee)


def many_returns_to_hoist(n: int) -> str:
    """A function with many calls and many returns, each of an allocation of its own."""
    return _many_returns(OUT_PARAMS, n)


def many_returns_to_elevate(n: int) -> str:
    """The same for elevation: each free may get each allocation."""
    return _many_returns(ELEVATE, n)


def wide_results(n: int) -> str:
    """One function returns many buffers, and another hands them all on."""
    names = [f"%m{i}" for i in range(n // 4 + 1)]
    values, types = ", ".join(names), ", ".join([M] * len(names))
    head, end = f"(%x: i32, %k: index) -> ({types})", f"return {values} : {types}"

    def call(callee: str) -> str:
        return f"{values} = func.call @{callee}(%x, %k) : (i32, index) -> ({types})"

    inner = _function(f"private @inner{head}", [*(x for m in names for x in _filled(m)), end])
    outer = _function(f"private @outer{head}", [call("inner"), end])
    body = [line for i, name in enumerate(names) for line in _consume(name, f"%r{i or ''}")]
    return _case(f"{OUT_PARAMS},{ELEVATE}", [call("outer"), *body], inner, outer)


def frees_tied_in_a_chain(n: int) -> str:
    """Each free may get any of the allocations before it, through a chain of choices."""
    count = n // 6 + 1
    body = ["%c = arith.cmpi eq, %k, %n : index", *_filled("%keep0")]
    for i in range(count):
        body += [
            *_filled(f"%m{i}"),
            f"%keep{i + 1} = arith.select %c, %keep{i}, %m{i} : {M}",
            f"%drop{i} = arith.select %c, %m{i}, %keep{i} : {M}",
            *_consume(f"%drop{i}", f"%r{i}"),
        ]
    return _case(ELEVATE, [*body, *_consume(f"%keep{count}")])


def ring_of_recursive_functions(n: int) -> str:
    """Many functions in one cycle of calls, each with a scratch buffer and a returned argument."""
    count, signature = n // 12 + 1, f"({M}, i32, index, i1) -> {M}"
    functions = [
        _function(
            f"private @f{i}(%m: {M}, %x: i32, %k: index, %c: i1) -> {M}",
            [
                *_filled("%t"),
                *_consume("%t"),
                f"%u = scf.if %c -> {M} {{",
                f"%v = func.call @f{(i + 1) % count}(%m, %x, %k, %c) : {signature}",
                f"scf.yield %v : {M}",
                "} else {",
                f"scf.yield %m : {M}",
                "}",
                f"return %u : {M}",
            ],
        )
        for i in range(count)
    ]
    body = [
        *_filled("%m"),
        "%c = arith.cmpi eq, %k, %n : index",
        f"%u = func.call @f0(%m, %x, %k, %c) : {signature}",
        *_consume("%u"),
    ]
    return _case(f"{ELEVATE},{DROP}", body, *functions)
