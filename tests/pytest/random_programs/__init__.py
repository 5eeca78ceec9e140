"""Random programs that are valid, end, stay in bounds and read nothing uninitialized.

A generator takes all its choices from one function, `below(n)`. Hypothesis supplies it in the
tests, where it can shrink the choices, and a plain seeded generator does in long runs.

Tensor and buffer programs compute, slice, branch, loop and call. Each also takes up to three of
the `themes`. Networks have a generator of their own.
"""

from collections.abc import Callable, Sequence

from random_programs.buffers import BufferWriter
from random_programs.choices import Choices
from random_programs.entry import write_main
from random_programs.networks import network
from random_programs.program import Function, Program
from random_programs.tensors import TensorWriter
from random_programs.themes import THEMES

_WRITERS = {"tensor": TensorWriter, "buffer": BufferWriter}
KINDS = [*_WRITERS, "network"]


def generate(kind: str, below: Callable[[int], int], themes: Sequence[str] = ()) -> str:
    """The text of a program, with its `// ARGS:` line. Its themes are some of `themes`."""
    if kind == "network":
        return network(below)
    choose = Choices(below)
    chosen = choose.shuffled(themes)[: choose.weighted({1: 3, 2: 4, 3: 2})]
    # Tensors beside buffers change what every other theme tries, so they come more often.
    if "borders" in themes and choose.chance(15):
        chosen.append("borders")
    writers = list(_WRITERS.values()) if "borders" in chosen else [_WRITERS[kind]]
    program = Program(choose, writers, {name: THEMES[name] for name in chosen})
    args = write_main(Function(program, "main").writers[_WRITERS[kind].kind])
    comments = [f"// ARGS: {args}", *[f"// HARD-TO-FREE: {why}" for why in program.hard_to_free]]
    return "\n".join([*comments, *program.lines, *program.script, ""])
