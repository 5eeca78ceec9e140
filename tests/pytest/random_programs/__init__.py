"""Random programs that are valid, end, stay in bounds and read nothing uninitialized.

A generator takes all its choices from one function, `below(n)`. Hypothesis supplies it in the
tests, where it can shrink the choices, and a plain seeded generator does in long runs.
"""

from collections.abc import Callable

from hypothesis import strategies as st

from random_programs.buffers import BufferFunction
from random_programs.builder import Choices, Module
from random_programs.tensors import TensorFunction

KINDS = {"tensor": TensorFunction, "buffer": BufferFunction}


def generate(kind: str, below: Callable[[int], int]) -> str:
    """The text of a program, with its `// ARGS:` line."""
    module = Module(Choices(below))
    args = KINDS[kind](module, "main").define_main()
    return "\n".join([f"// ARGS: {args}", *module.lines, ""])


@st.composite
def programs(draw: st.DrawFn, kind: str) -> str:
    return generate(kind, lambda n: draw(st.integers(0, n - 1)))
