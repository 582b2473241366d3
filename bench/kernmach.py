"""Runs kernmach's tools."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from bench import timing
from bench.catalog import Race
from bench.errors import FailedError, TimedOutError
from bench.formats import Floats, spell
from bench.settings import Settings
from bench.timing import Run


def options(race: Race) -> list[str]:
    method = ["svc"] if race.epsilon is None else ["svr", "--epsilon", spell(race.epsilon)]
    return [
        *("--method", *method),
        *("--scale", "none"),
        *("-c", spell(race.cost)),
        *("--kernel", f"rbf({spell(race.gamma)})"),
        *("--tolerance", spell(race.tolerance)),
    ]


@dataclass(frozen=True)
class Runs:
    """Repeated runs of one command."""

    each: list[Run]
    output: Path  # the model, the predictions or the matrix

    @property
    def count(self) -> int:
        return len(self.each)

    @property
    def whole(self) -> float:
        return min(run.seconds for run in self.each)

    @property
    def peak_bytes(self) -> int:
        return max(run.peak_bytes for run in self.each)

    @property
    def fitting(self) -> float:
        return min(self.reported("seconds", "fit"))

    @property
    def chosen(self) -> list[str]:
        """The options of a plain fit at a search's best parameters. The kernel holds its own."""
        report = json.loads(self.each[0].stdout)
        own = [name for name in ("cost", "epsilon", "lambda", "noise") if name in report]
        return ["--kernel", report["kernel"], *(f"--{name}={spell(report[name])}" for name in own)]

    def reported(self, *keys: str | int) -> list[float]:
        """Each run's number at this path in its --json report."""
        try:
            values: list[Any] = [json.loads(run.stdout) for run in self.each]
            for key in keys:
                values = [value[key] for value in values]
            return [float(value) for value in values]
        except (LookupError, TypeError, ValueError) as error:
            path = ".".join(map(str, keys))
            raise FailedError(f"the JSON report has no number at {path}") from error


class Kernmach:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def version(self) -> str:
        return "; ".join(timing.run([self._settings.bin / "kfit", "--version"]).stdout.splitlines())

    @cached_property
    def _untuned(self) -> list[str]:
        """A baseline from before 0.3.0 lacks the option, and searches only when asked."""
        usage = timing.run([self._settings.bin / "kfit", "--help"]).stdout
        return ["--no-tune"] if "--no-tune" in usage else []

    def fit(
        self, name: str, train: Path, flags: Sequence[str], once: bool = False, limit: float = 0
    ) -> Runs:
        """Searches only if the flags ask for it."""
        return self.fit_by_default(name, train, ["--json", *self._untuned, *flags], once, limit)

    def fit_by_default(
        self, name: str, train: Path, flags: Sequence[str], once: bool = False, limit: float = 0
    ) -> Runs:
        """With no option but these flags."""
        model = self._settings.work / f"{name}.model"
        return self._repeat("kfit", [*flags, train, model], model, once, limit)

    def fit_within(self, limit: float, name: str, train: Path, flags: Sequence[str]) -> Runs | None:
        """None if a run takes more than `limit` seconds."""
        try:
            return self.fit(name, train, flags, limit=limit)
        except TimedOutError:
            return None

    def predict(
        self, test: Path, model: Path, *flags: str, once: bool = False, limit: float = 0
    ) -> Runs:
        out = model.with_suffix(".out")
        return self._repeat("kpredict", [*flags, test, model, out], out, once, limit)

    def gram(self, data: Path, kernel: str, output: Path, *flags: str) -> Runs:
        command = self._command(
            "kgram", [*flags, "--kernel", kernel, "--output-format", "npy", "-o", output, data]
        )

        def attempt() -> Run:
            if output.is_file():
                output.unlink()  # freeing the last file is not part of writing one
            return timing.run(command)

        return Runs(timing.repeated(attempt, self._settings.repeat), output)

    def mercer(self, data: Path, kernel: str) -> Runs:
        command = self._command("kmercer", ["--json", "--kernel", kernel, data])
        attempt = partial(timing.run, command, statuses=(0, 1))  # 1 is the verdict "failed"
        return Runs(timing.repeated(attempt, self._settings.repeat), Path(os.devnull))

    def coefficients(self, model: Path, rows: int) -> Floats:
        """A row for every training row, and a column for every class pair."""
        lines = timing.run([self._settings.bin / "kmodel", "--coefficients", model]).stdout
        try:
            table = np.loadtxt(lines.splitlines()[1:], delimiter=",", ndmin=2)
        except ValueError as error:
            raise FailedError(f"kmodel --coefficients: {error}") from error
        index = table[:, 0].astype(np.intp) - 1
        if len(np.intersect1d(index, np.arange(rows))) != len(index):
            raise FailedError("kmodel --coefficients: a row is repeated or out of range")
        coef = np.zeros((rows, table.shape[1] - 1))
        coef[index] = table[:, 1:]
        return coef

    def weights(self, model: Path, features: int) -> Floats:
        """The w of a linear model of a libsvm-format file."""
        lines = timing.run([self._settings.bin / "kmodel", "--weights", model]).stdout
        w = np.zeros(features)
        try:
            index, values = np.loadtxt(lines.splitlines()[1:], delimiter=",", ndmin=2).T
            w[index.astype(np.intp) - 1] = values
        except (IndexError, ValueError) as error:
            raise FailedError(f"kmodel --weights: {error}") from error
        return w

    def _command(self, tool: str, arguments: timing.Command) -> timing.Command:
        command = [self._settings.bin / tool, *arguments]
        if self._settings.verbose:
            print(timing.quoted(command), file=sys.stderr)
        return command

    def _repeat(
        self, tool: str, arguments: timing.Command, output: Path, once: bool, limit: float
    ) -> Runs:
        command = self._command(tool, arguments)
        output.unlink(missing_ok=True)  # an earlier run's file must not be scored
        attempt = partial(timing.run, command, limit=limit)
        runs = timing.repeated(attempt, 1 if once else self._settings.repeat)
        if not output.exists():
            raise FailedError(f"`{timing.quoted(command)}` wrote no {output.name}")
        return Runs(runs, output)
