"""The picture is valid SVG that shows each buffer, copy and peak, and the README's is current."""

from io import StringIO
from itertools import combinations
from xml.etree import ElementTree

from xdsl.dialects.builtin import ModuleOp

from ir_text import context, read
from planning_programs import brief, main, make, use
from tool_paths import ROOT
from xdsl_bufferization.tools.buffer_timeline import BufferTimelineTarget
from xdsl_bufferization.transforms.bufferize import BufferizePass
from xdsl_bufferization.transforms.plan_buffers import PlanBuffersPass


def draw(module: ModuleOp) -> str:
    BufferTimelineTarget().emit(context(), module, output := StringIO())
    return output.getvalue()


def elements(svg: str, tag: str, kind: str | None = None) -> list[ElementTree.Element]:
    charts = ElementTree.fromstring(svg).findall("{*}g")
    found = [element for chart in charts for element in chart.findall(f"{{*}}{tag}")]
    return [e for e in found if kind is None or kind in e.get("class", "").split()]


def labels(svg: str) -> list[str]:
    return [element.text for element in elements(svg, "text")]


def test_each_buffer_has_a_box_of_its_own_and_copies_and_the_peak_are_marked():
    copy = "memref.copy %b, %c : memref<8xf32> to memref<8xf32>"
    body = [make("a", "4xf32"), make("b", "8xf32"), make("c", "8xf32"), copy, use("a", "4xf32")]
    svg = draw(read(main(*body)))
    boxes = [
        [float(box.get(key)) for key in ("x", "y", "width", "height")]
        for box in elements(svg, "rect", "heap")
    ]
    assert [round(height / boxes[0][3]) for *_, height in boxes] == [1, 2, 2]
    for (_, y, _, height), (_, other, _, other_height) in combinations(boxes, 2):
        assert min(y + height, other + other_height) - max(y, other) < 0.1
    assert {"%a", "%b", "%c", "peak: 80 bytes"} <= set(labels(svg))
    assert len(elements(svg, "path", "copy")) == 1


def test_parts_of_an_arena_show_their_offsets():
    module = read(main(make("a", "4xf32"), brief("b", "4xf32"), use("a", "4xf32")))
    PlanBuffersPass().apply(context(), module)
    assert {"%arena", "%a @0", "%b @16"} <= set(labels(draw(module)))


def test_dynamic_and_empty_buffers_are_drawn():
    module = read(main(brief("a", "?xf32", "%n"), brief("b", "?xf32", "%m"), brief("c", "0xf32")))
    PlanBuffersPass().apply(context(), module)
    assert len(elements(draw(module), "rect", "dynamic")) == 3


def test_names_stay_text():
    name = '@"</text><script>&é\\01"'
    svg = draw(read(main(brief("a", "4xf32")).replace("@main", name)))
    assert "@</text><script>&é\ufffd" in labels(svg)
    assert not ElementTree.fromstring(svg).findall(".//{*}script")


def test_a_module_without_functions_gives_an_empty_picture():
    assert labels(draw(read("builtin.module {}"))) == []


def test_the_picture_in_the_docs_is_current():
    """Where it is not, the command in docs/checking.md draws it again."""
    module = read((ROOT / "examples/workloads/unet.mlir").read_text())
    BufferizePass(arena=True).apply(context(), module)
    assert draw(module).strip() == (ROOT / "docs/timeline.svg").read_text("utf-8").strip()
