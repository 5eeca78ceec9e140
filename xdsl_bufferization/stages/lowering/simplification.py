"""Splits a `bufferization.dealloc` into parts that cannot alias."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from xdsl.ir import SSAValue

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.escape import IN_SIGHT, Escape
from xdsl_bufferization.analysis.frees import constant_truth
from xdsl_bufferization.dialects import bufferization
from xdsl_bufferization.interfaces import Flag
from xdsl_bufferization.models.lookup import allocation_model
from xdsl_bufferization.rewriting.free_builder import FreeBuilder
from xdsl_bufferization.rewriting.rewriter import IRRewriter

_STILL_IN_SIGHT = IN_SIGHT | {Escape.ADDRESS_COMPARED}


@dataclass
class _DeallocPart:
    """Operands of one op that may share memory with each other, and with none of the rest."""

    freed: dict[SSAValue, list[tuple[SSAValue, SSAValue]]] = field(default_factory=lambda: {})
    """The buffers and their conditions, by the root that they are views of."""
    retained: dict[SSAValue, list[int]] = field(default_factory=lambda: {})
    """The places in the list of retained buffers, by root."""

    @property
    def is_decided(self) -> bool:
        """Whether all that it frees is surely retained, or it frees nothing."""
        return not self.freed or (
            len(self.freed) == 1 and self.freed.keys() == self.retained.keys()
        )


def simplify_deallocs(aliases: Aliases, rewriter: IRRewriter) -> None:
    deallocs = [op for op in aliases.order.ops if isinstance(op, bufferization.DeallocOp)]
    work = [(op, _parts(op, aliases)) for op in deallocs]
    work = [(op, parts) for op, parts in work if not _is_simplest(op, parts)]
    # Conditions may be results of ops in `work`, so those are replaced only at the end.
    replacements: dict[SSAValue, SSAValue] = {}
    for op, parts in work:
        flags = zip(op.results, _rebuild(op, parts, rewriter), strict=True)
        replacements.update((old, replacements.get(new, new)) for old, new in flags)
    rewriter.replace_uses(replacements)
    operands = [replacements.get(value, value) for op, _ in work for value in op.operands]
    for op, _ in work:
        rewriter.erase(op)
    rewriter.erase_unused(operands)


def _parts(op: bufferization.DeallocOp, aliases: Aliases) -> list[_DeallocPart]:
    parts: dict[Hashable, _DeallocPart] = {}
    buffers = [*op.memrefs, *op.retained]
    # Allocations differ from each other, even in a group, unless a merge of them is here too.
    mixed = {_kind(aliases, v) for v in buffers if not allocation_model(aliases.root(v))}

    def part_of(buffer: SSAValue) -> _DeallocPart:
        kind = _kind(aliases, buffer)
        return parts.setdefault(kind if kind in mixed else aliases.root(buffer), _DeallocPart())

    for buffer, condition in zip(op.memrefs, op.conditions, strict=True):
        if constant_truth(condition) is not False:
            root = aliases.root(buffer)
            whole = root if allocation_model(root) else buffer
            part_of(buffer).freed.setdefault(root, []).append((whole, condition))
    for i, buffer in enumerate(op.retained):
        part_of(buffer).retained.setdefault(aliases.root(buffer), []).append(i)
    return list(parts.values())


def _kind(aliases: Aliases, buffer: SSAValue) -> Hashable:
    """Buffers of different kinds share no memory."""
    group = aliases.group(buffer)
    return group if group.escapes <= _STILL_IN_SIGHT and not group.foreign else None


def _is_simplest(op: bufferization.DeallocOp, parts: list[_DeallocPart]) -> bool:
    if len(parts) != 1 or parts[0].is_decided:
        return False
    freed = [entries[0][0] for entries in parts[0].freed.values()]
    return freed == list(op.memrefs) and len(parts[0].retained) == len(op.retained)


def _rebuild(
    op: bufferization.DeallocOp, parts: list[_DeallocPart], rewriter: IRRewriter
) -> list[SSAValue]:
    """Inserts an op for each part that needs one, and returns what replaces the results."""
    builder, retained = FreeBuilder.like(rewriter.builder(op)), list(op.retained)
    spared: dict[int, Flag] = {}
    for part in parts:
        conditions: list[SSAValue] = []
        for entries in part.freed.values():
            either: Flag = False
            for _, condition in entries:
                either = builder.either(either, condition)
            conditions.append(builder.value(either))
        results: Sequence[Flag] = conditions or [False] * len(part.retained)
        if not part.is_decided:
            freed = [entries[0][0] for entries in part.freed.values()]
            kept = [retained[places[0]] for places in part.retained.values()]
            new = bufferization.DeallocOp(freed, conditions, kept)
            new.attributes.update(op.attributes)
            results = builder.insert(new).results
        for places, flag in zip(part.retained.values(), results, strict=True):
            spared.update(dict.fromkeys(places, flag))
    return [builder.value(spared[i]) for i in range(len(retained))]
