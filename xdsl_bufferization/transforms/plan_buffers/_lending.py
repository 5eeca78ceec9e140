"""Lets returned buffers, which stay outside the arena, hold temporaries until they are needed.

A result that is allocated while the arena is live adds its whole size to the peak, however little
of the arena is still in use. So it may as well exist earlier, and relieve the arena when that is
fullest.
"""

from bisect import bisect_left
from collections.abc import Iterator

from xdsl_bufferization.interfaces.data import Access
from xdsl_bufferization.transforms.plan_buffers._function import FunctionBuffers
from xdsl_bufferization.transforms.plan_buffers._packing import busiest_moment
from xdsl_bufferization.transforms.plan_buffers._profile import Profile
from xdsl_bufferization.transforms.plan_buffers._requests import Request, Temporary, TypedPool

# Each result costs one look at all requests.
_MOST_RESULTS = 4


def lend_results(function: FunctionBuffers, requests: list[Request]) -> Iterator[TypedPool]:
    """Takes out of `requests`, which are one arena's, those that a result can hold instead."""
    end = max(request.last for request in requests)
    results = [result for result in _results(function) if result.first <= end]
    for result in sorted(results, key=lambda result: -result.size.factor)[:_MOST_RESULTS]:
        guests = _guests(result, requests)
        lodged = set(guests)
        others = [request for request in requests if request not in lodged]
        if not others or _most_live(others) == _most_live(requests):
            continue
        requests[:] = others
        *_, anchor = function.outwards(guests[0].anchor)
        yield TypedPool(
            type=result.type,
            size=result.size,
            alignment=max(member.alignment for member in (*guests, result)),
            anchor=anchor,
            first=function.order.position[anchor],
            last=result.last,
            members=[*guests, result],
            offsets=[0] * (len(guests) + 1),
        )


def _results(function: FunctionBuffers) -> Iterator[Temporary]:
    entry = function.aliases.scope.regions[0].first_block
    for lifetime in function.lifetimes:
        if lifetime.group.results and Access.FREE not in lifetime.group.access:
            result = function.temporary(lifetime)
            if result and result.type.is_static and result.anchor.parent is entry:
                yield result


def _most_live(requests: list[Request]) -> int:
    return busiest_moment([request.item() for request in requests])[0]


def _guests(result: Temporary, requests: list[Request]) -> list[Request]:
    """Temporaries that follow one another, from those live at the fullest moments, in order."""
    profile = Profile([(r.first, r.last, (r.item().size,)) for r in requests])
    fullest = {r: profile.highest(r.first, r.last) for r in requests if _fits(r, result)}
    guests: list[Request] = []
    for request in sorted(fullest, key=lambda r: (-fullest[r], -r.size.factor, r.first - r.last)):
        if fullest[request] <= profile.peak[0] - result.item().size:
            break
        place = bisect_left(guests, request.first, key=lambda guest: guest.last)
        if place == len(guests) or guests[place].first > request.last:
            guests.insert(place, request)
    return guests


def _fits(request: Request, result: Temporary) -> bool:
    return (
        isinstance(request, Temporary)
        and request.last < result.first
        and request.type.is_static
        and (request.type.element, request.type.space) == (result.type.element, result.type.space)
        and 0 < request.size.factor <= result.size.factor
        and request.is_alone()
        and Access.FREE not in request.lifetime.group.access
    )
