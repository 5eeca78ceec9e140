"""The base class of our passes."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec

from xdsl_bufferization.compat.nesting import refuse_deep_nesting, room_to_recurse
from xdsl_bufferization.compat.options import read_options


@dataclass(frozen=True)
class BufferPass(ModulePass):
    """A pass that reads its options as `mlir-opt` does, and refuses regions nested too deep."""

    @abstractmethod
    def run(self, ctx: Context, module: ModuleOp) -> None:
        """Does the work. A pass that is made of others calls their `run`."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        refuse_deep_nesting(op)
        with room_to_recurse():
            self.run(ctx, op)

    @classmethod
    def from_spec(cls, spec: ArgSpec) -> Self:
        return cls(**read_options(cls, spec))
