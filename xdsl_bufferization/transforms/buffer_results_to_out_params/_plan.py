"""Decides which functions get out-parameters, and who frees each buffer that a caller allocates.

A result that is the only name of a new buffer passes its duties on to the caller's allocation.
Any other result becomes one more buffer than the program had, and so needs one more free.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Block, Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases, BufferUse, Group, ModuleAliases
from xdsl_bufferization.analysis.call_graph import CallGraph, has_body, is_public
from xdsl_bufferization.analysis.fates import Fates
from xdsl_bufferization.analysis.origins import Origin, Origins
from xdsl_bufferization.analysis.size_formulas import Formula, SizeFormulas
from xdsl_bufferization.compat.errors import BufferizationError, describe
from xdsl_bufferization.compat.raw_ir import operands_of, ops_of
from xdsl_bufferization.dialects import func, memref
from xdsl_bufferization.interfaces import Access, BufferType
from xdsl_bufferization.interfaces.registry import is_stack_allocation
from xdsl_bufferization.transforms.buffer_results_to_out_params._callers import (
    Destination,
    can_allocate,
)
from xdsl_bufferization.transforms.buffer_results_to_out_params._other_names import (
    OtherNames,
    is_known,
)
from xdsl_bufferization.transforms.signatures import buffer_returning, can_cast

_KEEPS = Access.FREE | Access.CAPTURE | Access.ADDRESS


@dataclass
class Conversion:
    function: func.FuncOp
    results: list[int]
    destinations: list[Destination] = field(default_factory=list[Destination])
    """Empty for a function without callers."""
    free_before: dict[SSAValue, Operation] = field(default_factory=dict[SSAValue, Operation])
    """Where the caller frees the buffer that it allocated for a call's result."""
    stand_ins: dict[SSAValue, SSAValue] = field(default_factory=dict[SSAValue, SSAValue])
    """The results that must stay the very buffer that they were, and another name for that."""


class _MustStay(Exception):
    """Why a copy of a result would change what the program does."""


class _Caller:
    """What one function does with the results of its calls."""

    def __init__(self, scope: Operation, module: ModuleAliases) -> None:
        self._fates = Fates(scope, module)
        self._aliases = self._fates.aliases
        self.passed_on = self._fates.reaching(_passes_on)
        """The buffers that may be freed, kept or returned."""
        self.returned = self._fates.reaching(lambda use: type(use.op) is func.ReturnOp)
        self._blocks: dict[Block, list[Operation]] = {}
        self._last_write: dict[Group, int] = {}

    def end_of_use(self, result: SSAValue) -> Operation | None:
        """The op in the call's block before which `result` is done with for good, if any."""
        if result in self.passed_on or result in self._fates.carried:
            return None
        if (block := cast(Block, cast(Operation, result.owner).parent)) not in self._blocks:
            self._blocks[block] = ops_of(block)
        ops, position = self._blocks[block], self._aliases.order.position
        after = bisect_right(ops, self._fates.last_needed(result), key=position.__getitem__)
        return ops[after] if after < len(ops) else None

    def last_needed(self, result: SSAValue) -> int:
        is_kept = result in self.passed_on or result in self._fates.carried
        return self._aliases.order.last if is_kept else self._fates.last_needed(result)

    def is_written_later(self, result: SSAValue) -> bool:
        """Whether it, or what it may alias, is written after the call."""
        if (group := self._aliases.group(result)) not in self._last_write:
            writes = (use.position for use in group.uses if is_known(Access.WRITE, use.access))
            self._last_write[group] = max(writes, default=0)
        is_later = self._last_write[group] > self._aliases.order.defined_at(result)
        return is_later or (self._last_write[group] > 0 and result in self._fates.carried)


def _passes_on(use: BufferUse) -> bool:
    return bool(use.access & _KEEPS) or type(use.op) is func.ReturnOp


def _without_casts(value: SSAValue) -> SSAValue:
    seen = {value}
    while type(op := value.owner) is memref.CastOp and (value := op.source) not in seen:
        seen.add(value)
    return value


def _is_lost(group: Group) -> bool:
    """Whether it holds heap memory that nothing frees, keeps or returns."""
    if group.access & _KEEPS or group.results or group.foreign:
        return False
    ops = [cast(Operation, buffer.owner) for buffer in group.allocations]
    return any(not is_stack_allocation(op) for op in ops)


def _ranked_results(function: func.FuncOp) -> list[int]:
    outputs = function.function_type.outputs.data
    return [index for index, type_ in enumerate(outputs) if type(type_) is MemRefType]


def candidates(calls: CallGraph, modify_public: bool) -> list[func.FuncOp]:
    return [
        function
        for function in buffer_returning(calls)
        if _ranked_results(function) and function not in calls.address_taken
        if modify_public or not is_public(function)
    ]


