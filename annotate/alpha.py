"""Krippendorff's alpha for nominal answers, with an interval."""

from dataclasses import dataclass

import numpy as np

from rollouts.robots.rotations import Array

RESAMPLES = 500
FEWEST_FOR_INTERVAL = 10


@dataclass(frozen=True)
class Alpha:
    """1 is full agreement and 0 is chance. `value` is None unless the `pairs` drew two different answers."""

    value: float | None
    interval: tuple[float, float] | None
    pairs: int


def nominal_alpha(counts: Array) -> Alpha:
    """Alpha from pairs x answers counts, over pairs with two or more. The 95 % interval resamples them."""
    counts = counts[counts.sum(axis=1) > 1]
    if np.count_nonzero(counts.sum(axis=0)) < 2:
        return Alpha(None, None, len(counts))
    # Few patterns of counts occur, so drawing how often each does is far cheaper than drawing pairs.
    codes = np.ravel_multi_index(tuple(counts.T), counts.max(axis=0) + 1)
    _, first, often = np.unique(codes, return_index=True, return_counts=True)
    drawn = np.random.default_rng(0).multinomial(len(counts), often / len(counts), RESAMPLES)
    value, *samples = _alphas(counts[first], np.vstack([often, drawn]))
    low, high = np.nanpercentile(samples, [2.5, 97.5])
    interval = (float(low), float(high)) if len(counts) >= FEWEST_FOR_INTERVAL and low < high else None
    return Alpha(float(value), interval, len(counts))


def _alphas(patterns: Array, weights: Array) -> Array:
    """One alpha for each row of `weights`, which says how many pairs have each pattern."""
    answers = patterns.sum(axis=1)
    observed = weights @ ((answers**2 - (patterns**2).sum(axis=1)) / (answers - 1))
    totals = weights @ patterns
    overall = totals.sum(axis=1)
    expected = (overall**2 - (totals**2).sum(axis=1)) / (overall - 1)
    return 1 - observed / np.where(expected > 0, expected, np.nan)
