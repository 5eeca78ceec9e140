"""`buffer-deallocation-simplification`: spares `bufferization.dealloc` its run-time checks."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.rewriter import Rewriter

from xdsl_bufferization.analysis.aliases import Aliases, ModuleAliases
from xdsl_bufferization.analysis.ownership.existing_frees import constant_truth
from xdsl_bufferization.compat.passes import BufferPass
from xdsl_bufferization.compat.raw_ir import replace_values
from xdsl_bufferization.dialects import bufferization
from xdsl_bufferization.interfaces import Flag
from xdsl_bufferization.interfaces.registry import allocation_model
from xdsl_bufferization.transforms.deallocation.builder import PLAIN_ALLOCATOR, FreeBuilder
from xdsl_bufferization.transforms.module_pattern import Erase, ModulePattern, erase_unused

__all__ = ["BufferDeallocationSimplificationPass", "SimplifyDeallocs"]


@dataclass
class _Part:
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


class SimplifyDeallocs(ModulePattern):
    """Splits each `bufferization.dealloc` into parts that cannot alias, and drops what is known.

    That is: false conditions, repeated buffers, and retained buffers that are surely the same as
    a freed one or surely are not.
    """

    def rewrite_module(self, module: ModuleOp, erase: Erase = Rewriter.erase_op) -> bool:
        if not any(type(op) is bufferization.DeallocOp for op in module.walk()):
            return False
        analysis = ModuleAliases(module)
        work = [
            (op, _parts(op, aliases))
            for aliases in map(analysis.of, analysis.calls.scopes)
            for op in aliases.order.ops
            if isinstance(op, bufferization.DeallocOp)
        ]
        work = [(op, parts) for op, parts in work if not _is_simplest(op, parts)]
        # Conditions may be results of ops in `work`, so those are replaced only at the end.
        replacements: dict[SSAValue, SSAValue] = {}
        for op, parts in work:
            flags = zip(op.results, _rebuild(op, parts), strict=True)
            replacements.update((old, replacements.get(new, new)) for old, new in flags)
        replace_values(replacements)
        operands = [replacements.get(value, value) for op, _ in work for value in op.operands]
        for op, _ in work:
            erase(op)
        erase_unused(operands, erase)
        return bool(work)


def _parts(op: bufferization.DeallocOp, aliases: Aliases) -> list[_Part]:
    parts: dict[Hashable, _Part] = {}
    buffers = [*op.memrefs, *op.retained]
    # Allocations differ from each other, even in a group, unless a merge of them is here too.
    mixed = {_kind(aliases, v) for v in buffers if not allocation_model(aliases.root(v))}

    def part_of(buffer: SSAValue) -> _Part:
        kind = _kind(aliases, buffer)
        return parts.setdefault(kind if kind in mixed else aliases.root(buffer), _Part())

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
    return None if group.foreign or group.escaping else group


def _is_simplest(op: bufferization.DeallocOp, parts: list[_Part]) -> bool:
    if len(parts) != 1 or parts[0].is_decided:
        return False
    freed = [entries[0][0] for entries in parts[0].freed.values()]
    return freed == list(op.memrefs) and len(parts[0].retained) == len(op.retained)


def _rebuild(op: bufferization.DeallocOp, parts: list[_Part]) -> list[SSAValue]:
    """Inserts an op for each part that needs one, and returns what replaces the results."""
    builder, retained = FreeBuilder.before(op, PLAIN_ALLOCATOR), list(op.retained)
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
            new = builder.insert(bufferization.DeallocOp(freed, conditions, kept))
            new.attributes.update(op.attributes)
            results = new.results
        for places, flag in zip(part.retained.values(), results, strict=True):
            spared.update(dict.fromkeys(places, flag))
    return [builder.value(spared[i]) for i in range(len(retained))]


@dataclass(frozen=True)
class BufferDeallocationSimplificationPass(BufferPass):
    """Uses what is known of aliases to make `bufferization.dealloc` ops cheaper."""

    name = "buffer-deallocation-simplification"

    def run(self, ctx: Context, module: ModuleOp) -> None:
        SimplifyDeallocs().rewrite_module(module)
