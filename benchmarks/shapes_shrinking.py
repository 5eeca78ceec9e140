"""Programs of about `n` ops that attack `shrink-temporaries`."""

ROW, WIDE, WEIGHT = "tensor<64x8xf32>", "tensor<64x64xf32>", "tensor<8x64xf32>"


def _case(body: list[str], result: str, result_type: str) -> str:
    return "\n".join(
        [
            "// PASSES: shrink-temporaries,bufferize",
            f"func.func @main(%x0: {ROW}, %w: {WEIGHT}, %v: {WIDE}) -> {result_type} {{",
            "%zero = arith.constant 0.0 : f32",
            f"%row = tensor.empty() : {ROW}",
            f"%wide = tensor.empty() : {WIDE}",
            f"%zero_row = linalg.fill ins(%zero : f32) outs(%row : {ROW}) -> {ROW}",
            f"%zeros = linalg.fill ins(%zero : f32) outs(%wide : {WIDE}) -> {WIDE}",
            *body,
            f"return {result} : {result_type}",
            "}\n",
        ]
    )


def _widen(name: str, source: str) -> str:
    operands = f"ins({source}, %w : {ROW}, {WEIGHT}) outs(%zeros : {WIDE})"
    return f"{name} = linalg.matmul {operands} -> {WIDE}"


def _add(name: str, left: str, right: str) -> str:
    return (
        f"{name} = linalg.add ins({left}, {right} : {WIDE}, {WIDE}) outs(%wide : {WIDE}) -> {WIDE}"
    )


def equal_peaks(n: int) -> str:
    """Each layer sets the peak, and all start from the same fills."""
    body: list[str] = []
    for i in range(n // 3):
        body += [
            _widen(f"%h{i}", f"%x{i}"),
            f"%a{i} = linalg.tanh ins(%h{i} : {WIDE}) outs(%wide : {WIDE}) -> {WIDE}",
            f"%x{i + 1} = linalg.matmul ins(%a{i}, %x0 : {WIDE}, {ROW}) "
            f"outs(%zero_row : {ROW}) -> {ROW}",
        ]
    return _case(body, f"%x{n // 3}", ROW)


def one_elementwise_chain(n: int) -> str:
    """All of it could fuse into one op, whose body would be copied once for each link."""
    body = [_widen("%a0", "%x0"), *(_add(f"%a{i + 1}", f"%a{i}", "%v") for i in range(n))]
    body.append(
        f"%y = linalg.matmul ins(%a{n}, %x0 : {WIDE}, {ROW}) outs(%zero_row : {ROW}) -> {ROW}"
    )
    return _case(body, "%y", ROW)


def all_made_before_any_is_used(n: int) -> str:
    """Half the program is live at once, until it is reordered."""
    count = n // 2
    body = [_widen(f"%h{i}", "%x0") for i in range(count)]
    body.append(_add("%s0", "%h0", "%v"))
    body += [_add(f"%s{i}", f"%s{i - 1}", f"%h{i}") for i in range(1, count)]
    return _case(body, f"%s{count - 1}", WIDE)


def forward_and_backward(n: int) -> str:
    """Each activation is needed again on the way back, so each moment has many stretches to try."""
    count = n // 2
    body = [_widen("%h0", "%x0")]
    body += [
        f"%h{i} = linalg.matmul ins(%h{i - 1}, %v : {WIDE}, {WIDE}) outs(%zeros : {WIDE}) -> {WIDE}"
        for i in range(1, count + 1)
    ]
    body.append(_add(f"%g{count}", f"%h{count}", "%v"))
    body += [_add(f"%g{i}", f"%g{i + 1}", f"%h{i}") for i in reversed(range(count))]
    return _case(body, "%g0", WIDE)
