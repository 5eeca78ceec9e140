"""Programs that attack the search for units of work, and the analyses that a match repeats."""

T = "tensor<4xf32>"
M = "memref<4xf32>"
_CONSTANTS = ["%c0 = arith.constant 0 : index", "%c1 = arith.constant 1 : index"]


def _main(passes: str, body: list[str], others: list[str] | None = None) -> str:
    head = f"func.func @main(%m: {M}, %n: index, %c: i1) {{"
    lines = [f"// PASSES: {passes}", "// ARGS: _, 2, true", *(others or []), head, *_CONSTANTS]
    return "\n".join([*lines, *body, "return", "}\n"])


def separate_functions(n: int) -> str:
    """Each function is a unit of its own, and adds a constant of the same type to the module."""
    functions = [
        f"func.func @f{i}(%t: {T}) -> {T} {{\n"
        f"%k = arith.constant dense<[{i}.0, 1.0, 2.0, 3.0]> : {T}\n"
        f"%a = arith.addf %t, %k : {T}\n"
        f"%b = arith.mulf %a, %a : {T}\n"
        f"return %b : {T}\n}}"
        for i in range(n // 4)
    ]
    return _main("bufferize", [], functions)


def loops_that_call_one_chain(n: int) -> str:
    """Each loop is a unit of hoisting, and needs the summary of a long chain of callees."""
    count = max(n // 6, 1)
    callees = [f"func.func private @f{count}(%m: {M}) {{ return }}"]
    callees += [
        f"func.func private @f{i}(%m: {M}) {{\nfunc.call @f{i + 1}(%m) : ({M}) -> ()\nreturn\n}}"
        for i in range(count)
    ]
    loop = [
        "scf.for %i = %c0 to %n step %c1 {",
        f"%t = memref.alloc() : {M}",
        f"func.call @f0(%t) : ({M}) -> ()",
        "}",
    ]
    return _main("buffer-loop-hoisting", loop * count, callees)


def chain_of_tasks(n: int) -> str:
    """Each task waits for the one before, so all their buffers are in use until the one await."""
    body = ["%token0 = async.execute { async.yield }"]
    count = max(n // 5, 1)
    for i in range(1, count + 1):
        body += [
            f"%t{i} = memref.alloc() : {M}",
            f"memref.copy %m, %t{i} : {M} to {M}",
            f"%token{i} = async.execute [%token{i - 1}] {{",
            f"linalg.exp ins(%t{i} : {M}) outs(%t{i} : {M})",
            f"linalg.add ins(%t{i}, %t{i} : {M}, {M}) outs(%out : {M})",
            "async.yield }",
        ]
    end = [f"async.await %token{count} : !async.token", f"memref.copy %out, %m : {M} to {M}"]
    return _main("bufferize", [f"%out = memref.alloc() : {M}", *body, *end])


def loops_that_choose(n: int) -> str:
    """Each loop keeps its old state or takes a new one, and starts from the result before it."""
    body = [f"%s0 = memref.alloc() : {M}", f"memref.copy %m, %s0 : {M} to {M}"]
    count = max(n // 6, 1)
    for i in range(count):
        body += [
            f"%s{i + 1} = scf.for %i = %c0 to %n step %c1 iter_args(%old = %s{i}) -> {M} {{",
            f"%new = memref.alloc() : {M}",
            f"linalg.exp ins(%old : {M}) outs(%new : {M})",
            f"%next = arith.select %c, %new, %old : {M}",
            f"scf.yield %next : {M} }}",
        ]
    return _main("bufferize", [*body, f"memref.copy %s{count}, %m : {M} to {M}"])
