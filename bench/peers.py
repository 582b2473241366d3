"""Runs libsvm, scikit-learn and oneDAL, and saves their results for --reuse-peers."""

import hashlib
import json
import sys
from dataclasses import dataclass
from functools import partial

from bench import formats, inputs, machine, timing
from bench.catalog import Race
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
            found = self._saved_or_measured(peer, race)
            self._known[peer, race] = Result(
                found["fit"], found.get("predict"), Score(found["score"], race.regression)
            )
        return self._known[peer, race]

    def _saved_or_measured(self, peer: str, race: Race) -> dict[str, float]:
        settings = self._settings
        # A result is never reused for other data, parameters, versions or hardware.
        key = f"{inputs.recipe(race, settings.data)} {self.versions[peer]} {machine.description()}"
        digest = hashlib.sha256(key.encode()).hexdigest()[:8]
        saved = settings.work / "peers" / f"{race.name}.{peer}.{digest}.json"
        if not (settings.reuse_peers and saved.exists()):
            files = inputs.prepare(race, settings.data, settings.work)
            text = self._libsvm(race, files) if peer == LIBSVM else self._python(peer, race, files)
            saved.parent.mkdir(exist_ok=True)
            saved.write_text(text)
        return dict(json.loads(saved.read_text()))

    def _python(self, peer: str, race: Race, files: Inputs) -> str:
        arguments = (peer, race.name, files.train, files.test, str(self._settings.repeat))
        done = timing.run([sys.executable, "-m", "bench.estimator", *arguments])
        return done.stdout.splitlines()[-1]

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
