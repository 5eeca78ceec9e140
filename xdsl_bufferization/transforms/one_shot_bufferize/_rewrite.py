"""Carries out the plan of one function: replaces its tensors with buffers.

Ops that work on data are built anew by their models. Ops that only hand tensors on stay, and get
new operands and results. The old ops and values last until the end, so that models can read them.
"""

from collections.abc import Callable, Sequence
from typing import cast

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Attribute, Block, BlockArgument, Operation, OpResult, Region, SSAValue

from xdsl_bufferization.compat.raw_ir import (
    operands_of,
    ops_of,
    replace_result,
    set_arguments,
    set_results,
)
from xdsl_bufferization.dialects import bufferization, scf, tensor
from xdsl_bufferization.interfaces import (
    Access,
    BufferType,
    ChoiceModel,
    Jump,
    Model,
    NewTensorModel,
    ViewModel,
)
from xdsl_bufferization.interfaces.builder import segment_sizes
from xdsl_bufferization.interfaces.control import CallModel, ControlModel
from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.models.arith import ConstantModel
from xdsl_bufferization.models.bufferization import ToBufferModel, ToTensorModel
from xdsl_bufferization.transforms.carried_values import remove_receivers
from xdsl_bufferization.transforms.module_pattern import Erase
from xdsl_bufferization.transforms.one_shot_bufferize._constants import Globals
from xdsl_bufferization.transforms.one_shot_bufferize._functions import ModulePlan
from xdsl_bufferization.transforms.one_shot_bufferize._moves import MoveBuilder
from xdsl_bufferization.transforms.one_shot_bufferize._program import Event


