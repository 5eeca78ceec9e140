"""Lets returned buffers, which stay outside the arena, hold temporaries until they are needed.

A result that is allocated while the arena is live adds its whole size to the peak, however little
of the arena is still in use. So it may as well exist earlier, and relieve the arena when that is
fullest. The temporaries that it holds are its *guests*.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.ir import SSAValue

from xdsl_bufferization.analysis.live_bytes import (
    LARGE_SAMPLE,
    Profile,
    SampleSizes,
    at_sample,
    relieving_layer,
)
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.data import Access
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.planning.early_sizes import EarlySizes
from xdsl_bufferization.stages.planning.function import FunctionBuffers
from xdsl_bufferization.stages.planning.requests import Request, Temporary, bind_to_start_of

# Each result costs one look at all requests.
_MOST_RESULTS = 16


@dataclass(eq=False, kw_only=True)
class LentResult(Request):
    """A result that is allocated before the first of its guests."""

    result: Temporary
    guests: Sequence[Temporary]
    early: EarlySizes = field(repr=False)

    def temporaries(self) -> Iterator[Temporary]:
        return iter([*self.guests, self.result])

    def dynamic_sizes(self, builder: BufferBuilder) -> Sequence[SSAValue]:
        return [self.early.value(self.early.sizes.of(size)) for size in self.result.sizes]

    def bind(self, buffer: SSAValue, rewriter: IRRewriter) -> None:
        for guest in self.guests:
            if guest.type == self.type and self.type.is_static:
                guest.bind(buffer, rewriter)
            else:
                bind_to_start_of(buffer, guest, rewriter)
        self.result.bind(buffer, rewriter)


def lend_results(
    function: FunctionBuffers, requests: Sequence[Request], samples: SampleSizes
) -> tuple[list[LentResult], Sequence[Request]]:
    """The results that can make the arena of `requests` smaller, and the requests that remain."""
    end = max(request.last for request in requests)
    results = [result for result in _results(function) if result.first <= end]
    sizes = {r: at_sample(r.sampled(samples), LARGE_SAMPLE) for r in (*requests, *results)}
    lent: list[LentResult] = []
    profile = _profile(requests, sizes)
    for result in sorted(results, key=lambda result: -sizes[result])[:_MOST_RESULTS]:
        fitting = {
            guest: (guest.first, guest.last, (sizes[guest],))
            for guest in requests
            if isinstance(guest, Temporary) and _fits(function, guest, result)
        }
        guests = relieving_layer(profile, fitting, sizes[result])
        lodged = set[Request](guests)
        others = [request for request in requests if request not in lodged]
        if not guests or not others:
            continue
        relieved = _profile(others, sizes)
        if relieved.peak < profile.peak:
            requests, profile = others, relieved
            lent.append(_lend(function, result, guests))
    return lent, requests


def _lend(function: FunctionBuffers, result: Temporary, guests: list[Temporary]) -> LentResult:
    *_, anchor = function.outwards(guests[0].anchor)
    return LentResult(
        type=result.type,
        size=result.size,
        alignment=max(member.alignment for member in (*guests, result)),
        anchor=anchor,
        first=function.order.position[anchor],
        last=result.last,
        result=result,
        guests=guests,
        early=function.early_sizes(anchor),
    )


def _results(function: FunctionBuffers) -> Iterator[Temporary]:
    """Those that are made once in each call, and that nothing in the function frees."""
    entry = function.aliases.scope.regions[0].first_block
    for lifetime in function.lifetimes:
        if lifetime.group.results and Access.FREE not in lifetime.group.access:
            result = function.temporary(lifetime)
            if result and result.anchor.parent is entry:
                yield result


def _profile(requests: Sequence[Request], sizes: dict[Request, int]) -> Profile:
    return Profile([(request.first, request.last, (sizes[request],)) for request in requests])


def _fits(function: FunctionBuffers, guest: Temporary, result: Temporary) -> bool:
    if guest.last >= result.first or not result.size.covers(guest.size):
        return False
    # `memref.reinterpret_cast` changes the shape alone, and an empty shape has no static strides.
    if (guest.type.element, guest.type.space) != (result.type.element, result.type.space):
        return False
    if guest.size.factor == 0:
        return False
    # A free of the guest, or of a buffer that it is mixed with, would free the result.
    if not guest.is_alone() or Access.FREE in guest.lifetime.group.access:
        return False
    *_, place = function.outwards(guest.anchor)
    early = function.early_sizes(place)
    return all(early.knows(function.sizes.of(size)) for size in result.sizes)
