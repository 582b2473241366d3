"""The `device` of every estimator. What needs a GPU is skipped without one."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_regressor

import kernmach

KINDS = [kind for name in kernmach.__all__ if hasattr(kind := getattr(kernmach, name), "fit")]


def has_gpu():
    try:
        kernmach.gram(np.eye(2), device="cuda")
    except OSError:
        return False
    return True


@pytest.mark.parametrize("kind", KINDS)
def test_the_device_is_a_parameter(kind):
    assert kind().get_params()["device"] == "cpu"
    assert pickle.loads(pickle.dumps(clone(kind(device="cuda")))).get_params()["device"] == "cuda"
    with pytest.raises(ValueError, match="device"):
        kind(device="gpu").fit(np.eye(4), [0, 0, 1, 1])


def test_an_absent_device_is_an_error_in_every_call(tmp_path):
    program = f"""
import numpy as np, kernmach, pytest
X, y = np.random.default_rng(0).normal(size=(24, 2)), np.arange(24) % 2
calls = [lambda: kernmach.gram(X, device="cuda"), lambda: kernmach.mmd(X, X, device="cuda")]
for name in {[kind.__name__ for kind in KINDS]}:
    kind = getattr(kernmach, name)
    fitted = kind().fit(X, y).set_params(device="cuda")
    apply = getattr(fitted, "predict", None) or fitted.transform
    calls += [lambda kind=kind: kind(device="cuda").fit(X, y), lambda apply=apply: apply(X)]
fitted.save("model")
calls.append(lambda: kernmach.load("model", device="cuda").predict(X))
for call in calls:
    pytest.raises(OSError, call).match("device cuda: ")
"""
    path = os.pathsep.join(str(Path(folder).resolve()) for folder in sys.path)
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": path}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=hidden, check=True)


@pytest.mark.parametrize(
    "model",
    [
        kernmach.SVC(tol=1e-6),
        kernmach.KernelRidge(kernel="rbf"),
        kernmach.KernelLogisticRegression(),
        kernmach.GaussianProcess("rbf(0.2)", noise=0.1, tune=False),
    ],
)
def test_a_gpu_agrees_with_the_cpu(model):
    if not has_gpu():
        pytest.skip("no GPU")
    X = np.random.default_rng(0).normal(size=(5000, 6))
    y = np.sign(X[:, 0] * X[:, 1])
    on_gpu = pickle.loads(pickle.dumps(clone(model).set_params(device="cuda").fit(X, y)))
    method = "predict" if is_regressor(model) else "decision_function"
    assert on_gpu.device == "cuda"
    assert_allclose(
        getattr(on_gpu, method)(X), getattr(clone(model).fit(X, y), method)(X), atol=1e-4
    )
