"""Align rates, with intervals over source groups."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rm.training.comparisons import Comparison
from rollouts.g1 import FAMILIES
from rollouts.robots.rotations import Array
from rollouts.utils.statistics import Interval, Sums, as_interval, paired, share_interval


def hits(comparisons: Sequence[Comparison], gaps: Array) -> Array:
    """From a score's gaps on strict pairs, a minus b: 1 if it agrees, 0 if not, a half if it cannot say."""
    winner = np.array([1 if comparison.consensus == "a" else -1 for comparison in comparisons])
    return (np.sign(np.nan_to_num(gaps)) * winner + 1) / 2


class Tally:
    """Summarises any score's hits on one list of pairs."""

    def __init__(self, comparisons: Sequence[Comparison], families: Sequence[str] = ()) -> None:
        self._names = np.array([comparison.family for comparison in comparisons], dtype=str)
        self._groups = np.array([comparison.group for comparison in comparisons])
        self.families = list(dict.fromkeys([*FAMILIES, *sorted({*families, *self._names.tolist()})]))
        _, family, sizes = np.unique(self._names, return_inverse=True, return_counts=True)
        self._weights = 1 / sizes[family]  # Each family counts the same.

    def rates(self, values: Array) -> dict[str, Any]:
        """`align_rate` (the mean over families), `pooled`, their intervals, and the same for each family."""
        families = {name: self._rate(values, self._names == name) for name in self.families}
        pooled = self._rate(values, slice(None))
        return self._rate(values, slice(None), self._weights) | {
            "pooled": pooled["align_rate"],
            "pooled_interval": pooled["interval"],
            "families": families,
        }

    def lead(self, values: Array, rival: Array) -> dict[str, Any]:
        """How far `values` is ahead of `rival` in align rate, as `lead` and `lead_interval`."""
        if not len(values):
            return {"lead": None, "lead_interval": None}
        ours, theirs = (Sums.of(each, self._groups, self._weights) for each in (values, rival))
        lead = paired(ours, theirs, step=np.average(self._weights, weights=self._weights))
        return {"lead": float(lead.value), "lead_interval": _listed(as_interval(lead.bounds().clip(-1, 1)))}

    def _rate(self, values: Array, rows: Array | slice, weights: Array | None = None) -> dict[str, Any]:
        values, groups = values[rows], self._groups[rows]
        return {
            "align_rate": float(np.average(values, weights=weights)) if len(values) else None,
            "pairs": len(values),
            "motions": len(np.unique(groups)),
            "interval": _listed(share_interval(values, groups, 1.0 if weights is None else weights)),
        }


def _listed(interval: Interval | None) -> list[float] | None:
    return list(interval) if interval else None
