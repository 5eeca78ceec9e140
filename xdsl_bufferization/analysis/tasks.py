"""Until when an op uses its operands, and the values that its regions use.

Most ops are done when they end. A task is done when one of its tokens has been awaited:

    %token = async.execute { ... }
    ...                                 // still in use
    async.await %token : !async.token   // `Completions.of` gives this op

An op with regions and no model may be a task whose tokens we do not know. It is taken to be done at
the end of its block.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice
from typing import cast

from xdsl.ir import BuiltinAttribute, Operation, SSAValue

from xdsl_bufferization.analysis.scopes import SCOPES, nested_ops, scope_of
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces.data import Model
from xdsl_bufferization.interfaces.tasks import AddToGroupModel, AwaitModel, TaskModel
from xdsl_bufferization.ir.graphs import components
from xdsl_bufferization.ir.raw import operands_of, ops_of, successors_of
from xdsl_bufferization.ir.tree import ancestors, block_of
from xdsl_bufferization.models.lookup import model_of

# A token is followed through so many values, and an await without a token looked for so far.
_MOST_STEPS = 256


def may_outlast_its_op(op: Operation, model: Model | None) -> bool:
    if model is None:
        return bool(op.regions) and type(op) not in SCOPES and op.next_op is not None
    return isinstance(model, TaskModel) and model.is_asynchronous(op)


class Completions:
    """Answers for the ops of one function."""

    def __init__(self) -> None:
        self._awaits: dict[Operation, Operation | None] = {}
        self._ranks: dict[Operation, int] = {}
        self._waits_without_token: list[Operation] | None = None

    def of(self, op: Operation) -> Operation | None:
        """The op by whose end the work of `op` is done. `None` if it may outlast the function.

        That is `op` itself, a later op in its block or in a block around it, or an op around it.
        """
        model = model_of(op)
        if not may_outlast_its_op(op, model):
            return op
        if not isinstance(model, TaskModel):
            return block_of(op).last_op
        if (wait := self._await_of(op)) is not None:
            return wait
        if not (tokens := model.tokens(op)):
            return _await_without_token(op) or self._end_of_all_waits(op)
        return _end_of_reach(op, tokens)

    def _end_of_all_waits(self, task: Operation) -> Operation:
        """For a task with no token and no sure wait: any wait with no token may be for it."""
        scope = scope_of(task)
        if self._waits_without_token is None:
            self._waits_without_token = [
                op
                for op in nested_ops(scope)
                if isinstance(model := model_of(op), AwaitModel) and not model.awaited(op)
            ]
        if len(self._waits_without_token) > _MOST_STEPS:
            return scope
        end = cast(Operation, block_of(task).last_op)
        return reduce(_end_of_both, self._waits_without_token, end)

    def _await_of(self, task: Operation) -> Operation | None:
        """The first op that surely runs after `task`, and surely waits for it."""
        # Tasks that depend on it come later, so they are settled first.
        for (one,) in components([task], self._unsettled_dependents):
            if one not in self._awaits:
                waits = [w for w in self._waits_for(one) if self._surely_follows(w, one)]
                self._awaits[one] = min(waits, key=self._distance, default=None)
        return self._awaits[task]

    def _unsettled_dependents(self, task: Operation) -> list[Operation]:
        if task in self._awaits:
            return []
        users = (op for op, _ in _token_uses(task) if isinstance(model_of(op), TaskModel))
        return [op for op in users if self._surely_follows(op, task)]

    def _waits_for(self, task: Operation) -> Iterator[Operation]:
        for user, token in _token_uses(task):
            model = model_of(user)
            if isinstance(model, AwaitModel) and token in model.awaited(user):
                yield user
            elif isinstance(model, TaskModel) and token in model.dependencies(user):
                if not model.is_asynchronous(user):
                    yield user
                elif (wait := self._awaits.get(user)) is not None:
                    yield wait
            elif isinstance(model, AddToGroupModel) and self._surely_follows(user, task):
                yield from self._awaits_of_group(user)

    def _awaits_of_group(self, addition: Operation) -> Iterator[Operation]:
        group = operands_of(addition)[1]
        for use in islice(group.uses, _MOST_STEPS):
            wait, model = use.operation, model_of(use.operation)
            waits = isinstance(model, AwaitModel) and group in model.awaited(wait)
            if waits and self._surely_follows(wait, addition):
                yield wait

    def _surely_follows(self, later: Operation, op: Operation) -> bool:
        earlier = block_of(later).find_ancestor_op_in_block(op)
        return earlier is not None and self._rank(earlier) < self._rank(later)

    def _distance(self, wait: Operation) -> tuple[int, int]:
        """Of ops that follow one task, those in inner blocks come first."""
        return -sum(1 for _ in ancestors(wait)), self._rank(wait)

    def _rank(self, op: Operation) -> int:
        if op not in self._ranks:
            self._ranks.update((one, i) for i, one in enumerate(ops_of(block_of(op))))
        return self._ranks[op]


def _token_uses(task: Operation) -> list[tuple[Operation, SSAValue]]:
    tokens = cast(TaskModel, model_of(task)).tokens(task)
    return [(use.operation, token) for token in tokens for use in token.uses]


def _await_without_token(task: Operation) -> Operation | None:
    op = task
    for _ in range(_MOST_STEPS):
        if (op := op.next_op) is None:
            return None
        if isinstance(model := model_of(op), AwaitModel) and model.awaits_earlier_task(op, task):
            return op
    return None


def _end_of_reach(task: Operation, tokens: Sequence[SSAValue]) -> Operation | None:
    """For a task that is not surely awaited: the end of all code that may get one of its tokens."""
    scope = scope_of(task)
    holders, end = list(tokens), cast(Operation, block_of(task).last_op)
    seen = set(holders)
    for holder in holders:
        if len(holders) > _MOST_STEPS:
            return None if _returns_handles(scope) else scope
        end = _end_of_both(end, holder)
        for use in holder.uses:
            if type(use.operation) is func.ReturnOp:
                return None
            end = _end_of_both(end, use.operation)
            new = [value for value in _next_holders(use.operation) if value not in seen]
            seen.update(new)
            holders += new
    return end


def _returns_handles(scope: Operation) -> bool:
    """Whether it has a result that may be a token."""
    outputs = scope.function_type.outputs if isinstance(scope, func.FuncOp) else ()
    return any(not isinstance(type_, BuiltinAttribute) for type_ in outputs)


def _next_holders(user: Operation) -> list[SSAValue]:
    """The values that may stand for a token once `user` has got it."""
    if isinstance(model_of(user), AwaitModel):
        return []
    if isinstance(model_of(user), AddToGroupModel):
        return [operands_of(user)[1]]
    owner = user.parent_op() if user.next_op is None and not successors_of(user) else user
    values: list[SSAValue] = [a for block in successors_of(user) for a in block.args]
    if owner is not None:
        values += owner.results
        values += [a for region in owner.regions for block in region.blocks for a in block.args]
    return [value for value in values if not isinstance(value.type, BuiltinAttribute)]


def _end_of_both(end: Operation, node: SSAValue | Operation) -> Operation:
    """The end of the innermost block, or else op, that holds both."""
    other = block_of(node)
    if end.is_ancestor(other):
        return end
    for outer in (end, *ancestors(end)):
        if outer.is_ancestor(other):
            return outer
        if outer.parent is not None and outer.parent.is_ancestor(other):
            return cast(Operation, outer.parent.last_op)
    return end
