"""Programs of about `n` ops, in the shapes that unrolled and whole-model code has."""

T, M, WIDE = "tensor<8xf32>", "memref<8xf32>", "tensor<4096xf32>"
DEALLOCATE = "buffer-deallocation-pipeline"


def program(
    first: str, body: list[str], result: str, others: str = "", passes: str = "bufferize"
) -> str:
    """`@main` takes `%t0` and `%u` of type `first`, and returns `result`, a value and its type."""
    return "\n".join(
        [
            f"// PASSES: {passes}\n// ARGS: _, _, 1.5, 3\n{others}",
            f"func.func @main(%t0: {first}, %u: {first}, %x: f32, %k: index)",
            f"    -> {result.partition(':')[2]} {{",
            *(f"%c{i} = arith.constant {i} : index" for i in range(8)),
            *body,
            f"return {result}\n}}\n",
        ]
    )


def repeat(count: int, template: str) -> list[str]:
    """`template` for each step, with its number for `@i`, the next for `@j`, modulo 8 for `@m`."""
    return [
        template.replace("@i", str(i)).replace("@j", str(i + 1)).replace("@m", str(i % 8))
        for i in range(max(count, 1))
    ]


def add(result: str, a: str, b: str, out: str, type_: str = T) -> str:
    return (
        f"{result} = linalg.add ins({a}, {b} : {type_}, {type_}) outs({out} : {type_}) -> {type_}"
    )


def insert_chain(n: int) -> str:
    """One tensor, updated element by element."""
    body = repeat(n, f"%t@j = tensor.insert %x into %t@i[%c@m] : {T}")
    return program(T, body, f"%t{len(body)} : {T}")


def slice_chain(n: int) -> str:
    """One tensor, updated tile by tile."""
    body = repeat(
        n // 3,
        f"""%s@i = tensor.extract_slice %t@i[@m00] [8] [1] : {WIDE} to {T}
        {add("%r@i", "%s@i", "%s@i", "%s@i")}
        %t@j = tensor.insert_slice %r@i into %t@i[@m00] [8] [1] : {T} into {WIDE}""",
    )
    return program(WIDE, body, f"%t{len(body)} : {WIDE}")


def deep_network(n: int) -> str:
    """Residual layers that all start from one empty tensor."""
    t = "tensor<4x4xf32>"
    body = repeat(
        n // 4,
        f"""%z@i = linalg.fill ins(%x : f32) outs(%e : {t}) -> {t}
        %m@i = linalg.matmul ins(%t@i, %u : {t}, {t}) outs(%z@i : {t}) -> {t}
        %a@i = linalg.min ins(%m@i, %u : {t}, {t}) outs(%e : {t}) -> {t}
        {add("%t@j", "%a@i", "%t@i", "%e", t)}""",
    )
    return program(t, [f"%e = tensor.empty() : {t}", *body], f"%t{len(body)} : {t}")


def _sum_of_elements(count: int, name: str) -> list[str]:
    step = f"%v@i = tensor.extract {name}[%k] : {T}\n%s@j = arith.addf %s@i, %v@i : f32"
    return ["%s0 = arith.negf %x : f32", *repeat(count, step)]


