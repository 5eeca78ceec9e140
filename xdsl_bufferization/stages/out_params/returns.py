"""Frees, at a return, what the function owned and has copied to its out-parameters."""

from collections.abc import Sequence

from xdsl.ir import Block, Region, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.groups import Group
from xdsl_bufferization.analysis.origins import Origin, Origins, set_bits
from xdsl_bufferization.dialects import arith, memref, scf
from xdsl_bufferization.interfaces import BufferBuilder
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.ir.raw import operands_of


def free_copied(
    builder: BufferBuilder,
    copied: Sequence[int],
    aliases: Aliases,
    origins: Origins,
) -> None:
    """Frees each new buffer among the results `copied` once, unless it is still returned."""
    end, allocator = builder.anchor, builder.allocator
    returned = operands_of(end)
    arguments = aliases.scope.regions[0].blocks[0].args
    skipped = set(copied)
    # For each group, the buffers that are freed already or must not be.
    settled: dict[Group, dict[SSAValue, None]] = {}
    for index, value in enumerate(returned):
        if index not in skipped and is_buffer(value):
            settled.setdefault(aliases.group(value), {})[aliases.root(value)] = None
    frees: list[tuple[SSAValue, SSAValue | None]] = []
    for root in dict.fromkeys(aliases.root(returned[index]) for index in copied):
        origin, group = origins.facts.get(root, Origin()), aliases.group(root)
        others = settled.setdefault(group, {})
        if not origin.new or origin.shared or origin.unknown or root in others:
            continue
        rivals = dict.fromkeys([*others, *(arguments[i] for i in set_bits(origin.arguments))])
        for name, type_ in sorted(origin.globals, key=lambda entry: entry[0]):
            rivals[builder.insert(memref.GetGlobalOp(name, type_)).memref] = None
        frees.append((root, _differs(root, list(rivals), builder)))
        others[root] = None
    for root, condition in frees:
        if condition is None:
            builder.insert(allocator.free(root))
        else:
            body = [allocator.free(root), scf.YieldOp()]
            for op in body:
                op.location = end.location
            builder.insert(scf.IfOp(condition, [], Region(Block(body))))


def _differs(
    buffer: SSAValue, rivals: Sequence[SSAValue], builder: BufferBuilder
) -> SSAValue | None:
    """Whether it is another allocation than each of `rivals`. `None` is always."""

    def address(of: SSAValue) -> SSAValue:
        return builder.insert(memref.ExtractAlignedPointerAsIndexOp.get(of)).aligned_pointer

    condition, own = None, address(buffer) if rivals else buffer
    for rival in rivals:
        differs = builder.insert(arith.CmpiOp(own, address(rival), "ne")).result
        condition = (
            builder.insert(arith.AndIOp(condition, differs)).result if condition else differs
        )
    return condition
