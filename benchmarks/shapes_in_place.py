"""Programs of about `n` ops that attack the in-place analysis."""

from benchmarks.shapes_typical import WIDE, T, add, loop_over, program, repeat


def slices_of_slices(n: int) -> str:
    """A long chain of views, each of which is also written."""
    body = repeat(
        n // 4,
        f"""%t@j = tensor.extract_slice %t@i[0] [8] [1] : {T} to {T}
        %w@i = tensor.insert %s@i into %t@j[%k] : {T}
        %v@i = tensor.extract %w@i[%c@m] : {T}
        %s@j = arith.addf %s@i, %v@i : f32""",
    )
    return program(T, ["%s0 = arith.negf %x : f32", *body], f"%s{len(body)} : f32")


def many_pending_reads(n: int) -> str:
    """Many writes to one tensor, while many reads of another part of it are still to come."""
    writes = repeat(n // 3, f"%t@j = tensor.insert %x into %t@i[%c@m] : {WIDE}")
    reads = repeat(
        n // 3, f"%v@i = tensor.extract %far[%k] : {T}\n%s@j = arith.addf %s@i, %v@i : f32"
    )
    far = f"%far = tensor.extract_slice %t0[100] [8] [1] : {WIDE} to {T}"
    last = f"%r = tensor.insert %s{len(reads)} into %t{len(writes)}[%k] : {WIDE}"
    return program(WIDE, [far, "%s0 = arith.negf %x : f32", *writes, *reads, last], f"%r : {WIDE}")


def rotating_loop(n: int) -> str:
    """A loop hands each of many tensors to its neighbour, and writes only the first."""
    others = repeat(n, "%a@j")
    write = f"%w = tensor.insert %x into %a0[%i] : {T}"
    return loop_over(len(others) + 1, [write], [*others, "%w"])


def tensor_diamonds(n: int) -> str:
    """Branches in a row, each updating the last tensor on one side and reading it on the other."""
    body = repeat(
        n // 7,
        f"""%p@i = arith.cmpi ult, %k, %c@m : index
        cf.cond_br %p@i, ^a@i, ^b@i
        ^a@i: %w@i = tensor.insert %x into %t@i[%k] : {T}
        cf.br ^both@i(%w@i : {T})
        ^b@i: %e@i = tensor.empty() : {T}
        {add("%n@i", "%t@i", "%u", "%e@i")}
        cf.br ^both@i(%n@i : {T})
        ^both@i(%t@j: {T}):""",
    )
    return program(T, body, f"%t{len(body)} : {T}")


def wide_switch(n: int) -> str:
    """Each of many cases updates the same tensor."""
    cases = repeat(
        n // 2, f"case @i {{ %w = tensor.insert %x into %t0[%c@m] : {T}\nscf.yield %w : {T} }}"
    )
    body = [f"%r = scf.index_switch %k -> {T}", *cases, f"default {{ scf.yield %t0 : {T} }}"]
    return program(T, body, f"%r : {T}")


def recursive_ring(n: int) -> str:
    """Many functions that call each other in a ring, of which only the last writes."""
    count, type_ = max(n // 3, 1), f"({T}, f32, index) -> {T}"
    head = f"func.func private @f@i(%t: {T}, %x: f32, %k: index) -> {T} {{"
    ring = repeat(count, f"{head}\n%r = func.call @f@j(%t, %x, %k) : {type_}\nreturn %r : {T} }}")
    last = f"""{head.replace("@i", str(count))}
        %one = arith.constant 1 : index
        %done = arith.cmpi ult, %k, %one : index
        %r = scf.if %done -> {T} {{ scf.yield %t : {T} }} else {{
          %w = tensor.insert %x into %t[%k] : {T}
          %less = arith.subi %k, %one : index
          %q = func.call @f0(%w, %x, %less) : {type_}
          scf.yield %q : {T} }}
        return %r : {T} }}"""
    call = f"%r = func.call @f0(%t0, %x, %k) : {type_}"
    return program(T, [call], f"%r : {T}", "\n".join([*ring, last]))


def wide_concat(n: int) -> str:
    """One concatenation of many computed pieces."""
    pieces = repeat(n // 2, f"%e@i = tensor.empty() : {T}\n{add('%t@j', '%t@i', '%u', '%e@i')}")
    whole, count = f"tensor<{8 * len(pieces)}xf32>", len(pieces)
    names, types = ", ".join(repeat(count, "%t@j")), ", ".join([T] * count)
    join = f"%r = tensor.concat dim(0) {names} : ({types}) -> {whole}"
    return program(T, [*pieces, join], f"%r : {whole}")


def many_results(n: int) -> str:
    """One function returns many tensors."""
    made = repeat(n // 2, f"%e@i = tensor.empty() : {T}\n{add('%t@j', '%t@i', '%u', '%e@i')}")
    names, types = ", ".join(repeat(len(made), "%t@j")), ", ".join([T] * len(made))
    return program(T, made, f"{names} : {types}").replace(f"->  {types} {{", f"-> ({types}) {{")
