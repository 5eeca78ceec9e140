"""Runs regions and calls. What each op does is in `ops/`, found by the op's name."""

import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple, TypeVar

import numpy as np
from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.traits import IsTerminator

from xdsl_bufferization.checker.buffers import MemRef, TrackedAllocation
from xdsl_bufferization.checker.faults import CannotCheck, Fault, FaultKind, mention
from xdsl_bufferization.checker.formats import dtype_of
from xdsl_bufferization.checker.layouts import DeclaredType, declared_type
from xdsl_bufferization.checker.memory import TrackedMemory
from xdsl_bufferization.checker.tasks import Completion
from xdsl_bufferization.checker.values import TAINT, Data, Shape
from xdsl_bufferization.ir.errors import op_name

_T = TypeVar("_T")


@dataclass(frozen=True)
class Limits:
    steps: int = 3_000_000
    """Ops run in one call of the entry function. An op on many elements counts as several."""
    bytes: int = 1 << 29
    depth: int = 20_000


class BranchTo(NamedTuple):
    """What a terminator gives back to go on in another block."""

    block: Block
    arguments: Sequence[Any]


class Printed(NamedTuple):
    op: Operation
    shown: Data | str
    type: Attribute | None = None


Handler = Callable[["Machine", Any, list[Any]], Any]
"""Takes an op and the values of its operands. Gives those of its results, or a `BranchTo`."""

HANDLERS: dict[str, Handler] = {}


