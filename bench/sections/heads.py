"""Linear heads on embeddings, against the estimators written for just those."""

import json
import sys
from pathlib import Path

from bench import embeddings, formats, timing
from bench.context import Context
from bench.errors import AbsentError
from bench.peers import SCIKIT_LEARN
from bench.report import Row, figure, verdict

SHAPES = ((20_000, 512, 2), (30_000, 512, 60), (50_000, 768, 100))  # rows, features and classes
TEST_ROWS = 5000
TARGETS = {"ridge": 1, "logistic": 2}  # times faster
MOST_SHORTFALL = 0.005  # of the test accuracy


def run(context: Context) -> None:
    report = context.report
    report.text("## Linear heads")
    report.text(
        "Seconds for `fit` of the Python package, and `seconds.fit` of `kfit`, against "
        "`RidgeClassifier` and `LogisticRegression` at their defaults, on generated float32 "
        "embeddings of unit length. `logistic` is given the tolerance that its peer has reached."
    )
    rows: list[Row] = []
    train, test = (context.settings.work / f"heads.{part}.npy" for part in ("train", "test"))
    for count, features, classes in SHAPES:
        name = f"{count:,} x {features}, {classes} classes"
        with report.attempt(f"heads, {name}"):
            context.peers.require(SCIKIT_LEARN)
            try:
                formats.write(train, embeddings.draw(count, features, classes))
                formats.write(test, embeddings.draw(TEST_ROWS, features, classes, part=1))
                rows += [_race(context, job, name, train, test) for job in TARGETS]
            finally:
                for path in (train, test, train.with_suffix(".model")):
                    path.unlink(missing_ok=True)
    report.table(rows)


def _race(context: Context, job: str, name: str, train: Path, test: Path) -> Row:
    settings = context.settings
    folder = settings.bin.parent / "python"
    if not folder.is_dir():
        raise AbsentError(f"{folder} is absent")
    arguments: timing.Command = [folder, job, str(settings.repeat), train, test]
    done = timing.run([sys.executable, "-m", "bench.heads", *arguments, settings.bin / "kfit"])
    found = json.loads(done.stdout)
    score = min(found["package's score"], found["tool's score"])
    right = score >= found["peer's score"] - MOST_SHORTFALL
    row = {"job": f"{job}, {name}", "peer": figure(found["peer"])}
    for key, heading in (("package", "Python"), ("tool", "`kfit`")):
        ratio = found["peer"] / found[key]
        row[heading] = figure(found[key])
        row[f"{heading}, times faster"] = f"{figure(ratio)} {verdict(ratio >= TARGETS[job])}"
    return row | {
        "target": str(TARGETS[job]),
        "tolerance": f"{found['tolerance']:.2g}",
        "accuracy": context.report.checked(f"{score:.4f}", right, f"{job} on {name} scores less"),
        "peer's accuracy": format(found["peer's score"], ".4f"),
        "model, MB": figure(found["bytes"] / 1e6),
    }
