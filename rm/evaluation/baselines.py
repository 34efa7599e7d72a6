"""What HumanScore has to beat: each diagnostic alone, and a logistic model over all of them."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from rm.training.comparisons import Comparison
from rollouts.clips import Clip
from rollouts.metrics import DIAGNOSTICS
from rollouts.robots.rotations import Array

_DIRECTIONS = np.array(list(DIAGNOSTICS.values()))
_NEAR_ZERO = 0.05
"""As a share of a diagnostic's mean: where its logarithm levels off."""


def baseline_gaps(
    learn_from: Sequence[Comparison], test: Sequence[Comparison], diagnostics: Mapping[Clip, Array]
) -> dict[str, Array]:
    """Each baseline's score for a minus that for b on the `test` pairs. NaN where it cannot be taken."""
    a, b = _measured(test, diagnostics)
    gaps = dict(zip(DIAGNOSTICS, ((a - b) * _DIRECTIONS).T, strict=True))
    return gaps | {"logistic": _logistic([pair for pair in learn_from if pair.strict], a, b, diagnostics)}


def _logistic(strict: Sequence[Comparison], a: Array, b: Array, diagnostics: Mapping[Clip, Array]) -> Array:
    """To be a fair rival, it sees differences and log ratios and has all the labels that HumanScore had."""
    if not strict or not len(a):
        return np.full(len(a), np.nan)
    known = _measured(strict, diagnostics)
    offset = _NEAR_ZERO * np.nan_to_num(known).mean(axis=(0, 1)) + 1e-9

    def contrast(first: Array, second: Array) -> Array:
        return np.nan_to_num(np.hstack([first - second, np.log((first + offset) / (second + offset))]))

    wins = contrast(*known) * np.array([[1 if pair.consensus == "a" else -1] for pair in strict])
    spread = np.abs(wins).mean(axis=0) + 1e-9
    wins /= spread

    def cost(weights: Array) -> tuple[float, Array]:
        leads = wins @ weights
        return 2 * np.logaddexp(0, -leads).sum() + weights @ weights / 2, weights - 2 * expit(-leads) @ wins

    return contrast(a, b) / spread @ minimize(cost, np.zeros(wins.shape[1]), jac=True, method="L-BFGS-B").x


def _measured(comparisons: Sequence[Comparison], diagnostics: Mapping[Clip, Array]) -> Array:
    """2 x pairs x diagnostics."""
    both = [[diagnostics[pair.a] for pair in comparisons], [diagnostics[pair.b] for pair in comparisons]]
    return np.array(both).reshape(2, len(comparisons), len(DIAGNOSTICS))
