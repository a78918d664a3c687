"""Draws docs/performance.svg from the results that `make bench` left in a folder."""

import json
import math
import re
import statistics
import sys
from collections import defaultdict
from html import escape
from pathlib import Path

from tests.bench.families import PICKING

WIDTH, LABELS, ROW = 860, 380, 20
TICKS = [0.5, 1, 2, 5, 10, 100, 1000]
MET, MISSED, INK = "#2a7f62", "#c8553d", "#24292f"


def bars(folder):
    """Each with a label, the ratio to the fastest peer, and the ratio that we aim for."""
    for row in json.loads((folder / "http.json").read_text())["rows"]:
        if row["target"]:
            yield re.sub(r"f32| i64\S+ dim=1", "", row["case"]), row["ratio"], row["target"]
    families = defaultdict(list)
    for row in json.loads((folder / "kernels.json").read_text())["rows"]:
        families["the five picking ops" if row["family"] in PICKING else row["family"]].append(row)
    for family, rows in families.items():
        mean = statistics.geometric_mean(row["ratio"] for row in rows)
        yield f"kernels: {family}", mean, 2 if rows[0]["family"] in PICKING else 1.5


def x_of(ratio):
    return round(LABELS + (WIDTH - LABELS - 50) * math.log(ratio / 0.4, TICKS[-1] / 0.4), 1)


def text(x, y, words, anchor):
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def draw(rows):
    bottom = 50 + ROW * len(rows)
    yield f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 24}">'
    yield '<rect width="100%" height="100%" fill="#fff"/>'
    yield f'<g font-family="sans-serif" font-size="12" fill="{INK}">'
    yield text(
        WIDTH / 2,
        22,
        "Times better than the fastest peer. A tick marks our aim; red falls short of it.",
        "middle",
    )
    for tick in TICKS:
        yield f'<path d="M{x_of(tick)} 38V{bottom}" stroke="{INK if tick == 1 else "#ddd"}"/>'
        yield text(x_of(tick), bottom + 16, f"{tick:g}", "middle")
    for at, (label, ratio, aim) in enumerate(rows):
        y, colour = 54 + ROW * at, MET if ratio >= aim else MISSED
        yield text(LABELS - 8, y + 4, label, "end")
        yield f'<path d="M{x_of(1)} {y}H{x_of(ratio)}" stroke="{colour}" stroke-width="12"/>'
        yield f'<path d="M{x_of(aim)} {y - 8}v16" stroke="{INK}" stroke-width="2"/>'
        yield text(x_of(max(ratio, aim)) + 6, y + 4, f"{ratio:.3g}", "start")
    yield "</g></svg>"


if __name__ == "__main__":
    print("\n".join(draw(list(bars(Path(sys.argv[1]))))))
