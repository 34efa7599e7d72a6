"""Every 95 % interval and paired test.

Windows, repeats and copies of one recording are not independent, so the unit of evidence is the source group.
Resampling a few groups looks far too sure, so these are closed forms, made for few, skewed and unequal
groups. `benchmarks/intervals.py` measures how often they hold the truth.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv, stdtr, stdtrit

Array = NDArray[Any]
Interval = tuple[float, float]

ALPHA = 0.05
FEWEST_GROUPS = 6
"""With fewer, a figure that has no natural limits gets no interval, and a difference gets no test."""
FEWEST_GROUPS_WITH_FALLS = 100
"""A few falls decide a mean error that includes fallen frames. With fewer groups, no interval holds it."""

_UNSEEN_TAIL, _SEEN_TAIL = 3.0, 1.0
"""How far an interval reaches toward a tail that the groups may have missed, and one that they show."""
_FREEDOM = 0.6
"""The degrees of freedom that a group is worth. Heavy tails make a variance less sure than a normal one."""
_UNSEEN_TRIALS = 0.6
"""Groups of trials seldom go all one way, so their interval supposes a smaller one."""


class Sums(NamedTuple):
    """For each source group, the weighted sum of its values and the sum of its weights.

    Groups are the last axis. Axes before it hold separate figures, which are worked out together.
    """

    totals: Array
    weights: Array

    @classmethod
    def of(cls, values: ArrayLike, groups: ArrayLike | None = None, weights: ArrayLike = 1.0) -> Self:
        """Sum values by group. Without `groups`, each value is independent of the others."""
        values = np.asarray(values, dtype=float)
        weights = np.broadcast_to(weights, values.shape)
        group = np.arange(len(values)) if groups is None else np.unique(groups, return_inverse=True)[1]
        return cls(np.bincount(group, values * weights), np.bincount(group, weights))

    @property
    def mean(self) -> Array:
        """NaN where there is no weight."""
        return _ratio(self.totals.sum(axis=-1), self.weights.sum(axis=-1))

    @property
    def influence(self) -> Array:
        """For each group, how much lower the mean is without it."""
        others = self.weights.sum(axis=-1, keepdims=True) - self.weights
        return _ratio(self.totals - self.mean[..., None] * self.weights, others)


def share_interval(
    values: ArrayLike, groups: ArrayLike | None = None, weights: ArrayLike = 1.0
) -> Interval | None:
    """The interval of a share of trials, each from 0 to 1. Pass each trial's source group."""
    if not np.size(values):
        return None
    sums = Sums.of(values, groups, weights)
    one_trial = Sums.of(np.broadcast_to(weights, np.shape(values)), None, weights).mean
    unseen = max(
        _UNSEEN_TRIALS,
        min(1, 3.5 / len(sums.weights)),
        one_trial * sums.weights.sum() / (sums.weights**2).sum(),
    )
    return as_interval(share_bounds(sums, unseen))


def share_bounds(sums: Sums, unseen: float = 1.0) -> Array:
    """The low and high ends of a mean of values from 0 to 1. NaN with one group.

    Each end supposes one more group, all 0 or all 1 and `unseen` times the usual size. So a rare fall is
    allowed for though none was seen. For equal groups of hits and misses this is Clopper and Pearson's.
    """
    totals, weights = sums
    extra = unseen * _ratio((weights**2).sum(axis=-1), weights.sum(axis=-1))
    whole, ends = weights.sum(axis=-1) + extra, []
    for limit, level in ((0, ALPHA / 2), (1, 1 - ALPHA / 2)):
        mean = (totals.sum(axis=-1) + limit * extra) / whole
        scatter = ((totals - mean[..., None] * weights) ** 2).sum(axis=-1) + (extra * (limit - mean)) ** 2
        variance = scatter / (whole**2 + (weights**2).sum(axis=-1) + extra**2)
        strength = _ratio(mean * (1 - mean), variance) - 1
        end = betaincinv(mean * strength, (1 - mean) * strength, level)
        ends.append(np.where(np.abs(mean - limit) < 1e-9, limit, end))
    return np.where(np.count_nonzero(weights, axis=-1) > 1, ends, np.nan)


