"""Draws docs/benchmarks.svg from the rows of results in docs/benchmarks.md."""

import math
import re
from html import escape
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs/benchmarks.md"

# The first two cells of a row, and the first after them that is a ratio.
RESULT = re.compile(r"^\|([^|\n]+)\|([^|\n]+)\|(?:[^|\n]*\|)*? *([\d.]+)x *\|", re.MULTILINE)

LABEL_WIDTH, BAR_WIDTH, MARGIN, ROW_HEIGHT, TOP = 440, 360, 72, 34, 48

# A longer bar is cut off at this ratio, so that the others stay apart.
LONGEST = 6

# An image cannot know the colour of the page that it is on, so it brings its own.
STYLE = """
svg { font: 13px sans-serif; fill: #1f2328 }
.ground { fill: #fff } .note { fill: #59636e; font-size: 11px } .bar { fill: #3b82c4 }
line { stroke: #8886 } line.par { stroke: #888 }
@media (prefers-color-scheme: dark) {
  svg { fill: #f0f6fc } .ground { fill: #0d1117 } .note { fill: #9198a1 }
}
"""


def text(x, y, words, anchor, style=""):
    words = escape(words.replace("`", "").strip())
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}" class="{style}">{words}</text>'


def draw(results):
    ticks = min(LONGEST, math.ceil(max(ratio for *_, ratio in results)))
    unit = BAR_WIDTH / ticks
    width, height = LABEL_WIDTH + BAR_WIDTH + MARGIN, TOP + ROW_HEIGHT * len(results) + 6
    yield f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">'
    yield f'<style>{STYLE}</style><rect class="ground" width="100%" height="100%" rx="6"/>'
    yield text(LABEL_WIDTH, 18, "Times as fast as the alternative", "start")
    for tick in range(ticks + 1):
        x, style = LABEL_WIDTH + tick * unit, "par" if tick == 1 else ""
        yield f'<line x1="{x:.0f}" x2="{x:.0f}" y1="{TOP - 4}" y2="{height - 6}" class="{style}"/>'
        yield text(x, TOP - 10, f"{tick}x", "middle", "note")
    for number, (work, against, ratio) in enumerate(results):
        y, length = TOP + number * ROW_HEIGHT, min(ratio, ticks) * unit
        yield text(LABEL_WIDTH - 10, y + 13, work, "end")
        yield text(LABEL_WIDTH - 10, y + 26, f"against {against.strip()}", "end", "note")
        yield f'<rect class="bar" x="{LABEL_WIDTH}" y="{y + 6}" width="{length:.0f}" height="18"/>'
        cut = "» " if ratio > ticks else ""
        yield text(LABEL_WIDTH + length + 5, y + 20, f"{cut}{ratio:.1f}x", "start")
    yield "</svg>\n"


if __name__ == "__main__":
    rows = [(*names, float(ratio)) for *names, ratio in RESULT.findall(PAGE.read_text())]
    PAGE.with_suffix(".svg").write_text("\n".join(draw(rows)))
