"""A value must be defined before it is used. xDSL takes a use that comes first."""

from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.utils.exceptions import VerifyException

from xdsl_bufferization.compat.reading import blame
from xdsl_bufferization.ir.control_flow import Dominators, reachable_blocks

# The regions of other ops, such as a module, may be graphs, in which order means nothing.
_ORDERED = ("affine.", "async.", "func.", "linalg.", "memref.", "scf.", "shape.", "tensor.")


def check_dominance(root: Operation) -> None:
    _Dominance().check(root)


class _Dominance:
    """Walks each block from its start, so a definition in the same block must have ended."""

    def __init__(self) -> None:
        self._ended: set[Operation] = set()
        self._current: dict[Region, Block] = {}
        """The block that the walk is in, for each ordered region around it."""
        self._dominators: dict[Region, Dominators] = {}

    def check(self, op: Operation) -> None:
        for operand in op.operands:
            if not self._reaches(operand):
                error = VerifyException("it uses a value that is not defined before it")
                blame(error, op)
                raise error
        for region in op.regions:
            ordered = op.name.startswith(_ORDERED)
            # Code that never runs may use what it likes.
            for block in reachable_blocks(region) if ordered and region.blocks else region.blocks:
                if ordered:
                    self._current[region] = block
                for inner in block.ops:
                    self.check(inner)
            self._current.pop(region, None)
        self._ended.add(op)

    def _reaches(self, value: SSAValue) -> bool:
        owner = value.owner
        home = owner if isinstance(owner, Block) else owner.parent
        if home is None or (region := home.parent) is None or region not in self._current:
            return True
        if (here := self._current[region]) is home:
            return owner is home or owner in self._ended
        if region not in self._dominators:
            self._dominators[region] = Dominators(region)
        return self._dominators[region].dominates(home, here)
