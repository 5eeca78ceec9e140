"""How users teach the checker their own ops."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from xdsl.ir import Attribute, Operation, Region

from xdsl_bufferization.checker.buffers import MemoryKind, MemRef
from xdsl_bufferization.checker.faults import CannotCheck
from xdsl_bufferization.checker.formats import (
    HANDLE,
    as_numbers,
    dtype_of,
    from_numbers,
    static_shape,
)
from xdsl_bufferization.checker.layouts import MEMREF_TYPES
from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.ops.elements import ConcreteSlice, read
from xdsl_bufferization.checker.ops.memref import allocate
from xdsl_bufferization.checker.ops.operands import alignment_of
from xdsl_bufferization.checker.ops.parallel_loops import iterations
from xdsl_bufferization.checker.values import TAINT, Array, Data, check_same_shape

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Execution:
    """One run of a user's op. Operands are opaque but for their `shape`: `read` opens them.

    Once the op has read an uninitialized element, all that it writes or returns is undefined.
    """

    def __init__(self, machine: Machine, op: Operation, operands: Sequence[Any]) -> None:
        self.op = op
        self._machine = machine
        self._taint = 0
        self._types = {id(v): type_ for v, type_ in zip(operands, op.operand_types, strict=True)}

    def read(self, value: Any) -> Array:
        """The elements of a scalar, vector, tensor or buffer, as an array of your own."""
        data = read(self._machine, value)
        self._taint = self._taint or data.origin
        type_ = self._types.get(id(value))
        return as_numbers(data, type_) if type_ else np.array(data.values)

    def write(self, destination: Any, elements: ArrayLike) -> Any:
        """Overwrites a buffer and gives None. For a tensor, gives the new tensor."""
        dtype = destination.dtype
        type_ = self._types.get(id(destination))
        data = self._data(elements, type_) if type_ else self._marked(np.array(elements, dtype))
        if data.shape:
            check_same_shape(data.shape, destination.shape)
        if not isinstance(destination, MemRef):
            return data.broadcast(destination.shape)
        return self._machine.memory.write(destination, data)

    def allocate(self, type_: Attribute, shape: Sequence[int] | None = None) -> Any:
        """An uninitialized heap buffer for a memref type, or else an undefined tensor."""
        sizes = static_shape(type_) if shape is None else tuple(map(int, shape))
        if type(type_) in MEMREF_TYPES:
            made = allocate(self._machine, MemoryKind.HEAP, type_, sizes, (), alignment_of(self.op))
        else:
            made = self._machine.undefined(type_, sizes)
        self._types[id(made)] = type_
        return made

    def free(self, buffer: Any) -> None:
        self._machine.memory.free(self.op, buffer)

    def copy(self, source: Any, target: Any) -> None:
        """Copies between buffers as `memref.copy` does, and counts the bytes."""
        self._machine.memory.copy(source, target)

    def slice(
        self,
        value: Any,
        offsets: Sequence[int],
        sizes: Sequence[int],
        strides: Sequence[int] | None = None,
    ) -> Any:
        """A part of a tensor, or a view of that part of a buffer."""
        lists = (offsets, sizes, strides or [1] * len(sizes))
        part = ConcreteSlice(*[tuple(map(int, numbers)) for numbers in lists]).within(value)
        return part.view_of(value) if isinstance(value, MemRef) else value.at(part.elements)

    def run_region(self, region: Region, *arguments: Any) -> list[Any]:
        """Runs one of the op's regions, and gives the operands of its terminator."""
        types = region.first_block.arg_types if region.first_block else ()
        return list(self._machine.run(region, self._values(arguments, types)))

    def parallel(self, count: int) -> Any:
        """Like `range(count)`, and reports races between what the iterations do."""
        points = iterations(self._machine, self.op, [0], [int(count)], [1])
        return (int(index.values) for (index,) in points)

    def task(self, *after: Any) -> AbstractContextManager[Any]:
        """What the `with` block does may happen at any time until its token is waited for.

        It gives that token, and starts once the tokens `after` are done.
        """
        return self._machine.memory.tasks.run(self.op, after)

    def wait(self, token: Any) -> None:
        self._machine.memory.tasks.wait(token)

    def _marked(self, values: Array) -> Data:
        return Data(values, np.full(values.shape, self._taint, TAINT) if self._taint else None)

    def _data(self, elements: Any, type_: Attribute) -> Data:
        return self._marked(from_numbers(np.array(elements), type_))

    def _values(self, given: Sequence[Any], types: Sequence[Attribute]) -> list[Any]:
        if len(given) != len(types):
            raise CannotCheck(f"its function gave {len(given)} values, not {len(types)}")
        return [
            value
            if isinstance(value, Data | MemRef) or dtype_of(type_) == HANDLE
            else self._data(value, type_)
            for value, type_ in zip(given, types, strict=True)
        ]

    @staticmethod
    def _run(function: Callable[..., Any], machine: Machine, op: Operation, operands: list[Any]):
        execution = Execution(machine, op, operands)
        returned = function(execution, *operands)
        if isinstance(returned, tuple | list):
            results = cast("Sequence[Any]", returned)
        else:
            results = [] if returned is None else [returned]
        return execution._values(results, op.result_types)


def register_op(op: type[Operation] | str) -> Callable[[_Function], _Function]:
    """Decorates `function(execution, *operands)`, which does what `op` does.

    It returns nothing, one result, or a tuple or list of results. A result is an operand, what a
    method of `Execution` gave, a number or a NumPy array.
    """

    def register(function: _Function) -> _Function:
        @runs(op if isinstance(op, str) else op.name)
        def _(machine: Machine, running: Operation, operands: list[Any]) -> Sequence[Any]:
            return Execution._run(function, machine, running, operands)  # pyright: ignore[reportPrivateUsage]

        return function

    return register
