"""Draws the README's picture of loss against time on TabArena, with gnuplot."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from bench import timing

Point = tuple[float, float]  # time and loss, as multiples of those of CatBoost's defaults

STYLE = """\
set terminal svg size 760,400 font 'sans-serif,13' noenhanced background 'white'
set border 3 linecolor 'gray40'
set logscale x 2
set xtics nomirror format '%g'
set ytics nomirror format '%.2f'
set offsets graph 0.04, graph 0.04, graph 0.06, graph 0.06
set autoscale fix
set xlabel "training time, as a multiple of CatBoost's"
set ylabel "test loss, as a multiple of CatBoost's"
set key above horizontal reverse Left samplen 1
set rmargin 22
set label 'faster and better' at graph 0.02, graph 0.08 textcolor 'gray40'
"""


def draw(path: Path, tables: Sequence[Point], mean: Point, published: Mapping[str, float]) -> None:
    """A published method is a level line, since its losses are known and its times are not."""
    levels = [1, *published.values()]
    script = [STYLE, f"set yrange [*<{min(levels)}:{max(levels)}<*]"]
    for name, loss in published.items():
        script += [
            f"set arrow from graph 0, first {loss} to graph 1, first {loss} nohead "
            "dashtype 2 linecolor 'gray40'",
            f"set label \"{name}\" at graph 1.01, first {loss} textcolor 'gray20'",
        ]
    series = {
        "title 'kfit on one table' pointtype 7 pointsize 0.8 linecolor '#7fb2d9'": tables,
        "title 'kfit, geometric mean' pointtype 7 pointsize 1.6 linecolor '#0b5394'": [mean],
        "title \"CatBoost's defaults\" pointtype 5 pointsize 1.3 linecolor '#d55e00'": [(1, 1)],
    }
    script.append("plot " + ", ".join(f"'-' with points {style}" for style in series))
    for points in series.values():
        script += [*(f"{time} {loss}" for time, loss in points), "e"]
    source = path.with_suffix(".gnuplot")
    source.write_text("\n".join(script) + "\n", encoding="utf-8")
    path.write_text(timing.run(["gnuplot", source]).stdout, encoding="utf-8")
