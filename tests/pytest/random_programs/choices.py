"""The one source of chance."""

from collections.abc import Callable, Sequence
from typing import Any


class Choices:
    """The choice 0 is always the plainest, so that shrinking leads to small programs."""

    def __init__(self, below: Callable[[int], int]) -> None:
        self.below = below

    def between(self, low: int, high: int) -> int:
        return low + self.below(high - low + 1)

    def chance(self, percent: int) -> bool:
        return self.below(100) >= 100 - percent

    def one_of(self, options: Sequence[Any]) -> Any:
        return options[self.below(len(options))]

    def weighted(self, weights: dict[Any, int]) -> Any:
        return self.one_of([option for option, weight in weights.items() for _ in range(weight)])

    def shuffled(self, items: Sequence[Any]) -> list[Any]:
        rest = list(items)
        return [rest.pop(self.below(len(rest))) for _ in items]
