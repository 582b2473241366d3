"""Writes Markdown to stdout and progress to stderr, and remembers what went wrong."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

from bench.errors import AbsentError, FailedError, TimedOutError

T = TypeVar("T")
Row = Mapping[str, str]  # heading to cell
NONE = "-"


class Report:
    def __init__(self) -> None:
        self.faults: list[str] = []
        self._notes: list[str] = []

    def text(self, paragraph: str) -> None:
        print(paragraph, end="\n\n", flush=True)

    def bullets(self, items: Sequence[str]) -> None:
        if items:
            self.text("\n".join(f"- {item}" for item in items))

    def table(self, rows: Sequence[Row]) -> None:
        """Prints the rows, then names those that were skipped or failed."""
        if rows:
            widths = {key: max(3, len(key), *(len(row[key]) for row in rows)) for key in rows[0]}
            heading = {key: key for key in widths}
            rule = {key: "-" * width for key, width in widths.items()}
            self.text("\n".join(_line(row, widths) for row in (heading, rule, *rows)))
        self.bullets(self._notes)
        self._notes.clear()

    def live_table(
        self,
        headings: Sequence[str],
        entries: Mapping[str, Callable[[], T]],
        cells_of: Callable[[T], Sequence[str]],
    ) -> dict[str, T]:
        """Prints each entry's row as it ends. Returns those neither skipped nor failed."""
        widths = [max(map(len, [headings[0], *entries])), *map(len, headings[1:])]

        def show(cells: Iterable[str]) -> None:
            padded = (cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
            print(f"| {' | '.join(padded)} |", flush=True)

        outcomes: dict[str, T] = {}
        for name, measure in entries.items():
            with self.attempt(name):
                outcome = measure()
                cells = [name, *cells_of(outcome)]
                if not outcomes:
                    show(headings)
                    show("-" * width for width in widths)
                show(cells)
                outcomes[name] = outcome
        if outcomes:
            print(flush=True)
        return outcomes

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        """Keeps one row's missing data or failed command from ending the run."""
        print(f"bench: {name}", file=sys.stderr)
        try:
            yield
        except AbsentError as error:
            self._notes.append(f"Skipped {name}: {error}.")
        except TimedOutError as error:
            self._notes.append(f"**Timed out** {name}: {error}.")
        except FailedError as error:
            self._notes.append(f"**Failed** {name}: {error}")
            self.faults.append(f"{name}: {error}")

    def checked(self, cell: str, right: bool, fault: str) -> str:
        """The cell, marked if the answer in it is wrong."""
        if right:
            return cell
        self.faults.append(fault)
        return f"{cell} **wrong**"


def figure(value: float | None) -> str:
    """Three significant digits, never with an exponent."""
    if value is None:
        return NONE
    return f"{value:.{max(0, 2 - math.floor(math.log10(value))) if value > 0 else 0}f}"


def thousandths(value: float | None) -> str:
    return NONE if value is None else f"{value:.3f}"


def speedup(theirs: float | None, ours: float) -> float | None:
    return None if theirs is None else theirs / ours


def verdict(met: bool) -> str:
    return "met" if met else "**short**"


def judged(measure: str, measured: str, target: str = NONE, met: bool | None = None) -> Row:
    outcome = NONE if met is None else verdict(met)
    return {"measure": measure, "measured": measured, "target": target, "verdict": outcome}


def at_most(measure: str, value: float, most: float | None) -> Row:
    if most is None:
        return judged(measure, thousandths(value))
    return judged(measure, thousandths(value), f"at most {most:g}", value <= most)


def at_least(measure: str, value: float | None, target: float) -> Row:
    return {
        "measure": measure,
        "measured": figure(value),
        "target": f"at least {target:g}",
        "verdict": "not measured" if value is None else verdict(value >= target),
    }


def comparison(
    measure: str,
    measured: str,
    target: str,
    met: bool,
    peer: tuple[str, str] = (NONE, NONE),  # its name and its figure
    ratio: str = NONE,
) -> Row:
    return {
        "measure": measure,
        "measured": measured,
        "against": peer[0],
        "its figure": peer[1],
        "ratio": ratio,
        "target": target,
        "verdict": verdict(met),
    }


def faster(measure: str, seconds: float, peer: str, theirs: float, least: float) -> Row:
    ratio = theirs / seconds
    cells = f"{figure(seconds)} s", f"at least {least:g}", ratio >= least
    against = peer, f"{figure(theirs)} s"
    return comparison(measure, *cells, against, f"{figure(ratio)} times faster")


def no_longer(measure: str, seconds: float, peer: str, theirs: float, most: float) -> Row:
    ratio = seconds / theirs
    cells = f"{figure(seconds)} s", f"at most {most:.3g}", ratio <= most
    against = peer, f"{figure(theirs)} s"
    return comparison(measure, *cells, against, f"{figure(ratio)} times as long")


def stopped(measure: str, limit: float, peer: str, theirs: float, target: str) -> Row:
    """The row of a command that ran into its time limit."""
    return comparison(measure, f"over {limit:g} s", target, False, (peer, f"{figure(theirs)} s"))


def _line(row: Row, widths: Mapping[str, int]) -> str:
    return "| " + " | ".join(row[key].ljust(width) for key, width in widths.items()) + " |"
