"""Small buffer programs in which a shared byte changes the result."""

from itertools import count

from xdsl_bufferization.tools.check_buffers import check_buffers

ARENA = "bufferize{arena=true}"
_numbers = count()


def costs(text, pipeline=ARENA):
    after = check_buffers(text, pipeline).after
    return after.allocs, after.peak


def make(name: str, shape: str, sizes: str = "", extra: str = "") -> str:
    """A new buffer, filled with a value of its own."""
    n, element = next(_numbers), shape.split("x")[-1]
    return f"""
    %k{n} = arith.constant {n + 1}.0 : {element}
    %{name} = memref.alloc({sizes}) {extra} : memref<{shape}>
    linalg.fill ins(%k{n} : {element}) outs(%{name} : memref<{shape}>)"""


def use(name: str, shape: str, total: str = "%total") -> str:
    """Adds all of its elements to `total`."""
    *dims, element = shape.split("x")
    axes = ", ".join(f"d{i}" for i in range(len(dims)))
    widen = "arith.addf %e, %e : f64" if element == "f64" else f"arith.extf %e : {element} to f64"
    return f"""
    linalg.generic {{
      indexing_maps = [affine_map<({axes}) -> ({axes})>, affine_map<({axes}) -> ()>],
      iterator_types = [{", ".join(['"reduction"'] * len(dims))}]
    }} ins(%{name} : memref<{shape}>) outs({total} : memref<f64>) {{
    ^bb0(%e: {element}, %sum: f64):
      %wide = {widen}
      %next = arith.addf %sum, %wide : f64
      linalg.yield %next : f64
    }}"""


def brief(name: str, shape: str, sizes: str = "") -> str:
    return make(name, shape, sizes) + use(name, shape)


def main(*body: str, returns: tuple[str, str] | None = None, n: int = 5, m: int = 7) -> str:
    result = f"memref<{returns[1]}>" if returns else ""
    lines = "\n".join(body)
    return f"""// ARGS: _, {n}, {m}
    func.func @main(%total: memref<f64>, %n: index, %m: index) -> ({result}) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      {lines}
      return {f"%{returns[0]} : {result}" if returns else ""}
    }}"""


def loop(*body: str) -> str:
    return "\n".join(["scf.for %i = %c0 to %n step %c1 {", *body, "}"])


def callee(name: str, *body: str) -> str:
    lines = "\n".join(body)
    return f"\nfunc.func private @{name}(%total: memref<f64>, %n: index) {{\n{lines}\nreturn\n}}"


def call(name: str, n: str = "%n") -> str:
    return f"\nfunc.call @{name}(%total, {n}) : (memref<f64>, index) -> ()\n"