def runs(*names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


class _Targets(NamedTuple):
    """Where values go in a frame, and what their types declare."""

    keys: list[int]
    declared_types: list[tuple[int, DeclaredType]]

    @staticmethod
    def of(values: Sequence[SSAValue]) -> "_Targets":
        declared_types = [(id(value), declared_type(value.type)) for value in values]
        return _Targets(
            [key for key, _ in declared_types], [(key, p) for key, p in declared_types if p]
        )


_Instruction = tuple[Operation, Handler, list[int], _Targets]


class Machine:
    """One instance of a program: its memory and globals last from call to call."""

    def __init__(self, module: ModuleOp, limits: Limits, find: Callable[[Any], Handler | None]):
        self.memory = TrackedMemory(limits.bytes, lambda: self.op)
        self.op: Operation = module
        self.frame: dict[int, Any] = {}
        """The values of the running function, by the `id` of their SSA value."""
        self.depth = 0
        """How many calls are running."""
        self.stack: list[TrackedAllocation] = []
        self.globals: dict[Operation, MemRef] = {}
        self.printed: list[Printed] = []
        self.transfers: dict[int, Completion] = {}
        """The DMA transfers that were started, by the address of their tag."""
        self.child_tasks = Completion()
        """What an `omp.taskwait` waits for."""
        self.loop_indices: Sequence[Data] = ()
        """What `linalg.index` gives."""
        self.mask: Data | None = None
        """The mask of the enclosing `vector.mask`."""
        self.limits = limits
        self._find_handler = find
        self._steps = 0
        self._blocks: dict[int, tuple[_Targets, list[_Instruction]]] = {}
        self._facts: dict[tuple[int, object], Any] = {}

    def once(self, op: Any, compute: Callable[[Any], _T]) -> _T:
        """`compute(op)`, kept for the next time that `op` runs."""
        key = (id(op), compute)
        if key not in self._facts:
            self._facts[key] = compute(op)
        return self._facts[key]

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > self.limits.steps:
            problem = f"is still running after {self.limits.steps} steps"
            raise Fault(FaultKind.LIMIT, problem, "raise the limit with --max-steps, or max_steps=")

    def enter(self, function: Operation, arguments: Sequence[Any]) -> Sequence[Any]:
        """Calls `function` from outside the program."""
        self._steps, self.op = 0, function
        # Calls between Python functions use no C stack, so the limit alone is in the way.
        usual = sys.getrecursionlimit()
        sys.setrecursionlimit(usual + 50 * self.limits.depth)
        try:
            with np.errstate(all="ignore"):
                return self.call(function, arguments)
        except Fault as fault:
            fault.op = fault.op or self.op
            raise fault.with_traceback(None) from None
        except CannotCheck as error:
            raise CannotCheck(f"cannot run {mention(self.op)}: {error}") from None
        except (MemoryError, RecursionError):
            raise Fault(FaultKind.LIMIT, f"no memory is left at {mention(self.op)}") from None
        except Exception as error:
            # xDSL's verifier lets through some IR that has no meaning, and NumPy then objects.
            cause = f"{type(error).__name__}: {error}"
            raise CannotCheck(f"cannot run {mention(self.op)}: {cause}") from error
        finally:
            sys.setrecursionlimit(usual)

    def call(self, function: Operation, arguments: Sequence[Any]) -> Sequence[Any]:
        if function.regions[0].first_block is None:
            raise CannotCheck(f"{mention(function)} has no body")
        if self.depth >= self.limits.depth:
            problem = f"nests calls more than {self.limits.depth} deep"
            raise Fault(FaultKind.LIMIT, problem, "raise the limit with --max-depth, or max_depth=")
        caller, self.frame = self.frame, {}
        self.depth += 1
        with self.stack_scope(function):
            results = self.run(function.regions[0], arguments)
        self.depth -= 1
        self.frame = caller
        return results

    @contextmanager
    def stack_scope(self, op: Operation) -> Generator[None]:
        height = len(self.stack)
        yield
        while len(self.stack) > height:
            self.memory.release(op, self.stack.pop())

    def run_iteration(self, region: Region, arguments: Sequence[Any]) -> Sequence[Any]:
        """The stack buffers of a loop's body die with the iteration.

        Their bytes still count: a lowered loop gives them back only when the function returns.
        """
        height = len(self.stack)
        results = self.run(region, arguments)
        for allocation in self.stack[height:]:
            self.memory.expire(self.op, allocation)
        return results

    def run(self, region: Region, arguments: Sequence[Any] = ()) -> Sequence[Any]:
        """Runs `region` in the current frame, and gives the operands of its last terminator."""
        frame, parent, block = self.frame, self.op, region.first_block
        results: Any = ()
        while block is not None:
            parameters, steps = self._blocks.get(id(block)) or self._prepare(block)
            self.spend(len(steps) or 1)
            frame.update(zip(parameters.keys, arguments, strict=True))
            for key, declared in parameters.declared_types:
                declared.check(frame[key])
            for op, handler, operands, (keys, declared_types) in steps:
                self.op = op
                try:
                    values = [frame[key] for key in operands]
                except KeyError:
                    raise Fault(FaultKind.INVALID_IR, "uses a value before it is made") from None
                results = handler(self, op, values)
                if keys:
                    frame.update(zip(keys, results, strict=True))
                    for key, declared in declared_types:
                        declared.check(frame[key])
            if type(results) is not BranchTo:
                break
            block, arguments = results
        self.op = parent
        return results

    def _prepare(self, block: Block) -> tuple[_Targets, list[_Instruction]]:
        parent = block.parent_op()
        steps = [
            (op, self._handler(op), [id(value) for value in op.operands], _Targets.of(op.results))
            for op in (script_of(parent) if isinstance(parent, ModuleOp) else block.ops)
        ]
        prepared = self._blocks[id(block)] = (_Targets.of(block.args), steps)
        return prepared

    def _handler(self, op: Operation) -> Handler:
        if handler := HANDLERS.get(op_name(op)) or self._find_handler(op):
            return handler
        leaves = op.has_trait(IsTerminator, value_if_unregistered=False) and not op.successors
        return pass_on if leaves else _refuse

    def has_run(self, block: Block) -> bool:
        return id(block) in self._blocks

    def value(self, value: SSAValue) -> Any:
        return self.frame[id(value)]

    def symbol(self, user: Operation, name: SymbolRefAttr) -> Operation:
        scope = user
        while not is_module(scope) and (parent := scope.parent_op()):
            scope = parent
        for part in (name.root_reference, *name.nested_references.data):
            if (found := self.once(scope, symbols_of).get(part.data)) is None:
                raise Fault(FaultKind.INVALID_IR, f"refers to {name}, which does not exist")
            scope = found
        return scope

    def defined(self, data: Data) -> Any:
        """The values of something that decides an address, a size or a branch."""
        if data.taint is not None and (origin := data.origin):
            raise self.memory.uninitialized(origin, "is steered by an uninitialized value")
        return data.values

    def integers(self, operands: Sequence[Data]) -> list[int]:
        return [int(self.defined(operand)) for operand in operands]

    def reserve(self, shape: Shape, itemsize: int) -> None:
        """Charges for a new tensor before NumPy is asked to make it."""
        self.memory.check_fits(shape, prod(shape) * itemsize)
        self.spend(prod(shape) >> 12)

    def undefined(self, type_: Attribute, shape: Shape) -> Data:
        dtype = dtype_of(type_)
        self.reserve(shape, dtype.itemsize)
        return Data(np.zeros((), dtype), TAINT(self.memory.taint_of(self.op))).broadcast(shape)


def is_module(op: Operation) -> bool:
    return op_name(op) in ("builtin.module", "gpu.module")


def script_of(module: ModuleOp) -> list[Operation]:
    """The ops outside any function: all but symbols, and the programs that rewrite programs."""
    return [
        op
        for op in module.ops
        if op.get_attr_or_prop("sym_name") is None
        and not op_name(op).startswith(("builtin.module", "pdl", "transform.", "irdl."))
    ]


def symbols_of(module: Operation) -> dict[str, Operation]:
    names = ((op.get_attr_or_prop("sym_name"), op) for op in module.regions[0].ops)
    return {name.data: op for name, op in names if isinstance(name, StringAttr)}


def pass_on(machine: Machine, op: Operation, operands: list[Any]) -> list[Any]:
    return operands


def _refuse(machine: Machine, op: Operation, operands: list[Any]) -> None:
    raise CannotCheck("the checker does not know this op; teach it with `register_op`")
