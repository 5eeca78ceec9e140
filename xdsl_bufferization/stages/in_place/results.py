"""Where the results of a function lie, and what that tells its callers."""

from dataclasses import replace
from functools import cached_property
from typing import cast

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.analysis.scopes import is_public
from xdsl_bufferization.interfaces import BufferType, DestinationModel, MaterializeModel, ViewModel
from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.ir.graphs import reachable
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.stages.in_place.boundary.inputs import ExternalInputs
from xdsl_bufferization.stages.in_place.control_flow import TensorFlow
from xdsl_bufferization.stages.in_place.donation import donations
from xdsl_bufferization.stages.in_place.memory import AliasSet, BufferAssignment, OverlapCounter
from xdsl_bufferization.stages.in_place.plan import CopyBack, OpOperand
from xdsl_bufferization.stages.in_place.shapes import TensorShapes
from xdsl_bufferization.stages.in_place.state import InPlaceState
from xdsl_bufferization.stages.in_place.summaries import SharedResults, TensorSummary


class FunctionResults:
    def __init__(
        self, state: InPlaceState, flow: TensorFlow, inputs: ExternalInputs, shapes: TensorShapes
    ) -> None:
        self._state, self._flow, self._inputs, self._shapes = state, flow, inputs, shapes
        self._program = program = state.program
        self._donations = donations(program.scope, program.calls, program.options)

    def keep_out_of_arguments(self, operand: OpOperand, result: SSAValue) -> None:
        """The caller must own a result. Computing it in an argument would cost a copy later."""
        state = self._state
        if (
            state.options.policies.keep_results_out_of_arguments
            and state.operand(*operand).root.is_external
            and not state.needs_contents(*operand)
            and result in self._owned_by_callers
        ):
            state.copy_because(operand, "the result is returned")

    @cached_property
    def _owned_by_callers(self) -> set[SSAValue]:
        """Tensors that a public function returns as new buffers, as they are or after updates."""
        if not is_public(self._program.scope):
            return set()
        returned = [
            value
            for op in self._program.returns
            for index, value in enumerate(operands_of(op))
            if index not in self._donations
        ]
        return set(reachable(returned, self._same_memory_as))

    def _same_memory_as(self, value: SSAValue) -> list[SSAValue]:
        op = cast(Operation, value.owner)
        model = self._program.models.get(op)
        # What leads to the destination of a materialization had better stay where it is.
        if isinstance(model, DestinationModel) and not isinstance(model, MaterializeModel):
            destinations = model.destinations(op) if len(op.results) == 1 else ()
            return [operands_of(op)[index] for index in destinations]
        if isinstance(model, ViewModel) and model.is_reshape(op):
            return [operands_of(op)[0]]
        return [source for _, source in self._program.incoming.get(value, ())]

    def return_in_donated_arguments(self) -> None:
        """Copies each such result there, unless it was computed there."""
        if not self._donations:
            return
        for op in self._program.returns:
            self._copy_to_donated_arguments(op)

    def _copy_to_donated_arguments(self, op: Operation) -> None:
        state, operands, arguments = self._state, operands_of(op), self._program.entry.args
        memories = {i: self._inputs.memory[arguments[k]] for i, k in self._donations.items()}
        elsewhere = [i for i in memories if state.operand(op, i).subset is not memories[i].subset]
        roots = {memories[i].root for i in elsewhere}
        alias_sets = {root.alias_set for root in roots}

        def is_copied_over(index: int) -> bool:
            subset = state.operand(op, index).subset
            root = subset.root
            if not subset.is_whole or (origins := root.whole_origins()) is None:
                return root in roots or (root.is_stand_in and root.alias_set in alias_sets)
            # A result that turns out to be its own argument is copied onto itself, at no harm.
            own = memories[index].root if index in memories else None
            return any(origin in roots and origin is not own for origin in origins)

        # return %b, %a: a result must leave an argument before another is copied over it.
        for index, value in enumerate(operands):
            if is_tensor(value) and is_copied_over(index):
                state.copy_because((op, index), "a donated result is copied over it")
        for i in elsewhere:
            argument, memory = arguments[self._donations[i]], memories[i]
            if memory.alias_set.retained_until > state.order.last:
                self._inputs.copy_next_time(argument)
            fits = memory.type.is_static or self._shapes.are_equal(operands[i], argument)
            why = f"result {i} was not computed in the argument that is donated to it"
            state.plan.copy_backs[op, i] = CopyBack(argument, why, check_shape=not fits)
            state.seen_as[op, i] = memory
            memory.root.mark_written()

    # The summary

    def summarize(
        self, old: TensorSummary, fixed: tuple[BufferType | None, ...] | None, is_free: bool
    ) -> TensorSummary:
        """`fixed` are the types of the results, unless those are to be inferred.

        With `is_free`, a result that is an argument keeps that argument's type all the same.
        """
        state, returns = self._state, self._program.returns
        arguments = {
            k: self._inputs.memory[value]
            for k, value in enumerate(self._program.entry.args)
            if is_tensor(value)
        }
        summary = replace(
            old,
            writes=frozenset(k for k, memory in arguments.items() if memory.root.is_written),
            retains=frozenset(k for k, memory in arguments.items() if self._is_retained(memory)),
        )
        indices = [i for i, result in enumerate(old.results) if result is not None]
        if not returns or not indices:
            return summary
        rows = [[(op, i) for i in indices] for op in returns]
        if state.options.boundary_layout == "identity-layout-map":
            self._make_unranked_results_dense(rows)
        fits: list[BufferType | None] = []
        equivalent = self._equivalent_arguments(indices, arguments)
        for i in indices:
            is_argument = i in self._donations or (is_free and i in equivalent)
            fits.append(None if fixed is None or is_argument else fixed[i])
        merged = dict(zip(indices, self._flow.merge(rows, fits), strict=True))
        # To fit its type, a result may have been copied.
        equivalent = self._equivalent_arguments(indices, arguments)
        for i, k in self._donations.items():
            merged[i] = arguments[k]
        return replace(
            summary,
            results=tuple(merged[i].type if i in merged else None for i in range(len(old.results))),
            equivalent=equivalent,
            sharing=self._sharing(merged, arguments, equivalent),
        )

    def _is_retained(self, memory: BufferAssignment) -> bool:
        return memory.alias_set.retained_until > self._state.order.last

    def _make_unranked_results_dense(self, rows: list[list[OpOperand]]) -> None:
        for operand in (operand for row in rows for operand in row):
            ranked_type = self._state.operand(*operand).ranked_type
            if ranked_type is not None and not ranked_type.is_identity:
                self._state.copy_because(operand, "an unranked result must be contiguous")

    def _equivalent_arguments(
        self, indices: list[int], arguments: dict[int, BufferAssignment]
    ) -> dict[int, int]:
        """For each result that every return gives in the whole of one argument, that argument."""
        argument_in = {memory.subset: k for k, memory in arguments.items()}
        equivalent: dict[int, int] = {}
        for i in indices:
            first, *others = [self._state.operand(op, i) for op in self._program.returns]
            k = argument_in.get(first.subset)
            if k is None or any(other.subset is not first.subset for other in others):
                continue
            parameter = arguments[k].type
            same_shape = (parameter.shape, parameter.ranked) == (
                first.type.shape,
                first.type.ranked,
            )
            if same_shape or self._donations.get(i) == k:
                equivalent[i] = k
        return equivalent

    def _sharing(
        self,
        results: dict[int, BufferAssignment],
        arguments: dict[int, BufferAssignment],
        equivalent: dict[int, int],
    ) -> tuple[SharedResults, ...]:
        overlap = OverlapCounter([one.subset for one in (*results.values(), *arguments.values())])
        results_in: dict[AliasSet, list[int]] = {}
        read_only: set[AliasSet] = set()
        for number, (i, memory) in enumerate(results.items()):
            alias_set = memory.alias_set
            if i in equivalent:
                continue
            is_in_use = alias_set.is_borrowed or self._is_retained(memory)
            if is_in_use or memory.subset.why_read_only or overlap.overlaps_another(number):
                results_in.setdefault(alias_set, []).append(i)
            if is_in_use or memory.subset.why_read_only or alias_set.why_read_only:
                read_only.add(alias_set)
        arguments_in: dict[AliasSet, list[int]] = {}
        for k, memory in arguments.items():
            arguments_in.setdefault(memory.alias_set, []).append(k)
        return tuple(
            SharedResults(tuple(group), tuple(arguments_in.get(one, ())), one in read_only)
            for one, group in results_in.items()
        )
