"""`-t buffer-timeline`: each function's buffers over time, as one self-contained SVG."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import IO, Self

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.arg_spec import ArgSpec
from xdsl.utils.target import Target

from xdsl_bufferization.analysis.packing import busiest_moment, extent, pack
from xdsl_bufferization.rewriting.options import read_options
from xdsl_bufferization.stages.planning.run_time import TYPICAL_SIZE
from xdsl_bufferization.tools.memory_use.reading import memory_use
from xdsl_bufferization.tools.memory_use.records import Buffer, MemoryUse

__all__ = ["BufferTimelineTarget"]

_LEFT, _RIGHT, _ABOVE, _BELOW = 76, 24, 62, 50
_LEGEND_HEIGHT = 34
_FONT_SIZE = 11
_LETTER_WIDTH = 0.62
"""As a part of the font size."""
_KINDS = {
    "heap": "heap",
    "returned": "returned",
    "arena": "part of an arena, @offset",
    "stack": "stack",
    "global": "global",
    "argument": "argument",
    "loop": "loop",
}
_STYLE = """
text { font-family: "DejaVu Sans Mono", Menlo, Consolas, monospace; fill: #1f2933 }
rect { stroke: #52606d; stroke-width: 0.6 }
.page { fill: #ffffff; stroke: none }
.heap { fill: #a9cdf0 } .returned { fill: #b5e0b0 } .arena { fill: #fbdc9a }
.stack { fill: #d9c7ee } .global { fill: #f3c4d6 } .argument { fill: #a8e0dc }
.holder { fill-opacity: 0.3; stroke-width: 1.2 }
.dynamic { stroke-dasharray: 4 2; stroke-width: 1 }
.loop { fill: #52606d; fill-opacity: 0.09; stroke: none }
.grid { stroke: #e4e7eb } .axis { stroke: #52606d }
.copy { fill: #c2410c; stroke: #c2410c; stroke-opacity: 0.45 }
line.peak { stroke: #b91c1c; stroke-width: 1.3; stroke-dasharray: 6 3 } text.peak { fill: #b91c1c }
"""


@dataclass(frozen=True)
class BufferTimelineTarget(Target):
    """Draws program order across and bytes up, with a labelled box for each buffer."""

    name = "buffer-timeline"

    @classmethod
    def from_spec(cls, spec: ArgSpec) -> Self:
        return cls(**read_options(cls, spec))

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        uses = memory_use(module)
        width = min(max([900, *(6 * len(use.steps) for use in uses)]), 2400)
        lines, top = list(_legend()), _LEGEND_HEIGHT
        for use in uses:
            chart = _Chart(use, width)
            lines += [f'<g transform="translate(0 {top})">', *chart.draw(), "</g>"]
            top += chart.height
        size = f'width="{width}" height="{top}"'
        print(
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width} {top}" '
            f'font-size="{_FONT_SIZE}">',
            f"<style>{_STYLE}</style>",
            f'<rect class="page" {size}/>',
            *lines,
            "</svg>",
            sep="\n",
            file=output,
        )


class _Chart:
    """One function. Parts of an arena lie at their offsets; other heights are only a drawing."""

    def __init__(self, use: MemoryUse, width: int) -> None:
        self._use = use
        items = [buffer.item for buffer in use.buffers]
        self._bases = pack(items)
        self._bytes = max(extent(items, self._bases), 1)
        self._peak, _ = busiest_moment(items)
        self._width = width - _LEFT - _RIGHT
        boxes = sum(1 + len(buffer.parts) for buffer in use.buffers)
        self._plot = min(240 + 10 * boxes, 720) if boxes else 20 * bool(use.copies)
        self.height = _ABOVE + self._plot + _BELOW if self._plot else 40

    def _x(self, steps_done: float) -> float:
        return _LEFT + self._width * steps_done / max(len(self._use.steps), 1)

    def _y(self, offset: int) -> float:
        return _ABOVE + self._plot * (1 - offset / self._bytes)

    def draw(self) -> Iterator[str]:
        use = self._use
        yield _text(_LEFT, 22, f"@{use.name}", 'font-size="14" font-weight="bold"')
        yield _text(_LEFT + 9 * len(use.name) + 24, 22, self._summary())
        if not self._plot:
            return
        yield from self._axes()
        for first, last in use.loops:
            yield _rect("loop", self._x(first - 1), _ABOVE, self._x(last), self._y(0), "loop")
        for copy in use.copies:
            x, tip = self._x(copy.step - 0.5), f"copy {copy.source} to {copy.target}"
            yield (
                f'<path class="copy" d="M{x:.1f} {self._y(0):.1f}V{_ABOVE}l-4 -8h8l-4 8">'
                f"<title>{_xml(tip)}: {_xml(str(copy.size))} bytes</title></path>"
            )
        for buffer, base in zip(use.buffers, self._bases, strict=True):
            yield from self._box(buffer, base)
        if use.buffers:
            yield from self._peak_mark()

    def _summary(self) -> str:
        use = self._use
        facts = [f"buffers: {len(use.buffers)}", f"copies: {len(use.copies)}"]
        if arenas := [buffer for buffer in use.buffers if buffer.most_live is not None]:
            arena = max(arenas, key=lambda buffer: buffer.size.factor)
            facts.append(f"{arena.name}: {arena.size} bytes, at most {arena.most_live} live")
        if any(buffer.size.unknowns for buffer in use.buffers):
            facts.append(f"dashed: dynamic, drawn with sizes of {TYPICAL_SIZE}")
        return "; ".join(facts)

    def _axes(self) -> Iterator[str]:
        right, bottom = _LEFT + self._width, self._y(0)
        if self._use.buffers:
            for offset in _ticks(self._bytes, 4, (1, 2)):
                yield _line("grid", _LEFT, self._y(offset), right, self._y(offset))
                yield _text(_LEFT - 6, self._y(offset) + 4, str(offset), 'text-anchor="end"')
        for step in _ticks(len(self._use.steps), 10, (1, 2, 5))[1:]:
            x = self._x(step - 0.5)
            yield _line("axis", x, bottom, x, bottom + 4)
            yield _text(x, bottom + 16, str(step), 'text-anchor="middle"')
        yield _line("axis", _LEFT, _ABOVE, _LEFT, bottom)
        yield _line("axis", _LEFT, bottom, right, bottom)
        yield _text(_LEFT - 6, _ABOVE - 14, "bytes", 'text-anchor="end"')
        yield _text(right, bottom + 32, "ops on buffers, in program order", 'text-anchor="end"')

    def _box(self, buffer: Buffer, base: int) -> Iterator[str]:
        left, right = self._x(buffer.first - 1), self._x(buffer.last)
        top, bottom = self._y(base + buffer.item.size), self._y(base)
        kind = buffer.storage + " holder" * bool(buffer.parts)
        kind += " dynamic" * bool(buffer.size.unknowns)
        at = "" if buffer.offset is None else f" @{buffer.offset}"
        tip = f"{buffer.name}{at} : {buffer.type}, {buffer.size} bytes {buffer.place}".rstrip()
        yield _rect(kind, left, top, right, bottom, tip)
        if buffer.parts:
            for part, offset in zip(buffer.parts, buffer.offsets(), strict=True):
                yield from self._box(part, base + offset)
            size = min(_FONT_SIZE, (right - left) / (_LETTER_WIDTH * len(buffer.name) + 1))
            yield _text(left + 2, top + size, buffer.name, f'font-size="{size:.2g}"')
        else:
            shape = buffer.type.removeprefix("memref<").removesuffix(">")
            yield _label([f"{buffer.name}{at}", shape], left, top, right, bottom)

    def _peak_mark(self) -> Iterator[str]:
        peak, step = self._use.peak()
        x, y = self._x(max(step, 1) - 0.5), self._y(self._peak)
        yield _line("peak", x, _ABOVE - 24, x, self._y(0))
        yield _line("peak", _LEFT, y, _LEFT + self._width, y)
        side, shift = ("start", 5) if x < _LEFT + self._width / 2 else ("end", -5)
        yield _text(
            x + shift, _ABOVE - 15, f"peak: {peak} bytes", f'class="peak" text-anchor="{side}"'
        )


def _ticks(most: int, base: int, multiples: tuple[int, ...]) -> range:
    """Round numbers from 0 to `most`, ten at most."""
    unit = 1
    while True:
        for multiple in multiples:
            if most < 10 * unit * multiple:
                return range(0, most + 1, unit * multiple)
        unit *= base


def _label(lines: list[str], left: float, top: float, right: float, bottom: float) -> str:
    """As much of `lines` as is legible in the box. The first line shrinks until it fits."""
    width, height = right - left, bottom - top

    def fitting_size(choice: tuple[list[str], bool]) -> float:
        shown, upright = choice
        along, across = (height, width) if upright else (width, height)
        longest = _LETTER_WIDTH * max(map(len, shown)) + 0.5
        return min(_FONT_SIZE, along / longest, across / (1.15 * len(shown)))

    choices = [(s, up) for s in (lines, [" ".join(lines)], lines[:1]) for up in (False, True)]
    shown, upright = choice = max(choices, key=lambda one: min(fitting_size(one), 8))
    size, x, y = fitting_size(choice), (left + right) / 2, (top + bottom) / 2
    style = f'font-size="{size:.2g}" text-anchor="middle"'
    style += f' transform="rotate(-90 {x:.1f} {y:.1f})"' * upright
    first = y + size * (0.35 - 0.575 * (len(shown) - 1))
    return "".join(_text(x, first + 1.15 * size * i, line, style) for i, line in enumerate(shown))


def _legend() -> Iterator[str]:
    x = float(_LEFT)
    for kind, meaning in _KINDS.items():
        yield _rect(kind, x, 12, x + 12, 24, meaning)
        yield _text(x + 17, 22, meaning)
        x += 36 + _LETTER_WIDTH * _FONT_SIZE * len(meaning)
    yield f'<path class="copy" d="M{x + 6:.1f} 23l-4 -8h8z"/>'
    yield _text(x + 17, 22, "copy")


def _xml(text: str) -> str:
    """XML has no way to write most control characters."""
    return escape("".join(c if c.isprintable() else "\ufffd" for c in text), quote=False)


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}'.rstrip() + f">{_xml(text)}</text>"


def _line(kind: str, x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<line class="{kind}" x1="{x1:.1f}" y1="{y1:.1f}" x2="{x2:.1f}" y2="{y2:.1f}"/>'


def _rect(kind: str, left: float, top: float, right: float, bottom: float, tip: str) -> str:
    size = f'width="{right - left:.2f}" height="{bottom - top:.2f}"'
    corner = f'x="{left:.2f}" y="{top:.2f}"'
    return f'<rect class="{kind}" {corner} {size}><title>{_xml(tip)}</title></rect>'
