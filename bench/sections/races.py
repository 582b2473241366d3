"""The ten training races, and two on embeddings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from bench import floor, formats, kernmach, machine
from bench.audit import MOST_TOLERANCES, audit
from bench.catalog import RACES, WIDE, Race
from bench.context import Context
from bench.kernmach import Runs
from bench.peers import LIBSVM, ONEDAL, SCIKIT_LEARN, Result
from bench.report import NONE, Row, at_least, figure, speedup
from bench.score import score_file

LEAST_OVER_ONEDAL = {"fashion-2": 4, "reuters": 4}
LEAST_ON_EMBEDDINGS = 4
MOST_POINTS = 0.1  # of accuracy; 4,950 pairs of classes have too many coefficients to audit


@dataclass(frozen=True)
class Outcome:
    race: Race
    fit: Runs
    predict: Runs
    onedal: Result | None
    scikit_learn: Result | None
    libsvm: Result | None
    checks: Row

    @property
    def solver_seconds(self) -> float:
        return min(self.fit.reported("seconds", "fit"))

    @property
    def solver_speedup(self) -> float | None:
        times = (peer.fit for peer in (self.onedal, self.scikit_learn) if peer)
        return speedup(min(times, default=None), self.solver_seconds)

    @property
    def onedal_speedup(self) -> float | None:
        return speedup(self.onedal.fit, self.solver_seconds) if self.onedal else None

    @property
    def kfit_speedup(self) -> float | None:
        return speedup(self.libsvm.fit, self.fit.whole) if self.libsvm else None

    @property
    def kpredict_speedup(self) -> float | None:
        return speedup(self.libsvm.predict, self.predict.whole) if self.libsvm else None


def run(context: Context) -> None:
    report = context.report
    report.text("## Training races")
    report.text(
        "Seconds to fit, reading aside: `seconds.fit` against the faster of oneDAL (float32, the "
        "better of `cache_size` 200 and 8000) and scikit-learn (`cache_size` 2000). KKT is "
        "libsvm's stopping measure over all class pairs, recomputed in double; it may be "
        f"{MOST_TOLERANCES} times the tolerance. The test score must be within 0.1 point (RMSE: "
        "0.1%) of the reference: svm-predict's, or scikit-learn's where libsvm did not run. "
        f"`kfit` and oneDAL have {machine.cores()} threads; scikit-learn, being libsvm, has one."
    )
    outcomes, rows = [], []
    for name in context.settings.races:
        with report.attempt(name):
            outcome = _race(context, RACES[name])
            rows.append(_solver_row(outcome))
            outcomes.append(outcome)
    report.table(rows)
    if not outcomes:
        return
    report.text(floor.DEFINITION)
    if whole := [_command_row(outcome) for outcome in outcomes if outcome.race.whole_commands]:
        report.text(
            "Seconds for whole commands, on the same libsvm-format files. libsvm has one thread to "
            f"kernmach's {machine.cores()}:"
        )
        report.table(whole)
    report.table(_targets(outcomes))


def run_wide(context: Context) -> None:
    report = context.report
    report.text("## Races on embeddings")
    report.text("As the training races, against oneDAL alone, on generated rows of unit length.")
    rows, targets = [], []
    for race in WIDE.values():
        with report.attempt(race.name):
            files = context.prepare(race)
            fit = context.kernmach.fit(race.name, files.train, kernmach.options(race))
            predict = context.kernmach.predict(files.test, fit.output, once=True)
            onedal = context.peers.result(ONEDAL, race, fit.count)
            ours = score_file(predict.output, formats.read(files.test).y, regression=False).value
            theirs = onedal.score.value if onedal else None
            same = theirs is None or abs(ours - theirs) <= MOST_POINTS
            cell = report.checked(f"{ours:.2f}", same, f"{race.name}: the score is not oneDAL's")
            checks = {"score": cell, "oneDAL's": NONE if theirs is None else f"{theirs:.2f}"}
            outcome = Outcome(race, fit, predict, onedal, None, None, checks)
            rows.append(_solver_row(outcome))
            targets.append(at_least(race.name, outcome.onedal_speedup, LEAST_ON_EMBEDDINGS))
    report.table(rows)
    report.table(targets)


def _race(context: Context, race: Race) -> Outcome:
    files = context.prepare(race)
    fit = context.kernmach.fit(race.name, files.train, kernmach.options(race))
    predict = context.kernmach.predict(files.test, fit.output, once=not race.whole_commands)
    onedal = context.peers.result(ONEDAL, race, fit.count)
    scikit_learn = context.peers.result(SCIKIT_LEARN, race, fit.count)
    runs = max(fit.count, predict.count)
    libsvm = context.peers.result(LIBSVM, race, runs) if race.whole_commands else None
    reference = libsvm or scikit_learn
    checks = audit(context, race, files, fit, predict, reference.score if reference else None)
    return Outcome(race, fit, predict, onedal, scikit_learn, libsvm, checks)


def _solver_row(outcome: Outcome) -> Row:
    return {
        "race": outcome.race.name,
        "kfit": figure(outcome.solver_seconds),
        ONEDAL: figure(outcome.onedal.fit if outcome.onedal else None),
        SCIKIT_LEARN: figure(outcome.scikit_learn.fit if outcome.scikit_learn else None),
        "times faster": figure(outcome.solver_speedup),
        **outcome.checks,
    }


def _command_row(outcome: Outcome) -> Row:
    libsvm = outcome.libsvm
    return {
        "race": outcome.race.name,
        "kfit": figure(outcome.fit.whole),
        "svm-train -m 2000": figure(libsvm.fit if libsvm else None),
        "kfit, times faster": figure(outcome.kfit_speedup),
        "kpredict": figure(outcome.predict.whole),
        "svm-predict": figure(libsvm.predict if libsvm else None),
        "kpredict, times faster": figure(outcome.kpredict_speedup),
    }


def _targets(outcomes: Sequence[Outcome]) -> list[Row]:
    # Beating one of the two peers says nothing about the faster of them.
    solver = [o.solver_speedup for o in outcomes if o.onedal and o.scikit_learn]
    kfit, kpredict = [o.kfit_speedup for o in outcomes], [o.kpredict_speedup for o in outcomes]
    whole = sum(race.whole_commands for race in RACES.values())
    return [
        _target("`seconds.fit`, geometric mean", geometric_mean, solver, len(RACES), 12),
        _target("`seconds.fit`, worst race", min, solver, len(RACES), 1.5),
        *(
            _target(f"`seconds.fit`, {o.race.name}, over oneDAL", min, [o.onedal_speedup], 1, least)
            for o in outcomes
            if (least := LEAST_OVER_ONEDAL.get(o.race.name))
        ),
        _target("whole `kfit`, geometric mean", geometric_mean, kfit, whole, 15),
        _target("whole `kpredict`, geometric mean", geometric_mean, kpredict, whole, 12),
    ]


def _target(
    measure: str,
    summary: Callable[[list[float]], float],
    speedups: Sequence[float | None],
    races: int,
    target: float,
) -> Row:
    known = [value for value in speedups if value is not None]
    row = at_least(measure, summary(known) if known else None, target)
    return {**row, "races": f"{len(known)} of {races}"}
