"""Carries out the plan of one function: replaces its tensors with buffers.

Ops that work on data are built anew by their models. The old ops and values last until the end, so
that models can read them.
"""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces import (
    Access,
    BufferType,
    ChoiceModel,
    ConstantModel,
    GlobalLoadModel,
    GlobalStoreModel,
    Model,
    NewTensorModel,
    SharedOutputsModel,
    ToBufferModel,
    ToTensorModel,
    ViewModel,
)
from xdsl_bufferization.interfaces.control import CallModel, ControlModel
from xdsl_bufferization.interfaces.types import is_buffer, is_tensor
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.in_place.calls import first_argument
from xdsl_bufferization.stages.in_place.constants import ConstantGlobals
from xdsl_bufferization.stages.in_place.copies import CopyBuilder
from xdsl_bufferization.stages.in_place.functions import InPlaceAnalysis
from xdsl_bufferization.stages.in_place.handing_on import JumpRewrite
from xdsl_bufferization.stages.in_place.new_tensors import build_sizes, has_unranked_result
from xdsl_bufferization.stages.in_place.program import FILLS_FUTURES, OPENS_FUTURES, Event
from xdsl_bufferization.stages.in_place.shared_outputs import SharedOutputsRewrite
from xdsl_bufferization.stages.in_place.tensor_buffers import TensorBuffers, build_view


