"""Options are read as `mlir-opt` reads them."""

from dataclasses import dataclass, field
from typing import Literal

import pytest
from xdsl.utils.arg_spec import parse_spec

from xdsl_bufferization.interfaces import Allocator
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.rewriting.passes import BufferPass
from xdsl_bufferization.transforms.bufferize import BufferizePass
from xdsl_bufferization.transforms.one_shot_bufferize import OneShotBufferize, OneShotBufferizePass
from xdsl_bufferization.transforms.plan_buffers import PlanBuffersPass


@dataclass(frozen=True)
class Sample(BufferPass):
    name = "sample"

    some_flag: bool = False
    order: Literal["top-down", "bottom-up"] = "bottom-up"
    names: tuple[str, ...] = ()
    size: int | None = None
    hook: object = field(default=None, metadata={"python_only": True})

    def patterns(self):
        raise NotImplementedError


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("some-flag", Sample(some_flag=True)),
        ("some-flag=1", Sample(some_flag=True)),
        ("some_flag=true", Sample(some_flag=True)),
        ("some-flag=0", Sample()),
        ("some-flag order=top-down", Sample(some_flag=True, order="top-down")),
        ("names=a,b size=8", Sample(names=("a", "b"), size=8)),
        ("names=a", Sample(names=("a",))),
    ],
)
def test_spellings(options, expected):
    assert Sample.from_spec(parse_spec(f"sample{{{options}}}")) == expected
    assert Sample.from_spec(expected.spec()) == expected


@pytest.mark.parametrize(
    ("options", "way_out"),
    [
        ("hook", "its options are: some-flag, order, names, size"),
        ("order=sideways", "it takes: top-down, bottom-up"),
        ("some-flag=2", "it takes: true, false, 1, 0"),
        ("size=big", "it takes: an integer"),
        ("size", "it takes: an integer"),
    ],
)
def test_a_mistake_gets_one_line_with_the_right_choices(options, way_out):
    with pytest.raises(BufferizationError) as error:
        Sample.from_spec(parse_spec(f"sample{{{options}}}"))
    assert str(error.value).endswith(way_out)
    assert "\n" not in str(error.value)


class Misaligned(Allocator):
    alignment = 48


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (Allocator, {"alignment": 3}, "a power of two"),
        (Allocator, {"alignment": -8}, "a power of two"),
        (Allocator, {"memory_space": 1}, "an attribute"),
        (BufferizePass, {"allocator": Misaligned()}, "a power of two"),
        (BufferizePass, {"max_bytes": 3}, "needs 'arena'"),
        (BufferizePass, {"arena": True, "effort": 0}, "from 1 up"),
        (PlanBuffersPass, {"max_bytes_in": ("x",)}, "a memory space and its bytes"),
        (OneShotBufferize, {"buffer_alignment": 3}, "a power of two"),
        (OneShotBufferizePass, {"buffer_alignment": 3}, "a power of two"),
        (OneShotBufferizePass, {"print_conflicts": True}, "needs 'test-analysis-only'"),
    ],
)
def test_a_wrong_value_from_python_is_refused_at_once(make, options, message):
    with pytest.raises(BufferizationError, match=message):
        make(**options)
