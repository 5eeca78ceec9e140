"""Builds the `i1` of each root whose ownership is known only at run time, if it is asked for."""

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

from xdsl.dialects.builtin import i1, i8
from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufferization.analysis.ownership.conventions import Plan
from xdsl_bufferization.analysis.ownership.graph import Edge, Flow, Kind, Root, spread
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import arith
from xdsl_bufferization.interfaces import BufferType, Flag, Jump, OwnershipModel
from xdsl_bufferization.interfaces.control import ControlModel
from xdsl_bufferization.interfaces.registry import model_of
from xdsl_bufferization.transforms.carried_values import add_operands, add_receivers, landing
from xdsl_bufferization.transforms.deallocation.builder import FreeBuilder
from xdsl_bufferization.transforms.deallocation.editor import Editor


def ownership_model(op: Operation) -> OwnershipModel:
    return cast(OwnershipModel, model_of(op))


class Flags:
    """Call `define` first, and `feed_jumps` when the flags on all edges are known."""

    def __init__(self, plan: Plan, editor: Editor) -> None:
        self._plan, self._editor = plan, editor
        self._flags: dict[Root, Flag] = {}
        self._carried: dict[SSAValue, Root] = {}
        self._jumps: list[tuple[Jump, int | None]] = []

    def __getitem__(self, root: Root) -> Flag:
        known = root.flag if root.tracked else False
        return self._flags[root] if known is None else known

    def is_carried(self, flow: Flow) -> bool:
        """Whether its edge must hand on a flag."""
        return flow.targets[0].value in self._carried

    def define(self, asked: Iterable[Root], taken: Mapping[Operation, Mapping[int, Root]]) -> None:
        """Gives a flag to the roots in `asked`, and to those whose flags go into these."""
        needed = spread(filter(_is_dynamic, asked), _depends_on)
        needed.sort(key=lambda root: root.number)
        self._add_receivers([root for root in needed if root.kind is Kind.MERGE])
        for root in needed:
            if root not in self._flags:
                self._flags[root] = self._of_result(root, taken)

    def handed_to(self, op: Operation, roots: Mapping[int, Root]) -> list[Flag]:
        """For each operand of `op`, the flag of its entry in `roots`, if it has one."""
        return [self[roots[i]] if i in roots else False for i in range(len(operands_of(op)))]

    def _of_result(self, root: Root, taken: Mapping[Operation, Mapping[int, Root]]) -> Flag:
        result, op = root.value, root.maker
        builder = self._editor.after(result.owner)
        if known := self._plan.scan.call_results.get(root):
            if known.flag is not None:
                return op.results[known.flag]
            pointer, shared = builder.pointer(result), cast(Flag, False)
            for i in known.siblings:
                same = builder.compare("eq", pointer, builder.pointer(op.results[i]))
                shared = builder.either(shared, same)
            return builder.negate(shared)
        moved = {f.index: f.source for f in root.sources if f.edge and f.edge.moves(f)}
        owned = self.handed_to(op, taken.get(op, moved))
        return ownership_model(op).ownership(op, result, owned, builder)

    def _add_receivers(self, merges: Sequence[Root]) -> None:
        jumped_to = [r for r in merges if r.sources[0].edge and r.sources[0].edge.jump]
        # The targets of one flow get the same operands, so all have a flag if one has.
        roots = spread(jumped_to, lambda root: [t for f in root.sources for t in f.targets])
        roots.sort(key=lambda root: root.number)
        self._carried = {root.value: root for root in roots}
        places: dict[Block | Operation, list[Root]] = {}
        for root in roots:
            places.setdefault(root.value.owner, []).append(root)
        origins: dict[Operation, None] = {}
        for place in places:
            if isinstance(place, Operation):
                origins[place] = None
            elif place.prev_block is None:
                origins[cast(Operation, place.parent_op())] = None
            else:
                origins.update((use.operation, None) for use in place.uses)
        for op in origins:
            for i, jump in enumerate(cast(ControlModel, model_of(op)).jumps(op)):
                if landing(jump) in places:
                    self._jumps.append((jump, None if op.regions else i))
        for place, members in places.items():
            self._flags.update(zip(members, add_receivers(place, [i1] * len(members)), strict=True))

    def feed_jumps(self, flags: Mapping[tuple[Operation, int | None], Mapping[int, Flag]]) -> None:
        """`flags` is by op, successor and receiver. A jump that never runs hands on `false`."""
        additions: list[tuple[Jump, list[SSAValue]]] = []
        for jump, successor in self._jumps:
            known, builder = flags.get((jump.op, successor), {}), self._editor.before(jump.op)
            places = [i for i, value in enumerate(jump.receivers) if value in self._carried]
            additions.append((jump, [builder.value(known.get(i, False)) for i in places]))
        add_operands(additions)

    def shows(self, builder: FreeBuilder, flow: Flow, lender: Root) -> Flag:
        """Whether the buffer of `flow` is the allocation of `lender`, given that this owns it."""
        root = flow.source
        if root is lender:
            return True
        if self._is_direct_choice(root, lender):
            op = cast(Operation, root.value.owner)
            lent = {choice.index for choice in root.sources if choice.source is lender}
            owned: list[Flag] = [i in lent for i in range(len(operands_of(op)))]
            return ownership_model(op).ownership(op, root.value, owned, builder)
        pointer, start = builder.pointer(root.value), builder.pointer(lender.value)
        same, type_ = builder.compare("eq", pointer, start), BufferType.of(lender.value.type)
        if not lender.group.shifted or type_.element != i8 or len(type_.shape) != 1:
            return same
        offset = builder.insert(arith.SubiOp(pointer, start)).result
        size = builder.index(builder.size(lender.value, 0))
        return builder.either(same, builder.compare("ult", offset, size))

    def _is_direct_choice(self, root: Root, lender: Root) -> bool:
        edge: Edge | None = root.sources[0].edge if root.sources else None
        if edge is None or edge.jump is not None:
            return False
        has = self._plan.liveness.sets.has
        return not any(has(choice.source.keeps, lender.number) for choice in root.sources)


def _is_dynamic(root: Root) -> bool:
    return root.tracked and root.flag is None


def _depends_on(root: Root) -> list[Root]:
    """Lenders that hand over their tokens are not listed: they are asked for in any case."""
    flows = [f for f in root.sources if f.edge and f.edge.moves(f) and not f.surely_owned]
    siblings = [target for flow in root.sources if flow.edge for target in flow.targets]
    return [*filter(_is_dynamic, [*(flow.source for flow in flows), *siblings])]
