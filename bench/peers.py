"""Runs libsvm, scikit-learn and oneDAL, and saves their results for --reuse-peers."""

import hashlib
import json
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import formats, inputs, machine, timing
from bench.catalog import COSTS, GAMMAS, LAMBDAS, NYSTROM, RIDGE, Race
from bench.errors import AbsentError
from bench.formats import spell
from bench.inputs import Inputs
from bench.score import Score, score_file
from bench.settings import Settings

LIBSVM, SCIKIT_LEARN, ONEDAL = "libsvm", "scikit-learn", "oneDAL"


@dataclass(frozen=True)
class Result:
    fit: float  # seconds; libsvm's are those of whole commands
    predict: float | None
    score: Score


class Peers:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._known: dict[tuple[str, Race], Result] = {}
        self._learnt: dict[tuple[str, tuple[Path, ...]], dict[str, float]] = {}
        self.versions = {
            LIBSVM: machine.libsvm_version(),
            SCIKIT_LEARN: machine.package_version("scikit-learn"),
            ONEDAL: machine.package_version("scikit-learn-intelex"),
        }

    def result(self, peer: str, race: Race) -> Result | None:
        """None if the peer is absent. Sections that share a race share its measurement."""
        if self.versions[peer] is None:
            return None
        if (peer, race) not in self._known:
            recipe = inputs.recipe(race, self._settings.data)
            found = self._saved_or_measured(
                race.name, peer, recipe, partial(self._race, peer, race)
            )
            self._known[peer, race] = Result(
                found["fit"], found.get("predict"), Score(found["score"], race.regression)
            )
        return self._known[peer, race]

    @property
    def has_learners(self) -> bool:
        return self.versions[SCIKIT_LEARN] is not None

    def learner(self, job: str, *files: Path) -> dict[str, float]:
        """The figures of a job of bench.learners, which runs once however many rows need it."""
        if not self.has_learners:
            raise AbsentError("scikit-learn is not installed")
        if (job, files) not in self._learnt:
            self._learnt[job, files] = self._saved_or_measured(
                job,
                SCIKIT_LEARN,
                f"{COSTS} {GAMMAS} {LAMBDAS} {RIDGE} {NYSTROM} "
                f"{[zlib.crc32(path.read_bytes()) for path in files]}",
                partial(_module, "bench.learners", job, str(self._settings.repeat), *files),
            )
        return self._learnt[job, files]

    def _saved_or_measured(
        self, name: str, peer: str, recipe: str, measure: Callable[[], str]
    ) -> dict[str, float]:
        settings = self._settings
        # A result is never reused for other data, parameters, versions or hardware.
        key = f"{recipe} {self.versions[peer]} {machine.description()}"
        digest = hashlib.sha256(key.encode()).hexdigest()[:8]
        saved = settings.work / "peers" / f"{name}.{peer}.{digest}.json"
        if not (settings.reuse_peers and saved.exists()):
            text = measure()
            saved.parent.mkdir(exist_ok=True)
            saved.write_text(text)
        return dict(json.loads(saved.read_text()))

    def _race(self, peer: str, race: Race) -> str:
        files = inputs.prepare(race, self._settings.data, self._settings.work)
        if peer == LIBSVM:
            return self._libsvm(race, files)
        repeat = str(self._settings.repeat)
        return _module("bench.estimator", peer, race.name, files.train, files.test, repeat)

    def _libsvm(self, race: Race, files: Inputs) -> str:
        model, out = (self._settings.work / f"{race.name}.libsvm.{end}" for end in ("model", "out"))
        options = ["-c", spell(race.cost), "-g", spell(race.gamma), "-e", spell(race.tolerance)]
        if race.epsilon is not None:
            options += ["-s", "3", "-p", spell(race.epsilon)]
        fit = self._best(["svm-train", "-q", "-m", "2000", *options, files.train, model])
        predict = self._best(["svm-predict", files.test, model, out])
        score = score_file(out, formats.read(files.test).y, race.regression)
        return json.dumps({"fit": fit, "predict": predict, "score": score.value})

    def _best(self, command: timing.Command) -> float:
        runs = timing.repeated(partial(timing.run, command), self._settings.repeat)
        return min(run.seconds for run in runs)


def _module(name: str, *arguments: str | Path) -> str:
    """The last line that a Python module prints."""
    return timing.run([sys.executable, "-m", name, *arguments]).stdout.splitlines()[-1]
