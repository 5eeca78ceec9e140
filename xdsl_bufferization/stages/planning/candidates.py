"""Sorts the requests of a function, in one memory space, into those that could share an arena.

Each domain has a *main* candidate, outside its loops. It takes all static requests, and the dynamic
ones whose sizes are known by then. A size that is known later, or under a condition, starts one
more.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import cast

from xdsl.ir import Block, Operation, Region

from xdsl_bufferization.analysis.live_bytes import SampleSizes, most_live
from xdsl_bufferization.analysis.order import Loop
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.stages.planning.budget import Bundle
from xdsl_bufferization.stages.planning.function import FunctionBuffers
from xdsl_bufferization.stages.planning.pools import can_size, places_for_dynamic
from xdsl_bufferization.stages.planning.requests import Request


@dataclass(eq=False)
class Candidate:
    """Requests whose sizes are all known before `place`."""

    place: Operation
    members: list[Request] = field(default_factory=list[Request])


class Candidates:
    def __init__(self, function: FunctionBuffers, from_entry: bool) -> None:
        """With `from_entry`, the body's main candidate takes all that the arguments tell."""
        self._function = function
        self.all: list[Candidate] = []
        self.main: dict[Region, Candidate] = {}
        self._latest: dict[Block, Candidate] = {}
        self._with_dynamic_sizes: set[Candidate] = set()
        self._body = body = function.aliases.scope.regions[0]
        self._from_entry = from_entry
        if from_entry:
            self._start(cast(Operation, body.blocks[0].first_op))

    def can_take(self, request: Request) -> bool:
        function = self._function
        if request.is_static:
            return function.place_outside_loops(request.anchor, request.last) is not None
        return self.is_told_by_arguments(request) or any(
            can_size(function, request, place) for place in places_for_dynamic(function, request)
        )

    def is_told_by_arguments(self, request: Request) -> bool:
        if not self._from_entry or self._function.domain(request.anchor) is not self._body:
            return False
        return request.is_known(self._function.early_sizes(self.main[self._body].place))

    def add(self, request: Request) -> None:
        """For one that it `can_take`. Dynamic ones come in the order of `first`."""
        if request.is_static or self.is_told_by_arguments(request):
            *_, place = self._function.outwards(request.anchor)
            self._main_by(place).members.append(request)
        else:
            (candidate := self._outermost_for(request)).members.append(request)
            self._with_dynamic_sizes.add(candidate)

    def _main_by(self, place: Operation) -> Candidate:
        """The parts of a parallel loop come last, and may be needed before a size is known."""
        domain, position = cast(Region, place.parent_region()), self._function.order.position
        main = self.main.get(domain)
        if main and main in self._with_dynamic_sizes and position[place] < position[main.place]:
            del self.main[domain]
        return self.main.get(domain) or self._start(place)

    def _outermost_for(self, request: Request) -> Candidate:
        function = self._function
        for place in places_for_dynamic(function, request):
            block = block_of(place)
            for known in (self.main.get(cast(Region, block.parent)), self._latest.get(block)):
                if known is None or known.place.parent is not block:
                    continue
                if can_size(function, request, known.place):
                    return known
            if can_size(function, request, place):
                return self._start(place)
        raise AssertionError("the size is known nowhere")

    def _start(self, place: Operation) -> Candidate:
        block, candidate = block_of(place), Candidate(place)
        self.all.append(candidate)
        self._latest[block] = candidate
        domain = cast(Region, self._function.domain(place))
        if block is domain.first_block:
            self.main.setdefault(domain, candidate)
        return candidate


def bundles_of(
    function: FunctionBuffers, candidate: Candidate, samples: SampleSizes
) -> Iterator[Bundle]:
    """In the order of their first members. What a loop repeats is held for the whole loop."""
    order = function.order
    together: dict[Loop | Request, list[Request]] = {}
    for member in candidate.members:
        loop = order.outermost_loop(member.anchor, order.position[block_of(candidate.place)])
        together.setdefault(loop or member, []).append(member)
    for key, members in together.items():
        size = most_live([(one.first, one.last, one.sampled(samples)) for one in members])
        first, last = members[0].first, max(member.last for member in members)
        if isinstance(key, Loop):
            first, last = key.start, max(last, key.end)
        yield Bundle(members, (first, last, size))


def members_of(bundles: Sequence[Bundle]) -> list[Request]:
    return [member for bundle in bundles for member in bundle.members]