class Rewrite:
    def __init__(
        self, module: ModulePlan, scope: Operation, constants: Callable[[], Globals], erase: Erase
    ) -> None:
        self._module, self._constants, self._erase = module, constants, erase
        self._program, self._plan = module.programs[scope], module.plans[scope]
        self._buffers: dict[SSAValue, SSAValue] = {}
        self._given: dict[Operation, list[SSAValue]] = {}
        """The new operands of the ops that hand tensors on, before any casts."""
        self._successors: dict[SSAValue, SSAValue] = {}
        """The new block argument or result that stands where a tensor stood."""
        self._tensors: dict[tuple[SSAValue, Block | None], SSAValue] = {}
        self._replaced: list[Operation] = []
        self._if_used: list[Operation] = []
        self._foralls: list[scf.ForallOp] = []

    def run(self) -> None:
        program = self._program
        self._erase_unreachable_blocks()
        if program.converts_signature:
            self._renew(program.scope.regions[0].blocks[0])
        for _, event, node in program.events:
            if event is Event.OP:
                self._visit(cast(Operation, node), program.models.get(cast(Operation, node)))
            elif event is Event.LOOP_END:
                self._repeat(program.jumps[node])
            elif node in program.jumps:
                self._arrive(node, program.jumps[node])
            elif isinstance(node, scf.ForallOp):
                self._foralls.append(node)
        self._hand_on()
        for op in reversed(self._replaced):
            self._erase(op)
        for op in self._foralls:
            _drop_shared_outputs(op)
        for op in reversed(self._if_used):
            if op.results[0].first_use is None:
                self._erase(op)

    def _erase_unreachable_blocks(self) -> None:
        """Their tensors have no order to be analyzed in, and must not stay."""
        dead = self._program.order.left_out
        for op in [op for block in dead for op in block.walk()]:
            op.operands, op.successors = (), ()
        for block in dead:
            for op in ops_of(block):
                self._erase(op)
            cast(Region, block.parent).detach_block(block)

    def _builder(self, op: Operation) -> MoveBuilder:
        return MoveBuilder(op, self._program)

    def _renew(self, node: Block | Operation, types: Sequence[BufferType | None] = ()) -> None:
        """Puts buffers in place of the tensors among a block's arguments or an op's results."""
        values = list(node.args if isinstance(node, Block) else node.results)
        for i, old in enumerate(values):
            if is_tensor(old):
                memref = (types[i] if types else None) or self._plan.types[old]
                new = values[i] = type(old)(memref.memref(), node, i)  # pyright: ignore
                new.name_hint = old.name_hint
                if isinstance(old, BlockArgument):
                    cast(BlockArgument, new).location = old.location
                self._buffers[old] = self._successors[old] = new
        if isinstance(node, Block):
            set_arguments(node, cast(list[BlockArgument], values))
        else:
            set_results(node, cast(list[OpResult], values))

    def _buffer(self, value: SSAValue) -> SSAValue:
        if (buffer := self._buffers.get(value)) is None:
            owner = value.owner
            anchor = owner.first_op if isinstance(owner, Block) else owner.next_op
            op = bufferization.ToBufferOp.create(
                operands=[value],
                result_types=[self._plan.types[value].memref()],
                properties={"read_only": UnitAttr()},
            )
            self._if_used.append(self._builder(cast(Operation, anchor)).insert(op))
            buffer = self._buffers[value] = op.results[0]
        return buffer

    def _tensor(self, value: SSAValue, user: Operation) -> SSAValue:
        """What an op that stays on tensors uses in place of `value`."""
        if not is_tensor(value) or self._program.stays_tensor(value):
            return value
        key = (self._buffers[value], user.parent)
        if (known := self._tensors.get(key)) is None or known.type != value.type:
            op = bufferization.ToTensorOp.create(operands=key[:1], result_types=[value.type])
            known = self._tensors[key] = self._made(user).insert(op).results[0]
        return known

    def _operands(self, op: Operation) -> list[SSAValue]:
        """The operands of `op` as buffers, once the moves before it are made."""
        operands, moves = list(operands_of(op)), self._plan.moves
        for index, value in enumerate(operands):
            if is_tensor(value):
                operands[index] = self._buffer(value)
                if (move := moves.get((op, index))) is not None:
                    operands[index] = self._made(op).move(operands[index], move, (op, index))
        for value, move in self._plan.rescues.get(op, {}).items():
            self._buffers[value] = self._made(op).move(self._buffers[value], move)
        return operands

    def _made(self, op: Operation) -> MoveBuilder:
        return self._builder(op).outside_masks()

    def _visit(self, op: Operation, model: Model | None) -> None:
        if model is None:
            op.operands = [self._tensor(value, op) for value in operands_of(op)]
        elif type(op) is tensor.ParallelInsertSliceOp:
            if op.prev_op is None:
                self._insert_in_parallel(cast(scf.InParallelOp, op.parent_op()))
        elif isinstance(model, ControlModel):
            self._given[op] = self._operands(op)
            self._copy_back(op)
            if isinstance(op, scf.ForallOp):
                self._enter_forall(op)
        elif isinstance(model, CallModel):
            self._call(op)
        elif not (isinstance(model, ToBufferModel) and self._program.stays_tensor(op.operands[0])):
            operands, last_old = self._operands(op), op.prev_op
            build = self._build_on_dense if model.dense_operands(op) else self._build
            self._replace(op, build(op, model, operands))
            if op.attributes and (new := op.prev_op) is not None and new is not last_old:
                _pass_on_attributes(op, new)

    def _build_on_dense(
        self, op: Operation, model: Model, operands: list[SSAValue]
    ) -> Sequence[SSAValue]:
        """Puts a temporary in place of each buffer whose layout the op cannot take."""
        builder, accesses = self._builder(op), model.accesses(op)
        rule = "its op needs the identity layout"
        originals: dict[SSAValue, SSAValue] = {}
        written: list[SSAValue] = []
        for index in model.dense_operands(op):
            buffer = operands[index]
            if not is_tensor(op.operands[index]) or BufferType.of(buffer.type).is_identity:
                continue
            operands[index] = dense = builder.allocate_like(buffer)
            originals[dense] = buffer
            if accesses[index] != Access.OVERWRITE or model.part(op, index) is not None:
                builder.copy(buffer, dense, rule)
            if Access.WRITE in accesses[index]:
                written.append(dense)
        values = self._build(op, model, operands)
        for dense in written:
            builder.copy(dense, originals[dense], rule)
        return [originals.get(value, value) for value in values]

    def _build(self, op: Operation, model: Model, operands: list[SSAValue]) -> Sequence[SSAValue]:
        builder, types = self._builder(op), self._plan.types
        if op in self._plan.idle:
            return operands[1:2]
        if isinstance(model, NewTensorModel):
            buffer = builder.allocate(types[op.results[0]], model.sizes(op, operands, builder))
            model.write(op, operands, buffer, builder)
            self._if_used.append(cast(Operation, buffer.owner))
            return [buffer]
        if isinstance(model, ConstantModel):
            self._if_used.append(self._constants().get(op, types[op.results[0]]))
            return builder.insert(self._if_used[-1]).results
        if isinstance(model, ChoiceModel):
            result = types[op.results[0]].memref()
            for index in model.choices(op):
                operands[index] = builder.cast(operands[index], result)
            return builder.remake(op, operands, [result]).results
        if isinstance(model, ToBufferModel):
            return [builder.cast(operands[0], op.results[0].type)]
        if isinstance(model, ToTensorModel):
            move = self._plan.moves.get((op, 0))
            return [builder.move(operands[0], move)] if move else operands
        if isinstance(model, ViewModel) and is_tensor(operands_of(op)[0]):
            # A buffer that the plan took for dense may have a type that spells its strides out.
            dense = (given := BufferType.of(operands[0].type)).with_identity_layout()
            if given != dense and given.fits(dense) and model.view_type(op, given) is None:
                operands[0] = builder.cast(operands[0], dense.memref())
        return model.bufferize(op, operands, builder)

    def _replace(self, op: Operation, values: Sequence[SSAValue]) -> None:
        for old, new in zip(tuple(op.results), values, strict=True):
            if is_tensor(old):
                self._buffers[old] = new
                new.name_hint = new.name_hint or old.name_hint
            else:
                replace_result(old, new)
        self._replaced.append(op)

    def _call(self, op: Operation) -> None:
        summary, operands, builder = (
            self._module.summary_of(op),
            self._operands(op),
            self._builder(op),
        )
        first, results = len(operands) - len(summary.parameters), tuple(op.results)
        op.operands = operands[:first] + [
            value if wanted is None else builder.cast(value, wanted.memref())
            for value, wanted in zip(operands[first:], summary.parameters, strict=True)
        ]
        self._renew(op, summary.results)
        for i, k in summary.same.items():
            self._buffers[results[i]] = operands[first + k]

    def _copy_back(self, op: Operation) -> None:
        given = self._given[op]
        for index, value in enumerate(given):
            if (receiver := self._plan.copy_backs.get((op, index))) is not None:
                rule = "without allow-return-allocs-from-loops, a loop keeps its buffers"
                self._builder(op).copy(value, self._buffers[receiver], rule)

    def _arrive(self, node: Block | Operation, jumps: Sequence[Jump]) -> None:
        """A receiver that is always one buffer from outside its op is replaced by that buffer."""
        self._renew(node)
        owner = node.parent_op() if isinstance(node, Block) else node
        merges = not any(j.op.successors or self._program.is_backward(j) for j in jumps)
        for i, receiver in enumerate(jumps[0].receivers):
            if (slot := self._plan.stationary.get(receiver)) is not None:
                self._buffers[receiver] = self._given[slot[0]][slot[1]]
            elif merges and is_tensor(receiver) and owner is not None:
                first, *others = [self._given[jump.op][jump.first + i] for jump in jumps]
                if all(other is first for other in others) and not owner.is_ancestor(first.owner):
                    self._buffers[receiver] = first

    def _repeat(self, jumps: Sequence[Jump]) -> None:
        for jump in jumps:
            for index, receiver in enumerate(jump.receivers, jump.first):
                if receiver in self._plan.stationary:
                    self._given[jump.op][index] = self._buffers[receiver]

    def _hand_on(self) -> None:
        """Sets the operands of jumps and returns, and drops what no longer has to be handed on."""
        program = self._program
        jumps = [jump for some in program.jumps.values() for jump in some]
        fed = [
            ((jump.op, index), receiver)
            for jump in jumps
            for index, receiver in enumerate(jump.receivers, jump.first)
            if receiver in self._successors
        ]
        needed = {slot for slot, old in fed if self._successors[old].first_use is not None}
        needed |= {slot for slot, old in fed if self._buffers[old] is self._successors[old]}
        kept = {old for slot, old in fed if slot in needed}
        wanted: dict[tuple[Operation, int], Attribute] = {
            slot: self._successors[old].type for slot, old in fed if old in kept
        }
        if program.converts_signature:
            results = self._module.summaries[program.scope].results
            for op in program.returns:
                wanted.update({(op, i): t.memref() for i, t in enumerate(results) if t is not None})
        for op, given in self._given.items():
            builder, old = self._builder(op), operands_of(op)
            op.operands = [
                builder.cast(value, wanted.get((op, i), value.type))
                if is_tensor(old[i])
                else old[i]
                for i, value in enumerate(given)
            ]
        renewed = self._successors.get
        remove_receivers(
            [j._replace(receivers=[renewed(old, old) for old in j.receivers]) for j in jumps],
            {self._successors[old] for _, old in fed if old not in kept},
        )

    def _enter_forall(self, op: scf.ForallOp) -> None:
        outputs = self._given[op][len(self._given[op]) - len(op.results) :]
        for shared, initial, result, output in zip(
            op.shared_outputs, op.outputs, op.results, outputs, strict=True
        ):
            in_place = shared in self._plan.stationary
            self._buffers[shared] = output if in_place else self._buffer(initial)
            self._buffers[result] = output

    def _insert_in_parallel(self, terminator: scf.InParallelOp) -> None:
        forall, inserts = (
            cast(scf.ForallOp, terminator.parent_op()),
            ops_of(terminator.region.block),
        )
        outputs = dict(zip(forall.shared_outputs, forall.results, strict=True))
        for op, operands in [(op, self._operands(op)) for op in inserts]:
            if op not in self._plan.idle:
                operands[1] = self._buffers[outputs[cast(BlockArgument, op.operands[1])]]
                self._program.models[op].bufferize(op, operands, self._made(op))
        self._replaced += inserts


def _pass_on_attributes(old: Operation, new: Operation) -> None:
    """An attribute with a dialect prefix belongs to some other tool, and not to the op's kind."""
    for name, value in old.attributes.items():
        if "." in name and not name.startswith("bufferization."):
            new.attributes.setdefault(name, value)


def _drop_shared_outputs(op: scf.ForallOp) -> None:
    bounds = [op.dynamic_lower_bound, op.dynamic_upper_bound, op.dynamic_step]
    set_arguments(op.body.block, op.induction_variables)
    set_results(op, ())
    op.operands = [value for bound in bounds for value in bound]
    op.properties["operandSegmentSizes"] = segment_sizes(*map(len, bounds), 0)
