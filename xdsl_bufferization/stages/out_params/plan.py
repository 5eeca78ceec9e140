"""Decides which functions get out-parameters, and who frees each buffer that a caller allocates.

A result that is the only name of a new buffer passes its duties on to the caller's allocation.
Any other result becomes a copy: one more buffer than the program had, which needs one more free.
Where a caller could tell the copy from the original, it uses another name that it has for the
original. If it has none, the function keeps its results.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Block, Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases, ModuleAliases
from xdsl_bufferization.analysis.call_graph import CallGraph, buffer_returning
from xdsl_bufferization.analysis.calling_convention import donated_argument
from xdsl_bufferization.analysis.copied_results import CopiedResults
from xdsl_bufferization.analysis.escape import FREES, Escape
from xdsl_bufferization.analysis.groups import Group
from xdsl_bufferization.analysis.layouts import can_cast
from xdsl_bufferization.analysis.lifetimes import Lifetimes
from xdsl_bufferization.analysis.origins import Origin, Origins
from xdsl_bufferization.analysis.scopes import has_body, is_public
from xdsl_bufferization.analysis.size_formulas import Formula, SizeFormulas
from xdsl_bufferization.dialects import func, memref
from xdsl_bufferization.interfaces import BufferType
from xdsl_bufferization.ir.errors import BufferizationError, describe
from xdsl_bufferization.ir.raw import operands_of, ops_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import is_stack_allocation
from xdsl_bufferization.rewriting.result_buffers import ResultAllocation, can_allocate

_ONLY_USES = frozenset({Escape.INVARIANT})
_LEAVES_A_HANDLE = frozenset({Escape.ADDRESS, Escape.AS_TENSOR, Escape.OUTLIVED_BY_TASK})

_SharingResults = dict[int, int]
"""Results that may share memory, each with the first that is the very same at every return."""


@dataclass
class FunctionConversion:
    function: func.FuncOp
    results: list[int]
    allocations: list[ResultAllocation] = field(default_factory=list[ResultAllocation])
    """Empty for a function without callers."""
    free_before: dict[SSAValue, Operation] = field(default_factory=dict[SSAValue, Operation])
    """Where the caller frees the buffer that it allocated for a call's result."""
    other_names: dict[SSAValue, SSAValue] = field(default_factory=dict[SSAValue, SSAValue])
    """The results that must stay the very buffer that they were, and another name for that."""


class _KeepsResults(Exception):
    """Why a copy of a result would change what the program does."""


class _CallerFacts:
    """What one function does with the results of its calls."""

    def __init__(self, lifetimes: Lifetimes) -> None:
        self._lifetimes, self._order = lifetimes, lifetimes.aliases.order
        self.passed_on = lifetimes.aliases.escaping(tolerated=_ONLY_USES)
        """The buffers that may be freed, kept or returned."""
        self.returned = lifetimes.aliases.reaching_returns
        self._ops: dict[Block, list[Operation]] = {}

    def end_of_use(self, result: SSAValue) -> Operation | None:
        """The op in the call's block before which `result` is done with for good, if any."""
        if result in self.passed_on or result in self._lifetimes.carried:
            return None
        if (block := block_of(result)) not in self._ops:
            self._ops[block] = ops_of(block)
        ops, last = self._ops[block], self._lifetimes.last_needed(result)
        after = bisect_right(ops, last, key=self._order.position.__getitem__)
        return ops[after] if after < len(ops) else None


def candidates(calls: CallGraph, modify_public: bool) -> list[func.FuncOp]:
    """A call through a function's address could not be given the new operands."""
    functions = [op for op in buffer_returning(calls) if op not in calls.address_taken]
    functions = [op for op in functions if modify_public or not is_public(op)]
    return list(filter(_convertible_results, functions))


