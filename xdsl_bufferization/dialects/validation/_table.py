"""The table of the rules that MLIR has and xDSL lacks."""

from collections.abc import Callable
from typing import Any, TypeVar

from xdsl.ir import Operation

_Rule = TypeVar("_Rule", bound=Callable[[Any], None])

RULES: dict[type[Operation], list[Callable[[Any], None]]] = {}


def rule(*op_types: type[Operation]) -> Callable[[_Rule], _Rule]:
    """Makes a function check these ops. It gets one that verifies, and may raise as `verify_`."""

    def add(check: _Rule) -> _Rule:
        for op_type in op_types:
            RULES.setdefault(op_type, []).append(check)
        return check

    return add
