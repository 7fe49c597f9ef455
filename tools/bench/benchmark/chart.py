# SPDX-License-Identifier: GPL-2.0-only
"""The main lines of the report as an SVG picture: a panel for each, with a bar for each peer."""

from collections.abc import Iterator
from html import escape
from statistics import median

from .results import Results
from .rows import CLOCK, INSTRUCTIONS, NATIVE
from .table import figure
from .targets import Line, lines_in
from .testbed import PEERS

# The background is the reader's, so these mid-tones must stand out on both white and black.
INK = "#747d88"
COLOURS = {"tern": "#2f81f7", "rxe": "#c9781a", "tcp": "#8b949e"}

COLUMNS, MARGIN = 3, 12
PANEL_WIDTH, PANEL_HEIGHT = 296, 118
NAME_WIDTH, BAR_WIDTH, BAR_HEIGHT, LINE_HEIGHT = 38, 180, 14, 20


# A panel's heading, by the measure, row and peer of its line, which is the first such line of the report.
PANELS = {
    (NATIVE, "write", "tern"): "1 MiB WRITE across veth, MB/s",
    (NATIVE, "write-gro", "tern"): "as on an ordinary NIC, MB/s",
    (NATIVE, "write-plain", "no-bursts"): "as toward a card, MB/s",
    (INSTRUCTIONS, "write", "tern"): "1 MiB WRITE across veth, instructions/byte",
    (INSTRUCTIONS, "write-gro", "tern"): "as on an ordinary NIC, instructions/byte",
    (INSTRUCTIONS, "write-plain", "no-bursts"): "as toward a card, instructions/byte",
    (NATIVE, "nvme-read", "tern"): "NVMe-oF 128 KiB reads, MB/s",
    (INSTRUCTIONS, "round-trip", "own"): "64 B round trip, instructions",
    (INSTRUCTIONS, "small-writes", "own"): "64 B WRITE in a stream, instructions",
}
# These are drawn for a run with no native figures, such as one between two hosts.
CLOCK_PANELS = {
    (CLOCK, "write", "tern"): "1 MiB WRITE, MB/s",
    (CLOCK, "read", "tern"): "1 MiB READ, MB/s",
    (CLOCK, "rate", "tern"): "64 B SENDs, thousands/s",
    (CLOCK, "latency", "tern"): "64 B latency, median, µs",
    (CLOCK, "nvme-random", "tern"): "NVMe-oF 4 KiB random reads, thousands/s",
    (CLOCK, "nvme-read", "tern"): "NVMe-oF 128 KiB reads, MB/s",
    (CLOCK, "nvme-write", "tern"): "NVMe-oF 128 KiB writes, MB/s",
}
HOW = {NATIVE: "Speeds come from {}, under user-mode Linux, which slows TCP's copies. "
               "One core runs both ends.",
       INSTRUCTIONS: "Instructions are those of both ends, and were counted by {}.",
       CLOCK: "The figures by the clock come from {}, across {}."}
LINKS = {"write-gro": "As on an ordinary NIC: the kernel segments, and GRO merges.",
         "write-plain": "As toward a card: single, plain RoCE packets."}


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def bar(y: int, peer: str, values: list[float], most: float) -> Iterator[str]:
    def x(value: float) -> float:
        return NAME_WIDTH + BAR_WIDTH * value / most

    baseline = y + BAR_HEIGHT - 3
    yield text(0, baseline, PEERS[peer])
    if not values:
        yield text(NAME_WIDTH, baseline, "no figure")
        return
    yield (f'<rect x="{NAME_WIDTH}" y="{y}" width="{x(median(values)) - NAME_WIDTH:.1f}" '
           f'height="{BAR_HEIGHT}" fill="{COLOURS[peer]}"/>')
    if len(values) > 1:
        yield (f'<path d="M{x(min(values)):.1f} {y + BAR_HEIGHT + 2}H{x(max(values)):.1f}" '
               f'stroke="{COLOURS[peer]}" stroke-width="1.5"/>')
    yield text(x(median(values)) + 6, baseline, figure(median(values)),
               'font-weight="bold"' if peer == "tern" else "")


def panel(heading: str, line: Line, results: Results) -> Iterator[str]:
    """A rival that had no turn at the row gets no bar."""
    values = {peer: line.values(results, peer) for peer in COLOURS
              if peer == "tern" or results.of(line.measure, line.row, peer)}
    most = max((value for each in values.values() for value in each), default=0) or 1
    how = {NATIVE: "native; ", INSTRUCTIONS: "counted; "}.get(line.measure, "")
    yield text(0, 12, heading, 'font-weight="bold"')
    yield text(0, 27, f"{how}{'higher' if heading.endswith('/s') else 'lower'} is better", 'font-size="11"')
    for index, peer in enumerate(values):
        yield from bar(36 + index * LINE_HEIGHT, peer, values[peer], most)


def captions(lines: list[Line], results: Results) -> list[str]:
    drawn = {(line.measure, line.row) for line in lines}
    methods = [method for method in results.methods
               if any((method.plan.measure, row) in drawn for row in method.plan.rows)]
    wires = " and ".join(dict.fromkeys(method.wire for method in methods if method.plan.measure != CLOCK))
    links = [f"The link is {wires}.",
             *(words for row, words in LINKS.items() if any(line.row == row for line in lines))]
    return [*dict.fromkeys(HOW[method.plan.measure].format(method.source, method.wire) for method in methods),
            *([" ".join(links)] if wires else []),
            "A bar is the median of its rounds, and the line under it their range. No RDMA card was tried. "
            f"Commit {results.commit}, on {results.date}."]


def draw(results: Results) -> str | None:
    """None if the run has none of the main lines."""
    found = {(line.measure, line.row, line.peer): line for line in reversed(lines_in(results))}
    has_native = any(sample.measure == NATIVE for sample in results.samples)
    panels = [(heading, found[key])
              for key, heading in (PANELS if has_native else PANELS | CLOCK_PANELS).items() if key in found]
    lines = [line for _, line in panels]
    if not lines:
        return None
    parts = []
    for index, (heading, line) in enumerate(panels):
        row, column = divmod(index, COLUMNS)
        parts += [f'<g transform="translate({MARGIN + column * PANEL_WIDTH} {MARGIN + row * PANEL_HEIGHT})">',
                  *panel(heading, line, results), "</g>"]
    y = MARGIN + ((len(lines) - 1) // COLUMNS + 1) * PANEL_HEIGHT - 10
    for caption in captions(lines, results):
        y += 17
        parts.append(text(MARGIN, y, caption))
    width, height = 2 * MARGIN + COLUMNS * PANEL_WIDTH, y + MARGIN
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
                      f'viewBox="0 0 {width} {height}" role="img" fill="{INK}" font-size="12" '
                      'font-family="Helvetica, Arial, sans-serif">',
                      "<title>Tern, rxe and TCP compared</title>", *parts, "</svg>\n"])
