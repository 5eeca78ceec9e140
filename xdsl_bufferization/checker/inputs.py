"""Seeded arguments for an entry function, from a text such as `3, true, 4x8, _, =3`."""

import re
from collections.abc import Sequence
from math import prod
from random import Random

import numpy as np
from xdsl.dialects.builtin import ComplexType
from xdsl.ir import Attribute

from xdsl_bufferization.checker.faults import CannotCheck, Fault, FaultKind
from xdsl_bufferization.checker.formats import (
    HANDLE,
    dtype_of,
    element_type,
    format_of,
    is_number,
    is_vector,
    pack_vectors,
    signed,
    static_shape,
)
from xdsl_bufferization.checker.layouts import (
    SHAPED_TYPES,
    declared_type,
)
from xdsl_bufferization.checker.values import Data, Shape


def words_of(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")] if text.strip() else []


def make_inputs(types: Sequence[Attribute], text: str, seed: str, max_bytes: int) -> list[Data]:
    """Two arguments that are to be one buffer get the very same object."""
    words = words_of(text) or ["_"] * len(types)
    if len(words) != len(types):
        raise CannotCheck(f"the function takes {len(types)} arguments, but {len(words)} are given")
    random = np.random.default_rng(Random(seed).getrandbits(64))
    inputs: list[Data] = []
    for number, (type_, word) in enumerate(zip(types, words, strict=True)):
        try:
            if word.startswith("="):
                inputs.append(inputs[_earlier_argument(word, types[:number], type_)])
            elif word != "_" and type(type_) not in SHAPED_TYPES:
                inputs.append(scalar(type_, word))
            else:
                inputs.append(_seeded(type_, _shape(type_, word), random, max_bytes))
        except ValueError as error:
            raise CannotCheck(f"argument {number} is {type_}: {error}") from None
    return inputs


def _earlier_argument(word: str, earlier: Sequence[Attribute], type_: Attribute) -> int:
    if not re.fullmatch(r"=[0-9]+", word) or (number := int(word[1:])) >= len(earlier):
        raise ValueError(f"'{word}' does not name an earlier argument; the first is =0")
    if earlier[number] != type_:
        raise ValueError(f"argument {number} has another type, {earlier[number]}")
    return number


def scalar(type_: Attribute, word: str) -> Data:
    format_ = format_of(type_)
    if not is_number(format_.dtype):
        raise ValueError("no such value can be given")
    text = {"true": "1", "false": "0"}.get(word, word)
    if not format_.is_integer:
        try:
            number = complex(text) if type(type_) is ComplexType else float(text)
        except ValueError:
            raise ValueError(f"'{word}' is not a number") from None
        with np.errstate(over="ignore"):
            return Data(format_.encode(np.array(number)))
    try:
        whole = int(text)
    except ValueError:
        raise ValueError(f"'{word}' is not an integer") from None
    if not -(2 ** (format_.bits - 1)) <= whole < 2**format_.bits:
        raise ValueError(f"{word} does not fit")
    return Data(format_.encode(np.array(signed(whole, format_.bits))))


def _shape(type_: Attribute, word: str) -> Shape:
    declared = declared_type(type_)
    if word == "_":
        is_unranked = declared is None and type(type_) in SHAPED_TYPES
        if is_unranked or any(size < 0 for size in static_shape(type_)):
            raise ValueError("give its shape, as in --args '4x8'")
        return static_shape(type_)
    if not re.fullmatch(r"[0-9]+(x[0-9]+)*", word):
        raise ValueError(f"'{word}' is neither a shape such as 4x8 nor _")
    shape = tuple(map(int, word.split("x")))
    if declared and not declared.admits(shape):
        raise ValueError(f"it cannot have the shape {word}")
    return shape


def _seeded(type_: Attribute, shape: Shape, random: np.random.Generator, max_bytes: int) -> Data:
    """Floats are positive and integers small, so that they serve as divisors and indices."""
    element = element_type(type_)
    dtype = dtype_of(type_)
    if dtype == HANDLE or element.name == "llvm.ptr":
        raise ValueError("only numbers, and vectors, tensors and memrefs of them, can be passed")
    if prod(max(size, 1) for size in shape) * dtype.itemsize > max_bytes:
        problem = f"an argument of type {type_} needs more than {max_bytes} bytes"
        raise Fault(FaultKind.LIMIT, problem, "raise the limit with --max-bytes, or max_bytes=")
    if is_vector(dtype):
        return pack_vectors(
            _seeded(element, shape + static_shape(element), random, max_bytes), dtype
        )
    format_ = format_of(element)
    if type(element) is ComplexType:
        numbers = random.random(shape) + 0.25 + 1j * (random.random(shape) + 0.25)
    elif format_.is_integer:
        numbers = random.integers(0, 4, shape)
    else:
        numbers = random.random(shape) + 0.25
    return Data(format_.encode(np.asarray(numbers)))
