"""Programs of about `n` ops that attack `lower-buffer-ops`."""

from collections.abc import Iterable

_VIEW = "memref<?xf32, strided<[1], offset: ?>>"


def _program(body: Iterable[str]) -> str:
    return "\n".join(
        [
            "// PASSES: lower-buffer-ops",
            "// ARGS: 1.5, 3, 0",
            "func.func @main(%x: f32, %n: index, %i: index) {",
            "%m = memref.alloc() : memref<8xf32>",
            f"%v0 = memref.subview %m[%i] [%n] [1] : memref<8xf32> to {_VIEW}",
            *body,
            "memref.dealloc %m : memref<8xf32>",
            "return",
            "}\n",
        ]
    )


def view_chain(n: int) -> str:
    """Each view shows the one before it, and each is stored to."""
    return _program(
        f"%v{k + 1} = memref.subview %v{k}[%i] [%n] [1] : {_VIEW} to {_VIEW}\n"
        f"memref.store %x, %v{k + 1}[%i] : {_VIEW}"
        for k in range(n // 2 + 1)
    )


def carried_views(n: int) -> str:
    """One loop rotates many views, and gets an offset and a size to carry for each."""
    count = n // 2 + 1
    starts = ", ".join(f"%a{k} = %v0" for k in range(count))
    rotated = ", ".join(f"%a{(k + 1) % count}" for k in range(count))
    types = ", ".join([_VIEW] * count)
    return _program(
        [
            f"%r:{count} = scf.for %k = %i to %n step %n iter_args({starts}) -> ({types}) {{",
            *(f"memref.store %x, %a{k}[%i] : {_VIEW}" for k in range(count)),
            f"scf.yield {rotated} : {types}",
            "}",
        ]
    )
