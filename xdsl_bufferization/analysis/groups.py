"""The uses of buffers, and the groups of buffers that may share memory."""

from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.analysis.escape import IN_SIGHT, NO_ESCAPE, Escape, Escapes
from xdsl_bufferization.interfaces.data import Access, FreeModel
from xdsl_bufferization.models.lookup import model_of


class BufferUse(NamedTuple):
    """Operand `index` of `op`. One that is only viewed, handed on or returned has `Access.NONE`."""

    op: Operation
    index: int  # pyright: ignore[reportIncompatibleMethodOverride]
    value: SSAValue
    access: Access
    position: int
    escapes: Escapes

    @property
    def is_free(self) -> bool:
        """Whether it only frees this one buffer. A callee that frees, or a realloc, does more."""
        return Escape.FREED in self.escapes and isinstance(model_of(self.op), FreeModel)


@dataclass(eq=False, slots=True)
class Group:
    """Buffers that may share memory."""

    roots: list[SSAValue] = field(default_factory=list[SSAValue])
    """The values that are no views, in program order."""
    uses: list[BufferUse] = field(default_factory=list[BufferUse])
    """In program order."""
    allocations: list[SSAValue] = field(default_factory=list[SSAValue])
    """The roots that are new memory: of allocations, clones, and calls that give a new buffer."""
    arguments: list[int] = field(default_factory=list[int])
    """The function's arguments in the group."""
    results: list[int] = field(default_factory=list[int])
    """The function's results that it may be returned as."""
    access: Access = Access.NONE
    """All that is done to it, in callees too. `REPLACE` means nothing here."""
    escapes: Escapes = NO_ESCAPE
    """The reasons of all its uses, in callees too."""
    alignment: int = 1
    """The greatest that a use relies on, in bytes."""
    opaque: bool = False
    """It may be a global, or come from a load, an unknown op or an unknown function."""
    in_task: bool = False
    """Some use goes on after its op has ended."""

    @property
    def foreign(self) -> bool:
        """Whether it may be memory that this function did not make."""
        return self.opaque or bool(self.arguments)

    @property
    def is_in_sight(self) -> bool:
        """Whether the function reaches it through its buffer values alone."""
        return self.escapes <= IN_SIGHT
