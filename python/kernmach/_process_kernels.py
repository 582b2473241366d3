"""Spells scikit-learn's kernel objects in the library's language, so that they can be tuned."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from sklearn.gaussian_process import kernels

_DEFAULT_BOUNDS = [1e-5, 1e5]  # which stand for no bounds


def translate(
    kernel: Any, noise: float | None, features: int, tunes: bool
) -> tuple[str, float | None]:
    """The expression, and the noise that is held. A WhiteKernel in the outer sum is the noise."""
    terms = _terms(kernel)
    white = [term for term in terms if type(term) is kernels.WhiteKernel]
    if len(white) + (noise is not None) > 1:
        _refuse(kernel, "the noise is given more than once, by WhiteKernel or `noise`")
    if len(white) == len(terms):
        _refuse(kernel, "it is nothing but noise")
    speller = _Speller(features, tunes)
    for term in white:
        if not tunes or term.hyperparameter_noise_level.fixed:
            noise = float(term.noise_level)
    signal = (term for term in terms if type(term) is not kernels.WhiteKernel)
    return " + ".join(map(speller.spell, signal)), noise


def _terms(kernel: Any) -> list[Any]:
    return _terms(kernel.k1) + _terms(kernel.k2) if type(kernel) is kernels.Sum else [kernel]


def _refuse(kernel: Any, reason: str) -> NoReturn:
    raise ValueError(f"cannot tune {kernel}: {reason}; give an expression, or tune=False")


@dataclass(frozen=True)
class _Speller:
    features: int
    tunes: bool

    def number(self, kernel: Any, name: str, power: int = 1) -> str:
        """A parameter, or its list with a number for each feature."""
        values = np.ravel(getattr(kernel, name)).astype(float) ** power
        fixed = getattr(kernel, f"hyperparameter_{name}").fixed
        spelt = [f"fixed({value!r})" if fixed else repr(value) for value in values.tolist()]
        return spelt[0] if len(spelt) == 1 else f"[{', '.join(spelt)}]"

    def spell(self, kernel: Any) -> str:
        """A subclass may compute anything, so only the classes themselves are known."""
        kind = type(kernel)
        if kind is kernels.Sum:
            return f"({self.spell(kernel.k1)} + {self.spell(kernel.k2)})"
        if kind is kernels.Product:
            return f"{self.spell(kernel.k1)}*{self.spell(kernel.k2)}"
        if kind is kernels.Exponentiation:
            return f"({self.spell(kernel.kernel)})^{float(kernel.exponent)!r}"
        if kind is kernels.ConstantKernel:
            return self.number(kernel, "constant_value")
        if kind is kernels.DotProduct:
            return f"poly(1, fixed(1), {self.number(kernel, 'sigma_0', 2)})"
        if kind is kernels.RBF or (kind is kernels.Matern and np.isinf(kernel.nu)):
            return f"rbf(sigma={self.number(kernel, 'length_scale')})"
        if kind is kernels.Matern:
            if kernel.nu not in (0.5, 1.5, 2.5):
                _refuse(kernel, "nu must be 0.5, 1.5, 2.5 or infinite")
            return f"matern({kernel.nu}, {self.number(kernel, 'length_scale')})"
        if kind is kernels.RationalQuadratic:
            return f"rq({self.number(kernel, 'alpha')}, {self.number(kernel, 'length_scale')})"
        if kind is kernels.ExpSineSquared:
            if self.features > 1:
                _refuse(kernel, "it is a kernel only on one feature, whereas periodic is on any")
            period = self.number(kernel, "periodicity")
            return f"periodic({period}, {self.number(kernel, 'length_scale')})"
        if kind is kernels.WhiteKernel:
            _refuse(kernel, "noise must be added to the whole kernel")
        _refuse(kernel, "the library has no such kernel")
