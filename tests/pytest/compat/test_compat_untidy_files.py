"""Files as editors and exporters leave them."""

import pytest
from xdsl.utils.exceptions import ParseError

from ir_text import read, write

CLEAN = """// Größe
func.func @"größe"(%m: memref<4xf32>) {
  memref.copy %m, %m {"é" = "ü"} : memref<4xf32> to memref<4xf32>
  return
}
"""


@pytest.mark.parametrize(
    "untidy",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(" ", "\t").encode(),
        CLEAN.encode("utf-8-sig"),
    ],
    ids=["crlf", "cr", "tabs", "byte order mark"],
)
def test_same_module_as_from_a_clean_file(untidy):
    assert read(untidy).is_structurally_equivalent(read(CLEAN))


@pytest.mark.parametrize("generic", [False, True])
def test_names_that_are_not_ascii_read_back(generic):
    assert read(write(read(CLEAN), generic)).is_structurally_equivalent(read(CLEAN))


def test_location_aliases_may_refer_to_later_ones():
    text = '"a.b"() : () -> () loc(#a)\n// #b = loc("no")\n#a = loc("x"(#b))\n#b = loc("f":1:2)'
    assert '() -> () loc("x"("f":1:2))' in write(read(text), locations=True)


def test_a_location_alias_may_not_refer_to_itself():
    with pytest.raises(ParseError, match="undefined symbol alias '#a'"):
        read('"a.b"() : () -> () loc(#a)\n#a = loc("x"(#a))')


def test_a_long_string_that_is_not_closed_is_refused():
    with pytest.raises(ParseError, match="closing string literal"):
        read(f'"a.b"() {{note = "{"x" * 200}}} : () -> ()')
