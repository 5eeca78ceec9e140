"""Short ways to write a program for the checker, and a pass that swaps in another text."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.parser import Parser
from xdsl.passes import ModulePass

from xdsl_bufferization.checker import Fault, FaultKind
from xdsl_bufferization.tools.check_buffers import Report, check_buffers

CONSTANTS = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1 : i32
"""


def main(parameters: str, body: str, returned: str = "") -> str:
    """`returned` is such as `%a, %b : i32, f32`."""
    results = returned.partition(" : ")[2]
    return f"""func.func @main({parameters}) -> ({results}) {{ {CONSTANTS}
      {body}
      func.return {returned}
    }}
    """


def swapped(before: str, after: str, pass_name="swap", args=None, **options: bool) -> Report:
    """Checks `before` against `after`, as if a pass of that name and options had made it."""

    @dataclass(frozen=True)
    class Swap(ModulePass):
        name = pass_name
        keep_inputs: bool = False
        donate: bool = False

        def apply(self, ctx: Context, op: ModuleOp) -> None:
            op.body.erase_block(op.body.block)
            Parser(ctx, after).parse_module().body.move_blocks(op.body)

    return check_buffers(before, Swap(**options), args=args)


def verdict(before: str, after: str | None = None, *rest, **options) -> FaultKind | None:
    """The kind of fault of a program alone, or of a change to it. None stands for ok."""
    try:
        if after is None:
            check_buffers(before, **options)
        else:
            swapped(before, after, *rest, **options)
    except Fault as fault:
        if "before the pipeline" in str(fault):
            raise
        return fault.kind
    return None
