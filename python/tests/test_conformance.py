"""scikit-learn's own checks and tests, on our estimators."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import sklearn
from sklearn.utils.estimator_checks import parametrize_with_checks

import kernmach

ESTIMATORS = [
    *(
        getattr(kernmach, name)()
        for name in kernmach.__all__
        if hasattr(getattr(kernmach, name), "fit")
    ),
    kernmach.SVC(kernel="precomputed"),
    kernmach.SVR(kernel="precomputed"),
]

# scikit-learn's own classes fail these too.
SVMS = ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM")
# Its own ...CV estimators pass only when they are handed the same folds for both fits.
AUTO = ("AutoClassifier", "AutoRegressor")
EXPECTED = {
    "check_sample_weight_equivalence": (
        SVMS + AUTO,
        'gamma="scale", the scaling and the folds count each row once, whatever its weight',
    ),
    "check_sample_weights_invariance": (SVMS + AUTO, "the same check, by its older name"),
    "check_class_weight_classifiers": (("NuSVC",), "class_weight is ignored"),
}

# Those of scikit-learn's tests that reach past the public interface, or into libsvm's steps.
NOT_OURS = {
    "test_tweak_params": "sets _dual_coef_",
    "test_svc_raises_error_internal_representation": "sets _n_support",
}


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(ESTIMATORS)
def test_estimator_check(estimator, check):
    name = getattr(check, "func", check).__name__
    for prefix, (owners, reason) in EXPECTED.items():
        if name.startswith(prefix) and type(estimator).__name__ in owners:
            pytest.skip(reason)
    check(estimator)


def test_scikit_learns_svm_tests(tmp_path):
    pytest.importorskip("sklearn", minversion="1.9")  # earlier tests ask for its old messages
    folder = Path(sklearn.__file__).parent / "svm" / "tests"
    paths = [str(Path(__file__).parent), *sys.path]
    done = subprocess.run(
        [
            *(
                sys.executable,
                "-m",
                "pytest",
                "-q",
                "-p",
                "swap_svms",
                "-p",
                "no:cacheprovider",
            ),
            *("--confcutdir", folder.parents[1]),  # for its fixtures
            *(folder / "test_svm.py", folder / "test_sparse.py"),
        ],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
        capture_output=True,
        text=True,
    )
    failed = set(re.findall(r"^(?:FAILED|ERROR) \S*::(\w+)", done.stdout, re.MULTILINE))
    print(done.stdout)
    assert failed <= set(NOT_OURS)
    assert " passed" in done.stdout, done.stderr
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > 100
