"""What the four slice ops share: `[offsets] [sizes] [strides]`, each of values and integers."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufferization.dialects._syntax import mixed_list

Mixed = Sequence[SSAValue | Operation | int]


class SliceFields(NamedTuple):
    """The lists of a slice as an op keeps them: three groups of operands, and three arrays."""

    operands: list[list[SSAValue]]
    properties: dict[str, Attribute]
    offsets: list[int]
    sizes: list[int]
    strides: list[int]


def slice_fields(offsets: Mixed, sizes: Mixed, strides: Mixed | None) -> SliceFields:
    """Without `strides`, each is 1."""
    lists = offsets, sizes, [1] * len(sizes) if strides is None else strides
    if len({len(entries) for entries in lists}) != 1:
        raise ValueError("a slice needs as many offsets as sizes and strides")
    split = [
        mixed_list([entry if isinstance(entry, int) else SSAValue.get(entry) for entry in entries])
        for entries in lists
    ]
    names = "static_offsets", "static_sizes", "static_strides"
    return SliceFields(
        [values for _, values in split],
        {name: array for name, (array, _) in zip(names, split, strict=True)},
        *([entry if isinstance(entry, int) else DYNAMIC_INDEX for entry in each] for each in lists),
    )
