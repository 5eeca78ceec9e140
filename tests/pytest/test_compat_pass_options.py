"""Options are read as `mlir-opt` reads them."""

from dataclasses import dataclass, field
from typing import Literal

import pytest
from xdsl.utils.arg_spec import parse_spec

from xdsl_bufferization.compat.errors import BufferizationError
from xdsl_bufferization.compat.passes import BufferPass


@dataclass(frozen=True)
class Sample(BufferPass):
    name = "sample"

    some_flag: bool = False
    order: Literal["top-down", "bottom-up"] = "bottom-up"
    names: tuple[str, ...] = ()
    size: int | None = None
    hook: object = field(default=None, metadata={"python_only": True})

    def run(self, ctx, module):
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
