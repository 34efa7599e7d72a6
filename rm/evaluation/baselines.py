"""What HumanScore has to beat: each diagnostic alone, and a logistic model over all of them."""

from collections.abc import Mapping, Sequence

import numpy as np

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
    from sklearn.linear_model import LogisticRegression

    if not strict or not len(a):
        return np.full(len(a), np.nan)
    known = _measured(strict, diagnostics)
    offset = _NEAR_ZERO * np.nan_to_num(known).mean(axis=(0, 1)) + 1e-9

    def contrast(first: Array, second: Array) -> Array:
        return np.nan_to_num(np.hstack([first - second, np.log((first + offset) / (second + offset))]))

    wins = contrast(*known) * np.array([[1 if pair.consensus == "a" else -1] for pair in strict])
    spread = np.abs(wins).mean(axis=0) + 1e-9
    both_ways, outcome = np.vstack([wins, -wins]) / spread, np.repeat([1, 0], len(wins))
    model = LogisticRegression(fit_intercept=False, max_iter=1000).fit(both_ways, outcome)
    return model.decision_function(contrast(a, b) / spread)


def _measured(comparisons: Sequence[Comparison], diagnostics: Mapping[Clip, Array]) -> Array:
    """2 x pairs x diagnostics."""
    sides = [[diagnostics[pair.a] for pair in comparisons], [diagnostics[pair.b] for pair in comparisons]]
    return np.array(sides).reshape(2, len(comparisons), len(DIAGNOSTICS))
