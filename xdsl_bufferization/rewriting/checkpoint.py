"""Puts IR back as it was when a rewrite is refused halfway.

A pass rewrites one unit after the other, and `bufferize` one stage after the other, so a refusal
may come late. The old ops, blocks and values themselves come back: references to them stay good.
"""

from collections.abc import Generator, Sequence
from contextlib import contextmanager

# The links between ops and blocks have no public setters.
# pyright: reportPrivateUsage=false
from contextvars import ContextVar
from typing import NamedTuple

from xdsl.ir import (
    Attribute,
    Block,
    BlockArgument,
    Operation,
    OpResult,
    Region,
    SSAValue,
    SSAValues,
)

from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.ir.raw import operands_of, ops_of, successors_of

_GUARDED: ContextVar[Sequence[Operation]] = ContextVar("guarded", default=())


@contextmanager
def undone_on_refusal(*roots: Operation) -> Generator[None]:
    """`roots` are modules or functions: nothing in them uses a value from outside.

    Within the checkpoint of a whole pass, that of a pattern has nothing to add.
    """
    if not roots or any(outer.is_ancestor(roots[0]) for outer in _GUARDED.get()[:1]):
        yield
        return
    checkpoint, token = _Checkpoint(roots), _GUARDED.set(roots)
    try:
        yield
    except BufferizationError:
        checkpoint.restore()
        raise
    finally:
        _GUARDED.reset(token)


class _OpState(NamedTuple):
    op: Operation
    operands: Sequence[SSAValue]
    results: Sequence[OpResult]
    successors: Sequence[Block]
    regions: tuple[Region, ...]
    properties: dict[str, Attribute]
    attributes: dict[str, Attribute]


class _Checkpoint:
    def __init__(self, roots: Sequence[Operation]) -> None:
        self._ops: list[_OpState] = []
        self._regions: list[tuple[Region, list[Block]]] = []
        self._blocks: list[tuple[Block, Sequence[BlockArgument], list[Operation]]] = []
        values: list[SSAValue] = []
        ops = list(roots)
        for op in ops:
            entries = op.properties.copy(), op.attributes.copy()
            links = operands_of(op), op.results, successors_of(op), op.regions
            self._ops.append(_OpState(op, *links, *entries))
            values += op.results
            for region in op.regions:
                self._regions.append((region, blocks := list(region.blocks)))
                for block in blocks:
                    self._blocks.append((block, block.args, inner := ops_of(block)))
                    values += block.args
                    ops += inner
        self._values = values
        self._types = [value.type for value in values]
        self._names = [value._name for value in values]

    def restore(self) -> None:
        for value, type_, name in zip(self._values, self._types, self._names, strict=True):
            value._type, value._name, value.first_use = type_, name, None
        for region, blocks in self._regions:
            _restore_region(region, blocks)
        for block, arguments, ops in self._blocks:
            _restore_block(block, arguments, ops)
        for state in self._ops:
            _restore_op(state)


def _restore_region(region: Region, blocks: list[Block]) -> None:
    region._first_block, region._last_block = (blocks[0], blocks[-1]) if blocks else (None, None)
    for before, block, after in zip([None, *blocks], blocks, [*blocks[1:], None], strict=False):
        block.parent, block._prev_block, block._next_block = region, before, after
        block.first_use = None


def _restore_block(block: Block, arguments: Sequence[BlockArgument], ops: list[Operation]) -> None:
    block._args = tuple(arguments)
    for index, argument in enumerate(arguments):
        argument.index = index
    block._first_op, block._last_op = (ops[0], ops[-1]) if ops else (None, None)
    for before, op, after in zip([None, *ops], ops, [*ops[1:], None], strict=False):
        op.parent, op._prev_op, op._next_op = block, before, after


def _restore_op(state: _OpState) -> None:
    op = state.op
    op._operand_uses = op._successor_uses = ()
    op.operands, op.successors = state.operands, state.successors
    op.results, op.regions = SSAValues(state.results), state.regions
    op.properties, op.attributes = state.properties, state.attributes
    for index, result in enumerate(state.results):
        result.op, result.index = op, index
    for region in state.regions:
        region.parent = op
