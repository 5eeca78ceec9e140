"""What the checker raises, and how its messages name an op."""

from enum import StrEnum

from xdsl.ir import Operation

from xdsl_bufferization.ir.errors import describe, printable, source_position


class FaultKind(StrEnum):
    """The kinds of fault. Each value is the start of the fault's message."""

    USE_AFTER_FREE = "use after free"
    DOUBLE_FREE = "double free"
    LEAK = "leak"
    INVALID_FREE = "invalid free"
    OUT_OF_BOUNDS = "out of bounds"
    UNINITIALIZED = "uninitialized memory"
    READ_ONLY = "write to read-only memory"
    OVERLAPPING_COPY = "overlapping copy"
    RACE = "race"
    WRONG_TYPE = "wrong shape or layout"
    MISALIGNED = "misaligned address"
    ASSERTION = "failed assertion"
    WRONG_RESULT = "wrong result"
    UNOWNED_RESULT = "result that the caller cannot free"
    NOTHING_COMPARED = "nothing to compare"
    INVALID_IR = "invalid IR"
    LIMIT = "limit reached"


class Fault(Exception):
    """The program did something wrong, or the pipeline changed its meaning."""

    def __init__(self, kind: FaultKind, problem: str, *notes: str) -> None:
        super().__init__(kind, problem, *notes)
        self.kind = kind
        self.problem = problem
        self.notes = list(notes)
        self.op: Operation | None = None
        """The op that was running, where there is one."""

    def __str__(self) -> str:
        subject = "" if self.op is None else f"{mention(self.op)} "
        lines = [f"{self.kind}: {subject}{self.problem}", *self.notes]
        return "\n  ".join(map(printable, lines))


class CannotCheck(Exception):
    """The call was wrong, or the program holds something that the checker cannot run."""


def mention(op: Operation) -> str:
    """Such as `%tmp = 'memref.alloc' in @main (model.mlir:3:5)`."""
    name = op.results[0].name_hint if op.results else None
    text = f"%{name} = {describe(op)}" if name else describe(op)
    if not source_position(op) and (place := _nearest_position(op)):
        text += f" (near {place})"
    return printable(text)


def _nearest_position(op: Operation) -> str:
    """An op that a pass made has no line of its own: take that of an op before or around it."""
    near: Operation | None = op
    while near is not None and not source_position(near):
        near = near.prev_op or near.parent_op()
    return "" if near is None else source_position(near)


def shape_text(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape)) or "a single element"