class OutParameterPlanner:
    """Reads the module and changes nothing. It raises the error where a caller cannot allocate."""

    def __init__(self, calls: CallGraph) -> None:
        self.remarks: list[str] = []
        """Why each function that keeps its results does so."""
        self._calls, self._module = calls, ModuleAliases(calls)
        self._returning = [self._module.of(function) for function in buffer_returning(calls)]
        self._origins = Origins(calls, self._returning)
        self._copies = CopiedResults(self._module, self._origins)
        self._callers: dict[Operation, _CallerFacts] = {}
        self._formulas: SizeFormulas | None = None
        self._converted: set[Operation] = set()
        bodies = [self._module.of(scope) for scope in calls.scopes if has_body(scope)]
        groups = [group for aliases in bodies for group in aliases.groups]
        self._program_frees = any(group.escapes & FREES for group in groups)
        # In a program that plainly waits for deallocation, frees would only hinder hoisting.
        self._adds_frees = self._program_frees or not any(map(_is_never_freed, groups))

    def plan(self, functions: Sequence[func.FuncOp]) -> list[FunctionConversion]:
        """`functions` has callees first."""
        conversions: list[FunctionConversion] = []
        self._converted = set(functions)
        # Callers come first, since one that keeps its results needs the very buffers it returns.
        for function in reversed(functions):
            try:
                conversions.append(self._convert(function))
            except _KeepsResults as reason:
                self._converted.remove(function)
                self.remarks.append(f"warning: {describe(function)} keeps its results: {reason}")
        self.remarks.reverse()
        return conversions[::-1]

    def _convert(self, function: func.FuncOp) -> FunctionConversion:
        conversion = FunctionConversion(function, _convertible_results(function))
        aliases, returned = self._module.of(function), self._origins.returned[function]
        origins = {index: returned.get(index, Origin(new=True)) for index in conversion.results}
        has_other_results = len(conversion.results) < len(function.function_type.outputs)
        for group in aliases.groups:
            new = [i for i in group.results if i in origins and origins[i].new]
            # What is left behind would lead to the function's own buffer, and not to the caller's.
            if new and Escape.STORED in group.escapes:
                raise _KeepsResults(f"result {new[0]} is also stored in another buffer")
            if new and has_other_results and group.escapes & _LEAVES_A_HANDLE:
                raise _KeepsResults(f"another result may lead to the memory of result {new[0]}")
        # What an indirect call gives may be the one buffer of a program that needs a free.
        is_managed = self._program_frees or (self._adds_frees and bool(self._calls.address_taken))
        if is_managed and is_public(function):
            for index, origin in origins.items():
                if origin.shared or origin.unknown:
                    raise _KeepsResults(f"it is not known whether callers must free result {index}")
        if calls := self._calls.calls_to[function]:
            for sharing in _sharing_results(aliases):
                if len(sharing) > 1 or not origins.get(next(iter(sharing)), Origin()).always_new:
                    for call in calls:
                        self._plan_copies(call, sharing, origins, conversion)
            conversion.allocations = [
                self._allocation(function, index, origin) for index, origin in origins.items()
            ]
        return conversion

    def _plan_copies(
        self,
        call: Operation,
        sharing: _SharingResults,
        origins: dict[int, Origin],
        conversion: FunctionConversion,
    ) -> None:
        """Plans the results of one call that may share memory with each other or with anything."""
        if (scope := self._calls.caller[call]) not in self._callers:
            self._callers[scope] = _CallerFacts(self._copies.lifetimes(scope))
        caller, results = self._callers[scope], [call.results[index] for index in sharing]
        is_owned = any(result in caller.passed_on for result in results)
        is_one_buffer = len(set(sharing.values())) == 1
        is_told = len(sharing) > 1 and any(self._may_change(one, caller) for one in results)
        kept_name: dict[int, SSAValue] = {}
        for result, first in zip(results, sharing.values(), strict=True):
            index, end = result.index, caller.end_of_use(result)
            if (origin := origins.get(index)) is None:
                if len(sharing) > 1 and (self._program_frees or is_told):
                    raise _KeepsResults(f"result {index} stays a result, and may alias another")
                continue
            must_alias = is_told or (not origin.always_new and self._may_change(result, caller))
            if end is not None and not must_alias:
                if self._adds_frees and (is_owned or not origin.always_new):
                    conversion.free_before[result] = end
                continue

            other_name = None
            is_one_new_buffer = origin.always_new and is_one_buffer
            takes_over = origin.always_new and result in caller.passed_on
            if origin.same_as is not None:
                other_name = operands_of(call)[origin.same_as]
            elif self._program_frees or (must_alias and is_one_new_buffer):
                other_name = kept_name.setdefault(first, result)
            if other_name not in (None, result) and can_cast(other_name.type, result.type):
                conversion.other_names[result] = other_name
                if self._adds_frees:
                    conversion.free_before[result] = cast(Operation, call.next_op)
            elif must_alias and not (is_one_new_buffer and other_name is result):
                raise _KeepsResults(f"result {index} shows memory that a caller goes on to write")
            elif self._program_frees and not (is_one_new_buffer or takes_over):
                raise _KeepsResults(f"a caller holds on to result {index} and may not own it")

    def _may_change(self, result: OpResult, caller: _CallerFacts) -> bool:
        """Whether the memory that it shows may be written while a copy of it is in use."""
        scope = self._calls.caller[result.op]
        # A caller that is converted itself answers for what it returns.
        is_handed_up = scope not in self._converted and self._calls.is_called(scope)
        if is_handed_up and result in caller.returned:
            return True
        return self._copies.is_written_later(result) or self._copies.is_written_elsewhere(result)

    def _allocation(self, function: func.FuncOp, index: int, origin: Origin) -> ResultAllocation:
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
        # A copy must be as aligned as its users take the original to be.
        assumed = max(
            self._module.of(self._calls.caller[one]).group(one.results[index]).alignment
            for one in self._calls.calls_to[function]
        )
        alignment = max(origin.alignment, assumed if assumed > 1 else 0)
        return ResultAllocation(type_, cast(Sequence[Formula], sizes), alignment)


def _convertible_results(function: func.FuncOp) -> list[int]:
    """A caller cannot allocate an unranked result, and a donated one has its buffer already."""
    outputs = function.function_type.outputs.data
    ranked = [index for index, type_ in enumerate(outputs) if type(type_) is MemRefType]
    return [index for index in ranked if donated_argument(function, index) is None]


def _is_never_freed(group: Group) -> bool:
    """Whether it holds heap memory that nothing frees, keeps or returns."""
    if not group.escapes <= _ONLY_USES or group.foreign:
        return False
    ops = [cast(Operation, buffer.owner) for buffer in group.allocations]
    return any(not is_stack_allocation(op) for op in ops)


def _sharing_results(aliases: Aliases) -> list[_SharingResults]:
    by_group: dict[int, _SharingResults] = {}
    first_with: dict[tuple[SSAValue, ...], int] = {}
    for index, summary in enumerate(aliases.summary().results):
        if summary is not None:
            values = tuple(_without_casts(operands_of(op)[index]) for op in aliases.returns)
            by_group.setdefault(summary.group, {})[index] = first_with.setdefault(values, index)
    return list(by_group.values())


def _without_casts(value: SSAValue) -> SSAValue:
    # Only unreachable code can go round in a circle.
    seen = {value}
    while type(op := value.owner) is memref.CastOp and (value := op.source) not in seen:
        seen.add(value)
    return value
