"""The buffer that stands for each tensor, while one function is rewritten."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue

from xdsl_bufferization.dialects import bufferization
from xdsl_bufferization.interfaces import BufferType, RegionModel, ViewModel
from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.in_place.copies import CopyBuilder
from xdsl_bufferization.stages.in_place.plan import InPlacePlan, MemoryPath
from xdsl_bufferization.stages.in_place.program import TensorProgram


class TensorBuffers:
    def __init__(self, program: TensorProgram, plan: InPlacePlan, rewriter: IRRewriter) -> None:
        self.program, self.plan, self.rewriter = program, plan, rewriter
        self.renewed: dict[SSAValue, SSAValue] = {}
        """The new block argument or result that stands where a tensor stood."""
        self.erased_if_unused: list[Operation] = []
        self._buffers: dict[SSAValue, SSAValue] = {}
        self._before_copy: dict[SSAValue, SSAValue] = {}
        self._tensors: dict[tuple[SSAValue, SSAValue, Block | None], SSAValue] = {}

    # Builders

    def builder(self, op: Operation) -> CopyBuilder:
        return CopyBuilder(op, op, self.program, self.rewriter)

    def builder_outside(self, op: Operation) -> CopyBuilder:
        """Builds before `op`, or before the op around it where that takes no new ops."""
        anchor, parent = op, cast(Operation, op.parent_op())
        if (loop := self.program.loop_of_insertion.get(op)) is not None:
            anchor = loop.regions[0].block.find_ancestor_op_in_block(op) or op
        elif isinstance(model := model_of(parent), RegionModel) and not model.takes_new_ops(parent):
            anchor = parent
        return CopyBuilder(op, anchor, self.program, self.rewriter)

    # From tensors to buffers

    def assign(self, tensor: SSAValue, buffer: SSAValue) -> None:
        self._buffers[tensor] = buffer

    def of(self, tensor: SSAValue) -> SSAValue:
        """A tensor that stays gets a `to_buffer`, right after its definition."""
        if tensor not in self._buffers:
            owner = tensor.owner
            anchor = cast(Operation, owner.first_op if isinstance(owner, Block) else owner.next_op)
            op = bufferization.ToBufferOp.create(
                operands=[tensor],
                result_types=[self.plan.types[tensor].memref()],
                properties={"read_only": UnitAttr()},
            )
            self.erased_if_unused.append(self.builder(anchor).insert(op))
            self._buffers[tensor] = op.results[0]
        return self._buffers[tensor]

    def first_buffer(self, tensor: SSAValue) -> SSAValue:
        """The buffer that `tensor` had before any copy took its place."""
        return self._before_copy.get(tensor) or self.of(tensor)

    def _replace_by_copy(self, tensor: SSAValue, copy: SSAValue) -> None:
        self._before_copy.setdefault(tensor, self._buffers[tensor])
        self._buffers[tensor] = copy

    def operands(self, op: Operation) -> list[SSAValue]:
        """The operands of `op` as buffers. Builds the copies that the plan has before `op`."""
        operands = list(operands_of(op))
        for index, value in enumerate(operands):
            if is_tensor(value):
                operands[index] = self.of(value)
                if (decision := self.plan.out_of_place.get((op, index))) is not None:
                    builder = self.builder_outside(op)
                    operands[index] = builder.out_of_place(operands[index], decision, (op, index))
        for value, decision in self.plan.copied_first.get(op, {}).items():
            copy = self.builder_outside(op).out_of_place(self.of(value), decision)
            self._replace_by_copy(value, copy)
        return operands

    def copy_if_planned(self, input_: SSAValue, builder: CopyBuilder) -> None:
        if (new_type := self.plan.copied_inputs.get(input_)) is not None:
            why = "the buffer changes while the tensor is still needed"
            self._replace_by_copy(input_, builder.duplicate(self.of(input_), new_type, why))

    def build_path(self, path: MemoryPath, builder: CopyBuilder) -> SSAValue:
        start, views = path.steps()
        buffer = self.first_buffer(start)
        for view in views:
            model = cast(ViewModel, self.program.models[view])
            buffer = build_view(view, model, [buffer, *operands_of(view)[1:]], builder)[0]
        return buffer

    def renew(self, node: Block | Operation, types: Sequence[BufferType | None] = ()) -> None:
        """Puts buffers in place of the tensors among a block's arguments or an op's results."""
        values: list[SSAValue] = list(node.args if isinstance(node, Block) else node.results)
        for i, old in enumerate(values):
            if not is_tensor(old):
                continue
            memref = ((types[i] if types else None) or self.plan.types[old]).memref()
            if isinstance(old, BlockArgument):
                new = BlockArgument(memref, old.block, i, old.location)
            else:
                new = OpResult(memref, cast(Operation, node), i)
            new.name_hint = old.name_hint
            values[i] = self._buffers[old] = self.renewed[old] = new
        if isinstance(node, Block):
            self.rewriter.set_arguments(node, cast(list[BlockArgument], values))
        else:
            self.rewriter.set_results(node, cast(list[OpResult], values))

    # From buffers to tensors

    def as_tensor(self, value: SSAValue, user: Operation) -> SSAValue:
        """What an op that stays on tensors uses in place of `value`."""
        if not is_tensor(value) or self.program.stays_tensor(value):
            return value
        # Another tensor in the same buffer has other contents, so it needs its own `to_tensor`.
        key = (value, self._buffers[value], block_of(user))
        if key not in self._tensors:
            op = bufferization.ToTensorOp.create(operands=[key[1]], result_types=[value.type])
            self._tensors[key] = self.builder_outside(user).insert(op).results[0]
        return self._tensors[key]


def build_view(
    op: Operation, model: ViewModel, operands: list[SSAValue], builder: CopyBuilder
) -> Sequence[SSAValue]:
    # A buffer that the plan took for dense may have a type that spells its strides out.
    given = BufferType.of(operands[0].type)
    dense = given.with_identity_layout()
    if given != dense and given.fits(dense) and model.view_type(op, given) is None:
        operands = [builder.cast(operands[0], dense.memref()), *operands[1:]]
    return model.bufferize(op, operands, builder)
