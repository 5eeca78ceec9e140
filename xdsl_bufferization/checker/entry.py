"""The function that the checker calls, and what its argument attributes say."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue

from xdsl_bufferization.checker.destinations import materialized_values
from xdsl_bufferization.checker.faults import CannotCheck
from xdsl_bufferization.checker.layouts import TENSOR_TYPES
from xdsl_bufferization.checker.machine import HANDLERS, is_module, script_of
from xdsl_bufferization.checker.ops.operands import argument_attributes, attribute
from xdsl_bufferization.ir.errors import op_name, printable

_DONATION_MARKS = ("tf.aliasing_output", "iree.abi.output")
ARENA_SIZE = "bufferize.arena_size"
ARENA_ALIGNMENT = "bufferize.arena_alignment"


class EntryFunction:
    """`inputs` and `marks` leave out the arenas, which the checker supplies by itself."""

    def __init__(self, module: ModuleOp, function: Operation | None) -> None:
        """With no function, the program is the ops outside any function."""
        self.module, self.function = module, function
        self.inputs: list[Attribute] = []
        self.marks: list[Mapping[str, Any]] = []
        self.parameters: list[BlockArgument] = []
        self.arenas: list[tuple[BlockArgument, Mapping[str, Any]]] = []
        self.outputs: list[Attribute] = []
        self.is_public = function is None or is_public(function)
        if function is None:
            return
        block = function.regions[0].blocks[0]
        for parameter, marks in zip(block.args, argument_attributes(function), strict=True):
            if ARENA_SIZE in marks:
                self.arenas.append((parameter, marks))
            else:
                self.parameters.append(parameter)
                self.inputs.append(parameter.type)
                self.marks.append(marks)
        self.outputs = list(map(_awaited_type, attribute(function, "function_type").outputs))

    @staticmethod
    def find(module: ModuleOp, name: str | None) -> "EntryFunction":
        """Looks in nested modules too. With no name, takes `@main`, or else the module's ops."""
        wanted, known = name or "main", list[str]()
        for symbol, op in all_symbols(module):
            if is_defined_function(op):
                if symbol[-1] == wanted:
                    return EntryFunction(module, op)
                known.append(printable(f"@{symbol[-1]}"))
        if name is None and has_script(module):
            return EntryFunction(module, None)
        others = f"; choose with --entry among {', '.join(known[:10])}" if known else ""
        raise CannotCheck(f"there is no function @{wanted} with a body{others}")

    def is_tensor(self, number: int) -> bool:
        return type(self.inputs[number]) in TENSOR_TYPES

    def writable(self, number: int) -> bool | None:
        flag = self.marks[number].get("bufferization.writable")
        return None if flag is None else bool(flag.value.data)

    def donated_to(self, number: int) -> int | None:
        """The result that is to come back in this argument."""
        for name in _DONATION_MARKS:
            if isinstance(mark := self.marks[number].get(name), IntegerAttr):
                return mark.value.data
        return None

    def is_materialized_into(self, number: int) -> bool:
        return self.is_tensor(number) and self.parameters[number] in self._destinations

    def is_given_up(self, number: int) -> bool:
        if (writable := self.writable(number)) is not None:
            return writable
        marks = self.marks[number]
        return any(name in marks for name in _DONATION_MARKS) or self.is_materialized_into(number)

    @cached_property
    def _destinations(self) -> set[SSAValue]:
        return materialized_values(self.module)


def _awaited_type(type_: Any) -> Attribute:
    return type_.value_type if type_.name == "async.value" else type_


def is_public(symbol: Operation) -> bool:
    visibility = attribute(symbol, "sym_visibility")
    return visibility is None or visibility.data == "public"


def is_defined_function(op: Operation) -> bool:
    return op.name == "func.func" and op.regions[0].first_block is not None


def has_script(module: ModuleOp) -> bool:
    """Whether there are ops outside any function that are meant to run."""
    return any(op_name(op) in HANDLERS for op in script_of(module))


def all_symbols(module: Operation) -> Iterator[tuple[tuple[str, ...], Operation]]:
    """Each symbol with its path through named modules, the outermost ones first."""
    scopes: list[tuple[tuple[str, ...], Operation]] = [((), module)]
    for path, scope in scopes:
        for op in scope.regions[0].ops:
            name = attribute(op, "sym_name")
            inner = path if name is None else (*path, name.data)
            if is_module(op):
                scopes.append((inner, op))
            elif name is not None:
                yield inner, op
