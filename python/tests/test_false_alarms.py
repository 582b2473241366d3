"""OneClassSVM's rate of false alarms, and its p-values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import rbf_kernel

import kernmach


def test_fresh_rows_are_flagged_at_the_rate(tmp_path):
    X, fresh = np.split(np.random.default_rng(0).normal(size=(6000, 5)), [2000])
    model = kernmach.OneClassSVM(gamma=0.5, nu=0.01, false_alarm=0.05).fit(X)
    p_values = model.p_values(fresh)
    assert np.mean(p_values <= 0.05) == pytest.approx(0.05, abs=0.018)  # three standard errors
    assert_array_equal(model.predict(fresh) < 0, p_values <= 0.05)
    sums = rbf_kernel(fresh, model.support_vectors_, gamma=0.5) @ model.dual_coef_[0]
    assert_allclose(model.decision_function(fresh), sums + model.intercept_, atol=1e-10)
    model.save(tmp_path / "model")
    loaded = kernmach.load(tmp_path / "model")
    assert_array_equal(loaded.p_values(fresh), p_values)
    with pytest.raises(ValueError, match="see p_values"):
        loaded.predict_proba(fresh)
    with pytest.raises(ValueError, match="false-alarm"):
        kernmach.OneClassSVM().fit(X[:50]).p_values(fresh)
