"""Spells scikit-learn's kernel objects in the library's language, so that they can be tuned."""

import math
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from sklearn.gaussian_process import kernels

Bounds = tuple[float, float]

_UNBOUNDED: Bounds = (0.0, math.inf)


def translate(
    kernel: Any, noise: float | None, features: int, tunes: bool
) -> tuple[str, float | None, Bounds]:
    """The expression, any noise that is held, and the noise's bounds.

    A WhiteKernel in the outer sum is the noise.
    """
    terms = _terms(kernel)
    white = [term for term in terms if type(term) is kernels.WhiteKernel]
    if len(white) + (noise is not None) > 1:
        _refuse(kernel, "the noise is given more than once, by WhiteKernel or `noise`")
    if len(white) == len(terms):
        _refuse(kernel, "it is nothing but noise")
    bounds = _UNBOUNDED
    for term in white:
        if tunes and not term.hyperparameter_noise_level.fixed:
            (bounds,) = _bounds(term.hyperparameter_noise_level)
        else:
            noise = float(term.noise_level)
    signal = (term for term in terms if type(term) is not kernels.WhiteKernel)
    return " + ".join(map(_Speller(features, tunes).spell, signal)), noise, bounds


def _bounds(parameter: Any) -> list[Bounds]:
    """Of each element. scikit-learn's default ones are meant as none."""
    pairs = [(float(low), float(high)) for low, high in parameter.bounds]
    return [_UNBOUNDED if pair == (1e-5, 1e5) else pair for pair in pairs]


def _terms(kernel: Any) -> list[Any]:
    return _terms(kernel.k1) + _terms(kernel.k2) if type(kernel) is kernels.Sum else [kernel]


def _refuse(kernel: Any, reason: str) -> NoReturn:
    raise ValueError(f"cannot tune {kernel}: {reason}; give an expression, or tune=False")


@dataclass
class _Speller:
    features: int
    tunes: bool
    names: int = 0  # the free names so far

    def number(self, kernel: Any, name: str, power: int = 1) -> str:
        """A power of a parameter, or its list with a number for each feature."""
        values = (np.ravel(getattr(kernel, name)).astype(float) ** power).tolist()
        parameter = getattr(kernel, f"hyperparameter_{name}")
        if parameter.fixed or not self.tunes:
            spelt = [f"fixed({value!r})" if self.tunes else repr(value) for value in values]
        else:
            # A plain constant is tuned only where it is an amplitude, which in a power it is not.
            named = type(kernel) is kernels.ConstantKernel
            spelt = [
                self.free(value, low**power, high**power)
                if named or (low, high) != _UNBOUNDED
                else repr(value)
                for value, (low, high) in zip(values, _bounds(parameter), strict=True)
            ]
        return spelt[0] if len(spelt) == 1 else f"[{', '.join(spelt)}]"

    def free(self, start: float, low: float, high: float) -> str:
        self.names += 1
        given = {"start": min(max(start, low), high), "low": low, "high": high}
        finite = (f"{key}={value!r}" for key, value in given.items() if 0 < value < math.inf)
        return f"free({', '.join([f'theta{self.names}', *finite])})"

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
