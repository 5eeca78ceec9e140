"""The base class of our passes."""

import gc
from abc import abstractmethod
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec

from xdsl_bufferization.compat.nesting import refuse_deep_nesting, room_to_recurse
from xdsl_bufferization.compat.options import read_options


@contextmanager
def _rare_garbage_collection() -> Generator[None]:
    """What a pass makes mostly stays alive, and each full collection visits the whole IR."""
    before = gc.get_threshold()
    gc.set_threshold(before[0] and max(before[0], 50_000), *before[1:])
    try:
        yield
    finally:
        gc.set_threshold(*before)


@dataclass(frozen=True)
class BufferPass(ModulePass):
    """A pass that reads its options as `mlir-opt` does, and refuses regions nested too deep."""

    @abstractmethod
    def run(self, ctx: Context, module: ModuleOp) -> None:
        """Does the work. A pass that is made of others calls their `run`."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        refuse_deep_nesting(op)
        with room_to_recurse(), _rare_garbage_collection():
            self.run(ctx, op)

    @classmethod
    def from_spec(cls, spec: ArgSpec) -> Self:
        return cls(**read_options(cls, spec))
