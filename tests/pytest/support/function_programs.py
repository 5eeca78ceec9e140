"""Short ways to write and check programs that pass buffers between functions."""

import re

from xdsl.passes import ModulePass

from every_pass import compiled
from ir_text import write
from xdsl_bufferization.tools.check_buffers import check_buffers

_SHORTHANDS = {
    r"(%\w+) = NEW (%\w+)": r"\1 = memref.alloc() : M\nFILL \1 \2",
    r"FILL (%\w+) (%\w+)": r"linalg.fill ins(\2 : i32) outs(\1 : M)",
    r"LOAD (%\w+)": r"memref.load \1[%k] : M",
    r"FREE (%\w+)": r"memref.dealloc \1 : M",
    r"\bSCALARS\b": "%x: i32, %y: i32, %c: i1, %k: index",
    r"CALL (@\w+)": r"func.call \1(%x, %y, %c, %k) : (i32, i32, i1, index)",
    r"\bM\b": "memref<4xi32>",
    r"\bD\b": "memref<?xi32>",
}
ARGS = ["3, 5, true, 1", "3, 5, false, 2"]


def expand(text: str) -> str:
    for pattern, replacement in _SHORTHANDS.items():
        text = re.sub(pattern, replacement, text)
    return text


def checked(text: str, pipeline, more_args: str = ""):
    """Runs `@main(SCALARS)` before and after, with `%c` true and false. Leaks count as faults."""
    return check_buffers(expand(text), pipeline, args=[args + more_args for args in ARGS])


def transformed(text: str, pass_: ModulePass) -> str:
    return write(compiled(expand(text), pass_))


def returns_buffers(output: str, name: str = "f") -> bool:
    (head,) = re.findall(rf"func\.func .*@{name}\(.*", output)
    return bool(re.search(r"\) -> .*memref", head))