class TensorRewrite:
    def __init__(
        self,
        analysis: InPlaceAnalysis,
        scope: Operation,
        constants: ConstantGlobals,
        rewriter: IRRewriter,
    ) -> None:
        self._analysis, self._constants, self._rewriter = analysis, constants, rewriter
        self._program, self._plan = analysis.programs[scope], analysis.plans[scope]
        self._buffers = TensorBuffers(self._program, self._plan, rewriter)
        self._jumps = JumpRewrite(self._buffers)
        self._shared_outputs = SharedOutputsRewrite(self._buffers)
        self._replaced: list[Operation] = []

    def run(self) -> None:
        program, rewriter = self._program, self._rewriter
        # Their tensors have no order to be analyzed in, and must not stay.
        rewriter.erase_blocks(program.order.left_out)
        result_types: Sequence[BufferType | None] = ()
        if program.converts_signature:
            result_types = self._analysis.summaries[program.scope].results
            self._renew_arguments()
        for _, event, node in program.events:
            if event is Event.OP:
                self._visit(cast(Operation, node), program.models.get(cast(Operation, node)))
            elif event is Event.LOOP_END:
                self._jumps.repeat(program.jumps[node])
            elif node in program.jumps:
                self._jumps.arrive(node, program.jumps[node])
        self._jumps.finish(result_types)
        for op in reversed(self._replaced):
            rewriter.erase(op)
        self._shared_outputs.drop_shared_outputs(rewriter)
        for op in reversed(self._buffers.erased_if_unused):
            if op.results[0].first_use is None:
                rewriter.erase(op)

    def _renew_arguments(self) -> None:
        entry = self._program.entry
        arguments, start = tuple(entry.args), cast(Operation, entry.first_op)
        self._buffers.renew(entry)
        builder = CopyBuilder(self._program.scope, start, self._program, self._rewriter)
        for argument in arguments:
            self._buffers.copy_if_planned(argument, builder)

    def _visit(self, op: Operation, model: Model | None) -> None:
        buffers = self._buffers
        if model is None:
            self._rewriter.set_operands(op, [buffers.as_tensor(v, op) for v in operands_of(op)])
        elif op in self._program.loop_of_insertion:
            self._shared_outputs.insert(self._program.loop_of_insertion[op])
            self._replaced.append(op)
        elif isinstance(model, ControlModel):
            given = self._jumps.visit(op)
            if isinstance(model, SharedOutputsModel) and op.results:
                self._shared_outputs.enter(op, model, given)
        elif isinstance(model, CallModel):
            self._call(op)
        elif model is FILLS_FUTURES:
            self._fill_futures(op)
        elif model is OPENS_FUTURES:
            buffers.renew(op)
            for region in op.regions:
                buffers.renew(region.blocks[0])
        elif not (isinstance(model, ToBufferModel) and self._program.stays_tensor(op.operands[0])):
            operands, previous = buffers.operands(op), op.prev_op
            build = self._build_on_dense if model.dense_operands(op) else self._build
            self._replace(op, build(op, model, operands))
            if op.attributes and (new := op.prev_op) is not None and new is not previous:
                _pass_on_attributes(op, new, self._rewriter)
            if op.results and op.results[0] in self._plan.copied_inputs:
                buffers.copy_if_planned(op.results[0], buffers.builder(op))

    def _build_on_dense(
        self, op: Operation, model: Model, operands: list[SSAValue]
    ) -> Sequence[SSAValue]:
        """Puts a temporary in place of each buffer whose layout the op cannot take."""
        before, accesses = self._buffers.builder_outside(op), model.accesses(op)
        why = "its op needs the identity layout"
        originals: dict[SSAValue, SSAValue] = {}
        written: list[SSAValue] = []
        for index in model.dense_operands(op):
            buffer, buffer_type = operands[index], BufferType.of(operands[index].type)
            if not is_tensor(op.operands[index]) or buffer_type.is_identity:
                continue
            operands[index] = dense = before.allocate_like(buffer)
            originals[dense] = buffer
            if accesses[index] != Access.OVERWRITE or model.part(op, index) is not None:
                before.copy(buffer, dense, why)
            if Access.WRITE in accesses[index]:
                written.append(dense)
        values = self._build(op, model, operands)
        anchor = op if before.anchor is op else cast(Operation, before.anchor.next_op)
        for dense in written:
            CopyBuilder(op, anchor, self._program, self._rewriter).copy(
                dense, originals[dense], why
            )
        return [originals.get(value, value) for value in values]

    def _build(self, op: Operation, model: Model, operands: list[SSAValue]) -> Sequence[SSAValue]:
        """Returns what replaces each result."""
        buffers, plan = self._buffers, self._plan
        builder = buffers.builder(op)
        if op in plan.no_ops:
            return operands[1:2] if op.results else ()
        if op in plan.written_through:
            target = buffers.build_path(plan.written_through[op], builder)
            builder.copy(operands[0], target, "it must write its destination")
            return operands[:1]
        if op in plan.rejoined:
            return [buffers.of(plan.rejoined[op])]
        if isinstance(model, NewTensorModel) and not has_unranked_result(op):
            return self._build_new_tensors(op, model, operands)
        if isinstance(model, ConstantModel):
            get_global = self._constants.get(op, model.value(op), plan.types[op.results[0]])
            buffers.erased_if_unused.append(builder.insert(get_global))
            return get_global.results
        if isinstance(model, GlobalLoadModel):
            buffers.erased_if_unused.append(self._get_global(op, model, op.results[0]))
            return buffers.erased_if_unused[-1].results
        if isinstance(model, GlobalStoreModel):
            builder.copy(operands[0], self._get_global(op, model, op.operands[0]).results[0])
            return ()
        if isinstance(model, ChoiceModel):
            result = plan.types[op.results[0]].memref()
            for index in model.choices(op):
                operands[index] = builder.cast(operands[index], result)
            return builder.remake(op, operands, [result]).results
        if isinstance(model, ToBufferModel):
            return [builder.cast(operands[0], op.results[0].type)]
        if isinstance(model, ToTensorModel):
            return operands
        if isinstance(model, ViewModel) and is_tensor(operands_of(op)[0]):
            return build_view(op, model, operands, builder)
        return model.bufferize(op, operands, builder)

    def _build_new_tensors(
        self, op: Operation, model: NewTensorModel, operands: list[SSAValue]
    ) -> Sequence[SSAValue]:
        builder = self._buffers.builder(op)
        allocations = [
            builder.allocate(
                self._plan.types[result], build_sizes(model, result, operands, builder)
            )
            for result in op.results
            if is_tensor(result)
        ]
        self._buffers.erased_if_unused += [cast(Operation, new.owner) for new in allocations]
        tensors, others = (
            iter(allocations),
            iter(model.write_results(op, operands, allocations, builder)),
        )
        return [next(tensors if is_tensor(result) else others) for result in op.results]

    def _get_global(
        self, op: Operation, model: GlobalLoadModel | GlobalStoreModel, tensor: SSAValue
    ) -> Operation:
        buffer_type = self._program.options.buffer_type(tensor.type, op).memref()
        get_global = memref.GetGlobalOp.create(
            result_types=[buffer_type], properties={"name": model.symbol(op)}
        )
        return self._buffers.builder(op).insert(get_global)

    def _replace(self, op: Operation, values: Sequence[SSAValue]) -> None:
        for old, new in zip(tuple(op.results), values, strict=True):
            if is_tensor(old):
                self._buffers.assign(old, new)
                new.name_hint = new.name_hint or old.name_hint
            elif is_buffer(old):
                # `new` may hold a tensor that is used later, so it cannot trade places.
                self._rewriter.replace_all_uses(old, new)
            else:
                self._rewriter.replace_result(old, new)
        self._replaced.append(op)

    def _fill_futures(self, op: Operation) -> None:
        operands, builder = self._buffers.operands(op), self._buffers.builder(op)
        for index, value in enumerate(operands_of(op)):
            if is_tensor(value):
                wanted = self._program.options.buffer_type(value.type, op)
                operands[index] = builder.cast(operands[index], wanted.memref())
        self._rewriter.set_operands(op, operands)

    def _call(self, op: Operation) -> None:
        buffers, summary = self._buffers, self._analysis.summary_of(op)
        operands, builder = buffers.operands(op), buffers.builder(op)
        first, results = first_argument(op, summary), tuple(op.results)
        arguments = [
            value if wanted is None else builder.cast(value, wanted.memref())
            for value, wanted in zip(operands[first:], summary.parameters, strict=True)
        ]
        self._rewriter.set_operands(op, operands[:first] + arguments)
        buffers.renew(op, summary.results)
        for i, k in summary.equivalent.items():
            buffers.assign(results[i], operands[first + k])


def _pass_on_attributes(old: Operation, new: Operation, rewriter: IRRewriter) -> None:
    """An attribute with a dialect prefix belongs to some other tool, and not to the op's kind."""
    for name, value in old.attributes.items():
        if "." in name and not name.startswith("bufferization.") and name not in new.attributes:
            rewriter.set_attribute(new, name, value)
