"""How an op with regions says under which condition one of them runs.

An allocation may leave a region whose condition is known before the op. Its size, which may be
senseless where the region does not run, is then chosen to be 0 in that case.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.ir import Operation, Region, SSAValue

from xdsl_bufferization.interfaces.data import Model
from xdsl_bufferization.interfaces.ownership import Flag, FlagBuilder


class Guard(NamedTuple):
    """A condition that can be computed from `inputs` alone, without failing."""

    inputs: Sequence[SSAValue]
    build: Callable[[FlagBuilder], Flag]
    """Builds it, at a place where the inputs are available."""


def _always(_: FlagBuilder) -> Flag:
    return True


ALWAYS = Guard((), _always)


class GuardedModel(Model):
    """Mix it into a `RegionModel` or a `LoopModel`."""

    def guard(self, op: Operation, region: Region) -> Guard | None:
        """When `region` runs at least once. `None` if that cannot be told before `op`."""
        return None
