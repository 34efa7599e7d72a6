"""Each tracker's figures over a set of motions, and the paired tests between trackers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from humanscore.study.leaderboard.columns import COLUMNS, HIGHEST
from rollouts.robots.rotations import Array
from rollouts.utils.statistics import (
    ALPHA,
    Interval,
    Jackknife,
    Sums,
    as_interval,
    holm_factors,
    paired,
    share_bounds,
    size_bounds,
)


@dataclass(frozen=True)
class Figure:
    """A value with its 95 % interval. `best` says that paired tests put it ahead of every other tracker's."""

    value: float
    interval: Interval | None
    best: bool = field(default=False, repr=False)


@dataclass(frozen=True)
class Comparison:
    """The `first` tracker's figure minus the `second`'s, in one family or (None) in all.

    `p_corrected` and the interval allow for the other comparisons of this metric. They are None with too few
    source `groups`. `ahead` names the better tracker, if the test shows one.
    """

    first: str
    second: str
    family: str | None
    metric: str
    difference: float
    interval: Interval | None
    p: float | None
    p_corrected: float | None
    groups: int
    ahead: str | None


class Column(NamedTuple):
    """A metric's weighted values and weights, trackers x motions, and each motion's source group, in order.

    A total of NaN leaves its tracker without a figure. Intervals need the `fewest` groups.
    """

    name: str
    totals: Array
    weights: Array
    groups: Array
    fewest: int = 0

    def of(self, motions: Array) -> "Column":
        return self._replace(
            totals=self.totals[:, motions], weights=self.weights[:, motions], groups=self.groups[motions]
        )

    def means(self) -> Array:
        return Sums(self.totals, self.weights).mean

    def figures(self) -> list[Figure | None]:
        """One for each tracker."""
        sums, highest = self._sums(slice(None)), HIGHEST.get(self.name)
        bounds = (
            highest * share_bounds(Sums(sums.totals / highest, sums.weights))
            if highest
            else size_bounds(sums)
        )
        bounds[:, np.count_nonzero(sums.weights, axis=1) < self.fewest] = np.nan
        return [
            None if np.isnan(value) else Figure(float(value), as_interval(ends))
            for value, ends in zip(sums.mean, bounds.T, strict=True)
        ]

    def differences(self) -> Iterator[tuple[Jackknife, Array]]:
        """For each tracker, its lead over each later one on the motions of both, and how many groups."""
        for first in range(len(self.totals) - 1):
            later = slice(first + 1, None)
            both = (self.weights[first] > 0) & (self.weights[later] > 0)
            ours, theirs = self._sums(first, both), self._sums(later, both)
            yield (
                paired(ours, theirs, None if self.name == "succ" else 0),
                np.count_nonzero(ours.weights, axis=1),
            )

    def _sums(self, trackers: int | slice, motions: Array | bool = True) -> Sums:
        starts = np.flatnonzero(np.diff(self.groups, prepend=-1))
        return Sums(
            *(
                np.add.reduceat(each[trackers] * motions, starts, axis=-1)
                for each in (self.totals, self.weights)
            )
        )


def compare(columns: Mapping[str | None, Column], trackers: list[str]) -> list[Comparison]:
    """Test every two trackers in each of one metric's families. Holm's correction covers all these tests."""
    if len(trackers) < 2:
        return []
    parts = [part for column in columns.values() for part in column.differences()]
    tests = Jackknife(*map(np.concatenate, zip(*(test for test, _ in parts), strict=True)))
    groups, some = np.concatenate([groups for _, groups in parts]), next(iter(columns.values()))
    p = np.where(groups < some.fewest, np.nan, tests.p)
    factors, limit = holm_factors(p), HIGHEST.get(some.name, np.inf)
    bounds, corrected = tests.bounds(ALPHA / factors).clip(-limit, limit).T, np.minimum(p * factors, 1)
    pairs = [(first, second) for index, first in enumerate(trackers) for second in trackers[index + 1 :]]
    found = []
    for index, (family, (first, second)) in enumerate((family, pair) for family in columns for pair in pairs):
        if not np.isnan(difference := float(tests.value[index])):
            better = first if difference * COLUMNS[some.name].direction > 0 else second
            tested = not np.isnan(p[index])
            found.append(
                Comparison(
                    first,
                    second,
                    family,
                    some.name,
                    difference,
                    interval=as_interval(bounds[index]) if tested else None,
                    p=float(p[index]) if tested else None,
                    p_corrected=float(corrected[index]) if tested else None,
                    groups=int(groups[index]),
                    ahead=better if corrected[index] < ALPHA else None,
                )
            )
    return found
