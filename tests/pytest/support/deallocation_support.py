"""What the tests of deallocation share."""

from dataclasses import dataclass

import pytest
from xdsl.passes import ModulePass

from every_pass import compiled
from ir_text import context, read, write
from xdsl_bufferization.interfaces import Allocator
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.tools.check_buffers import check_buffers
from xdsl_bufferization.transforms.buffer_deallocation_pipeline import (
    BufferDeallocationPipelinePass,
)
from xdsl_bufferization.transforms.bufferize import FreeBuffers
from xdsl_bufferization.transforms.ownership_based_buffer_deallocation import (
    OwnershipBasedBufferDeallocationPass,
)

M = "memref<4xi32>"
PIPELINE = BufferDeallocationPipelinePass()
DYNAMIC = BufferDeallocationPipelinePass(private_function_dynamic_ownership=True)
BOTH_WAYS = ["true, _", "false, _"]


@dataclass(frozen=True)
class LastStage(BufferPass):
    """Deallocation as `bufferize` does it. The name makes the checker hold it to the same rules."""

    name = "bufferize"

    def patterns(self):
        return [FreeBuffers(allocator=Allocator(alignment=None))]


def new(name: str, value: int) -> str:
    return f"""
    %{name} = memref.alloc() : {M}
    %{name}_value = arith.constant {value} : i32
    linalg.fill ins(%{name}_value : i32) outs(%{name} : {M})"""


def function(body: str, results: str = "", name: str = "@main") -> str:
    """It takes a condition `%c` and a buffer `%given`, and has a few indices."""
    indices = "\n".join(f"%c{i} = arith.constant {i} : index" for i in (0, 1, 5))
    return f"func.func {name}(%c: i1, %given: {M}) -> ({results}) {{\n{indices}\n{body}\n}}\n"


def rewritten(text: str, *passes: ModulePass) -> str:
    return write(compiled(text, *passes))


def refusal(text: str, stage: ModulePass = PIPELINE) -> str:
    """The message with which `stage` refuses `text`. It must leave the module as it was."""
    module = read(text)
    before = write(module)
    with pytest.raises(BufferizationError) as caught:
        stage.apply(context(), module)
    assert write(module) == before
    return str(caught.value)


def sound_runs(text: str, args: list[str] = BOTH_WAYS):
    """Checks each way to deallocate, and that it comes to rest. Gives the runs after the first."""
    for stage in (DYNAMIC, LastStage(), OwnershipBasedBufferDeallocationPass()):
        costs(text, stage, args=args)
        assert rewritten(text, stage, stage) == rewritten(text, stage)
    assert rewritten(text, PIPELINE, PIPELINE) == rewritten(text, PIPELINE)
    return costs(text, PIPELINE, args=args)


def costs(text: str, *passes: ModulePass, args: list[str] = BOTH_WAYS):
    """The costs of each run after `passes`, which must keep the results and leave no fault."""
    report = check_buffers(text, list(passes), args=args)
    return [run.after for run in (report, *report.others)]
