"""The checks that stand beside every time: optimality, test score and share of the floor."""

import numpy as np

from bench import floor, formats, kkt
from bench.catalog import Race
from bench.context import Context
from bench.inputs import Inputs
from bench.kernmach import Runs
from bench.report import NONE, Row
from bench.score import Score, score_file

MOST_TOLERANCES = 2


def audit(
    context: Context, race: Race, files: Inputs, fit: Runs, predict: Runs, reference: Score | None
) -> Row:
    train = formats.read(files.train)
    coef = context.kernmach.coefficients(fit.output, len(train.y))
    gap = kkt.violation(race, train, coef) / race.tolerance
    score = score_file(predict.output, formats.read(files.test).y, race.regression)
    share = floor.seconds(race, train, coef) / min(fit.reported("seconds", "fit"))
    return {
        "KKT / tolerance": context.report.checked(
            f"{gap:.2f}",
            gap <= MOST_TOLERANCES,
            f"{race.name}: the KKT violation is {gap:.3g} times the tolerance",
        ),
        "score": context.report.checked(
            str(score),
            reference is None or score.matches(reference),
            f"{race.name}: scored {score}, against {reference}",
        ),
        "reference": str(reference or NONE),
        "support vectors": str(np.count_nonzero(coef.any(axis=1))),
        "share of floor": f"{share:.1%}",
    }
