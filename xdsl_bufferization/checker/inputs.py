"""Seeded arguments for an entry function, from a text such as `3, true, 4x8, _`."""

import re
from collections.abc import Sequence
from math import prod
from random import Random

import numpy as np
from xdsl.dialects.builtin import AnyFloat
from xdsl.ir import Attribute

from xdsl_bufferization.checker.faults import CannotCheck, Fault, FaultKind
from xdsl_bufferization.checker.layouts import MEMREF_TYPES, TENSOR_TYPES, promise_of
from xdsl_bufferization.checker.values import Data, Shape, element_type, format_of, static_shape


def words_of(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")] if text.strip() else []


def make_inputs(types: Sequence[Attribute], text: str, seed: str, max_bytes: int) -> list[Data]:
    words = words_of(text) or ["_"] * len(types)
    if len(words) != len(types):
        raise CannotCheck(f"the function takes {len(types)} arguments, but {len(words)} are given")
    random = np.random.default_rng(Random(seed).getrandbits(64))
    inputs: list[Data] = []
    for number, (type_, word) in enumerate(zip(types, words, strict=True)):
        try:
            if word != "_" and type(type_) not in (*TENSOR_TYPES, *MEMREF_TYPES):
                inputs.append(scalar(type_, word))
            else:
                inputs.append(_seeded(type_, _shape(type_, word), random, max_bytes))
        except ValueError as error:
            raise CannotCheck(f"argument {number} is {type_}: {error}") from None
    return inputs


def scalar(type_: Attribute, word: str) -> Data:
    format_, is_float = format_of(type_), isinstance(type_, AnyFloat)
    if format_.dtype.kind == "V":
        raise ValueError("no such value can be given")
    try:
        number = (float if is_float else int)({"true": "1", "false": "0"}.get(word, word))
    except ValueError:
        raise ValueError(f"'{word}' is not {'a number' if is_float else 'an integer'}") from None
    if is_float:
        return Data(format_.encode(np.array(number)))
    if not -(2 ** (format_.bits - 1)) <= number < 2**format_.bits:
        raise ValueError(f"{word} does not fit")
    return Data(format_.encode(np.array(number % 2**64, np.uint64)))


def _shape(type_: Attribute, word: str) -> Shape:
    promise = promise_of(type_)
    if word == "_":
        is_unranked = promise is None and type(type_) in (*TENSOR_TYPES, *MEMREF_TYPES)
        if is_unranked or any(size < 0 for size in static_shape(type_)):
            raise ValueError("give its shape, as in --args '4x8'")
        return static_shape(type_)
    if not re.fullmatch(r"[0-9]+(x[0-9]+)*", word):
        raise ValueError(f"'{word}' is neither a shape such as 4x8 nor _")
    shape = tuple(map(int, word.split("x")))
    if promise and not promise.admits(shape):
        raise ValueError(f"it cannot have the shape {word}")
    return shape


def _seeded(type_: Attribute, shape: Shape, random: np.random.Generator, max_bytes: int) -> Data:
    """Floats are positive and integers small, so that they serve as divisors and indices."""
    element = element_type(type_)
    format_ = format_of(element)
    if format_.dtype.kind == "V":
        raise ValueError("only numbers, and tensors and memrefs of numbers, can be passed")
    if prod(shape) * format_.dtype.itemsize > max_bytes:
        problem = f"an argument of type {type_} needs more than {max_bytes} bytes"
        raise Fault(FaultKind.LIMIT, problem, "raise the limit with --max-bytes, or max_bytes=")
    if format_.dtype.kind == "c":
        numbers = random.random(shape) + 0.25 + 1j * (random.random(shape) + 0.25)
    elif isinstance(element, AnyFloat):
        numbers = random.random(shape) + 0.25
    else:
        numbers = random.integers(0, 4, shape)
    return Data(format_.encode(np.asarray(numbers)))