class Jackknife(NamedTuple):
    """A figure with its standard error below and above, and their degrees of freedom."""

    value: Array
    below: Array
    above: Array
    freedom: Array

    @classmethod
    def of(
        cls, value: Array, influence: Array, weights: Array, *, tail: ArrayLike = 0, least: ArrayLike = 0
    ) -> Self:
        """From how much lower the figure is without each group, and the groups' sizes.

        `tail` is 1 or -1 where rare values may lie far above or below the others. `least` is a standard error
        that remains even if all groups agree. The errors are NaN with too few groups.
        """
        groups = np.count_nonzero(weights, axis=-1)
        worth = _ratio(weights.sum(axis=-1) ** 2, (weights**2).sum(axis=-1))
        squares = influence * influence
        variance = squares.sum(axis=-1)
        error = np.where(groups >= FEWEST_GROUPS, np.hypot(np.sqrt(variance), least), np.nan)
        skew = np.nan_to_num(_ratio((squares * influence).sum(axis=-1), error**3))
        below, above = (
            error * (1 + np.maximum(_SEEN_TAIL * sign * skew, _UNSEEN_TAIL * (sign == tail) / np.sqrt(worth)))
            for sign in (-1, 1)
        )
        return cls(value, below, above, np.maximum(_FREEDOM * (worth - 1), 1))

    def bounds(self, alpha: float | Array = ALPHA) -> Array:
        """The low and high ends of Student's interval."""
        reach = stdtrit(self.freedom, 1 - alpha / 2)
        return np.array([self.value - reach * self.below, self.value + reach * self.above])

    @property
    def p(self) -> Array:
        """The two-sided p-value of zero. It is below `alpha` just when `bounds(alpha)` leave zero out."""
        error = np.where(self.value > 0, self.below, self.above)
        return 2 * stdtr(self.freedom, -np.abs(self.value) / np.maximum(error, 1e-12))


def size_bounds(sums: Sums) -> Array:
    """The low and high ends of a mean of errors or other sizes, which have no upper limit."""
    return np.maximum(Jackknife.of(sums.mean, sums.influence, sums.weights, tail=1).bounds(), 0)


def paired(first: Sums, second: Sums, step: float | None = 0.0) -> Jackknife:
    """The first mean minus the second, over the groups that both have.

    For hits and misses, `step` is the weight of one trial, or None where a whole group may be one. One more
    win and one more loss are then supposed, so that a few lucky trials prove nothing.
    """
    shared = (first.weights > 0) & (second.weights > 0)
    first, second = (Sums(sums.totals * shared, sums.weights * shared) for sums in (first, second))
    value, weights = first.mean - second.mean, (first.weights + second.weights) / 2
    whole = weights.sum(axis=-1)
    least = np.sqrt(2) * _ratio(_ratio((weights**2).sum(axis=-1), whole) if step is None else step, whole)
    return Jackknife.of(value, first.influence - second.influence, weights, tail=np.sign(value), least=least)


def holm_factors(p: Array) -> Array:
    """What Holm's correction multiplies each p-value by. NaN marks a test that was not made."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    ranked, factors = np.maximum(p[order], 1e-300), np.ones(len(p))
    factors[order] = np.maximum.accumulate(ranked * np.arange(len(order), 0, -1)) / ranked
    return factors


def as_interval(bounds: Array) -> Interval | None:
    """One figure's two ends, or None if there was too little evidence for them."""
    return None if np.isnan(bounds).any() else (float(bounds[0]), float(bounds[1]))


def _ratio(top: ArrayLike, bottom: Array) -> Array:
    return top / np.where(bottom > 0, bottom, np.nan)
