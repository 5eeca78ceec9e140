"""Loads and stores of global tensors, such as those of `ml_program`.

A load is the global's own buffer. It may be updated in place if a store overwrites the global
before anything else can look at it, and a store of what lies there already does nothing:

    %old = ml_program.global_load @cache          // memref.get_global @cache
    %new = tensor.insert %x into %old[%i]         // memref.store
    ml_program.global_store @cache = %new         // nothing

A load that is still needed when the global changes is copied.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from typing import NamedTuple, cast

from xdsl.ir import Operation

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.interfaces import GlobalLoadModel, GlobalStoreModel, GlobalTensorModel
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.stages.in_place.boundary.inputs import ExternalInputs
from xdsl_bufferization.stages.in_place.memory import Subset, new_root
from xdsl_bufferization.stages.in_place.program import TensorProgram
from xdsl_bufferization.stages.in_place.state import InPlaceState

_ALL = -1


class _GlobalAccesses(NamedTuple):
    """Sets of globals, with one bit for each."""

    touched: int = 0
    stored: int = 0


class GlobalEffects:
    """Which global tensors each load, store and call of a unit may touch."""

    def __init__(self, calls: CallGraph, programs: Mapping[Operation, TensorProgram]) -> None:
        self._calls, self._programs = calls, programs
        self.global_of: dict[Operation, Operation] = {}
        self._bits: dict[Operation, int] = {}
        for scope, program in programs.items():
            for op, target, _ in calls.symbols.uses_in(scope):
                if isinstance(model_of(target), GlobalTensorModel) and program.options.covers(
                    target
                ):
                    self._note_use(op, target, program)
        self._of_function: dict[Operation, _GlobalAccesses] = {}
        if self.global_of:
            self._of_function = dict.fromkeys(programs, _GlobalAccesses())
            calls.solve(programs, self._summarize)

    def _note_use(self, op: Operation, target: Operation, program: TensorProgram) -> None:
        if isinstance(program.models.get(op), GlobalLoadModel | GlobalStoreModel):
            self.global_of[op] = target
            self._bits.setdefault(target, 1 << len(self._bits))
        elif op in program.order.position:
            raise BufferizationError.at(
                op,
                "names a global tensor, which becomes a buffer, but is no load or store with a "
                "model. Lower it first, or leave the global's dialect out of dialect-filter.",
            )

    def accessing_ops(self, program: TensorProgram) -> list[Operation]:
        """Its loads, stores and calls, in order."""
        if not self.global_of:
            return []
        pairs = zip(program.order.ops, program.order.models, strict=True)
        return [op for op, model in pairs if op in self.global_of or isinstance(model, CallModel)]

    def touches(self, op: Operation, global_: Operation) -> bool:
        return bool(self._of(op).touched & self._bits[global_])

    def stores(self, op: Operation, global_: Operation) -> bool:
        return bool(self._of(op).stored & self._bits[global_])

    def _of(self, op: Operation) -> _GlobalAccesses:
        if op in self.global_of:
            bit = self._bits[self.global_of[op]]
            return _GlobalAccesses(bit, bit if isinstance(model_of(op), GlobalStoreModel) else 0)
        # Unknown code may call any public function.
        callee = cast(Operation, self._calls.callee.get(op))
        return self._of_function.get(callee, _GlobalAccesses(_ALL, _ALL))

    def _summarize(self, scope: Operation) -> list[Operation]:
        touched = stored = 0
        for accesses in map(self._of, self.accessing_ops(self._programs[scope])):
            touched, stored = touched | accesses.touched, stored | accesses.stored
        if self._of_function[scope] == (touched, stored):
            return []
        self._of_function[scope] = _GlobalAccesses(touched, stored)
        return self._calls.callers_of(scope)


class GlobalTensors:
    """The analysis of one function."""

    def __init__(self, state: InPlaceState, inputs: ExternalInputs, effects: GlobalEffects) -> None:
        self._state, self._inputs, self._effects = state, inputs, effects
        self._position = state.order.position
        self._loads: dict[Subset, Operation] = {}
        """The loads of mutable globals that are used where they lie."""
        self._store_after: dict[Operation, Operation] = {}
        self._load_before: dict[Operation, Operation] = {}
        self._direct: dict[Operation, list[Operation]] = {}
        self._calls: list[Operation] = []
        self._touching: dict[Operation, list[Operation]] = {}
        for op in effects.accessing_ops(state.program):
            if op in effects.global_of:
                self._direct.setdefault(effects.global_of[op], []).append(op)
            else:
                self._calls.append(op)

    def _global_of(self, op: Operation) -> Operation:
        if op not in self._effects.global_of:
            raise BufferizationError.at(op, "names no global tensor that has a model.")
        return self._effects.global_of[op]

    def _ops_that_touch(self, global_: Operation) -> list[Operation]:
        if global_ not in self._touching:
            calls = [call for call in self._calls if self._effects.touches(call, global_)]
            self._touching[global_] = sorted(
                self._direct[global_] + calls, key=self._position.__getitem__
            )
        return self._touching[global_]

    def visit_load(self, op: Operation) -> None:
        state, global_ = self._state, self._global_of(op)
        is_mutable = cast(GlobalTensorModel, model_of(global_)).is_mutable(global_)
        if not is_mutable:
            why_read_only = "it is a constant"
        elif (store := self._overwriting_store(op)) is None:
            why_read_only = "the global is not surely stored to next"
        else:
            why_read_only = ""
            self._store_after[op], self._load_before[store] = store, op
        buffer_type = state.options.buffer_type(op.results[0].type, op)
        memory = new_root(buffer_type, state.position, why_read_only)
        self._inputs.define(op.results[0], memory)
        if is_mutable and not self._inputs.is_copied(op.results[0]):
            self._loads[memory.subset] = op

    def _overwriting_store(self, load: Operation) -> Operation | None:
        """The next op that touches the global, if that is a store in the same iteration."""
        order, ops = self._state.order, self._ops_that_touch(self._global_of(load))
        index = bisect_right(ops, self._position[load], key=self._position.__getitem__)
        if index == len(ops) or load in self._state.retry.read_only_loads:
            return None
        is_store = isinstance(model_of(ops[index]), GlobalStoreModel)
        in_same_loop = order.loop_around(ops[index]) is order.loop_around(load)
        return ops[index] if is_store and in_same_loop else None

    def visit_store(self, op: Operation) -> None:
        state, global_ = self._state, self._global_of(op)
        source = self._loads.get(state.operand(op, 0).subset)
        if source is not None and self._global_of(source) is global_:
            state.plan.no_ops.add(op)
        if (load := self._load_before.get(op)) is None:
            return
        memory = self._inputs.memory[load.results[0]]
        # On a path that does not reach this store, the global must stay as it is:
        #     %new = tensor.insert %x into %old[%i]
        #     scf.if %c { ml_program.global_store @g = %new }
        if memory.root.is_written and memory.alias_set.first_write < self._position[block_of(op)]:
            state.retry.read_only_loads.add(load)
            state.must_retry = True
        memory.root.forbid_writes("it is the buffer of a global")

    def finish(self) -> None:
        """Checks that each load has kept its value."""
        changes = {
            global_: self._changes_to(global_)
            for global_ in dict.fromkeys(map(self._global_of, self._loads.values()))
        }
        for subset, load in self._loads.items():
            alias_set, positions = subset.root.alias_set, changes[self._global_of(load)]
            start = self._inputs.live_from(load)
            first = bisect_left(positions, start)
            # Its own updates are no change to it, unless a loop carries it to the next of them.
            own = self._position[load] if start == self._position[load] else None
            others = [p for p in positions[first : first + 2] if p != own]
            changes_too_early = bool(others) and others[0] <= alias_set.last_read
            if changes_too_early or alias_set.retained_until > self._state.order.last:
                self._inputs.copy_next_time(load.results[0])
        loaded = [load.results[0] for load in self._loads.values()]
        self._inputs.copy_where_returned(loaded, "it is the buffer of a global, which may change")

    def _changes_to(self, global_: Operation) -> list[int]:
        """A load that is updated in place counts as a change where it stands."""
        positions: list[int] = []
        for op in self._ops_that_touch(global_):
            if op in self._store_after:
                is_change = self._inputs.memory[op.results[0]].root.is_written
            else:
                is_change = self._effects.stores(op, global_) and op not in self._state.plan.no_ops
            if is_change:
                positions.append(self._position[op])
        return positions
