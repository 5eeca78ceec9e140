"""Refuses a program that does not keep what `max-bytes` or `arena-mode=arg` promise."""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.packing import busiest_moment
from xdsl_bufferization.analysis.scopes import is_public
from xdsl_bufferization.interfaces.types import DEFAULT_SPACE
from xdsl_bufferization.ir.errors import BufferizationError, describe, op_name, source_position
from xdsl_bufferization.ir.graphs import reachable
from xdsl_bufferization.stages.planning.needs import Held, Needs, Unbounded, total
from xdsl_bufferization.stages.planning.obstacles import first_obstacle
from xdsl_bufferization.stages.planning.options import ByteLimit, ByteLimits, space_name
from xdsl_bufferization.stages.planning.parallel import PerIteration
from xdsl_bufferization.stages.planning.requests import Pool, Request, Temporary

_MOST_LISTED = 20
_MOST_LEVELS = 4


def refuse_large_arena(scope: Operation, pool: Pool, limits: ByteLimits) -> None:
    """The planner asks this itself, since only it can name what is live within an arena."""
    limit = limits.of(pool.type.space)
    if limit is None or not pool.is_static or pool.size.factor <= limit.bytes:
        return
    most, when = busiest_moment([member.item() for member in pool.members])
    live = [(m.item().size, _name(m)) for m in pool.members if m.first <= when <= m.last]
    need = f"an arena of {pool.size.factor} bytes"
    raise _too_large(scope, need, pool.type.space, limit, most, _listed(live))


def check_plan(calls: CallGraph, limits: ByteLimits, as_argument: bool) -> None:
    needs = Needs(calls)
    if as_argument:
        _refuse_allocations(needs)
    for scope, function in needs.functions.items():
        found = dict(needs.of[scope])
        for space, arena in function.from_caller():
            if isinstance(arena, Unbounded):
                found[space] = arena
            elif not isinstance(others := found.get(space, []), Unbounded):
                found[space] = [arena, *others]
        for space, need in found.items():
            if (limit := limits.of(space)) is None:
                continue
            if isinstance(need, Unbounded):
                problem = f"{need.why}, but {limit.option} is {limit.bytes}."
                advice = "Give it a static bound, or leave the option out."
                raise BufferizationError.at(need.op, f"{problem} {advice}")
            if (most := total(need)) > limit.bytes:
                what = f"{most} bytes for temporaries"
                raise _too_large(scope, what, space, limit, most, _lines(need, _MOST_LEVELS))


def _refuse_allocations(needs: Needs) -> None:
    public = [op for op in needs.calls.functions if op in needs.functions and is_public(op)]
    for scope in reachable(list[Operation | None](public), needs.callees):
        if scope is None:
            continue
        function = needs.functions[scope]
        if temporaries := list(function.heap_temporaries()):
            lifetime, why = first_obstacle(temporaries, function.aliases, needs.calls)
            raise BufferizationError.at(
                lifetime.buffer.op,
                f"makes a temporary {lifetime.buffer.type} that cannot lie in an arena argument: "
                f"{why}. Use arena-mode=alloc for this program.",
            )


def _too_large(
    scope: Operation, need: str, space: Attribute, limit: ByteLimit, most: int, lines: list[str]
) -> BufferizationError:
    where = "" if space == DEFAULT_SPACE else f" in memory space {space_name(space)}"
    problem = (
        f"needs {need}{where}, but {limit.option} is {limit.bytes}. "
        f"Raise it, or make less live at the peak, where {most} bytes are:"
    )
    return BufferizationError.at(scope, "\n".join([problem, *lines]))


def _listed(entries: Sequence[tuple[int, str]]) -> list[str]:
    """The largest first."""
    entries = sorted(entries, key=lambda entry: -entry[0])
    shown, rest = entries[:_MOST_LISTED], entries[_MOST_LISTED:]
    if rest:
        shown.append((sum(size for size, _ in rest), f"{len(rest)} smaller buffers"))
    return [f"  {size:>10} bytes  {text}" for size, text in shown]


def _lines(held: Sequence[Held], levels: int) -> list[str]:
    """The parts of the largest call or loop follow, indented."""
    lines = _listed([(one.size, _name_of_held(one)) for one in held])
    largest = max((one for one in held if one.parts), key=lambda one: one.size, default=None)
    if largest is not None and levels:
        lines.append(f"  within {describe(cast(Operation, largest.source))}:")
        lines += [f"  {line}" for line in _lines(largest.parts, levels - 1)]
    return lines


def _name_of_held(held: Held) -> str:
    times = "" if held.times == 1 else f"{held.times} times "
    if isinstance(held.source, Operation):
        return f"{times}the temporaries of {describe(held.source)}"
    return times + _name_of_buffer(held.source)


def _name_of_buffer(buffer: SSAValue, detail: str = "") -> str:
    name = f"%{buffer.name_hint} : " if buffer.name_hint else ""
    place = source_position(buffer.owner) if isinstance(buffer.owner, Operation) else ""
    return f"{name}{buffer.type}{detail}" + (f" ({place})" if place else "")


def _name(request: Request) -> str:
    user = f"'{op_name(request.anchor)}'"
    if isinstance(request, Temporary):
        return _name_of_buffer(request.lifetime.buffer, f", first used by {user}")
    if isinstance(request, PerIteration):
        names = ", ".join(map(_name, request.temporaries())) or "the scratch of calls"
        return f"{request.iterations} iterations of {user}: {names}"
    return f"the scratch of {request.anchor.properties['callee']}"
