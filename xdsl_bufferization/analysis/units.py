"""Which functions belong together.

A *unit* is a set of functions that calls and other symbol uses connect. Facts flow both ways across
a call, so most rewrites must see a whole unit, and none needs to see more.

Invariant: a unit is kept until the ties of one of its members change, and then found again.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from xdsl.ir import Operation

from xdsl_bufferization.analysis.scopes import MODULES, has_body
from xdsl_bufferization.dialects import func, memref
from xdsl_bufferization.ir.graphs import reachable


class Unit(NamedTuple):
    scopes: list[Operation]
    """In text order. A module is among them only if it has ops of its own."""
    last: Operation
    """The function, or the op right in a module, with which a forward walk completes the unit."""


def member_of(op: Operation) -> Operation | None:
    """The scope that an op right in a module is or belongs to, as a member of a unit."""
    if type(op) is func.FuncOp:
        return op
    # No rewrite of a function changes a global buffer, so it ties none to another.
    return None if type(op) in MODULES or type(op) is memref.GlobalOp else op.parent_op()


class Units:
    """The ties between scopes. `None` stands for all function pointers, which may meet anywhere."""

    def __init__(self, rank: Mapping[Operation, int]) -> None:
        """`rank` is the place in the text of each op right in a module."""
        self._rank = rank
        self._ties: dict[Operation | None, Counter[Operation | None]] = {}
        """In both directions, and counted."""
        self._own_ties: dict[Operation, Sequence[Operation | None]] = {}
        self._units: dict[Operation, Unit] = {}

    def of(self, scope: Operation) -> Unit:
        if scope not in self._units:
            unit = self._find(scope)
            self._units.update(dict.fromkeys(unit.scopes, unit))
        return self._units[scope]

    def _find(self, scope: Operation) -> Unit:
        start: list[Operation | None] = [scope]
        joined = reachable(start, lambda member: self._ties.get(member, ()))
        scopes = sorted((op for op in joined if op is not None), key=self._rank.__getitem__)
        ends = [op for op in scopes if type(op) not in MODULES]
        for module in (op for op in scopes if type(op) in MODULES):
            ends += [op for op in module.regions[0].ops if member_of(op) is module][-1:]
        # A walk of the functions' bodies covers a unit, though it sees no declaration.
        walked = [op for op in ends if type(op) is not func.FuncOp or has_body(op)]
        return Unit(scopes, max(walked or ends, key=lambda op: self._rank.get(op, len(self._rank))))

    def set_ties(self, scope: Operation, others: Sequence[Operation | None]) -> None:
        """`others` are all that the symbol uses in `scope` now tie it to."""
        old = self._own_ties.get(scope, [])
        if others == old:
            return
        self._own_ties[scope] = others
        for member in (scope, *others):
            self.forget(member)
        self._count(scope, old, -1)
        self._count(scope, others, 1)

    def _count(self, scope: Operation, others: Iterable[Operation | None], step: int) -> None:
        for other in others:
            for one, two in ((scope, other), (other, scope)):
                counts = self._ties.setdefault(one, Counter())
                counts[two] += step
                if not counts[two]:
                    del counts[two]

    def forget(self, member: Operation | None) -> None:
        """Drops the unit of `member`, whose last op or whose ties are changing."""
        # All scopes with function pointers are in one unit, so any of them finds it.
        scope = member or next(iter(self._ties.get(None, ())), None)
        if scope is not None and (unit := self._units.get(scope)):
            for other in unit.scopes:
                del self._units[other]
