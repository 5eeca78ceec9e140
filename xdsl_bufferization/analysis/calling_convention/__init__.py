"""What a function and its callers promise each other, as its signature says it."""

from typing import cast

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr
from xdsl.ir import Attribute, Operation

DISTINCT = "bufferize.distinct"
"""Marks a buffer argument that overlaps no other while either is written.

Tensor arguments and out-parameters are such. The mark carries that from the pattern of `bufferize`
that makes them to the one that removes copies, and the one that frees takes it off.
"""

DONATED = "bufferize.donated"
"""On a result: the number of the argument in whose very buffer it comes back. Nobody frees it."""

WRITABLE = "bufferization.writable"
DONATION_MARKS = ("tf.aliasing_output", "iree.abi.output")
"""On an argument: the caller gives it up, for the result of this number. From JAX and IREE."""


def argument_attribute(function: Operation | None, index: int, name: str) -> Attribute | None:
    return _attribute(function, "arg_attrs", index, name)


def _attribute(function: Operation | None, side: str, index: int, name: str) -> Attribute | None:
    lists = function and function.properties.get(side)
    return cast(ArrayAttr[DictionaryAttr], lists).data[index].data.get(name) if lists else None


def is_writable(function: Operation | None, index: int) -> bool:
    """MLIR's convention: a tensor argument may be written unless it is marked otherwise."""
    writable = argument_attribute(function, index, WRITABLE)
    return not isinstance(writable, IntegerAttr) or writable.value.data != 0


def mark_that_gives_up(function: Operation, index: int) -> str | None:
    """The attribute by which callers allow a tensor argument to be written, if there is one."""
    if not is_writable(function, index):
        return None
    marks = (WRITABLE, *DONATION_MARKS)
    return next((m for m in marks if argument_attribute(function, index, m) is not None), None)


def donated_argument(function: Operation, result: int) -> int | None:
    """The argument whose buffer `result` is, in a function that `bufferize{donate}` has made."""
    argument = _attribute(function, "res_attrs", result, DONATED)
    return argument.value.data if isinstance(argument, IntegerAttr) else None


def is_distinct(function: Operation, index: int) -> bool:
    return argument_attribute(function, index, DISTINCT) is not None


def forbids_aliasing(function: Operation, index: int) -> bool:
    """Whether the parameter's memory may not be reached by another name while either is written."""
    return argument_attribute(function, index, "llvm.noalias") is not None


def required_alignment(function: Operation | None, index: int) -> int:
    """In bytes: what the function may assume of the buffer that it gets."""
    alignment = argument_attribute(function, index, "llvm.align")
    return alignment.value.data if isinstance(alignment, IntegerAttr) else 1
