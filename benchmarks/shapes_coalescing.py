"""Programs of about `n` ops that attack the removal of copies and the rings of loop state."""

T = "tensor<4xf32>"
LOOP = "scf.for %i = %c0 to %n step %c1"


def _case(body: list[str], result: str, type_: str = T) -> str:
    return "\n".join(
        [
            "// ARGS: _, 3, true",
            f"func.func @main(%t: {T}, %n: index, %c: i1) -> {type_} {{",
            "%c0 = arith.constant 0 : index",
            "%c1 = arith.constant 1 : index",
            "%zero = arith.constant 0.0 : f32",
            f"%e = tensor.empty() : {T}",
            *body,
            f"return {result} : {type_}",
            "}\n",
        ]
    )


def _difference(result: str, a: str, b: str = "%t") -> str:
    return f"{result} = linalg.sub ins({a}, {b} : {T}, {T}) outs(%e : {T}) -> {T}"


def _stencil(result: str, state: str) -> list[str]:
    """A step that cannot be made in place."""
    return [
        f"{result} = tensor.generate {{",
        "^bb0(%at: index):",
        f"%first = tensor.extract {state}[%c0] : {T}",
        f"%here = tensor.extract {state}[%at] : {T}",
        "%next = arith.subf %first, %here : f32",
        "tensor.yield %next : f32",
        f"}} : {T}",
    ]


def long_concatenation(n: int) -> str:
    """Every part of one concatenation is made before the first is copied, each from the last."""
    body = [_difference("%p0", "%t")] + [_difference(f"%p{i}", f"%p{i - 1}") for i in range(1, n)]
    parts, whole = ", ".join(f"%p{i}" for i in range(n)), f"tensor<{4 * n}xf32>"
    body += [f"%r = tensor.concat dim(0) {parts} : ({', '.join([T] * n)}) -> {whole}"]
    return _case(body, "%r", whole)


def nested_pads(n: int) -> str:
    """Each pad goes into the next, so that slices nest as deep as the program is long."""
    body, count = [_difference("%p0", "%t")], max(1, n // 2)
    for i in range(count):
        body += [
            f"%p{i + 1} = tensor.pad %p{i} low[1] high[0] {{",
            "^bb0(%at: index):",
            "tensor.yield %zero : f32",
            f"}} : tensor<{4 + i}xf32> to tensor<{5 + i}xf32>",
        ]
    return _case(body, f"%p{count}", f"tensor<{4 + count}xf32>")


def chain_into_slice(n: int) -> str:
    """A long elementwise chain ends in a slice of a buffer that exists from the start."""
    big = "tensor<8xf32>"
    body = [f"%big = tensor.splat %zero : {big}", _difference("%p0", "%t")]
    body += [_difference(f"%p{i + 1}", f"%p{i}") for i in range(n)]
    body += [f"%r = tensor.insert_slice %p{n} into %big[2] [4] [1] : {T} into {big}"]
    return _case(body, "%r", big)


def wide_swapping_loop(n: int) -> str:
    """One loop with many states, each of which needs two buffers."""
    each = range(max(1, n // 7))
    types, starts = ", ".join(T for _ in each), ", ".join(f"%a{i} = %s{i}" for i in each)
    body = [_difference(f"%s{i}", "%t") for i in each]
    body += [f"%r:{len(each)} = {LOOP} iter_args({starts}) -> ({types}) {{"]
    body += [line for i in each for line in _stencil(f"%b{i}", f"%a{i}")]
    body += [f"scf.yield {', '.join(f'%b{i}' for i in each)} : {types}", "}"]
    body += [_difference("%d0", "%t")] + [
        _difference(f"%d{i + 1}", f"%d{i}", f"%r#{i}") for i in each
    ]
    return _case(body, f"%d{len(each)}")


def swapping_loops_in_a_row(n: int) -> str:
    """Each loop takes over both buffers of the one before."""
    body, count = [_difference("%s0", "%t")], max(1, n // 7)
    for i in range(count):
        body += [f"%s{i + 1} = {LOOP} iter_args(%a = %s{i}) -> ({T}) {{", *_stencil("%b", "%a")]
        body += [f"scf.yield %b : {T}", "}"]
    return _case(body, f"%s{count}")


def branches_in_a_loop(n: int) -> str:
    """A loop's one state passes many branches, each of which may replace it."""
    count = max(1, n // 8)
    body = [_difference("%s", "%t"), f"%r = {LOOP} iter_args(%a0 = %s) -> ({T}) {{"]
    for i in range(count):
        body += [f"%a{i + 1} = scf.if %c -> ({T}) {{", *_stencil("%b", f"%a{i}")]
        body += [f"scf.yield %b : {T}", "} else {", f"scf.yield %a{i} : {T}", "}"]
    return _case([*body, f"scf.yield %a{count} : {T}", "}"], "%r")


def many_copies_of_one_source(n: int) -> str:
    """One value goes into each row of a result."""
    count = max(1, n)
    big = f"tensor<{count}x4xf32>"
    body = [f"%b0 = tensor.splat %zero : {big}", _difference("%p", "%t")]
    for i in range(count):
        part = f"[{i}, 0] [1, 4] [1, 1]"
        body += [f"%b{i + 1} = tensor.insert_slice %p into %b{i}{part} : {T} into {big}"]
    return _case(body, f"%b{count}", big)


def states_from_one_start(n: int) -> str:
    """All the states of a wide loop start as one tensor."""
    each = range(max(1, n // 2))
    types, starts = ", ".join(T for _ in each), ", ".join(f"%a{i} = %s" for i in each)
    body = [_difference("%s", "%t"), f"%r:{len(each)} = {LOOP} iter_args({starts}) -> ({types}) {{"]
    body += [_difference(f"%b{i}", f"%a{i}") for i in each]
    body += [
        f"scf.yield {', '.join(f'%b{i}' for i in each)} : {types}",
        "}",
        _difference("%d0", "%t"),
    ]
    body += [_difference(f"%d{i + 1}", f"%d{i}", f"%r#{i}") for i in each]
    return _case(body, f"%d{len(each)}")
