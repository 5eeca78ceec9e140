"""The code that no run reached, and about which a check therefore says nothing."""

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation

from xdsl_bufferization.checker.entry import all_symbols, is_defined_function, is_public
from xdsl_bufferization.checker.machine import Machine

_FREES = ("memref.dealloc", "memref.realloc", "bufferization.dealloc", "gpu.dealloc")


def not_reached(module: ModuleOp, machines: Sequence[Machine]) -> list[Operation]:
    """The public functions that never ran, and then the frees."""

    def has_run(block: Block | None) -> bool:
        return block is not None and any(machine.has_run(block) for machine in machines)

    functions = [op for _, op in all_symbols(module) if is_defined_function(op) and is_public(op)]
    return [
        *[function for function in functions if not has_run(function.regions[0].first_block)],
        *[op for op in module.walk() if op.name in _FREES and not has_run(op.parent)],
    ]
