"""Results and region arguments that are always one outer value, or that nothing needs."""

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.analysis.buffer_flow import block_of
from xdsl_bufferization.compat.raw_ir import replace_values
from xdsl_bufferization.interfaces import Jump
from xdsl_bufferization.transforms.carried_values import remove_receivers


def forward_unchanged(op: Operation, jumps: Sequence[Jump]) -> None:
    """Uses the outer value itself wherever only that one can arrive."""
    receivers = {receiver for jump in jumps for receiver in jump.receivers}
    onward: dict[SSAValue, list[SSAValue]] = {}
    for jump in jumps:
        for value, receiver in zip(jump.values, jump.receivers, strict=True):
            onward.setdefault(value, []).append(receiver)
    # A receiver goes from no entry, to one value, to `None` for "several or an inner one".
    only: dict[SSAValue, SSAValue | None] = {}
    pending: list[tuple[SSAValue, SSAValue | None]] = [
        (value, None if block_of(value).parent_op() is op else value)
        for value in onward
        if value not in receivers
    ]
    while pending:
        source, value = pending.pop()
        for receiver in onward.get(source, ()):
            if receiver not in only or only[receiver] not in (value, None):
                only[receiver] = None if receiver in only else value
                pending.append((receiver, only[receiver]))
    replace_values({old: new for old, new in only.items() if new and new.type == old.type})


def drop_unused(jumps: Sequence[Jump]) -> None:
    """Removes the receivers that are only handed on to others of their kind."""
    fed_by: dict[tuple[Operation, int], list[SSAValue]] = {}
    # The verifier may tie a receiver to each other one that its operands feed.
    needs: dict[SSAValue, list[SSAValue]] = {}
    for jump in jumps:
        for i, (value, receiver) in enumerate(zip(jump.values, jump.receivers, strict=True)):
            twins = fed_by.setdefault((jump.op, jump.first + i), [])
            needs.setdefault(receiver, []).extend((value, *twins))
            for twin in twins:
                needs[twin].append(receiver)
            twins.append(receiver)
    live = [v for v in needs if any((use.operation, use.index) not in fed_by for use in v.uses)]
    for value in live:
        live += needs.pop(value, ())
    if needs:
        remove_receivers(jumps, needs)
