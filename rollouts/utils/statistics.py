"""95 % intervals. Windows and copies of one recording are not independent, so source groups are resampled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Interval = tuple[float, float]

RESAMPLES = 1000
Z = 1.959964
_CHUNK = 50


def resampled_sums(per_group: Any) -> Array:
    """Column sums of a groups x columns matrix, dense or sparse, for each resample of its rows."""
    rng, groups = np.random.default_rng(0), per_group.shape[0]
    sums = []
    for _ in range(RESAMPLES // _CHUNK):
        draws = rng.integers(groups, size=(_CHUNK, groups))
        sums.append(np.array([np.bincount(row, minlength=groups) for row in draws], dtype=float) @ per_group)
    return np.vstack(sums)


def middle(samples: Array) -> Interval:
    """The range that holds the middle 95 % of the samples."""
    low, high = np.percentile(samples, [2.5, 97.5])
    return float(low), float(high)


def wilson(share: float, trials: float) -> Interval:
    """Wilson's interval for a share. Unlike resampling, it keeps a width at 0 and at 1."""
    centre = share + Z**2 / (2 * trials)
    half = Z * np.sqrt(share * (1 - share) / trials + Z**2 / (4 * trials**2))
    low, high = np.clip(np.array([centre - half, centre + half]) / (1 + Z**2 / trials), 0, 1)
    return min(float(low), share), max(float(high), share)
