"""What differs among the releases of scikit-learn, from 1.2 on."""

from typing import Any

from sklearn.utils import validation


def validate_data(estimator: Any, *arguments: Any, **checks: Any) -> Any:
    if hasattr(validation, "validate_data"):
        return validation.validate_data(estimator, *arguments, **checks)
    return estimator._validate_data(*arguments, **checks)


def allowing_gaps() -> dict[str, bool]:
    """The argument of validate_data that lets NaN and infinities pass."""
    renamed = hasattr(validation, "validate_data")
    return {"ensure_all_finite" if renamed else "force_all_finite": False}
