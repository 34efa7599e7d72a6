"""Krippendorff's alpha for nominal answers, with an interval."""

from dataclasses import dataclass

import numpy as np

from rollouts.robots.rotations import Array
from rollouts.utils.statistics import Interval, Jackknife, as_interval, share_interval


@dataclass(frozen=True)
class Alpha:
    """1 is full agreement and 0 is chance. `value` is None unless the `pairs` drew two different answers."""

    value: float | None
    interval: Interval | None
    pairs: int


def nominal_alpha(counts: Array, groups: Array | None = None) -> Alpha:
    """Alpha from pairs x answers counts, over pairs with two or more. `groups` are their source groups."""
    shared = counts.sum(axis=1) > 1
    counts, groups = counts[shared], np.flatnonzero(shared) if groups is None else groups[shared]
    if np.count_nonzero(counts.sum(axis=0)) < 2:
        return Alpha(None, None, len(counts))
    group, answers, discord = np.unique(groups, return_inverse=True)[1], counts.sum(axis=1), _discord(counts)
    totals = np.stack([np.bincount(group, column) for column in counts.T], axis=1)
    observed, expected = np.bincount(group, discord), _discord(totals.sum(axis=0))
    value = 1 - observed.sum() / expected
    without = 1 - (observed.sum() - observed) / np.maximum(_discord(totals.sum(axis=0) - totals), 1)
    if interval := as_interval(Jackknife.of(value, value - without, totals.sum(axis=1)).bounds()):
        # When the answers all but agree, leaving groups out shows no doubt. The share that differ still does.
        differing = np.array(share_interval(discord / answers, group, answers)) * answers.sum() / expected
        interval = max(-1, min(interval[0], 1 - differing[1])), min(1, max(interval[1], 1 - differing[0]))
    return Alpha(float(value), interval and (float(interval[0]), float(interval[1])), len(counts))


def _discord(counts: Array) -> Array:
    """The sum, over a row's answers, of the share of its other answers that differ."""
    answers = counts.sum(axis=-1)
    return (answers**2 - (counts**2).sum(axis=-1)) / np.maximum(answers - 1, 1)
