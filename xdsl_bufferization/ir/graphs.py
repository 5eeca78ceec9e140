"""Searches of any directed graph. None of them recurses."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

_Node = TypeVar("_Node", bound=Hashable)


def reachable(starts: Iterable[_Node], edges: Callable[[_Node], Iterable[_Node]]) -> list[_Node]:
    """`starts` and all that they reach, breadth first."""
    seen = dict.fromkeys(starts)
    found = list(seen)
    for node in found:
        for other in edges(node):
            if other not in seen:
                seen[other] = None
                found.append(other)
    return found


def components(
    starts: Iterable[_Node], edges: Callable[[_Node], Iterable[_Node]]
) -> list[list[_Node]]:
    """The strongly connected components that `starts` reach, by Tarjan's algorithm.

    A component comes after all that it reaches, and lists its nodes in post-order.
    """
    lowest: dict[_Node, int] = {}
    found: list[list[_Node]] = []
    finished: list[_Node] = []
    closed = 1 << 62
    for start in starts:
        if start in lowest:
            continue
        path: list[tuple[_Node, Iterator[_Node], int, int]] = []
        path.append((start, iter(edges(start)), len(lowest), len(finished)))
        lowest[start] = len(lowest)
        while path:
            node, rest, number, mark = path[-1]
            for other in rest:
                if other not in lowest:
                    path.append((other, iter(edges(other)), len(lowest), len(finished)))
                    lowest[other] = len(lowest)
                    break
                lowest[node] = min(lowest[node], lowest[other])
            else:
                path.pop()
                finished.append(node)
                if lowest[node] == number:
                    found.append(finished[mark:])
                    del finished[mark:]
                    lowest.update(dict.fromkeys(found[-1], closed))
                else:
                    parent = path[-1][0]
                    lowest[parent] = min(lowest[parent], lowest[node])
    return found
