"""Programs of about `n` ops that attack hoisting, stack promotion and the clean-up."""

M = "memref<4xf32>"
LOOP = "scf.for %i = %c0 to %n step %c1"


def _case(passes: str, body: list[str], others: list[str] | None = None) -> str:
    return "\n".join(
        [
            f"// PASSES: {passes}",
            "// ARGS: _, 2, true",
            *(others or []),
            f"func.func @main(%m: {M}, %n: index, %c: i1) {{",
            "%c0 = arith.constant 0 : index",
            "%c1 = arith.constant 1 : index",
            *body,
            "return",
            "}\n",
        ]
    )


def _temporary(name: str) -> list[str]:
    return [
        f"{name} = memref.alloc() : {M}",
        f"memref.copy %m, {name} : {M} to {M}",
        f"linalg.add ins({name}, {name} : {M}, {M}) outs(%m : {M})",
    ]


def select_chain_in_loop(n: int) -> str:
    """Each allocation of one loop may become each later value of a long chain of selects."""
    body = [f"{LOOP} {{", *_temporary("%s0")]
    for i in range(1, n // 4):
        body += [*_temporary(f"%t{i}"), f"%s{i} = arith.select %c, %s{i - 1}, %t{i} : {M}"]
    return _case("buffer-loop-hoisting", [*body, "}"])


def size_chain_in_loop(n: int) -> str:
    """Each allocation's size is one step further along a chain that must leave the loop too."""
    body = [f"{LOOP} {{", "%k0 = arith.addi %n, %c1 : index"]
    for i in range(1, n // 2):
        body += [
            f"%k{i} = arith.maxsi %k{i - 1}, %c1 : index",
            f"%t{i} = memref.alloc(%k{i}) : memref<?xf32>",
        ]
    return _case("buffer-loop-hoisting", [*body, "}"])


def cycles_in_a_row(n: int) -> str:
    """Loops of branches, each of which leads straight into the next."""
    body = ["cf.br ^b0(%c0 : index)"]
    for i in range(count := n // 6):
        body += [
            f"^b{i}(%i{i}: index):",
            *_temporary(f"%t{i}"),
            f"%j{i} = arith.addi %i{i}, %c1 : index",
            f"%p{i} = arith.cmpi slt, %j{i}, %n : index",
            f"cf.cond_br %p{i}, ^b{i}(%j{i} : index), ^b{i + 1}(%c0 : index)",
        ]
    return _case("buffer-loop-hoisting", [*body, f"^b{count}(%last: index):"])


def ladder_of_exits(n: int) -> str:
    """Each rung of a ladder of branches hands its own buffer to one exit."""
    body = ["cf.br ^b0"]
    for i in range(count := n // 4):
        body += [f"^b{i}:", *_temporary(f"%t{i}"), f"cf.cond_br %c, ^b{i + 1}, ^end(%t{i} : {M})"]
    end = [f"^b{count}:", f"cf.br ^end(%m : {M})", f"^end(%r: {M}):"]
    return _case("buffer-hoisting", body + end)


def lent_down_a_call_chain(n: int) -> str:
    """Each function lends a small temporary of its loop to the next."""
    functions = [f"func.func private @f0(%m: {M}) {{ return }}"]
    for i in range(1, count := n // 8):
        functions += [
            f"func.func private @f{i}(%m: {M}) {{",
            "affine.for %i = 0 to 1 {",
            *_temporary("%t"),
            f"func.call @f{i - 1}(%t) : ({M}) -> ()",
            "}\nreturn\n}",
        ]
    call = f"func.call @f{count - 1}(%m) : ({M}) -> ()"
    return _case("promote-buffers-to-stack", [call], functions)


def buffers_never_read(n: int) -> str:
    """One buffer has many writers, and many readers that turn out to be dead one by one."""
    count = n // 4
    body = [f"%t{i} = memref.alloc() : {M}" for i in range(count)] + _temporary("%hub")[:1]
    for i in range(count):
        body += [f"memref.copy %m, %hub : {M} to {M}", f"memref.copy %hub, %t{i} : {M} to {M}"]
    body += [f"memref.copy %t{i}, %t{i + 1} : {M} to {M}" for i in range(count - 1)]
    return _case("bufferize", body)


def wide_idle_loop(n: int) -> str:
    """One loop carries many values and changes none."""
    each = range(n // 2)
    types = ", ".join("index" for _ in each)
    return _case(
        "bufferize",
        [
            *(f"%k{i} = arith.constant 1 : index" for i in each),
            f"%r:{len(each)} = {LOOP} iter_args({', '.join(f'%a{i} = %k{i}' for i in each)})",
            f"-> ({types}) {{",
            *(f"%v{i} = memref.load %m[%a{i}] : {M}" for i in each),
            f"scf.yield {', '.join(f'%a{i}' for i in each)} : {types}",
            "}",
        ],
    )
