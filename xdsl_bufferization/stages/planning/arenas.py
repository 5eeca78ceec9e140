"""Plans the arenas of one function in one memory space.

1. `candidates` sorts the requests: the function's temporaries, and the scratch of its callees.
2. The arena of a parallel loop may become, once for each iteration, a request of the code around.
3. With `keep_peak`, results take in some temporaries, and `budget` cuts what would raise the peak.
4. The main arena of a function whose callers can pass it becomes its scratch.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, cast

from xdsl.ir import Attribute, Operation, Region

from xdsl_bufferization.analysis.lifetimes import Lifetime
from xdsl_bufferization.analysis.live_bytes import (
    Bytes,
    Profile,
    SampleSizes,
    Span,
    minus,
)
from xdsl_bufferization.analysis.sizes import MOST_BYTES
from xdsl_bufferization.stages.planning.budget import Budget, Bundle
from xdsl_bufferization.stages.planning.candidates import (
    Candidate,
    Candidates,
    bundles_of,
    members_of,
)
from xdsl_bufferization.stages.planning.function import FunctionBuffers
from xdsl_bufferization.stages.planning.lending import LentResult, lend_results
from xdsl_bufferization.stages.planning.options import PlanOptions
from xdsl_bufferization.stages.planning.outside import own_allocation
from xdsl_bufferization.stages.planning.parallel import PerIteration, per_iteration
from xdsl_bufferization.stages.planning.pools import pack_pool
from xdsl_bufferization.stages.planning.requests import Pool, Request

# Few iterations of a parallel loop run at once. A part for each is worth it only while that is
# small, or at most so many times what the function holds when they run one by one.
_SMALL_BYTES = 4096
_MOST_GROWTH = 2


class Demand(NamedTuple):
    """All that needs memory of one space while a function runs."""

    space: Attribute
    requests: list[Request]
    own: list[Lifetime]
    """Buffers that keep their own allocation."""
    fixed: list[Span]
    """What callees allocate themselves, and copies that are yet to come."""
    recursions: list[int]
    """The positions of calls that may lead back to the function."""


class Division(NamedTuple):
    """Which requests share which arena."""

    arenas: list[tuple[Candidate, list[Request]]]
    borrowed: list[Request]
    """The members of the arena that callers pass."""
    lent: list[LentResult]


class SpacePlan:
    """Making it changes nothing. With `may_borrow`, the function's signature may change."""

    def __init__(
        self,
        function: FunctionBuffers,
        demand: Demand,
        samples: SampleSizes,
        options: PlanOptions,
        may_borrow: bool,
    ) -> None:
        self._function, self._demand, self._samples = function, demand, samples
        self._options, self._may_borrow = options, may_borrow
        self._is_limited = options.limits.of(demand.space) is not None
        self._body = function.aliases.scope.regions[0]
        self._entry = cast(Operation, self._body.blocks[0].first_op)
        self._candidates = Candidates(function, from_entry=options.as_argument and may_borrow)
        for request in demand.requests:
            self._candidates.add(request)
        self._lift_parallel_loops()
        self.peak: Bytes = (0,)
        """With `keep_peak`, the most that the function and its callees hold, its scratch too."""
        division = self._divide()
        self.lent = division.lent
        self.borrowed = self._pack(division.borrowed, self._entry) if division.borrowed else None
        self.arenas = [
            self._pack(members, self._place_for(candidate, members))
            for candidate, members in division.arenas
        ]

    def _pack(self, members: Sequence[Request], anchor: Operation) -> Pool:
        return pack_pool(self._function, members, anchor, self._samples, "arena")

    def _place_for(self, candidate: Candidate, members: Sequence[Request]) -> Operation:
        """As late as can be. It may lie under a condition that all the members lie under."""
        loop = self._function.order.loop_around(candidate.place)
        last = max(member.last for member in members)
        return cast(Operation, self._function.place_in(loop, members[0].anchor, last))

    # Parallel loops

    def _lift_parallel_loops(self) -> None:
        function, candidates = self._function, self._candidates
        # Blocks are numbered from the outside in, so inner domains come first.
        for block in reversed(function.order.loop_of):
            main = candidates.main.get(cast(Region, block.parent))
            if main is None or block.prev_block is not None:
                continue
            main.members.sort(key=lambda member: member.first)
            if block.parent is self._body or not all(member.is_static for member in main.members):
                continue
            each, *others = main.members
            if others:
                each = self._pack(main.members, self._place_for(main, main.members))
            parts = per_iteration(each, cast(Operation, block.parent_op()), function.order)
            if parts is not None and candidates.can_take(parts) and self._is_worth_it(parts):
                main.members = []
                candidates.add(parts)

    def _is_worth_it(self, parts: PerIteration) -> bool:
        # A limit counts all iterations wherever they lie.
        if self._is_limited or self._options.as_argument:
            return True
        if self._options.keep_peak:
            more = (parts.size.factor - parts.each.item().size,)
            return self._one_by_one.add_if_under_peak([(parts.first, parts.last, more)])
        return parts.size.factor <= max(_SMALL_BYTES, _MOST_GROWTH * self._one_by_one.peak[0])

    @cached_property
    def _one_by_one(self) -> Profile:
        """With an allocation for each request, and one iteration at a time."""
        spans = [(r.first, r.last, r.sampled(self._samples)) for r in self._demand.requests]
        return Profile([*spans, *self._outside([])])

    # The peak

    def _divide(self) -> Division:
        candidates = [candidate for candidate in self._candidates.all if candidate.members]
        main = self._candidates.main.get(self._body)
        if main is not None and not main.members:
            main = None
        if not self._options.keep_peak:
            borrows = main is not None and self._can_borrow(main.members)
            arenas = [(one, one.members) for one in candidates if not (borrows and one is main)]
            return Division(arenas, main.members if main and borrows else [], [])
        budget, bundles = self._budget(candidates, [])
        self.peak = budget.peak
        plain = self._cut(budget, bundles, main, [])
        # A limit does not count results, and neither does the size of an arena argument.
        wants_small_arena = self._is_limited or self._options.as_argument
        if main is None or (self._cost(plain) <= self._least_cost(main) and not wants_small_arena):
            return plain
        lent, members = lend_results(self._function, main.members, self._samples)
        if not lent:
            return plain
        relieved = Candidate(main.place, list(members))
        with_lent, bundles = self._budget([relieved if c is main else c for c in candidates], lent)
        if not with_lent.keep_to(budget) and not self._options.as_argument:
            return plain
        return min(self._cut(with_lent, bundles, relieved, lent), plain, key=self._cost)

    @staticmethod
    def _cost(division: Division) -> int:
        return len(division.arenas)

    def _least_cost(self, main: Candidate) -> int:
        wanted = sum(bool(candidate.members) for candidate in self._candidates.all)
        return wanted - self._can_borrow(main.members)

    def _budget(
        self, candidates: Sequence[Candidate], lent: Sequence[LentResult]
    ) -> tuple[Budget, dict[Candidate, list[Bundle]]]:
        bundles = {one: list(bundles_of(self._function, one, self._samples)) for one in candidates}
        spans = [bundle.span for some in bundles.values() for bundle in some]
        slack = self._options.allocator.alignment or 0
        return Budget([*spans, *self._outside(lent)], self._demand.recursions, slack), bundles

    def _outside(self, lent: Sequence[LentResult]) -> list[Span]:
        early = {one.result.lifetime for one in lent}
        own = [lifetime for lifetime in self._demand.own if lifetime not in early]
        return [
            *(own_allocation(self._function, lifetime, self._samples) for lifetime in own),
            *((one.first, one.last, one.sampled(self._samples)) for one in lent),
            *self._demand.fixed,
        ]

    def _cut(
        self,
        budget: Budget,
        bundles: dict[Candidate, list[Bundle]],
        main: Candidate | None,
        lent: list[LentResult],
    ) -> Division:
        borrowed: list[Request] = []
        if main is not None and self._can_borrow(main.members):
            # Callers hold it for the whole call.
            fits = budget.hold(bundles[main], 0, self._function.order.last)
            if fits or self._options.as_argument:
                borrowed = main.members
        arenas = [
            (candidate, members_of(part))
            for candidate, all_bundles in bundles.items()
            if not (borrowed and candidate is main)
            for part in budget.divide(all_bundles)
        ]
        return Division(arenas, borrowed, lent)

    def _can_borrow(self, members: Sequence[Request]) -> bool:
        if not self._may_borrow:
            return False
        # Each caller may add to it, and the sums must stay within 63 bits.
        if sum(member.size.factor for member in members) > MOST_BYTES:
            return False
        early = self._function.early_sizes(self._entry)
        return all(member.is_known(early) for member in members)

    @property
    def beside_scratch(self) -> Bytes:
        """The most that a call allocates by itself."""
        if self.borrowed is None:
            return self.peak
        spans = [(m.first, m.last, m.sampled(self._samples)) for m in self.borrowed.members]
        return tuple(max(n, 0) for n in minus(self.peak, Profile(spans).peak))
