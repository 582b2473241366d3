"""A tuned Gaussian process and kernel PCA, against scikit-learn."""

import math
from dataclasses import replace

from bench import formats
from bench.catalog import COMPONENTS, RACES, Race
from bench.context import Context
from bench.formats import spell
from bench.report import Row, comparison, faster, figure
from bench.score import score_file

CONCRETE = Race("concrete", "concrete", "csv", scale="standard")
USPS = replace(RACES["usps"], name="usps-pca", format="csv")
GP, PCA = "`GaussianProcessRegressor`", "`KernelPCA`, ARPACK"
GP_FLAGS = ["--method", "gp", "--tune", "--scale", "none", "--kernel", "a*rbf(ard)"]
PCA_FLAGS = [
    *("--method", "pca", "--components", str(COMPONENTS)),
    *("--scale", "none", "--kernel", f"rbf({spell(USPS.gamma)})"),
]
LEAST_SPEEDUP = 3
LEAST_LIKELIHOOD = -2623.9
RMSE = 4.98


def run(context: Context) -> None:
    report = context.report
    report.text("## Gaussian processes and kernel PCA")
    report.text(
        "Times are `seconds.fit` and scikit-learn's `fit`. Both processes get concrete's "
        "standardised features and centred target, and tune an amplitude, a width for each feature "
        "and the noise; scikit-learn makes no restarts. Both PCAs get usps as it is, with "
        f"`rbf({spell(USPS.gamma)})`."
    )
    rows: list[Row] = []
    for name, measure in {"gp on concrete": _gp, "pca on usps": _pca}.items():
        with report.attempt(name):
            rows += measure(context)
    report.table(rows)


def _gp(context: Context) -> list[Row]:
    files = context.prepare(CONCRETE)
    fit = context.kernmach.fit("methods", files.train, GP_FLAGS)
    theirs = context.peers.learner("gp", fit.count, files.train, files.test)
    predictions = context.kernmach.predict(files.test, fit.output, once=True).output
    rmse = score_file(predictions, formats.read(files.test).y, regression=True).value
    likelihood = fit.reported("log_marginal_likelihood")[0]
    return [
        faster("`gp --tune`, concrete", fit.fitting, GP, theirs["seconds"], LEAST_SPEEDUP),
        comparison(
            "its log marginal likelihood",
            f"{likelihood:.2f}",
            f"at least {LEAST_LIKELIHOOD}",
            round(likelihood, 1) >= LEAST_LIKELIHOOD,  # the target is given to one place
            (GP, f"{theirs['likelihood']:.2f}"),
        ),
        comparison(
            "its test RMSE",
            figure(rmse),
            f"at most 1% over {RMSE}",
            rmse <= 1.01 * RMSE,
            (GP, figure(theirs["rmse"])),
        ),
    ]


def _pca(context: Context) -> list[Row]:
    train = context.prepare(USPS).train
    fit = context.kernmach.fit("methods", train, PCA_FLAGS)
    theirs = context.peers.learner("pca", fit.count, train)
    pairs = [(fit.reported("eigenvalues", k)[0], theirs[str(k)]) for k in range(COMPONENTS)]
    right = all(math.isclose(*pair, rel_tol=1e-6) for pair in pairs)
    ours, expected = (", ".join(f"{pair[side]:.3f}" for pair in pairs) for side in (0, 1))
    cell = context.report.checked(ours, right, "pca's eigenvalues are not KernelPCA's")
    return [
        faster("`pca`, usps", fit.fitting, PCA, theirs["seconds"], LEAST_SPEEDUP),
        comparison("its eigenvalues", cell, "the same", right, (PCA, expected)),
    ]
