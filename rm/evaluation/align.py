"""Align rates, with intervals that resample source motions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rm.training.comparisons import Comparison
from rollouts.g1 import FAMILIES
from rollouts.robots.rotations import Array
from rollouts.utils.statistics import Z, middle, wilson

RESAMPLES = 2000


def hits(comparisons: Sequence[Comparison], gaps: Array) -> Array:
    """From a score's gaps on strict pairs, a minus b: 1 if it agrees, 0 if not, a half if it cannot say."""
    winner = np.array([1 if comparison.consensus == "a" else -1 for comparison in comparisons])
    return (np.sign(np.nan_to_num(gaps)) * winner + 1) / 2


class Tally:
    """Summarises any score's hits on one list of pairs. All scores see the same resamples of motions."""

    def __init__(self, comparisons: Sequence[Comparison], families: Sequence[str] = ()) -> None:
        names = np.array([comparison.family for comparison in comparisons], dtype=object)
        groups = np.array([comparison.group for comparison in comparisons])
        self.families = list(dict.fromkeys([*FAMILIES, *sorted({*families, *names})]))
        self._cells = {}
        rng = np.random.default_rng(0)
        for family in self.families:
            if len(rows := np.flatnonzero(names == family)):
                _, motion = np.unique(groups[rows], return_inverse=True)
                motions = int(motion.max()) + 1
                draws = rng.multinomial(motions, np.full(motions, 1 / motions), RESAMPLES).astype(np.float32)
                self._cells[family] = rows, motion, draws

    def rates(self, values: Array) -> dict[str, Any]:
        """`align_rate` (the mean over families), `pooled`, their intervals, and the same for each family."""
        missing = {"align_rate": None, "pairs": 0, "motions": 0, "interval": None}
        families: dict[str, Any] = {family: dict(missing) for family in self.families}
        if not self._cells:
            return missing | {"pooled": None, "pooled_interval": None, "families": families}
        sums, counts = self._resampled(values)
        for (family, (rows, _, draws)), samples in zip(self._cells.items(), sums / counts, strict=True):
            rate = float(values[rows].mean())
            sizes = {"pairs": len(rows), "motions": draws.shape[1]}
            families[family] = {"align_rate": rate, **sizes, "interval": _interval(samples, rate, len(rows))}
        present = [families[family] for family in self._cells]
        mean, pooled = float(np.mean([cell["align_rate"] for cell in present])), float(values.mean())
        worth = len(present) ** 2 / sum(1 / cell["pairs"] for cell in present)
        return {
            "align_rate": mean,
            "interval": _interval((sums / counts).mean(axis=0), mean, worth),
            "pooled": pooled,
            "pooled_interval": _interval(sums.sum(axis=0) / counts.sum(axis=0), pooled, len(values)),
            "pairs": len(values),
            "motions": sum(cell["motions"] for cell in present),
            "families": families,
        }

    def lead(self, values: Array, rival: Array) -> dict[str, Any]:
        """How far `values` is ahead of `rival` in align rate, as `lead` and `lead_interval`."""
        if not self._cells:
            return {"lead": None, "lead_interval": None}
        difference = values - rival
        cells = [difference[rows] for rows, _, _ in self._cells.values()]
        lead = float(np.mean([cell.mean() for cell in cells]))
        # As for rates, never narrower than if the pairs were independent, plus one miss in each family.
        error = np.sqrt(sum((cell.var() * len(cell) + 1) / len(cell) ** 2 for cell in cells)) / len(cells)
        sums, counts = self._resampled(difference)
        low, high = middle((sums / counts).mean(axis=0))
        bounds = max(-1, min(low, lead - Z * error)), min(1, max(high, lead + Z * error))
        return {"lead": lead, "lead_interval": [float(bound) for bound in bounds]}

    def _resampled(self, values: Array) -> tuple[Array, Array]:
        """Families x resamples: the sum of `values`, and the number of pairs."""
        cells = self._cells.values()
        sums = [draws @ np.bincount(motion, values[rows]) for rows, motion, draws in cells]
        return np.array(sums), np.array([draws @ np.bincount(motion) for _, motion, draws in cells])


def _interval(samples: Array, rate: float, pairs: float) -> list[float]:
    """95 % of the resamples, widened to Wilson's interval: resampling a few motions alone looks too sure."""
    lows, highs = zip(middle(samples), wilson(rate, pairs), strict=True)
    return [max(0.0, min(lows)), min(1.0, max(highs))]
