"""Rewrites the ops that only hand tensors on. They stay, and get new operands and results."""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Attribute, Block, Operation, SSAValue

from xdsl_bufferization.interfaces import BufferType, Jump
from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import is_isolated
from xdsl_bufferization.rewriting.carried_values import remove_receivers
from xdsl_bufferization.stages.in_place.plan import OpOperand
from xdsl_bufferization.stages.in_place.tensor_buffers import TensorBuffers


class JumpRewrite:
    def __init__(self, buffers: TensorBuffers) -> None:
        self._buffers, self._program, self._plan = buffers, buffers.program, buffers.plan
        self._given: dict[Operation, list[SSAValue]] = {}
        """The new operands of each such op, before any casts."""

    def visit(self, op: Operation) -> list[SSAValue]:
        """Builds the copies before `op`, and returns the buffers that it hands on."""
        buffers = self._buffers
        given = self._given[op] = buffers.operands(op)
        for index, source in enumerate(given):
            if (copy := self._plan.copy_backs.get((op, index))) is not None:
                builder, target = buffers.builder(op), buffers.first_buffer(copy.target)
                if copy.check_shape:
                    message = f"result {index} does not have the shape of its donated argument"
                    builder.assert_same_shape(source, target, message)
                builder.copy(source, target, copy.why)
                given[index] = target
        return given

    def arrive(self, node: Block | Operation, jumps: Sequence[Jump]) -> None:
        """A receiver that is always one buffer from outside its op is replaced by that buffer."""
        buffers = self._buffers
        buffers.renew(node)
        owner = cast(Operation, node.parent_op() if isinstance(node, Block) else node)
        if is_isolated(owner) and owner is not self._program.scope:
            return  # Its regions may use only what the op hands them.
        is_backward = self._program.order.is_backward
        only_merges = not any(jump.op.successors or is_backward(jump) for jump in jumps)
        for i, receiver in enumerate(jumps[0].receivers):
            if (initial := self._plan.stationary.get(receiver)) is not None:
                buffers.assign(receiver, self._given[initial[0]][initial[1]])
            elif only_merges and is_tensor(receiver):
                first, *others = [self._given[jump.op][jump.first + i] for jump in jumps]
                if all(other is first for other in others) and not owner.is_ancestor(first.owner):
                    buffers.assign(receiver, first)

    def repeat(self, jumps: Sequence[Jump]) -> None:
        """A loop hands on a stationary argument as it is, so that its results are that buffer."""
        for jump in filter(self._program.order.is_backward, jumps):
            for index, receiver in enumerate(jump.receivers, jump.first):
                if receiver in self._plan.stationary:
                    self._given[jump.op][index] = self._buffers.first_buffer(receiver)

    def finish(self, result_types: Sequence[BufferType | None]) -> None:
        """Sets the operands of jumps and returns, and drops what no longer has to be handed on."""
        buffers, renewed = self._buffers, self._buffers.renewed
        jumps = [jump for some in self._program.jumps.values() for jump in some]
        edges = [
            ((jump.op, index), receiver)
            for jump in jumps
            for index, receiver in enumerate(jump.receivers, jump.first)
            if receiver in renewed
        ]
        # One operand may feed both a loop's argument and its result, so they stay or go together.
        needed = {operand for operand, receiver in edges if self._is_needed(receiver)}
        kept = {receiver for operand, receiver in edges if operand in needed}
        wanted: dict[OpOperand, Attribute] = {
            operand: renewed[receiver].type for operand, receiver in edges if receiver in kept
        }
        for op in self._program.returns:
            wanted.update(
                {(op, i): t.memref() for i, t in enumerate(result_types) if t is not None}
            )
        for op, given in self._given.items():
            builder, operands = buffers.builder(op), list(operands_of(op))
            for i, buffer in enumerate(given):
                if is_tensor(operands[i]):
                    operands[i] = builder.cast(buffer, wanted.get((op, i), buffer.type))
            buffers.rewriter.set_operands(op, operands)
        remove_receivers(
            buffers.rewriter,
            [j._replace(receivers=[renewed.get(old, old) for old in j.receivers]) for j in jumps],
            {renewed[receiver] for _, receiver in edges if receiver not in kept},
        )

    def _is_needed(self, receiver: SSAValue) -> bool:
        new = self._buffers.renewed[receiver]
        return new.first_use is not None or self._buffers.first_buffer(receiver) is new
