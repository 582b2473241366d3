"""kfit on raw files, against the known answers of libsvm 3.37 and scikit-learn."""

import math
import shlex
from dataclasses import dataclass

from bench import formats, inputs
from bench.context import Context
from bench.report import Row
from bench.score import score_file

ROWS_MARGIN = 3
RELATIVE_MARGIN = 1e-4


@dataclass(frozen=True)
class Case:
    source: str
    options: str
    correct: int | None = None  # test rows
    rmse: float | None = None
    objective: float | None = None


LETTER = Case("letter", "--scale minmax -c 16 --kernel 'rbf(4)'", correct=4886)
A9A = Case("a9a", "--kernel 'rbf(0.05)'", correct=13853, objective=-10725.85)
CASES = (
    Case("letter", "", correct=4701),
    LETTER,
    Case("satimage", "--scale minmax -c 16 --kernel 'rbf(1)'", correct=1826),
    Case("usps", "--scale none -c 10 --kernel 'poly(3, 1/256, 1)'", correct=1903),
    A9A,
    Case("cadata", "--method krr --lambda 0.1 --kernel 'rbf(0.25)'", rmse=54152.3),
)


def run(context: Context) -> None:
    report = context.report
    report.text("## Agreement")
    report.text(
        "`kfit` on the raw files, against the answers of libsvm 3.37 and scikit-learn. Counts must "
        f"agree within {ROWS_MARGIN} test rows, and other figures within {RELATIVE_MARGIN:.2%}."
    )
    rows = []
    for case in CASES:
        with report.attempt(_name(case)):
            rows.append(_row(context, case))
    report.table(rows)


def _name(case: Case) -> str:
    return f"{case.source} {case.options}".strip()


def _row(context: Context, case: Case) -> Row:
    files = inputs.raw(context.settings.data, case.source)
    fit = context.kernmach.fit("agreement", files.train, shlex.split(case.options), once=True)
    predict = context.kernmach.predict(files.test, fit.output, once=True)
    truth = formats.read(files.test).y
    score = score_file(predict.output, truth, regression=case.rmse is not None).value

    claims: list[tuple[str, float, float, float]] = []  # template, expected, measured, margin
    if case.correct is not None:
        correct = round(score / 100 * len(truth))
        claims.append((f"{{:.0f}} of {len(truth)}", case.correct, correct, ROWS_MARGIN))
    if case.rmse is not None:
        claims.append(("RMSE {:.1f}", case.rmse, score, RELATIVE_MARGIN * case.rmse))
    if case.objective is not None:
        margin = RELATIVE_MARGIN * abs(case.objective)
        claims.append(("objective {:.2f}", case.objective, fit.reported("objective")[0], margin))

    expected = ", ".join(template.format(value) for template, value, _, _ in claims)
    measured = ", ".join(template.format(value) for template, _, value, _ in claims)
    right = all(math.isclose(a, b, abs_tol=margin) for _, a, b, margin in claims)
    fault = f"{_name(case)}: {measured}, expected {expected}"
    return {
        "data": case.source,
        "kfit options": f"`{case.options}`" if case.options else "none",
        "expected": expected,
        "measured": context.report.checked(measured, right, fault),
    }
