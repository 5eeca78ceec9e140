"""Plans all functions, callees before their callers, and chooses their signatures.

Invariant: a function is planned again whenever a summary that it used has changed. Summaries of
recursive functions only grow and layouts only widen, so that comes to an end.
"""

from dataclasses import replace
from heapq import heappop, heappush
from typing import cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    FunctionType,
    MemRefLayoutAttr,
    MemRefType,
    ModuleOp,
    StringAttr,
)
from xdsl.ir import Attribute, Operation

from xdsl_bufferization.analysis.call_graph import CallGraph, has_body
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import func, memref
from xdsl_bufferization.interfaces import BufferType
from xdsl_bufferization.interfaces.types import TENSOR_TYPES
from xdsl_bufferization.models.bufferization import argument_attribute, is_writable
from xdsl_bufferization.transforms.one_shot_bufferize._memory import Crowd, Held, Pool, separate
from xdsl_bufferization.transforms.one_shot_bufferize._options import Options
from xdsl_bufferization.transforms.one_shot_bufferize._plan import Plan, Sharing, Summary
from xdsl_bufferization.transforms.one_shot_bufferize._program import Program
from xdsl_bufferization.transforms.one_shot_bufferize._sweep import Guesses, Sweep


class ModulePlan:
    """The plans of all functions under `root`. Making it changes no IR."""

    def __init__(self, root: Operation, options: Options) -> None:
        self.options = options
        self.calls = CallGraph(root)
        tables = [scope for scope in self.calls.scopes if isinstance(scope, ModuleOp)]
        symbols = (op for table in tables for op in table.ops)
        globals_vary = any(type(op) is memref.GlobalOp and op.constant is None for op in symbols)
        self.programs = {
            scope: Program(scope, options, self.calls.is_called(scope), globals_vary)
            for scope in filter(has_body, self.calls.scopes)
        }
        self.plans: dict[Operation, Plan] = {}
        self.summaries: dict[Operation, Summary] = {
            function: self.worst_case(function.function_type, function, function)
            for function in self.calls.functions
            if options.function_boundaries
        }
        for function, summary in self.summaries.items():
            if has_body(function):
                self.summaries[function] = Summary(summary.parameters, summary.results)
        self._scopes = [scope for group in self.calls.components for scope in group]
        self._number = {scope: i for i, scope in enumerate(self._scopes)}
        self._queue = [i for i, scope in enumerate(self._scopes) if scope in self.programs]
        self._queued = set(self._queue)
        while self._queue:
            self._queued.remove(number := heappop(self._queue))
            self._plan(self.programs[self._scopes[number]])

    def summary_of(self, call: Operation) -> Summary:
        if (callee := self.calls.callee.get(call)) is not None:
            return self.summaries[callee]
        arguments = operands_of(call)[isinstance(call, func.CallIndirectOp) :]
        signature = FunctionType.from_lists([value.type for value in arguments], call.result_types)
        return self.worst_case(signature, call, None)

    def worst_case(
        self, signature: FunctionType, op: Operation, function: Operation | None
    ) -> Summary:
        """The summary of a function whose body is not known."""
        options = self.options

        def convert(types: ArrayAttr[Attribute]) -> list[BufferType | None]:
            return [
                options.outside_type(t, op, options.boundary_layout)
                if type(t) in TENSOR_TYPES
                else None
                for t in types
            ]

        parameters, results = convert(signature.inputs), convert(signature.outputs)
        arguments = [i for i, parameter in enumerate(parameters) if parameter]
        reads, writes = set[int](), set[int]()
        for i in arguments:
            layout = argument_attribute(function, i, "bufferization.buffer_layout")
            if isinstance(layout, MemRefLayoutAttr) and function not in self.calls.address_taken:
                plain = cast(MemRefType, cast(BufferType, parameters[i]).memref())
                parameters[i] = BufferType.of(
                    MemRefType(plain.element_type, plain.shape, layout, plain.memory_space)
                )
            access = argument_attribute(function, i, "bufferization.access")
            words = access.data if isinstance(access, StringAttr) else "read-write"
            reads.update([i] * ("read" in words))
            writes.update([i] * ("write" in words and is_writable(function, i)))
        returned = tuple(i for i, result in enumerate(results) if result)
        # After `bufferize`, every function gives new buffers that its caller owns.
        sharing = [] if options.whole_program else [Sharing(returned, tuple(arguments), True)]
        return Summary(
            tuple(parameters),
            tuple(results),
            frozenset(reads),
            frozenset(writes),
            sharing=tuple(sharing if returned else ()),
            guessed=True,
        )

    def _enqueue(self, scope: Operation) -> None:
        if (number := self._number[scope]) not in self._queued:
            self._queued.add(number)
            heappush(self._queue, number)

    def _is_free(self, function: Operation) -> bool:
        """Whether the layouts in the signature are ours to choose."""
        return (
            self.options.whole_program
            and self.calls.is_internal(function)
            and function not in self.calls.recursive
        )

    def _widen(self, call: Operation, index: int, given: BufferType) -> bool:
        """Lets a private function take a slice as it lies, so that its caller need not copy."""
        callee = self.calls.callee.get(call)
        if callee is None or not self._is_free(callee):
            return False
        parameters = list(self.summaries[callee].parameters)
        if (wanted := cast(BufferType, parameters[index])).space != given.space:
            return False
        parameters[index] = wanted.join(given)
        self.summaries[callee] = replace(self.summaries[callee], parameters=tuple(parameters))
        self._enqueue(callee)
        self._enqueue(self.calls.caller[call])
        return True

    def _plan(self, program: Program) -> None:
        scope, guesses = program.scope, Guesses()
        if not program.has_work:
            return
        while True:
            guesses.attempts += 1
            sweep = Sweep(program, self.summary_of, self._widen, guesses)
            arguments = self._define_arguments(sweep)
            reads = frozenset(i for i, held in arguments.items() if held.place.root.pool.reads)
            if sweep.run():
                break
        self.plans[scope] = sweep.tensors.plan
        if not program.converts_signature:
            return
        old = self.summaries[scope]
        new = self._summarize(sweep, arguments, replace(old, reads=reads))
        if scope in self.calls.recursive:
            new = old.joined(new)
        if new != old:
            self.summaries[scope] = new
            for call in self.calls.calls_to[scope]:
                self._enqueue(self.calls.caller[call])

    def _define_arguments(self, sweep: Sweep) -> dict[int, Held]:
        scope = sweep.program.scope
        values = scope.regions[0].blocks[0].args
        if not sweep.program.converts_signature:
            sweep.borders.define_unknown(values, scope)
            return {}
        arguments: dict[int, Held] = {}
        for i, parameter in enumerate(self.summaries[scope].parameters):
            if parameter is not None:
                rule = "" if is_writable(scope, i) else "the argument is not writable"
                if self.options.keep_inputs and not self.calls.is_internal(scope):
                    rule = "keep-inputs was asked for"
                arguments[i] = separate(parameter, 0, rule)
                arguments[i].place.root.visible = True
                sweep.tensors.define(values[i], arguments[i])
        return arguments

    def _summarize(self, sweep: Sweep, arguments: dict[int, Held], old: Summary) -> Summary:
        scope, returns = sweep.program.scope, sweep.program.returns
        writes = frozenset(i for i, held in arguments.items() if held.place.root.written)
        indices = [i for i, result in enumerate(old.results) if result is not None]
        if not returns or not indices:
            return replace(old, writes=writes)
        rows = [[(op, i) for i in indices] for op in returns]
        if sweep.program.is_called or self.options.whole_program:
            for row in rows:
                for slot in row:
                    sweep.tensors.make_dense_if_unranked(slot)
        argument_at = {held.place: k for k, held in arguments.items()}
        fixed = self.worst_case(cast(func.FuncOp, scope).function_type, scope, None).results
        inferred = self.options.boundary_layout == "infer-layout-map" and not (
            scope in self.calls.recursive or scope in self.calls.address_taken
        )

        def same_argument(i: int) -> int | None:
            helds = [sweep.tensors.operand(op, i) for op in returns]
            k = argument_at.get(helds[0].place)
            if k is None or arguments[k].type.shape != helds[0].type.shape:
                return None
            alike = arguments[k].type.ranked == helds[0].type.ranked
            return k if alike and all(held.place is helds[0].place for held in helds) else None

        free = self._is_free(scope)
        fits = [
            None if inferred or (free and same_argument(i) is not None) else fixed[i]
            for i in indices
        ]
        merged = sweep.flows.merge(rows, fits)
        results = list(old.results)
        same: dict[int, int] = {}
        shared: dict[Pool, list[int]] = {}
        in_pool: dict[Pool, list[int]] = {}
        for k, held in arguments.items():
            in_pool.setdefault(held.place.root.pool, []).append(k)
        crowd = Crowd([held.place for held in (*merged, *arguments.values())])
        for n, (i, held) in enumerate(zip(indices, merged, strict=True)):
            results[i], root = held.type, held.place.root
            if (k := same_argument(i)) is not None:
                same[i] = k
            elif crowd.is_shared(n) or root.read_only or root.pool.is_borrowed:
                shared.setdefault(root.pool, []).append(i)
        sharing = [
            Sharing(
                tuple(group), tuple(in_pool.get(pool, ())), bool(pool.read_only or pool.is_borrowed)
            )
            for pool, group in shared.items()
        ]
        return Summary(old.parameters, tuple(results), old.reads, writes, same, tuple(sharing))
