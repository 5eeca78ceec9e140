"""The order and the dominators of a region's blocks."""

from collections.abc import Sequence

from xdsl.ir import Block, Region

from xdsl_bufferization.ir.graphs import components
from xdsl_bufferization.ir.raw import successors_of


def successors(block: Block) -> Sequence[Block]:
    return () if (last := block.last_op) is None else successors_of(last)


def reachable_blocks(region: Region) -> list[Block]:
    """The blocks that can run. Each comes after its dominators, and only cycles jump backwards."""
    if (entry := region.first_block) is None:
        return []
    if not successors(entry):
        return [entry]
    found = components([entry], lambda block: reversed(successors(block)))
    return [block for component in reversed(found) for block in reversed(component)]


class Dominators:
    """The dominator tree of a region's reachable blocks, by Cooper, Harvey and Kennedy."""

    def __init__(self, region: Region) -> None:
        self.blocks = reachable_blocks(region)
        number = {block: i for i, block in enumerate(self.blocks)}
        before: list[list[int]] = [[] for _ in self.blocks]
        for i, block in enumerate(self.blocks):
            for successor in successors(block):
                before[number[successor]].append(i)
        parents = _immediate_dominators(before)
        self.parent = {block: self.blocks[parents[i]] for block, i in number.items() if i}
        """The immediate dominator of each reachable block but the entry."""

        # Each subtree gets a range of numbers, so that a query is two comparisons.
        sizes = [1] * len(parents)
        for i in range(len(parents) - 1, 0, -1):
            sizes[parents[i]] += sizes[i]
        starts, free = [0] * len(parents), [1] * len(parents)
        for i in range(1, len(parents)):
            starts[i] = free[parents[i]]
            free[parents[i]] += sizes[i]
            free[i] = starts[i] + 1
        self._ranges = {
            block: range(starts[i], starts[i] + sizes[i]) for block, i in number.items()
        }

    def dominates(self, a: Block, b: Block) -> bool:
        """Whether each path to `b` passes `a`. It is false if either is unreachable."""
        return b in self._ranges and self._ranges[b].start in self._ranges.get(a, ())


def _immediate_dominators(before: list[list[int]]) -> list[int]:
    parents = [0] + [-1] * (len(before) - 1)
    changed = bool(before)
    while changed:
        changed = False
        for i in range(1, len(before)):
            # From the last predecessor up, many exits into one block share one climb.
            known = [other for other in reversed(before[i]) if parents[other] >= 0]
            common = known[0]
            for other in known[1:]:
                while other != common:
                    if other > common:
                        other = parents[other]
                    else:
                        common = parents[common]
            changed |= parents[i] != common
            parents[i] = common
    return parents[: len(before)]