class Plan:
    """Reads the module and changes nothing. It raises the error where a caller cannot allocate."""

    def __init__(self, calls: CallGraph, functions: Sequence[func.FuncOp]) -> None:
        self.conversions: list[Conversion] = []
        self.warnings: list[str] = []
        self._calls, self._module = calls, ModuleAliases(calls.scopes[0], calls)
        self._callers: dict[Operation, _Caller] = {}
        self._returning = [self._module.of(function) for function in buffer_returning(calls)]
        self._origins = Origins(calls, self._returning)
        self._formulas: SizeFormulas | None = None
        bodies = [self._module.of(scope) for scope in calls.scopes if has_body(scope)]
        groups = [group for aliases in bodies for group in aliases.groups]
        self._frees = any(is_known(Access.FREE, use.access) for g in groups for use in g.uses)
        # In a program that plainly waits for deallocation, frees would only hinder hoisting.
        self._adds_frees = self._frees or not any(map(_is_lost, groups))
        self._converted: set[Operation] = set(functions)
        # Callers come first, since one that keeps its results needs the very buffers it returns.
        for function in reversed(functions):
            try:
                self.conversions.append(self._convert(function))
            except _MustStay as reason:
                self._converted.remove(function)
                self.warnings.append(f"warning: {describe(function)} keeps its results: {reason}")
        self.conversions.reverse()
        self.warnings.reverse()

    @cached_property
    def _other_names(self) -> OtherNames:
        return OtherNames(self._module)

    def _convert(self, function: func.FuncOp) -> Conversion:
        conversion = Conversion(function, _ranked_results(function))
        aliases, returned = self._module.of(function), self._origins.returned[function]
        origins = {index: returned.get(index, Origin(new=True)) for index in conversion.results}
        for group in aliases.groups:
            stored = any(is_known(Access.CAPTURE, use.access) for use in group.uses)
            if stored and (new := [i for i in group.results if i in origins and origins[i].new]):
                raise _MustStay(f"result {new[0]} is also stored in another buffer")
        if self._frees and is_public(function):
            for index, origin in origins.items():
                if origin.shared or origin.unknown:
                    raise _MustStay(f"it is not known whether callers must free result {index}")
        if calls := self._calls.calls_to[function]:
            for kin in _kin(aliases):
                if len(kin) > 1 or not origins.get(next(iter(kin)), Origin()).always_new:
                    for call in calls:
                        self._settle(call, kin, origins, conversion)
            conversion.destinations = [
                self._destination(function, index, origin) for index, origin in origins.items()
            ]
        return conversion

    def _settle(
        self, call: Operation, kin: dict[int, int], origins: dict[int, Origin], plan: Conversion
    ) -> None:
        """Plans the results of one call that may share memory with each other or with anything."""
        if (scope := self._calls.caller[call]) not in self._callers:
            self._callers[scope] = _Caller(scope, self._module)
        caller, owners = self._callers[scope], dict[int, SSAValue]()
        is_owned = any(call.results[index] in caller.passed_on for index in kin)
        is_one = len(set(kin.values())) == 1
        for index, first in kin.items():
            result, stand_in = call.results[index], None
            if (origin := origins.get(index)) is None:
                if len(kin) > 1 and self._frees:
                    raise _MustStay(f"result {index} is unranked, and may alias another")
                continue
            end = caller.end_of_use(result)
            shows = origin.borrowed and self._may_change(result, origin, caller)
            if end is not None and not shows:
                if self._adds_frees and (is_owned or not origin.always_new):
                    plan.free_before[result] = end
                continue
            if origin.same_as is not None:
                stand_in = operands_of(call)[origin.same_as]
            elif self._frees and owners.setdefault(first, result) is not result:
                stand_in = owners[first]
            if stand_in is not None and can_cast(stand_in.type, result.type):
                plan.stand_ins[result] = stand_in
                if self._adds_frees:
                    plan.free_before[result] = cast(Operation, call.next_op)
            elif shows:
                raise _MustStay(f"result {index} shows memory that a caller goes on to write")
            elif self._frees and not (origin.always_new and (is_one or result in caller.passed_on)):
                raise _MustStay(f"a caller holds on to result {index} and may not own it")

    def _may_change(self, result: OpResult, origin: Origin, caller: _Caller) -> bool:
        """Whether the memory that it shows may be written while a copy of it is in use."""
        scope = self._calls.caller[result.op]
        is_handed_up = scope not in self._converted and bool(self._calls.calls_to[scope])
        return (
            caller.is_written_later(result)
            or (is_handed_up and result in caller.returned)
            or self._other_names.may_write(result, origin, caller.last_needed(result))
        )

    def _destination(self, function: func.FuncOp, index: int, origin: Origin) -> Destination:
        type_, call = function.function_type.outputs.data[index], self._calls.calls_to[function][0]
        problem = f"cannot allocate result {index} of @{function.sym_name.data} ({type_})"
        if not can_allocate(type_):
            way_out = "Return a copy with a strided layout that has no negative numbers"
            raise BufferizationError.at(call, f"{problem}: its layout is not known. {way_out}")
        if None in (sizes := BufferType.of(type_).shape):
            self._formulas = self._formulas or SizeFormulas(self._calls, self._returning)
            # Any size will do for a function that never returns.
            sizes = self._formulas.returned[function].get(index, [size or 0 for size in sizes])
        if unknown := [axis for axis, size in enumerate(sizes) if size is None]:
            raise BufferizationError.at(
                call,
                f"{problem}: the size of dimension {unknown[0]} does not follow from the "
                "arguments. Pass the size as an argument, or return a static shape",
            )
        return Destination(type_, cast(Sequence[Formula], sizes), origin.alignment)


def _kin(aliases: Aliases) -> list[dict[int, int]]:
    """Results that may share memory, each with the first that is the same at every return."""
    families: dict[int, dict[int, int]] = {}
    first_with: dict[tuple[SSAValue, ...], int] = {}
    for index, summary in enumerate(aliases.summary().results):
        if summary is not None:
            values = tuple(_without_casts(operands_of(op)[index]) for op in aliases.returns)
            families.setdefault(summary.group, {})[index] = first_with.setdefault(values, index)
    return list(families.values())