def all_live(n: int) -> str:
    """Many tensors that are all live at once."""
    made = repeat(n // 4, f"%e@i = tensor.empty() : {T}\n{add('%t@j', '%t@i', '%u', '%e@i')}")
    return program(T, made + _sum_of_elements(len(made), "%t@j"), f"%s{len(made)} : f32")


def readers_writers(n: int) -> str:
    """One tensor that many ops update, each from the original."""
    body = repeat(
        n // 4,
        f"""%w@i = tensor.insert %s@i into %t0[%c@m] : {T}
        %old@i = tensor.extract %t0[%c@m] : {T}
        %new@i = tensor.extract %w@i[%k] : {T}
        %s@j = arith.subf %new@i, %old@i : f32""",
    )
    return program(T, ["%s0 = arith.negf %x : f32", *body], f"%s{len(body)} : f32")


def for_sequence(n: int) -> str:
    """Loops in a row, each on the result of the last."""
    body = repeat(
        n // 4,
        f"""%t@j = scf.for %i = %c0 to %k step %c1 iter_args(%a = %t@i) -> {T} {{
          %v = tensor.extract %a[%k] : {T}
          %b = tensor.insert %v into %a[%i] : {T}
          scf.yield %b : {T} }}""",
    )
    return program(T, body, f"%t{len(body)} : {T}")


def if_sequence(n: int) -> str:
    """Conditionals in a row, each giving an update or a new tensor."""
    body = repeat(
        n // 7,
        f"""%p@i = arith.cmpi ult, %k, %c@m : index
        %t@j = scf.if %p@i -> {T} {{
          %a = tensor.insert %x into %t@i[%k] : {T}
          scf.yield %a : {T}
        }} else {{
          %e = tensor.empty() : {T}
          {add("%b", "%t@i", "%u", "%e")}
          scf.yield %b : {T} }}""",
    )
    return program(T, body, f"%t{len(body)} : {T}")


def loop_over(count: int, inside: list[str], yielded: list[str]) -> str:
    """One loop that carries `%a0` and so on, `count` filled tensors."""
    types = ", ".join([T] * count)
    body = [
        *repeat(count, f"%f@i = tensor.splat %x : {T}"),
        f"%r:{count} = scf.for %i = %c0 to %k step %c1",
        f"iter_args({', '.join(repeat(count, '%a@i = %f@i'))}) -> ({types}) {{",
        *inside,
        f"scf.yield {', '.join(yielded)} : {types} }}",
    ]
    return program(T, body, f"%r#{count - 1} : {T}")


def wide_loop(n: int) -> str:
    """One loop that carries many tensors."""
    inside = repeat(n // 2, add("%t@j", "%a@i", "%t@i", "%a@i"))
    return loop_over(len(inside), inside, repeat(len(inside), "%t@j"))


_UPDATER = f"""func.func private @f@i(%t: {T}, %x: f32, %k: index) -> {T} {{
    %v = tensor.extract %t[%k] : {T}
    %w = arith.addf %v, %x : f32
    %r = tensor.insert %w into %t[%k] : {T}"""
_CALL_TYPE = f"({T}, f32, index) -> {T}"


def call_chain(n: int) -> str:
    """Each function updates a tensor, and hands it to the next."""
    tail = f"\n%q = func.call @f@j(%r, %x, %k) : {_CALL_TYPE}\nreturn %q : {T} }}"
    chain = repeat(n // 6, _UPDATER + tail)
    chain.append(_UPDATER.replace("@i", str(len(chain))) + f"\nreturn %r : {T} }}")
    call = f"%t1 = func.call @f0(%t0, %x, %k) : {_CALL_TYPE}"
    return program(T, [call], f"%t1 : {T}", "\n".join(chain))


def sibling_calls(n: int) -> str:
    """One function calls many small ones."""
    callees = repeat(n // 6, f"{_UPDATER}\nreturn %r : {T} }}")
    body = repeat(n // 6, f"%t@j = func.call @f@i(%t@i, %x, %k) : {_CALL_TYPE}")
    return program(T, body, f"%t{len(body)} : {T}", "\n".join(callees))


def _on_buffers(body: list[str]) -> str:
    load = f"%r = memref.load %t{len(body)}[%k] : {M}"
    return program(M, [*body, load], "%r : f32", passes=DEALLOCATE)


def cf_diamonds(n: int) -> str:
    """Branches in a row, each passing on the last buffer or a new one."""
    return _on_buffers(
        repeat(
            n // 7,
            f"""%p@i = arith.cmpi ult, %k, %c@m : index
            cf.cond_br %p@i, ^old@i, ^new@i
            ^old@i: memref.store %x, %t@i[%k] : {M}
            cf.br ^both@i(%t@i : {M})
            ^new@i: %a@i = memref.alloc() : {M}
            memref.store %x, %a@i[%k] : {M}
            cf.br ^both@i(%a@i : {M})
            ^both@i(%t@j: {M}):""",
        )
    )


def select_chain(n: int) -> str:
    """Choices in a row, each between the last buffer and a new one."""
    return _on_buffers(
        repeat(
            n // 4,
            f"""%a@i = memref.alloc() : {M}
            memref.store %x, %a@i[%k] : {M}
            %p@i = arith.cmpi ult, %k, %c@m : index
            %t@j = arith.select %p@i, %t@i, %a@i : {M}""",
        )
    )


def while_allocs(n: int) -> str:
    """`scf.while` loops in a row, each with a temporary to hoist."""
    body = repeat(
        n // 8,
        f"""%r@i = scf.while (%i = %c0) : (index) -> index {{
          %more = arith.cmpi ult, %i, %k : index
          scf.condition(%more) %i : index
        }} do {{ ^body(%i: index):
          %a = memref.alloc() : {M}
          memref.copy %u, %a : {M} to {M}
          linalg.add ins(%a, %t0 : {M}, {M}) outs(%t0 : {M})
          %next = arith.addi %i, %c1 : index
          scf.yield %next : index }}""",
    )
    return program(M, body, "%r0 : index", passes="buffer-loop-hoisting")


SHAPES = [
    insert_chain, slice_chain, deep_network, all_live, readers_writers, for_sequence, if_sequence,
    wide_loop, call_chain, sibling_calls, cf_diamonds, select_chain, while_allocs,
]  # fmt: skip
